"""The inputs, outputs and memory use that the classical methods on points have in common."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from narrows.kernels.arrays import Labels
from narrows.matrix.blocked import Matrix
from narrows.matrix.kinds import REDUCED
from narrows.matrix.statistics import column_scaling
from narrows.methods.baselines.duda_hart import duda_hart
from narrows.methods.baselines.space import Space, SpaceParams, check_same_space, labels_of
from narrows.model.latent import LATENT_METRICS
from narrows.model.method import Inputs, MemoryUse, Metric, Outputs
from narrows.model.problem import Problem
from narrows.model.result import Result
from narrows.wording import parameter

MEMORY_USE = MemoryUse(row=100, row_cluster=32, column_cluster=48, nonzero=48)
DOMINANT = 0.9  # the share of the variance at which one column decides the distances


def nearest_centre(problem: Problem[Any], result: Result, new: Matrix) -> Labels:
    """Return the centre that is nearest to each new row in Euclidean distance."""
    check_same_space(problem, result)
    space = Space(problem, new)
    return labels_of(space.kept, space.squared_distances(result.arrays["centres"]).argmin(axis=1))


def default_warnings(
    params: Mapping[str, SpaceParams], matrix: Matrix, columns: Sequence[str]
) -> Iterator[str]:
    """Yield a warning if a default parameter puts these methods at a disadvantage.

    The matrix is a dense table. `params` holds the parameters of each method, by its name.
    """
    setting = "weighting" if matrix.kind == "counts" else "standardise"
    methods = [name for name, own in params.items() if setting not in own.model_fields_set]
    if methods and matrix.kind == "counts":
        yield (
            f"{', '.join(methods)} will take the rows as log-tf-idf of length 1, which suits "
            f"sparse counts. On a dense table, try {parameter(methods[0], setting, 'counts')} too."
        )
    elif methods and matrix.shape[1] > 2:
        scale = column_scaling(matrix)[1]
        variances = np.where(scale > 0, scale, np.inf) ** -2.0
        if variances.max() > DOMINANT * variances.sum():
            yield (
                f"the column {str(columns[int(variances.argmax())])!r} has "
                f"{int(100 * variances.max() / variances.sum())}% of the variance, so it decides "
                f"the distances. If the units differ, give {parameter(methods[0], setting, True)}."
            )


POINT_INPUTS: Inputs[Any] = Inputs(
    ("counts", "vectors"), optional=(REDUCED,), warnings=default_warnings
)
POINT_OUTPUTS: Outputs[Any] = Outputs(
    (),
    metrics=LATENT_METRICS | {"duda_hart": Metric("Duda-Hart splits", 0)},
    extra_metrics=duda_hart,
)
