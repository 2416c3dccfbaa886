"""Cross-partition clustering: clusters that cut across the groups w in which the rows come.

    ln G(y,c) = sum_w p(w) ln p(y|c,w)       p*(c|y) ~ G(y,c)^eta       p*(y|c) ~ p(y) p*(c|y)
    q(c|x) ~ exp(-beta KL(P_x || p*(.|c)))

A feature therefore attracts rows to a cluster only if it is typical of that cluster in every group.
No cost is known to fall at each step, so restarts are ranked by the mutual information of
p(y) p*(c|y).
"""

from dataclasses import replace
from functools import partial

import numpy as np
from pydantic import Field

from narrows.kernels.arrays import Floats, Labels, aligned_zeros
from narrows.kernels.cross_partition import common_profiles
from narrows.kernels.draws import uniforms
from narrows.kernels.simd import padded
from narrows.kernels.soft_step import log_profiles
from narrows.kernels.softmax import NEVER
from narrows.matrix.blocked import Matrix
from narrows.matrix.classes import classes_of
from narrows.matrix.joint import information, joint_of
from narrows.matrix.kinds import GROUP
from narrows.methods.shared import soft_clusters
from narrows.methods.shared.groups import by_group, check_groups
from narrows.methods.shared.memberships import EStepParams, LocalMembers, RowWeights
from narrows.methods.shared.soft_clusters import LOW_BETA, MAX_BETA, Profiles, bottleneck_rule
from narrows.methods.shared.starts import random_balanced_labels
from narrows.model.keys import derive_seed
from narrows.model.method import Costs, Inputs, MemoryUse, Method, Metric, Objective, Outputs
from narrows.model.problem import Problem, RowWeightParams
from narrows.model.result import ROWS, Partition, Result

GROWTH = 1.25  # the factor by which beta grows from one level to the next
NOISE = 0.05  # added to ln p*(y|c) at the start of each level, so that equal clusters can separate
HARD_ENTROPY = 0.1  # the H(C|X), in nats, below which the clusters count as hard
TOP_BETA = 1e4  # in units of 1/eta; memberships that are still soft there will stay soft


class Params(RowWeightParams):
    eta: float = Field(
        1.0, ge=0.01, le=100, description="how exclusively each feature belongs to one cluster"
    )
    beta: float | None = Field(
        None,
        gt=0,
        le=MAX_BETA,
        description="the beta at which annealing ends; by default it goes on until the clusters "
        "are nearly hard",
    )
    max_iter: int = Field(12, ge=1, description="the maximum number of steps at each beta")
    tol: float = Field(
        2e-3, ge=0, le=1, description="raise beta once a step moves at most this share of the mass"
    )


class SharedCentroids:
    """The steps that turn each group's cluster sums into centroids that all groups share.

    In `joint`, each group has its own copy of the columns, so one pass sums every group apart.
    """

    def __init__(self, problem: Problem[Params]) -> None:
        self.k, self._features = problem.k, problem.matrix.shape[1]
        self._eta, self._group_count = problem.params.eta, problem.matrices[GROUP].shape[1]
        joint = joint_of(problem.matrix, problem.params.uniform_prior)
        groups = classes_of(problem.matrices[GROUP])
        self.joint = replace(joint, matrix=by_group(joint.matrix, groups, self._group_count))
        self.weights = RowWeights(*bottleneck_rule(joint, use_shares=False)[:3])
        self.bias = np.where(np.arange(padded(self.k)) < self.k, 0, NEVER)
        whole = self.of_labels(np.zeros(len(groups), np.int32))[:, :, 0]
        self._shares = whole.sum(axis=1) / whole.sum()
        self._marginal = whole.sum(axis=0) / whole.sum()

    def by_group(self, table: Floats) -> Floats:
        """Reshape sums to (groups, features, width), dropping those of rows with no group."""
        tables = table.reshape(-1, self._features, table.shape[1])[: self._group_count]
        if len(tables) < self._group_count:
            return np.pad(tables, ((0, self._group_count - len(tables)), (0, 0), (0, 0)))
        return tables

    def of_labels(self, labels: Labels) -> Floats:
        """Return p(w, y, c) for hard labels, with shape (groups, features, width)."""
        return self.by_group(np.ascontiguousarray(self.joint.table(labels, padded(self.k)).T))

    def common(self, tables: Floats) -> Floats:
        """Return p(y) p*(c|y), with shape (features, width), from the tables p(w, y, c)."""
        cells = tables.sum(axis=1)
        out = aligned_zeros(*tables.shape[1:])
        inverse = np.divide(1, cells, out=np.zeros_like(cells), where=cells > 1e-100)
        common_profiles(tables, inverse, self._eta * self._shares, self._marginal, self.bias, out)
        return out

    def e_step(self, common: Floats, beta: float, noise: Floats | float) -> EStepParams:
        """Return the E-step parameters: ln p*(y|c) plus `noise`, repeated for each group."""
        logs = aligned_zeros(*common.shape)
        log_profiles(common, 0.0, common.sum(axis=0), logs)
        copies = self.joint.matrix.shape[1] // self._features
        return EStepParams(np.tile(logs + noise, (copies, 1)), self.bias, beta)


