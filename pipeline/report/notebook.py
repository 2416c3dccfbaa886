"""The tree of themes as a fragment of HTML, for a notebook. It needs no script and no style."""

from html import escape

from narrows.query.reader import SweepReader
from narrows.report.theme_lines import headline

SHOWN_TERMS = 6
MOST_OPEN = 40  # With more themes than this, the groups start folded.


def tree_html(reader: SweepReader) -> str:
    taxonomy = reader.taxonomy()
    names, below = taxonomy.state.names, taxonomy.children
    terms = taxonomy.listed_terms(names)
    state = " open" if len(names) <= MOST_OPEN else ""

    def item(theme: int) -> str:
        share = taxonomy.sizes[theme] / taxonomy.rows
        details = f"#{theme}, {share:.1%}: {', '.join(terms[theme][:SHOWN_TERMS])}"
        line = f"<b>{escape(names[theme])}</b> <small>{escape(details)}</small>"
        if theme in below:
            line = f"<details{state}><summary>{line}</summary>{listed(theme)}</details>"
        return f"<li>{line}</li>"

    def listed(parent: int) -> str:
        return f'<ul style="list-style: none">{"".join(map(item, below[parent]))}</ul>'

    # The classes stop Jupyter from reading the text between two dollar signs as a formula.
    start = '<div class="tex2jax_ignore mathjax_ignore">'
    return f"{start}<p>{escape(headline(reader))}</p>{listed(-1)}</div>"
