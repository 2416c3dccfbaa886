"""A sweep's named themes as a short tree, for a terminal."""

from collections.abc import Iterator

import numpy as np

from narrows.kernels.arrays import Ints
from narrows.matrix.kinds import LABEL
from narrows.metrics.label_scores import label_scores
from narrows.model.result import to_input_order
from narrows.query.reader import SweepReader
from narrows.query.trends import NO_THEME, NO_THEME_NAME
from narrows.report.grades import LEGEND, distinctness_grade, graded_distinctness, support_grade
from narrows.store.taxonomy.history import FIT, REFIT
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.taxonomy.trends import changes
from narrows.wording import counted

MOST_LINES = 45  # A longer tree is shown by its first two levels, and the largest themes there.
SHOWN_CHILDREN, SHOWN_TERMS = 3, 3


def _branches(taxonomy: Taxonomy) -> Iterator[tuple[str, int | None]]:
    """Yield the start of each line with its theme, or a whole line that counts the others."""
    below = taxonomy.children
    is_long = len(taxonomy.state.themes) > MOST_LINES

    def under(parent: int, indent: str) -> Iterator[tuple[str, int | None]]:
        children = below.get(parent, [])
        shown = (
            children[:SHOWN_CHILDREN]
            if is_long and len(children) > SHOWN_CHILDREN + 1
            else children
        )
        for child in shown:
            fork, stem = ("└─ ", "   ") if child == children[-1] else ("├─ ", "│  ")
            yield indent + fork, child
            if not is_long:
                yield from under(child, indent + stem)
        if len(shown) < len(children):
            yield f"{indent}└─ and {len(children) - len(shown):,} more", None

    for top in below[-1]:
        yield "", top
        yield from under(top, "")


def headline(reader: SweepReader) -> str:
    """Return a sentence that gives the number of themes, and why it is that many."""
    taxonomy = reader.taxonomy()
    found = f"{counted(len(taxonomy.state.leaves), 'theme')} in {counted(taxonomy.rows, 'row')}"
    if reader.revision and reader.revision.kind not in (FIT, REFIT):
        revisions = counted(reader.revision.number, "edit or update", "edits and updates")
        return f"{found}, after {revisions}."
    return f"{found}{taxonomy.state.reason}."


def _sizes(taxonomy: Taxonomy, leaves: list[int]) -> Ints:
    """Return the rows of some leaves, and then those with no theme."""
    sizes = [taxonomy.sizes.get(leaf, 0) for leaf in leaves]
    return np.array([*sizes, taxonomy.rows - sum(sizes)])


def _agreement_line(reader: SweepReader) -> Iterator[str]:
    """Yield how well the themes agree with the input's own labels, if it has some."""
    if not (reader.is_as_fitted and LABEL in reader.dataset.digests):
        return
    themes = reader.taxonomy().part_placement(0).theme[reader.dataset.position]
    scores = label_scores(reader.dataset.encode_classes(LABEL)[0], themes)
    if scores.get("ami") is not None:
        yield ""
        yield "Against the given labels, AMI is {ami:.3f} and ARI {ari:.3f}.".format(**scores)


def _most_copies(originals: Ints) -> int:
    return int(np.unique(originals[originals >= 0], return_counts=True)[1].max(initial=0))


def update_lines(before: Taxonomy, after: Taxonomy) -> Iterator[str]:
    """Yield the themes that an update added, and those that grew or shrank, as `trends` would."""
    state = after.state
    old = _sizes(before, state.leaves)
    new = _sizes(after, state.leaves) - old
    names = {NO_THEME: NO_THEME_NAME} | state.names
    signs = changes(
        new, old, tests=(len(state.leaves) + bool(old[-1] + new[-1])) * len(state.parts)
    )
    added = [leaf for leaf in state.leaves if leaf not in before.state.themes]
    terms = after.listed_terms(added) if added else {}
    batch = after.datasets[-1]
    placement = after.part_placement(len(state.parts) - 1)
    originals = to_input_order(batch.originals(slice(None)), batch.position)
    sections: dict[str, list[str]] = {"New": [], "Growing": [], "Shrinking": []}
    for leaf, was, count, sign in zip([*state.leaves, NO_THEME], old, new, signs, strict=True):
        line = f"{leaf:5}  {names[leaf]}: {count / max(1, new.sum()):.1%} of the batch"
        if leaf in terms:
            listed = ", ".join(terms[leaf][: 2 * SHOWN_TERMS])
            sections["New"].append(f"{line}, {counted(count, 'row')} ({listed})")
        elif sign:
            title = "Growing" if sign > 0 else "Shrinking"
            copies = _most_copies(originals[placement.theme == leaf])
            burst = f"; {copies:,} of its rows repeat one text" if 4 * copies > count else ""
            sections[title].append(f"{line}, against {was / old.sum():.1%} before{burst}")
    for title, lines in sections.items():
        yield from (f"{title}: {len(lines) or 'none'}", *lines)
    outliers = after.outliers(placement)
    yield f"Outliers: {counted(outliers.sum(), 'row')}, or {outliers.mean():.1%}"


def _table(taxonomy: Taxonomy) -> Iterator[str]:
    """Yield a line for each theme, with its id, share, grades, name and further terms."""
    names = taxonomy.state.names
    branches = [*_branches(taxonomy)]
    terms = taxonomy.listed_terms(theme for _, theme in branches if theme is not None)
    distinctness = graded_distinctness(taxonomy)
    width = max(len(start + names[theme]) for start, theme in branches if theme is not None)

    def line(theme: object, share: str, support: str, distinct: str, text: str) -> str:
        grades = f"{support:7}  {distinct:8}" if distinctness else f"{support:7}"
        return f"{theme:>5}  {share:>6}  {grades}  {text}".rstrip()

    yield line("theme", "share", "support", "distinct", f"{'name':{width}}  further terms")
    for start, theme in branches:
        if theme is None:
            yield line("", "", "", "", start)
            continue
        further = [term for term in terms[theme] if term.casefold() not in names[theme].casefold()]
        yield line(
            theme,
            f"{taxonomy.sizes[theme] / taxonomy.rows:.1%}",
            support_grade(taxonomy.state.themes[theme].support).word,
            distinctness_grade(distinctness.get(theme)).word,
            f"{start + names[theme]:{width}}  {', '.join(further[:SHOWN_TERMS])}",
        )
    if unassigned := _sizes(taxonomy, taxonomy.state.leaves)[-1]:
        share = f"{unassigned / taxonomy.rows:.1%}"
        yield line(NO_THEME, share, "", "", f"{NO_THEME_NAME}: {counted(unassigned, 'row')}")
    yield from ("", *(LEGEND if distinctness else LEGEND[:1]))


def theme_lines(reader: SweepReader) -> Iterator[str]:
    """Yield the headline and the table of themes, and then what a refit has changed."""
    yield from (headline(reader), "")
    yield from _table(reader.taxonomy())
    if reader.revision and reader.revision.details:
        yield from ("", reader.revision.change, *reader.revision.details)
    yield from _agreement_line(reader)
