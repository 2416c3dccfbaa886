"""Warnings that a table of numbers may not be read as its owner means it."""

import logging
from collections.abc import Iterator

import numpy as np

from narrows.flows.config import Config
from narrows.methods.registry import find_method
from narrows.model.dataset import Dataset
from narrows.model.frame import frame_of, is_dense
from narrows.model.kinds import MAIN
from narrows.model.matrix import Matrix
from narrows.search.evidence import has_whole_counts
from narrows.search.space import SpaceParams
from narrows.store.datasets import StoredDataset

log = logging.getLogger(__name__)

DOMINANT = 0.9  # one column's share of the variance


def _left_unsaid(config: Config, parameter: str) -> list[str]:
    """The methods on points for which it is not set."""
    return [
        name
        for name in config.methods
        if issubclass(find_method(name).params, SpaceParams)
        and parameter not in config.params.get(name, {})
    ]


def _of_counts(config: Config, matrix: Matrix) -> Iterator[str]:
    """A table of measurements passes for counts if none is negative."""
    weighing = [name for name in config.methods if "vectors" in find_method(name).needs]
    is_said = "kind" in config.model_fields_set
    if not is_said and (len(weighing) == len(config.methods) or not has_whole_counts(matrix)):
        how = f", which {weighing[0]} reweighs and scales" if weighing else ""
        yield (
            f"the numbers are taken for counts{how}. If they are measurements, give "
            "--kind vectors, and else --kind counts."
        )
    elif names := _left_unsaid(config, "weighting"):
        yield (
            f"{', '.join(names)} will take the rows as log-tf-idf of length 1, which suits sparse "
            f"counts. On a dense table, try --set {names[0]}.weighting=counts too."
        )


def _of_vectors(config: Config, matrix: Matrix, data: Dataset | StoredDataset) -> Iterator[str]:
    if not (names := _left_unsaid(config, "standardise")) or matrix.shape[1] < 3:
        return
    scale = frame_of(matrix)[1]
    variances = np.where(scale > 0, scale, np.inf) ** -2.0
    if variances.max() > DOMINANT * variances.sum():
        yield (
            f"the column {str(data.columns[variances.argmax()])!r} has "
            f"{int(100 * variances.max() / variances.sum())}% of the variance, so it decides the "
            f"distances. If the units differ, give --set {names[0]}.standardise=true."
        )


def doubt_the_table(config: Config, data: Dataset | StoredDataset) -> None:
    matrix = data.matrix(MAIN)
    if data.tokeniser or not is_dense(matrix) or matrix.kind == "similarities":
        return
    is_counts = matrix.kind == "counts"
    for doubt in _of_counts(config, matrix) if is_counts else _of_vectors(config, matrix, data):
        log.warning("Warning: %s", doubt)
