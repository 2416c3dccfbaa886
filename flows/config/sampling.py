"""Whether themes are found on a sample of a data set, which its size alone decides."""

import math
from dataclasses import dataclass, replace
from typing import Any

from narrows.flows.config.methods import method_configs
from narrows.flows.config.sweep import Config
from narrows.matrix.blocked import Matrix
from narrows.matrix.kinds import MAIN
from narrows.matrix.subset import head
from narrows.methods.registry import find_method
from narrows.model.dataset import AnyDataset, Dataset
from narrows.model.problem import MIN_SIZE
from narrows.model.sweep import MethodConfig, Sampling
from narrows.model.taxonomy import FEWEST_ROWS
from narrows.store.datasets import StoredDataset
from narrows.store.taxonomy.samples import Sample, sample_digests

# A sample has as many rows as hold so many nonzeros, within these limits.
NONZEROS = 2**22
LEAST_ROWS, MOST_ROWS = 50_000, 200_000
ROWS_PER_THEME = 300  # It is larger if that is needed for a given k.
MOST_WITH_REPEATS = 1_000_000  # With more rows, the fit leaves the repeats out altogether.


@dataclass(frozen=True)
class _UnstoredSample:
    """What planning needs of the sample of a data set that has only been read."""

    key: str
    fingerprint: str
    digests: dict[str, str]
    tokeniser: dict[str, Any] | None
    columns: Any
    main: Matrix

    def matrix(self, name: str) -> Matrix:
        return self.main


def _size(data: StoredDataset | Dataset) -> tuple[int, int, int]:
    """Return the rows, the distinct rows and the nonzeros."""
    if isinstance(data, StoredDataset):
        return data.rows, data.distinct, data.metadata["nonzeros"]
    matrix = data.matrices[MAIN]
    rows = matrix.shape[0]
    return rows, data.repeats.distinct if data.repeats else rows, matrix.nonzeros


def _needs_every_row(config: Config, data: AnyDataset) -> bool:
    """A constraint may be on any row, and a theme of words lists its commonest ones."""
    inputs = find_method(config.methods[0]).inputs
    has_further_inputs = any(name in data.digests for name in (*inputs.required, *inputs.optional))
    reading = data.tokeniser or {}
    return bool(has_further_inputs or reading.get("rows") == "words" or reading.get("transpose"))


def sampling_of(config: Config, data: StoredDataset | Dataset) -> Sampling | None:
    """Return how a sweep samples a data set, or None if it fits all of it."""
    if not config.themes or _needs_every_row(config, data):
        return None
    rows, distinct, nonzeros = _size(data)
    wanted = min(MOST_ROWS, max(LEAST_ROWS, NONZEROS * rows // nonzeros))
    wanted = max(wanted, ROWS_PER_THEME * max(config.given_ks, default=0))
    if distinct <= wanted and rows <= max(wanted, MOST_WITH_REPEATS):
        return None
    [method] = method_configs(config)
    return Sampling(rows=min(wanted, distinct), among=distinct, min_size=method.params[MIN_SIZE])


def sampled(data: StoredDataset | Dataset, sampling: Sampling | None) -> AnyDataset:
    """Return the rows that a sweep fits."""
    if sampling is None:
        return data
    rows = sampling["rows"]
    if isinstance(data, StoredDataset):
        return Sample(data.artifact, rows)
    digests = sample_digests(data.digests, rows)
    main = head(data.matrices[MAIN], rows)
    return _UnstoredSample(data.key, digests[MAIN], digests, data.tokeniser, data.columns, main)


def for_sample(method: MethodConfig, sampling: Sampling, k: int) -> MethodConfig:
    """Scale `min_size` to a sample, with up to three standard deviations to spare, as k allows."""
    from narrows.methods.sequential.tree.method import check_leaves  # slow to import

    whole = sampling["min_size"]
    check_leaves(sampling["among"], k, whole)
    expected = whole * sampling["rows"] / sampling["among"]
    scaled = max(FEWEST_ROWS, math.ceil(expected + 3 * math.sqrt(expected)))
    most = sampling["rows"] // max(1, k)
    return replace(method, params=method.params | {MIN_SIZE: min(whole, scaled, most)})


def sample_note(sampling: Sampling) -> str:
    return (
        f"The restarts fit a sample of {sampling['rows']:,} distinct rows. A few passes over all "
        "the rows follow."
    )
