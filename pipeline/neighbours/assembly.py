"""The graph of similarities that the lists of neighbours yield, a band of rows at a time."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from scipy.sparse import csr_array, vstack

from narrows.matrix.scratch.files import ScratchFile
from narrows.matrix.square import automatic_scale, decayed, keep_entries, symmetrised
from narrows.model.graph import GraphSpec

BAND_PAIRS = 2**20  # about how many listed pairs a band has


def _transposed_band(parts: Iterable[csr_array], start: int, stop: int) -> csr_array:
    return vstack([part[:, start:stop] for part in parts], format="csr").T


def bands(lists: Callable[[], Iterable[csr_array]], spec: GraphSpec) -> Iterator[csr_array]:
    """Yield the graph's rows in order. `lists` yields the neighbour lists of every part in order.

    Each band takes a pass over all the lists, which costs little beside finding them.
    """
    scale = automatic_scale(lists) if spec.scale == "auto" else spec.scale
    scratch, kept, pairs = ScratchFile(), [], [0]
    for part in lists():
        part = part if scale is None else decayed(part, scale)
        part = part if spec.threshold is None else keep_entries(part, part.data >= spec.threshold)
        kept.append((scratch.keep([part.data, part.indices, part.indptr]), part.shape))
        pairs.append(pairs[-1] + part.nnz)

    def parts(numbers: Iterable[int]) -> Iterator[csr_array]:
        return (csr_array(tuple(kept[n][0]()), shape=kept[n][1]) for n in numbers)

    band_of, start = np.array(pairs[:-1]) // BAND_PAIRS, 0
    for number in np.unique(band_of):
        band = vstack([*parts(np.flatnonzero(band_of == number))], format="csr")
        if spec.symmetrise != "none":
            mirror = _transposed_band(parts(range(len(kept))), start, start + band.shape[0])
            band = symmetrised(band, spec.symmetrise == "intersection", mirror)
        start += band.shape[0]
        yield band


def assemble(lists: Iterable[csr_array], spec: GraphSpec) -> csr_array:
    """Return the whole graph, from the neighbour lists of every part."""
    return vstack([*bands([*lists].copy, spec)], format="csr")


def underflow_advice(graph: csr_array, spec: GraphSpec) -> str | None:
    """Return a warning if a fixed scale made some similarities underflow, or else None."""
    if spec.scale in (None, "auto") or not graph.nnz or graph.data.min() > 1e-300:
        return None
    return (
        f"Some neighbours are too far for exp(-d/{spec.scale:g}) to tell apart. "
        "Set scale to auto, or normalise the rows."
    )
