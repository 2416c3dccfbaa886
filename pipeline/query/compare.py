"""The table of what is kept, split, merged, new and gone between two taxonomies."""

import logging

from narrows.model.summary import Columns, as_columns
from narrows.query.reader import SweepReader
from narrows.taxonomy.matching import match
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.wording import SEPARATOR

log = logging.getLogger(__name__)

Side = tuple[Taxonomy, dict[int, str]]  # with what each of its leaves goes by


def side_of(reader: SweepReader, method: str | None, k: int | None) -> Side:
    """A named theme goes by its name, and a cluster by its terms."""
    taxonomy = reader.placed(method, k)
    if reader.shows_themes(method, k):
        return taxonomy, taxonomy.state.names
    terms = taxonomy.listed_terms(taxonomy.state.leaves)
    return taxonomy, {leaf: SEPARATOR.join(listed) for leaf, listed in terms.items()}


def compare(old_side: Side, new_side: Side) -> Columns:
    """Return a table with a row for each linked pair of leaves and each leaf with no link."""
    (old, old_titles), (new, new_titles) = old_side, new_side
    matching = match(old, new)
    counts = len(old.state.leaves), len(new.state.leaves)
    if max(counts) - min(counts) > max(1, min(counts) // 10):
        forced = "splits" if counts[0] < counts[1] else "merges"
        log.warning(
            f"Warning: the old side has {counts[0]:,} clusters and the new {counts[1]:,}, which by "
            f"itself forces {forced}. Compare them at one `k`."
        )
    rows = []
    for link in matching.links():
        before, after = (-1 if leaf is None else leaf for leaf in (link.old, link.new))
        row = {"change": link.change, "old_cluster": link.old, "new_cluster": link.new}
        sizes = {"old_size": old.sizes.get(before), "new_size": new.sizes.get(after)}
        titles = {"old_terms": old_titles.get(before), "new_terms": new_titles.get(after)}
        rows.append(row | sizes | {"likeness": link.likeness} | titles)
    return as_columns(rows)
