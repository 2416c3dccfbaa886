"""A sweep's named themes as a short tree, for a terminal."""

from collections.abc import Iterator

from narrows.model.summary import as_rows, only
from narrows.model.themes import ThemeTables
from narrows.query.reader import SweepReader
from narrows.query.theme_rows import BATCH, ThemeRows
from narrows.query.trends import TrendOptions, trends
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
    found = (
        f"{counted(len(reader.themes.leaves()), 'theme')} in {counted(reader.state.rows, 'row')}"
    )
    if reader.revision:
        return f"{found}, after {counted(reader.revision, 'edit or update', 'edits and updates')}."
    if not reader.config(None).finds_k:
        return f"{found}, as was asked for."
    advice = reader.summary(None).recommendation
    return f"{found}{', since' if advice.k else ';'} {advice.reason}."


def update_lines(reader: SweepReader, first_new: int) -> Iterator[str]:
    """Yield the themes that the last update added, from an id on, and those that grew or shrank."""
    rows, terms = ThemeRows(reader), reader.themes.first_terms(SHOWN_TERMS + 2)
    table, last = trends(rows, TrendOptions(by=BATCH)).table, reader.state.parts[-1]
    sections: dict[str, list[str]] = {"New": [], "Growing": [], "Shrinking": []}
    for row in as_rows(only(table, table["period"] == rows.batches[-1])):
        line = f"{row['theme']:5}  {row['name']}: {row['share']:.1%} of the batch"
        if row["theme"] >= first_new:
            sections["New"].append(
                f"{line}, {counted(row['count'], 'row')} ({', '.join(terms[row['theme']])})"
            )
        elif row["change"]:
            title = "Growing" if row["change"] == "up" else "Shrinking"
            sections[title].append(f"{line}, against {row['baseline']:.1%} before")
    for title, lines in sections.items():
        yield from (f"{title}: {len(lines) or 'none'}", *lines)
    outliers = reader.state.outliers(last.placement()).sum()
    yield f"Outliers: {counted(outliers, 'row')}, or {outliers / last.rows:.1%}"


def theme_lines(reader: SweepReader) -> Iterator[str]:
    """Yield the headline, and a line for each theme with its id, share, name and further terms."""
    tables, rows = reader.themes, reader.state.rows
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
    if level.get("ami") is not None and not reader.revision:
        yield ""
        yield "Against the given labels, AMI is {ami:.3f} and ARI {ari:.3f}.".format(**level)