def fit(problem: Problem[Params]) -> Result:
    """Anneal k clusters from random balanced labels, until they are hard or beta is reached."""
    params, k, seed = problem.params, problem.k, problem.seed
    crossing = SharedCentroids(problem)
    matrix, checkpoint = crossing.joint.matrix, problem.checkpoint(k)
    filled, max_beta = crossing.joint.mass > 0, params.beta or TOP_BETA / params.eta
    blocks, shape = range(len(matrix.bounds) - 1), (len(filled), padded(k))
    members = LocalMembers(matrix, blocks, crossing.weights, np.zeros(shape, np.float32))
    tables = crossing.of_labels(random_balanced_labels(filled, k, seed))
    beta = min(max_beta, 2 / params.eta)
    steps = 0
    if state := checkpoint.load():
        tables = state["tables"]
        members.values = state["memberships"]
        beta, steps = state["place"]
    while True:
        checkpoint.save_if_due(
            partial(dict, tables=tables, memberships=members.values, place=(beta, steps))
        )
        noise = NOISE * (uniforms(tables.shape[1:], derive_seed(seed, steps)) - 0.5)
        for iteration in range(params.max_iter):
            common = crossing.common(tables)
            perturbation = noise if iteration == 0 else 0.0
            table, shares, totals = members.step(crossing.e_step(common, beta, perturbation))
            tables, steps = crossing.by_group(table), steps + 1
            conditional_entropy = -totals[0] / shares.sum()
            moved = totals[2] / (2 * shares.sum())
            if iteration and moved <= params.tol:
                break
        if beta >= max_beta or (params.beta is None and conditional_entropy < HARD_ENTROPY):
            break
        beta = min(max_beta, beta * GROWTH)

    soft = members.values[:, :k].copy()
    partition = Partition(np.where(filled, soft.argmax(axis=1), -1).astype(np.int32), soft)
    hard = crossing.of_labels(partition.labels)
    within = sum(t.sum() * information(t.T) for t in hard) / hard.sum()
    metrics = {
        "within_groups": float(within),
        "beta": beta,
        "passes": steps,
        "converged": bool(moved <= params.tol),
    }
    arrays = {"profiles": common[:, partition.canonical_order(k)].astype(np.float32)}
    objective = information(crossing.common(hard)[:, :k].T)
    return Result(objective, {ROWS: partition.canonical()}, metrics, arrays=arrays)


def assign(problem: Problem[Params], result: Result, new: Matrix) -> Labels:
    """Return each new row's most probable cluster. New rows do not need a group."""
    common = result.arrays["profiles"].astype(float, order="C")
    k = common.shape[1]
    table = np.pad(np.maximum(common, 2.0**-120 * common.sum(axis=0)), ((0, 0), (0, padded(k) - k)))
    profiles = Profiles(k, table, np.ones(padded(k)))
    return soft_clusters.place(profiles, result.metrics["beta"], new, use_shares=False).labels


METHOD = Method(
    name="cross-partition",
    summary="Cross-partition clustering: themes that cut across the groups in which the rows come.",
    version=1,
    params=Params,
    objective=Objective("information in the shared centroids", "bits", maximise=True),
    fit=fit,
    inputs=Inputs(("counts",), required=(GROUP,), check=check_groups),
    cost=Costs(45, MemoryUse(row=80, row_cluster=14, column_cluster=40, group_column_cluster=50)),
    outputs=Outputs(
        if_dominant=("a larger k", "another eta"),
        if_too_few=LOW_BETA,
        metrics={"within_groups": Metric("I(C;Y|group)", 4)},
    ),
    portable=True,
    assign=assign,
)
