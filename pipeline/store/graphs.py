"""Neighbour lists and graphs in the store."""

from scipy.sparse import csr_array

from narrows.model.keys import content_key
from narrows.model.matrix import Matrix, in_memory
from narrows.store.entries import Entry
from narrows.store.matrices import read_matrix, write_matrix
from narrows.store.root import Store

_NAME = "X"


def part_key(neighbours: str, part: range) -> str:
    return content_key(neighbours, part.start, part.stop)


def save_square(store: Store, shelf: str, key: str, rows: csr_array, spec: object) -> Entry:
    """Some or all rows of a matrix whose rows and columns are both in stored order."""
    draft = store.draft(shelf, key)
    facts = write_matrix(draft, _NAME, in_memory(rows, "similarities"))
    return draft.commit({"spec": spec, "matrix": facts})


def read_square(entry: Entry) -> Matrix:
    return read_matrix(entry, _NAME, entry.record["matrix"])
