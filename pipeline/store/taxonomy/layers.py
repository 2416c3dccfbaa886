"""The artifacts of a taxonomy: each layer's sums, and its placement of each block of rows."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Ints, Labels
from narrows.model.keys import content_key
from narrows.model.taxonomy import Placement, State, Sums
from narrows.store.artifacts import Artifact
from narrows.store.datasets import open_dataset
from narrows.store.root import Store

if TYPE_CHECKING:
    from scipy.sparse import csr_array

TAXONOMIES, SUMS, PLACEMENTS, DIGESTS = "taxonomies", "sums", "placements", "digests"
_CSR = "data", "indices", "indptr"

Use = tuple[str, str]  # a collection and a key


class Vocabulary(NamedTuple):
    """Some columns of a taxonomy: those of the fit, or the words that an update added."""

    names: NDArray[Any]
    is_shown: NDArray[np.bool_]  # whether each column may be a term


NO_COLUMNS = Vocabulary(np.empty(0, object), np.empty(0, bool))


def save_sums(
    store: Store,
    key: str,
    leaves: Ints | Labels,
    sums: Sums,
    added: Vocabulary,
    length: float,
    repeats: Ints | None = None,
) -> Artifact:
    """Store a layer's sums and the columns that it adds. `length` is the mean count of a row.

    `repeats` are each leaf's further rows, which are not in its sums.
    """
    draft = store.draft(SUMS, key)
    tables = Sums._fields[1:-1] if sums.weights is sums.shares else Sums._fields[1:]
    for table in tables:
        for part in _CSR:
            name = f"{table}_{part}"
            draft.array(name, getattr(getattr(sums, table), part), [name])
    if len(added.names):
        draft.array("columns", added.names, ["column"])
        draft.array("is_shown", added.is_shown, ["column"])
    record = {"leaves": leaves.tolist(), "sizes": sums.sizes.tolist(), "length": length}
    if repeats is not None and repeats.any():
        record["repeats"] = repeats.tolist()
    return draft.commit(record | {"columns": sums.present.shape[1]})


class Lessons(NamedTuple):
    """Some rows whose themes people have given, from the earliest on."""

    themes: Labels
    rows: "csr_array"  # each adds up to 1, or is empty
    numbers: Ints  # across the inputs, or -1 for a text of a codebook

    def only(self, chosen: Any) -> "Lessons":
        return Lessons(self.themes[chosen], self.rows[chosen], self.numbers[chosen])


def save_lessons(store: Store, key: str, lessons: Lessons) -> Artifact:
    draft = store.draft(SUMS, key)
    for part in _CSR:
        draft.array(f"rows_{part}", getattr(lessons.rows, part), [f"rows_{part}"])
    draft.array("themes", lessons.themes, ["lesson"])
    draft.array("numbers", lessons.numbers, ["lesson"])
    return draft.commit({"columns": lessons.rows.shape[1]})


def read_lessons(artifact: Artifact, columns: int = 0) -> Lessons:
    """Read some lessons, widened to so many columns if they have fewer."""
    from scipy.sparse import csr_array

    themes = artifact.read("themes")
    shape = len(themes), max(columns, artifact.record["columns"])
    rows = csr_array(tuple(artifact.read(f"rows_{part}") for part in _CSR), shape)
    return Lessons(themes, rows, artifact.read("numbers"))


def read_tables(artifact: Artifact, prefix: str, sizes: Ints, columns: int) -> Sums:
    """Read the sums whose arrays' names start with a prefix, widened to so many columns."""
    from scipy.sparse import csr_array

    tables = {}
    for table in Sums._fields[1:]:
        if artifact.has(f"{prefix}{table}_data"):
            arrays = tuple(artifact.read(f"{prefix}{table}_{part}") for part in _CSR)
            tables[table] = csr_array(arrays, (len(sizes), columns))
    tables.setdefault("weights", tables["shares"])
    return Sums(sizes, **tables)


def read_vocabulary(artifact: Artifact, prefix: str = "") -> Vocabulary:
    if not artifact.has(f"{prefix}columns"):
        return NO_COLUMNS
    return Vocabulary(artifact.read(f"{prefix}columns"), artifact.read(f"{prefix}is_shown"))


def block_key(key: str, dataset: str, block: int) -> str:
    return content_key(key, dataset, block)


def interim_keys(taxonomy: str) -> tuple[str, str]:
    """Return the keys of the sums of a sample's clusters, and of the founders that fit those."""
    return content_key(taxonomy, "seeds"), content_key(taxonomy, "without misfits")


def save_placement(
    store: Store, key: str, rows: Ints, placement: Placement, holders: Labels | None = None
) -> Artifact:
    """Store the placement of some rows of a block, which are given by their places in it.

    `holders` is the theme that each row, or the row that it repeats, has founded, or else -1.
    """
    draft = store.draft(PLACEMENTS, key)
    if holders is not None:
        draft.array("holders", holders.astype(np.int32), ["row"])
    draft.array("rows", rows.astype(np.int32), ["row"])
    draft.array("themes", placement.themes, ["row", "rank"])
    draft.array("fit", placement.fit, ["row"])
    return draft.commit({})


def read_placement(artifact: Artifact) -> tuple[Ints, Placement]:
    return artifact.read("rows"), Placement(artifact.read("themes"), artifact.read("fit"))


def read_holders(artifact: Artifact) -> Labels:
    return artifact.read("holders") if artifact.has("holders") else artifact.read("themes")[:, 0]


def save_taxonomy(store: Store, key: str, state: State) -> None:
    store.draft(TAXONOMIES, key).commit({"sweep": state.sweep, "state": state.document()})


def find_taxonomy(store: Store, key: str) -> State | None:
    artifact = store.collection(TAXONOMIES).find(key)
    return State.parse(artifact.record["state"]) if artifact else None


class Uses:
    """Lists the artifacts that states need. Each data set is opened once, to count its blocks."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._blocks: dict[str, range] = {}

    def blocks(self, dataset: str) -> range:
        if dataset not in self._blocks:
            self._blocks[dataset] = range(len(open_dataset(self._store, dataset).spans))
        return self._blocks[dataset]

    def of(self, state: State) -> list[Use]:
        return self.of_layers(state) + [("datasets", part.dataset) for part in state.parts]

    def of_layers(self, state: State) -> list[Use]:
        """List a state's placements, and then its sums."""
        uses = []
        for layer in state.layers if state.threshold is not None else ():
            for part in layer.parts:
                dataset = state.parts[part].dataset
                blocks = (block for block in self.blocks(dataset) if layer.places(part, block))
                uses += [(PLACEMENTS, block_key(layer.key, dataset, block)) for block in blocks]
        sums = (key for layer in state.layers for key in (layer.lessons, layer.founders, layer.key))
        return uses + [(SUMS, key) for key in sums if key]
