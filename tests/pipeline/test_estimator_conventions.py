import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from narrows import SIB, InformationBottleneck, PairwiseClustering

ESTIMATORS = [
    SIB(2, n_init=2),
    InformationBottleneck(2, n_init=1),
    PairwiseClustering(2, n_init=1),
    PairwiseClustering(2, n_init=1, measure="l2", weighting="counts", top=10),
]


def exceptions(estimator):
    if getattr(estimator, "weighting", None) == "counts":
        return {}
    reason = "it clusters standardised blobs, whose negative values are not counts"
    return {"check_clustering": reason}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=exceptions)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
