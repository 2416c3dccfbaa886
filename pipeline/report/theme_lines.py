"""A sweep's named themes as a short tree, for a terminal."""

from collections.abc import Iterator

from narrows.model.summary import as_rows
from narrows.model.themes import ThemeTables
from narrows.query.reader import SweepReader
from narrows.wording import counted

MOST_LINES = 45  # A longer tree is shown by its first two levels, and the largest themes there.
SHOWN_CHILDREN, SHOWN_TERMS = 3, 4


def _branches(tables: ThemeTables) -> Iterator[tuple[str, int | None]]:
    """Yield the start of each line with its theme, or a whole line that counts the others."""
    below, is_long = tables.children(), len(tables.themes["theme"]) > MOST_LINES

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
    tables, summary = reader.themes, reader.summary(None)
    below, rows = tables.children(), len(reader.dataset.position)
    leaves = len(tables.themes["theme"]) - len(below) + 1
    found = f"{counted(leaves, 'theme')} in {counted(rows, 'row')}"
    if not reader.config(None).finds_k:
        return f"{found}, as was asked for."
    return (
        f"{found}{', since' if summary.recommendation.k else ';'} {summary.recommendation.reason}."
    )


def theme_lines(reader: SweepReader) -> Iterator[str]:
    """Yield the headline, and a line for each theme with its id, share, name and further terms."""
    tables, rows = reader.themes, len(reader.dataset.position)
    themes, terms = {row["theme"]: row for row in as_rows(tables.themes)}, tables.first_terms(12)
    branches = [*_branches(tables)]
    width = max(
        len(start + themes[theme]["name"]) for start, theme in branches if theme is not None
    )
    yield from (headline(reader), "", f"theme   share  {'name':{width}}  further terms")
    for start, theme in branches:
        if theme is None:
            yield f"{'':15}{start}"
            continue
        name, share = themes[theme]["name"], themes[theme]["size"] / rows
        further = [term for term in terms[theme] if term.casefold() not in name.casefold()]
        named = f"{theme:5}  {share:6.1%}  {start + name:{width}}"
        yield f"{named}  {', '.join(further[:SHOWN_TERMS])}".rstrip()
    level = as_rows(reader.summary(None).levels)[-1]
    if level.get("ami") is not None:
        yield ""
        yield "Against the given labels, AMI is {ami:.3f} and ARI {ari:.3f}.".format(**level)
