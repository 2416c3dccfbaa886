import os
from unittest import mock

import pytest

from narrows import (
    SIB,
    AssociativeClustering,
    DiscriminativeClustering,
    InformationBottleneck,
    PairwiseClustering,
)

# scikit-learn 1.6 demands this when its checks are imported beside anndata's array-api-compat.
with mock.patch.dict(os.environ, SCIPY_ARRAY_API="1"):
    from sklearn.utils.estimator_checks import parametrize_with_checks

ESTIMATORS = [
    SIB(2, n_init=2),
    InformationBottleneck(2, n_init=1),
    PairwiseClustering(2, n_init=1),
    PairwiseClustering(2, n_init=1, measure="l2", weighting="counts", top=10),
    DiscriminativeClustering(2, n_init=1, max_iter=5),
    AssociativeClustering(2, n_init=1, max_iter=5),
]


def exceptions(estimator):
    listed = {}
    if hasattr(estimator, "balance"):
        listed["check_clustering"] = "it fits with no y"
    elif getattr(estimator, "weighting", None) != "counts":
        listed["check_clustering"] = "its standardised blobs have negative values, unlike counts"
    if hasattr(estimator, "predict_proba"):
        for name in "check_estimator_sparse_array", "check_estimator_sparse_matrix":
            listed[name] = "it takes whatever has predict_proba for a classifier"
    return listed


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=exceptions)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
