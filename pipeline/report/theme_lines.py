"""A sweep's named themes as a short tree, for a terminal."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from narrows.kernels.arrays import Ints
from narrows.matrix.kinds import LABEL, LANGUAGE
from narrows.metrics.label_scores import label_scores
from narrows.model.taxonomy import BY_CODEBOOK
from narrows.query.reader import SweepReader
from narrows.query.steering.groups import deciding_columns, particular_themes
from narrows.query.trends import NO_THEME, NO_THEME_NAME
from narrows.report.grades import LEGEND, distinctness_grade, graded_distinctness, support_grade
from narrows.store.taxonomy.history import FIT, REFIT
from narrows.taxonomy.steering.labelled import unknown_labels
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.taxonomy.trends import changes
from narrows.wording import counted

MOST_LINES = 45  # A longer tree is shown by its first two levels, and the largest themes there.
SHOWN_CHILDREN, SHOWN_TERMS = 3, 3
MOST_LISTED = 20  # themes in a sentence
FEW_ROWS = 0.25  # of the size of a usual theme that was found beside a codebook
MOST_COUNTED = 50_000  # Only the copies of so many texts are counted, the commonest so far.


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


def _sample_sentence(reader: SweepReader) -> str:
    rows = reader.sweep.sample_rows
    if rows is None:
        return ""
    sentence = f" They were found on a sample of {rows:,}"
    if rare := len(reader.taxonomy().state.layers[0].hosts):
        return f"{sentence}, but for {counted(rare, 'rare one')} among the rows that fit worst."
    return f"{sentence}."


def headline(reader: SweepReader) -> str:
    """Return a sentence that gives the number of themes, and why it is that many."""
    taxonomy = reader.taxonomy()
    rows = counted(taxonomy.rows, "passage" if taxonomy.fitted.has_passages else "row")
    found = f"{counted(len(taxonomy.state.leaves), 'theme')} in {rows}"
    if reader.revision and reader.revision.kind not in (FIT, REFIT):
        revisions = counted(reader.revision.number, "edit or update", "edits and updates")
        state = taxonomy.state
        fitted = taxonomy.fitted_leaves
        why = f" The fit found {fitted:,}{state.reason}." if state.reason else ""
        return f"{found}, after {revisions}.{why}"
    if reader.sweep.codebook:
        leaves = taxonomy.state.leaves
        coded = sum(bool(taxonomy.state.themes[leaf].code) for leaf in leaves)
        return f"{found}: {coded:,} of the codebook, and {len(leaves) - coded:,} found beside them."
    rare = len(taxonomy.state.layers[0].hosts)
    has_only_rare = rare > 0 and len(taxonomy.state.leaves) == rare + 1
    reason = "" if has_only_rare else taxonomy.state.reason  # It would say that there is none.
    return f"{found}{reason}.{_sample_sentence(reader)}"


def _sizes(taxonomy: Taxonomy, leaves: list[int]) -> Ints:
    """Return the rows of some leaves, and then those with no theme."""
    sizes = [taxonomy.sizes.get(leaf, 0) for leaf in leaves]
    return np.array([*sizes, taxonomy.rows - sum(sizes)])


def _agreement_line(reader: SweepReader) -> Iterator[str]:
    """Yield how well the themes agree with the input's own labels, if it has some."""
    is_new = reader.revision and reader.revision.kind == FIT and not reader.dataset.forgotten
    if not ((reader.is_as_fitted or is_new) and LABEL in reader.dataset.digests):
        return
    dataset, taxonomy = reader.dataset, reader.taxonomy()
    by_block = [taxonomy.placement(0, block).theme for block in range(len(dataset.spans))]
    themes = np.concatenate(by_block)[: dataset.rows]
    scores = label_scores(dataset.encode_classes(LABEL)[0], themes)
    if scores.get("ami") is not None:
        yield ""
        labels = "the given labels of the sample" if reader.sweep.sample else "the given labels"
        yield f"Against {labels}, AMI is {scores['ami']:.3f} and ARI {scores['ari']:.3f}."


