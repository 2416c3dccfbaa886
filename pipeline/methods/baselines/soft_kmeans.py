"""Soft k-means: q(c|x) ~ exp(-stiffness |x - m_c|^2), or a mixture of Gaussians."""

import warnings
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import Field
from scipy.special import logsumexp, softmax

from narrows.kernels.arrays import Labels
from narrows.matrix.blocked import Matrix
from narrows.methods.baselines.points import MEMORY_USE, POINT_INPUTS, POINT_OUTPUTS, nearest_centre
from narrows.methods.baselines.space import Space, SpaceParams, labels_of, one_thread
from narrows.model.method import Costs, Method, Objective
from narrows.model.problem import Problem
from narrows.model.result import Result


class Params(SpaceParams):
    covariance: Literal["fixed", "spherical", "diagonal"] = Field(
        "fixed",
        description="fixed is one stiffness for all; the others are Gaussians, on dense rows",
    )
    stiffness: float | None = Field(
        None,
        gt=0,
        description="under fixed; by default 2 d k^(2/d) over the total variance, in d dimensions",
    )
    max_iter: int = Field(100, ge=1, description="the most steps")
    tol: float = Field(
        1e-4, ge=0, description="the gain of a step, in nats per row, at which it stops"
    )


def _gaussians(params: Params, k: int, seed: int, variance: float) -> Any:
    from sklearn.mixture import GaussianMixture  # slow to import

    kind = params.covariance.replace("diagonal", "diag")
    return GaussianMixture(
        k,
        covariance_type=kind,
        tol=params.tol,
        reg_covar=1e-6 * variance,
        max_iter=params.max_iter,
        random_state=seed % 2**32,
    )


def fit(problem: Problem[Params]) -> Result:
    params, k, space = problem.params, problem.k, Space(problem)
    variance = space.scatter() / (space.count * space.dimensions) or 1.0
    if params.covariance != "fixed":
        # The figures say if it did not converge.
        with one_thread(), warnings.catch_warnings(action="ignore", category=UserWarning):
            mixture = _gaussians(params, k, problem.seed, variance).fit(points := space.dense())
        variances = np.broadcast_to(mixture.covariances_.reshape(k, -1), mixture.means_.shape)
        metrics = {"passes": mixture.n_iter_, "converged": mixture.converged_}
        model = {"centres": mixture.means_, "variances": variances, "weights": mixture.weights_}
        return space.result(mixture.score(points), mixture.predict_proba(points), metrics, **model)
    stiffness = params.stiffness or 2 * k ** (2 / space.dimensions) / variance
    centres, reached = space.k_means(k, problem.seed).cluster_centers_, -np.inf
    for steps in range(1, params.max_iter + 1):
        scores, before = -stiffness * space.squared_distances(centres), reached
        memberships = softmax(scores, axis=1)
        reached = logsumexp(scores, axis=1).mean()
        if reached - before <= params.tol or steps == params.max_iter:
            break
        centres = space.means(memberships, centres)
    return space.result(
        reached, memberships, {"passes": steps, "stiffness": stiffness}, centres=centres
    )


def assign(problem: Problem[Params], result: Result, new: Matrix) -> Labels:
    if problem.params.covariance == "fixed":
        return nearest_centre(problem, result, new)
    space = Space(problem, new)
    points = space.dense()
    gaussians = zip(
        *map(result.arrays.__getitem__, ("centres", "variances", "weights")), strict=True
    )
    scores = [
        2 * np.log(w) - ((points - m) ** 2 / v + np.log(v)).sum(axis=1) for m, v, w in gaussians
    ]
    return labels_of(space.kept, np.argmax(scores, axis=0))


METHOD = Method(
    name="soft-kmeans",
    summary="Soft k-means, with a fixed stiffness or as a mixture of spherical or diagonal "
    "Gaussians.",
    version=1,
    params=Params,
    objective=Objective("log-likelihood per row", "nats", maximise=True),
    fit=fit,
    inputs=POINT_INPUTS,
    cost=Costs(25, lambda params: MEMORY_USE._replace(cell=32 * (params.covariance != "fixed"))),
    outputs=replace(POINT_OUTPUTS, if_dominant=("`reduce`", "a higher stiffness")),
    assign=assign,
)
