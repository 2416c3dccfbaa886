"""Soft k-means: q(c|x) ~ exp(-stiffness |x - m_c|^2), or a mixture of Gaussians."""

import warnings
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.special import logsumexp, softmax

from narrows.kernels.arrays import Labels
from narrows.matrix.blocked import Matrix
from narrows.methods.baselines.points import MEMORY_USE, POINT_INPUTS, POINT_OUTPUTS, nearest_centre
from narrows.methods.baselines.space import (
    LatentSpaceParams,
    Space,
    check_same_space,
    labels_of,
    one_thread,
)
from narrows.model.method import Costs, MemoryUse, Method, Objective
from narrows.model.problem import Problem
from narrows.model.result import Result


class Params(LatentSpaceParams):
    about_columns = ("stiffness",)

    covariance: Literal["fixed", "spherical", "diagonal"] = Field(
        "fixed",
        description="fixed uses one stiffness for all; the others fit Gaussians to dense rows",
    )
    stiffness: float | None = Field(
        None,
        gt=0,
        description="the inverse temperature when covariance is fixed; by default 2 d k^(2/d) "
        "over the total variance, where d is the rows' effective dimension",
    )
    max_iter: int = Field(100, ge=1, description="the maximum number of steps")
    tol: float = Field(
        1e-4, ge=0, description="stop once a step gains at most this many nats per row"
    )


def _fit_gaussians(problem: Problem[Params], space: Space, variance: float) -> Result:
    """Fit scikit-learn's Gaussian mixture to points whose columns have this mean variance.

    Its warnings are silenced, because the metrics record whether it converged.
    """
    from sklearn.mixture import GaussianMixture  # slow to import

    params, k, points = problem.params, problem.k, space.dense()
    mixture = GaussianMixture(
        k,
        covariance_type=params.covariance.replace("diagonal", "diag"),
        tol=params.tol,
        reg_covar=1e-6 * variance,
        max_iter=params.max_iter,
        random_state=problem.seed % 2**32,
    )
    with one_thread(), warnings.catch_warnings(action="ignore", category=UserWarning):
        mixture.fit(points)
    variances = np.broadcast_to(mixture.covariances_.reshape(k, -1), mixture.means_.shape)
    metrics = {"passes": mixture.n_iter_, "converged": mixture.converged_}
    model = {"centres": mixture.means_, "variances": variances, "weights": mixture.weights_}
    return space.result(mixture.score(points), mixture.predict_proba(points), metrics, **model)


def fit(problem: Problem[Params]) -> Result:
    """Fit a Gaussian mixture, or run EM with a fixed stiffness from the centres of k-means."""
    params, k, space = problem.params, problem.k, Space(problem)
    variance = space.scatter() / (space.count * space.dimensions) or 1.0
    if params.covariance != "fixed":
        return _fit_gaussians(problem, space, variance)
    d = space.effective_dimensions()
    stiffness = params.stiffness or 2 * d * k ** (2 / d) / (variance * space.dimensions)
    # The model is k equally likely Gaussians, each with the variance 1 / (2 stiffness).
    normaliser = space.dimensions / 2 * np.log(stiffness / np.pi) - np.log(k)
    centres, likelihood = space.k_means(k, problem.seed).cluster_centers_, -np.inf
    for steps in range(1, params.max_iter + 1):
        scores, before = -stiffness * space.squared_distances(centres), likelihood
        memberships = softmax(scores, axis=1)
        likelihood = logsumexp(scores, axis=1).mean() + normaliser
        if likelihood - before <= params.tol or steps == params.max_iter:
            break
        centres = space.means(memberships, centres)
    metrics = {"passes": steps, "stiffness": stiffness}
    return space.result(likelihood, memberships, metrics, centres=centres)


def assign(problem: Problem[Params], result: Result, new: Matrix) -> Labels:
    """Return the most probable cluster of each new row."""
    if problem.params.covariance == "fixed":
        return nearest_centre(problem, result, new)
    check_same_space(problem, result)
    space = Space(problem, new)
    points = space.dense()
    centres, variances, weights = (result.arrays[n] for n in ("centres", "variances", "weights"))
    scores = [
        2 * np.log(weight) - ((points - centre) ** 2 / variance + np.log(variance)).sum(axis=1)
        for centre, variance, weight in zip(centres, variances, weights, strict=True)
    ]
    return labels_of(space.kept, np.argmax(scores, axis=0))


def _memory_use(params: Params) -> MemoryUse:
    """Return the memory of a fit, which for Gaussians includes dense copies of the points."""
    return MEMORY_USE if params.covariance == "fixed" else MEMORY_USE._replace(cell=32)


METHOD = Method(
    name="soft-kmeans",
    summary="Soft k-means, with a fixed stiffness or as a mixture of spherical or diagonal "
    "Gaussians.",
    version=2,
    params=Params,
    objective=Objective("log-likelihood per row", "nats", maximise=True),
    fit=fit,
    inputs=POINT_INPUTS,
    cost=Costs(25, _memory_use),
    outputs=replace(POINT_OUTPUTS, if_dominant=("`reduce`", "a higher stiffness")),
    assign=assign,
)
