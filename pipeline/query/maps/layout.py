"""Laying rows out in a plane.

A sample of the fitted rows, the *anchors*, is laid out by t-SNE. Any other row is put among the
anchors that are most like it, so no point moves when rows are added.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial

import numpy as np
from joblib import cpu_count
from scipy.sparse import csr_array, vstack

from narrows.errors import InputError
from narrows.kernels.arrays import Float32Array, Floats, Ints
from narrows.matrix.blocked import in_memory
from narrows.model.graph import MeasureSpec, NeighbourSpec
from narrows.neighbours.search import find_neighbours, parts
from narrows.taxonomy.mixture import background_of, distributions
from narrows.taxonomy.steering.lessons import directions_of
from narrows.taxonomy.taxonomy import Taxonomy

MOST_ANCHORS, FEWEST_ANCHORS = 20_000, 3000
MOST_NONZEROS = 2**22  # of the anchors, unless that leaves too few
PERPLEXITY = 30
EXAGGERATION = 1.5  # of the attraction, which leaves room between the clusters
NEAREST = 8  # the anchors among which another row is put
SHARPNESS = 4  # the power of its cosine with each, which is that one's weight
REACH = 1.5  # in the units of t-SNE. Anchors further than this from the best hardly count.
ROWS_AT_ONCE = 8192
_COSINE = MeasureSpec("cosine", "counts", normalise=False, constant=None)


def _nearest(rows: csr_array, among: csr_array, count: int) -> tuple[Ints, Floats]:
    """Return each row's nearest rows and its cosines with them, from the highest down.

    A row that shares a column with too few has cosines of 0 with the others.
    """
    spec = NeighbourSpec(_COSINE, top=count, bound=None)
    search = partial(
        find_neighbours, in_memory(among, "counts"), spec, new=in_memory(rows, "counts")
    )
    with ThreadPoolExecutor(cpu_count()) as pool:
        found = vstack([*pool.map(search, parts(rows.shape[0]))], format="coo")
    order = np.lexsort((-found.data, found.row))
    row = found.row[order]
    rank = np.arange(len(row)) - np.searchsorted(row, row)
    neighbours = np.zeros((rows.shape[0], count), np.int64)
    cosines = np.zeros((rows.shape[0], count))
    neighbours[row, rank] = found.col[order]
    cosines[row, rank] = found.data[order]
    return neighbours, cosines


def _tsne(rows: csr_array) -> Float32Array:
    """Lay out some filled rows. It runs on one thread, so that it gives the same points again."""
    try:
        from openTSNE import TSNE, affinity, nearest_neighbors
    except ImportError:
        raise InputError("The map needs openTSNE. Install the extra explore.") from None

    count = min(3 * PERPLEXITY, rows.shape[0] - 1)
    neighbours, cosines = _nearest(rows, rows, count + 1)
    own = np.arange(rows.shape[0])[:, None]
    # A row with few neighbours is held by those that follow it, which are random.
    following = (own + 1 + np.arange(count)) % rows.shape[0]
    others = np.argsort(neighbours == own, axis=1, kind="stable")[:, :count]
    neighbours = np.take_along_axis(neighbours, others, axis=1)
    cosines = np.take_along_axis(cosines, others, axis=1)
    known = nearest_neighbors.PrecomputedNeighbors(
        np.where(cosines > 0, neighbours, following), np.sqrt((1 - cosines).clip(min=1e-6))
    )
    affinities = affinity.PerplexityBasedNN(knn_index=known, perplexity=count / 3)
    tsne = TSNE(initialization="spectral", n_iter=350, exaggeration=EXAGGERATION, random_state=0)
    return np.array(tsne.fit(affinities=affinities), np.float32)


def among_anchors(points: Floats, cosines: Floats) -> Floats:
    """Return a place for each row, given its nearest anchors' points, (rows, anchors, 2).

    A plain mean could fall between two islands, so it is taken around the most central anchor.
    """
    weights = cosines**SHARPNESS
    distances = np.linalg.norm(points[:, :, None] - points[:, None], axis=3)
    spread = np.where(weights > 0, np.einsum("rab,rb->ra", distances, weights), np.inf)
    from_centre = distances[np.arange(len(points)), spread.argmin(axis=1)]
    weights = weights * np.exp(-((from_centre / REACH) ** 2))
    with np.errstate(invalid="ignore"):
        return np.asarray(np.einsum("ra,rax->rx", weights, points) / weights.sum(1, keepdims=True))


class Layout:
    """`stored` gives the anchors' points if the store has them. `keep` is given any new ones."""

    def __init__(
        self,
        taxonomy: Taxonomy,
        stored: Float32Array | None,
        keep: Callable[[Float32Array], None] | None = None,
    ) -> None:
        if taxonomy.fitted.metadata["kind"] != "counts":
            raise InputError("Only rows of counts have a map.")
        self._taxonomy = taxonomy
        self._stored = stored
        self._keep = keep

    @cached_property
    def _sample(self) -> csr_array:
        fitted = self._taxonomy.fitted
        affordable = MOST_NONZEROS * fitted.rows // max(1, fitted.metadata["nonzeros"])
        count = min(fitted.distinct, MOST_ANCHORS, max(FEWEST_ANCHORS, affordable))
        return self._taxonomy.alignment(0).first_rows(count)[:, : len(fitted.columns)]

    @cached_property
    def _background(self) -> Floats:
        rows = self._sample
        return background_of(distributions(rows).sum(axis=0), rows.sum() / rows.shape[0], rows.nnz)

    def _directions(self, rows: csr_array) -> csr_array:
        known = rows[:, : len(self._background)].astype(np.float64)
        return directions_of(known, self._background).sorted_indices()

    @cached_property
    def _filled(self) -> Ints:
        return np.flatnonzero(np.diff(self._sample.indptr))

    @cached_property
    def _anchors(self) -> csr_array:
        return self._directions(self._sample[self._filled])

    @cached_property
    def _points(self) -> Float32Array:
        if self._stored is not None:
            return self._stored
        if len(self._filled) <= NEAREST:
            raise InputError(f"A map needs more than {NEAREST} distinct rows.")
        points = np.full((self._sample.shape[0], 2), np.nan, np.float32)
        points[self._filled] = _tsne(self._anchors)
        if self._keep:
            self._keep(points)
        return points

    def _placed(self, rows: csr_array) -> Floats:
        nearest, cosines = _nearest(self._directions(rows), self._anchors, NEAREST)
        return among_anchors(self._points[self._filled][nearest].astype(float), cosines)

    def points_of(self, part: int, block: int, count: int | None = None) -> Float32Array:
        """Return the places of a block's first rows. One that is like no anchor gets NaN."""
        start = self._taxonomy.datasets[part].spans[block].start
        rows = self._taxonomy.alignment(part).rows(block).counts[:count]
        points = self._points[start : start + rows.shape[0] * (part == 0)]
        starts = range(len(points), rows.shape[0], ROWS_AT_ONCE)
        placed = [self._placed(rows[first : first + ROWS_AT_ONCE]) for first in starts]
        return np.vstack([points, *placed], dtype=np.float32)