def _outliers_and_copies(taxonomy: Taxonomy) -> tuple[int, Counter[int]]:
    """Count the last input's outliers, and in each theme the most repeats that one text has."""
    part = len(taxonomy.datasets) - 1
    batch = taxonomy.datasets[part]
    outliers = 0
    copies = Counter[tuple[int, int]]()  # by theme and original
    for block, span in enumerate(batch.spans):
        placement = taxonomy.placement(part, block)
        outliers += int(taxonomy.outliers(placement).sum())
        originals = batch.originals(span)
        is_repeat = originals >= 0
        pairs = zip(placement.theme[is_repeat].tolist(), originals[is_repeat].tolist(), strict=True)
        copies.update(pairs)
        copies = Counter(dict(copies.most_common(MOST_COUNTED)))
    most = Counter[int]()
    for (theme, _), count in copies.items():
        most[theme] = max(most[theme], count)
    return outliers, most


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
    outliers, most_copies = _outliers_and_copies(after)
    sections: dict[str, list[str]] = {"New": [], "Growing": [], "Shrinking": []}
    for leaf, was, count, sign in zip([*state.leaves, NO_THEME], old, new, signs, strict=True):
        line = f"{leaf:5}  {names[leaf]}: {count / max(1, new.sum()):.1%} of the batch"
        if leaf in terms:
            listed = ", ".join(terms[leaf][: 2 * SHOWN_TERMS])
            sections["New"].append(f"{line}, {counted(count, 'row')} ({listed})")
        elif sign:
            title = "Growing" if sign > 0 else "Shrinking"
            copies = most_copies[leaf]
            burst = f"; {copies:,} of its rows repeat one text" if 4 * copies > count else ""
            sections[title].append(f"{line}, against {was / old.sum():.1%} before{burst}")
    for title, lines in sections.items():
        yield from (f"{title}: {len(lines) or 'none'}", *lines)
    yield f"Outliers: {counted(outliers, 'row')}, or {outliers / state.parts[-1].rows:.1%}"
    if unknown := unknown_labels(state, after.datasets[-1]):
        yield (
            f"Warning: no theme has the label {_listed([*map(repr, unknown)])}, so those rows were "
            "placed as if they had none. A refit makes a theme of each."
        )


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


def _listed(titles: list[str]) -> str:
    more = f", and {len(titles) - MOST_LISTED:,} more" if len(titles) > MOST_LISTED else ""
    return ", ".join(titles[:MOST_LISTED]) + more


def unfilled_codes(taxonomy: Taxonomy) -> Iterator[str]:
    """Yield a sentence if some themes of a codebook have no rows, or if all have only a few."""
    state = taxonomy.state
    coded = {leaf: taxonomy.sizes[leaf] for leaf in state.leaves if state.themes[leaf].code}
    found = [taxonomy.sizes[leaf] for leaf in state.leaves if leaf not in coded]
    if empty := [leaf for leaf, size in coded.items() if not size]:
        yield (
            f"No row matches {_listed([*map(state.title, empty)])}. Such a theme stays, empty. A "
            "description or examples in the rows' own words may fill it."
        )
    largest = max(coded.values(), default=0)
    is_of_codebook = any(theme.named_by == BY_CODEBOOK for theme in state.themes.values())
    if is_of_codebook and found and 0 < largest < FEW_ROWS * np.median(found):
        yield (
            f"The codebook's themes have only {sum(coded.values()) / taxonomy.rows:.1%} of the "
            "rows. If they are broad subjects, few of their rows say their names: add examples, "
            "or give `discover=False` if they cover everything."
        )


def _steering_lines(reader: SweepReader) -> Iterator[str]:
    """Yield what is particular to a group, or else which column the themes seem to follow."""
    taxonomy = reader.taxonomy()
    yield from unfilled_codes(taxonomy)
    if taxonomy.correction:
        particular = particular_themes(taxonomy)
        leaves = [leaf for leaf in taxonomy.state.leaves if leaf in particular]
        for group in sorted({particular[leaf] for leaf in leaves}):
            titles = [taxonomy.state.title(leaf) for leaf in leaves if particular[leaf] == group]
            yield f"Particular to {group}: {_listed(titles)}."
        if not leaves:
            yield "No theme is particular to one group."
    elif len(taxonomy.state.parts) == 1:
        skipped = reader.provenance["config"]["label_column"] or "", taxonomy.state.labelled_by
        for column in deciding_columns(taxonomy, (*skipped, LANGUAGE)):
            yield (
                f"The themes largely follow the column {column!r}. If that holds batches, sources "
                f"or eras, `across={column!r}` finds themes that run across them."
            )


def theme_lines(reader: SweepReader, spell: Callable[[str], str] = str) -> Iterator[str]:
    """Yield the headline and the table of themes, and then what a refit has changed."""
    yield from (headline(reader), "")
    yield from _table(reader.taxonomy())
    if reader.revision and reader.revision.details:
        yield from ("", reader.revision.change, *reader.revision.details)
    if steering := [*map(spell, _steering_lines(reader))]:
        yield from ("", *steering)
    yield from _agreement_line(reader)
