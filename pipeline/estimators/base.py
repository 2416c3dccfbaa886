"""The base class of the estimators, with input validation, seeding and parallel restarts."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from joblib import effective_n_jobs
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from narrows.errors import InputError
from narrows.matrix.blocked import Matrix, in_memory
from narrows.matrix.kinds import MAIN, InputKind, Kind
from narrows.matrix.validation import as_matrix, check_matrix
from narrows.metrics.diagnostics import partition_diagnostics, too_few_distinct_rows
from narrows.model.method import Method
from narrows.model.problem import Problem, check_k, rows_to_cluster
from narrows.model.result import Result
from narrows.model.sweep import restart_seed
from narrows.selection.recombination import Candidate, Step, recombine, take_step


def _check_whole(name: str, value: Any, least: int) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise InputError(f"{name} = {value!r}: it must be a whole number, {least} or more.")


@dataclass(eq=False, repr=False)
class RestartedClusterer(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """An estimator that runs a method's restarts on threads, with the seeds that a sweep uses.

    Its fields are the first four parameters of every estimator. Each subclass declares `verbose` as
    a field itself, since its position among the parameters varies.
    """

    _method: ClassVar[Method[Any]]
    n_clusters: int = 8
    random_state: Any = None
    n_jobs: int | None = -1
    n_init: int = 10
    verbose = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = True
        return tags

    def _chosen_method(self) -> Method[Any]:
        return self._method

    def _check_matrix(self, X: Any, reset: bool, kind: InputKind = "counts") -> sparse.csr_array:
        """Validate X, and record its features if `reset` or else compare them with the fit's."""
        values = as_matrix(X)
        if not sparse.issparse(values) and not hasattr(values, "to_scipy_sparse"):
            values = check_array(values, accept_sparse=True, ensure_all_finite=False)
        matrix = check_matrix(values, "X", kind=kind)
        validate_data(
            self, matrix if hasattr(X, "obs_names") else X, reset=reset, skip_check_array=True
        )
        return matrix

    def _new_rows(self, X: Any, kind: Kind = "counts") -> Matrix:
        """Validate the rows to predict, and return them without shuffling."""
        check_is_fitted(self)
        return in_memory(self._check_matrix(X, reset=False, kind=kind), kind)

    def _method_params(self, **replaced: Any) -> Any:
        """Return the method's validated parameters, from `replaced` or else from the estimator."""
        for name in ("n_clusters", "n_init"):
            _check_whole(name, getattr(self, name), least=1)
        params = self._chosen_method().params
        names = params.model_fields.keys() - replaced.keys()
        return params.parse({name: getattr(self, name) for name in names} | replaced)

    def _search(self, matrices: dict[str, Matrix], params: Any, crossed: int | None) -> Result:
        """Run the restarts, and return the result of recombining the `crossed` best of them.

        If `crossed` is None, the best restart is returned as it is.
        """
        if crossed is not None:
            _check_whole("recombine", crossed, least=0)
        method, k = self._chosen_method(), int(self.n_clusters)
        check_k(k, rows_to_cluster(matrices[MAIN]))
        method.inputs.check(Problem(matrices, params, k, 0))
        if warning := too_few_distinct_rows(matrices[MAIN], k):
            warnings.warn(f"In X {warning}", ConvergenceWarning, stacklevel=3)
        if isinstance(self.random_state, Integral):
            seed = int(self.random_state)
        else:
            seed = int(check_random_state(self.random_state).randint(np.iinfo(np.int32).max))

        results: dict[str, Result] = {}

        def restart(number: int) -> Result:
            result = method.fit(Problem(matrices, params, k, seeds[number])).canonical()
            if self.verbose:
                print(f"restart {number}: {method.objective.name} = {result.objective:.6f}")
            return result

        def derive(step: Step) -> float:
            parents = [results[parent.key] for parent in step.parents]
            problem = Problem(matrices, params, k, step.seed)
            result = take_step(method, problem, step, [parent.labels for parent in parents])
            passes = parents[0].metrics["passes"] + result.metrics["passes"]
            results[step.key] = replace(result, metrics=result.metrics | {"passes": passes})
            return result.objective

        is_path = method.fits_a_path
        seeds = [restart_seed(seed, method.name, k, r, is_path) for r in range(self.n_init)]
        threads = min(effective_n_jobs(self.n_jobs), self.n_init)
        with ThreadPoolExecutor(threads) as pool:
            each: Any = map if threads == 1 else pool.map
            restarts = each(restart, range(self.n_init))
            if crossed is None:
                best: Result = min(restarts, key=lambda fit: method.objective.rank(fit.objective))
            else:
                results.update(zip(map(str, seeds), restarts, strict=True))
                pools = {k: [Candidate(str(s), s, results[str(s)].objective) for s in seeds]}
                winner = recombine(pools, method.objective, crossed, lambda s: [*each(derive, s)])
                best = results[winner[k].key]
        for message in partition_diagnostics(method, k, np.bincount(best.labels[best.labels >= 0])):
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return best
