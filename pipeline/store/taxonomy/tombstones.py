"""What a store keeps of the rows that it has forgotten, in order to keep them out."""

from typing import NamedTuple

from narrows.errors import DamageError
from narrows.model.keys import content_key
from narrows.store.root import Store
from narrows.store.taxonomy.mirrored import MAIN, Mirror

FORGOTTEN = "forgotten"


class Tombstones(NamedTuple):
    """Digests of rows: of their ids, and of their words and dates."""

    ids: list[int]
    rows_with_ids: list[int]
    numbers: list[int]  # the ids of rows that came with none
    numbered_rows: list[int]
    places: dict[str, list[int]]  # the stored rows by data set, so that any `forget` can finish


def read_tombstones(store: Store) -> Tombstones:
    joined = Tombstones([], [], [], [], {})
    for record, faults in Mirror(store.objects, FORGOTTEN).found.values():
        if record is None:
            raise DamageError(faults[MAIN])
        for name in Tombstones._fields[:-1]:
            getattr(joined, name).extend(record[name])
        for dataset, rows in record["places"].items():
            joined.places.setdefault(dataset, []).extend(rows)
    return joined


def save_tombstones(store: Store, tombstones: Tombstones) -> None:
    if tombstones.ids or tombstones.numbers:
        Mirror(store.objects, FORGOTTEN).put(content_key(tombstones), tombstones._asdict())
