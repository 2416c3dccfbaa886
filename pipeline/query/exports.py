"""The registry of tables that can be exported.

A new export needs a function, a line here and a row in docs/exports.md. The command line and
`Results.table` then both offer it.

The functions are named rather than imported, so that the command line can list them without waiting
for the imports.
"""

import pkgutil
from typing import Any, NamedTuple


class Export(NamedTuple):
    """A function of `narrows.query` that takes a reader, a method and a k, and returns a table."""

    function: str
    at_one_k: bool = False  # whether it describes one k, by default the recommended one
    of_themes: bool = False  # whether it means a store's named themes, whatever was run last

    def load(self) -> Any:
        return pkgutil.resolve_name(f"narrows.query.{self.function}")


EXPORTS = {
    "labels": Export("rows:row_partitions", at_one_k=True),
    "confidence": Export("rows:confidence", at_one_k=True),
    "memberships": Export("rows:memberships", at_one_k=True),
    "clusters": Export("tables:clusters", at_one_k=True),
    "themes": Export("themes:themes", of_themes=True),
    "terms": Export("themes:terms", of_themes=True),
    "rows": Export("themes:rows", of_themes=True),
    "tags": Export("steering.tags:tags", of_themes=True),
    "review": Export("steering.review:review", of_themes=True),
    "map": Export("maps.table:coordinates", of_themes=True),
    "set-aside": Export("themes:set_aside", of_themes=True),
    "log": Export("themes:log", of_themes=True),
    "hierarchy": Export("tables:hierarchy"),
    "tree": Export("tables:tree"),
    "levels": Export("tables:levels"),
    "curve": Export("tables:curve"),
    "splits": Export("tables:splits"),
    "columns": Export("tables:column_partition", at_one_k=True),
    "blocks": Export("blocks:blocks", at_one_k=True),
    "linkage": Export("tables:linkage"),
    "analogies": Export("analogies:analogy_table", at_one_k=True),
    "temperatures": Export("tables:temperatures"),
    "methods": Export("method_comparison:methods_table"),
    "runs": Export("tables:runs"),
}
