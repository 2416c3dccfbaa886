"""The aspect model (pLSA), in which each row mixes k aspects and each count is drawn from one.

EM from a random start ends in poor optima, so it starts from the clusters that sib finds.
"""

from functools import partial

import numpy as np
from pydantic import Field

from narrows.kernels.arrays import Float32Array, Floats, Labels, aligned_zeros
from narrows.kernels.criterion import INFORMATION
from narrows.kernels.elementary import LN2, logs
from narrows.kernels.products import add_transposed_product, multiply, products_at_entries
from narrows.kernels.simd import padded
from narrows.matrix.blocked import Matrix
from narrows.matrix.joint import joint_of
from narrows.matrix.statistics import row_totals
from narrows.methods.sequential.search import from_scratch
from narrows.model.method import Costs, Inputs, MemoryUse, Method, Objective, Outputs
from narrows.model.problem import Problem
from narrows.model.result import ROWS, Partition, Result
from narrows.model.settings import Settings

SOFTENING = 0.3  # The first profiles get this share of the mean one, since EM never leaves a zero.
PLACING_STEPS = 50  # the number of EM steps that fit the mixtures of new rows
LEAST = 1e-30


class Params(Settings):
    max_iter: int = Field(200, ge=1, description="the most EM steps")
    tol: float = Field(
        1e-4, ge=0, description="the gain of a step, in bits per count, at which it stops"
    )


def em_step(matrix: Matrix, mixes: Float32Array, profiles: Floats) -> tuple[Floats, float]:
    """Take one EM step. Return the new profiles, and the log-likelihood in nats before the step.

    `mixes` is A, (rows, width), and is updated in place. `profiles` is B^T, (features, width). With
    R = n / (A B) at the entries n of the matrix, and * for the elementwise product,

        A ~ A * (R B^T)        B ~ B * (A^T R)        log-likelihood = sum n ln (A B)
    """
    expected, likelihood = aligned_zeros(*profiles.shape), 0.0
    for rows, block in matrix.blocks():
        own = mixes[rows].astype(float)
        predicted = np.empty(len(block.data))
        products_at_entries(block, own, profiles, predicted)
        counts = block.data * (predicted > 0)  # A new row may have a feature that no aspect has.
        likelihood += float((counts * logs(predicted)).sum())
        ratios = block._replace(data=counts / np.maximum(predicted, 1e-300))
        add_transposed_product(ratios, own, expected)
        drawn = np.empty_like(own)
        multiply(ratios, profiles, drawn)
        mixes[rows] = _normalised((own * drawn).T).T
    return _normalised(expected * profiles), likelihood


def _normalised(table: Floats) -> Floats:
    """Scale each column to sum to 1.

    Values that are not 0 are kept at LEAST or above, because subnormal products would be slow.
    """
    sums = table.sum(axis=0)
    return np.asarray(np.maximum(table / np.where(sums > 0, sums, 1), LEAST * (table > 0)))


def _uniform_mixes(matrix: Matrix, k: int) -> Float32Array:
    mixes = np.zeros((matrix.shape[0], padded(k)), np.float32)
    mixes[matrix.filled_rows(), :k] = 1 / k
    return mixes


def _partition(mixes: Float32Array) -> Partition:
    return Partition(np.where(mixes.any(axis=1), mixes.argmax(axis=1), -1).astype(np.int32), mixes)


def fit(problem: Problem[Params]) -> Result:
    params, matrix, k = problem.params, problem.matrix, problem.k
    checkpoint = problem.checkpoint(k)
    per_count = 1 / (LN2 * float(row_totals(matrix).sum()))
    if state := checkpoint.load():
        mixes, profiles = state["mixes"], state["profiles"]
        steps, previous = state["place"]
    else:
        joint, nested = joint_of(matrix, uniform_prior=True), checkpoint.within("start")
        start = from_scratch(joint, INFORMATION, k, problem.seed, checkpoint=nested)
        table = (1 - SOFTENING) * start.table + SOFTENING * start.table.mean(axis=0)
        profiles = _normalised(np.pad(table.T, ((0, 0), (0, padded(k) - k)))).copy(order="C")
        mixes = _uniform_mixes(matrix, k)
        steps, previous = 0, -1e300
    converged = False
    while steps < params.max_iter and not converged:
        place = steps, previous
        checkpoint.save_if_due(partial(dict, mixes=mixes, profiles=profiles, place=place))
        profiles, likelihood = em_step(matrix, mixes, profiles)
        converged = likelihood * per_count - previous <= params.tol
        steps, previous = steps + 1, likelihood * per_count
    objective = em_step(matrix, mixes.copy(), profiles)[1] * per_count
    partition = _partition(mixes[:, :k])
    arrays = {"profiles": profiles[:, partition.canonical_order(k)].astype(np.float32)}
    metrics = {"passes": steps, "converged": converged}
    return Result(objective, {ROWS: partition.canonical()}, metrics, arrays=arrays)


def assign(problem: Problem[Params], result: Result, new: Matrix) -> Labels:
    """Fit each new row's mixture to the fixed profiles, and label it by its largest aspect."""
    features, k = result.arrays["profiles"].shape
    profiles = aligned_zeros(features, padded(k))
    mixes = _uniform_mixes(new, k)
    profiles[:, :k] = result.arrays["profiles"]
    for _ in range(PLACING_STEPS):
        em_step(new, mixes, profiles)
    return _partition(mixes[:, :k]).labels


METHOD = Method(
    name="aspect",
    summary="The aspect model: each row is a mixture of k aspects, and is labelled by its largest.",
    version=1,
    params=Params,
    objective=Objective("log-likelihood per count", "bits", maximise=True),
    fit=fit,
    inputs=Inputs(("counts",)),
    cost=Costs(25, MemoryUse(row=80, row_cluster=14, column_cluster=70)),
    outputs=Outputs(if_dominant=("a larger k", "sib, in which long rows do not dominate")),
    portable=True,
    assign=assign,
)
