"""The tree of themes as a fragment of HTML, for a notebook. It needs no script and no style."""

from html import escape

from narrows.model.summary import as_rows
from narrows.query.reader import SweepReader
from narrows.report.theme_lines import headline

SHOWN_TERMS = 6
MOST_OPEN = 40  # With more themes than this, the groups start folded.


def tree_html(reader: SweepReader) -> str:
    tables, rows = reader.themes, reader.state.rows
    themes = {row["theme"]: row for row in as_rows(tables.themes)}
    below, terms = tables.children(), tables.first_terms(SHOWN_TERMS)
    state = " open" if len(themes) <= MOST_OPEN else ""

    def item(theme: int) -> str:
        details = f"#{theme}, {themes[theme]['size'] / rows:.1%}: {', '.join(terms[theme])}"
        line = f"<b>{escape(themes[theme]['name'])}</b> <small>{escape(details)}</small>"
        if theme in below:
            line = f"<details{state}><summary>{line}</summary>{listed(theme)}</details>"
        return f"<li>{line}</li>"

    def listed(parent: int) -> str:
        return f'<ul style="list-style: none">{"".join(map(item, below[parent]))}</ul>'

    # The classes stop Jupyter from reading the text between two dollar signs as a formula.
    start = '<div class="tex2jax_ignore mathjax_ignore">'
    return f"{start}<p>{escape(headline(reader))}</p>{listed(-1)}</div>"
