"""Sequential IB for finite data: maximise the Bayes factor of the clusters x features table."""

from dataclasses import replace

from narrows.model.method import Method, Objective
from narrows.model.result import Result
from narrows.search.evidence import (
    EVIDENCE,
    PriorParams,
    bits_per_count,
    check_counts,
    one_way_evidence,
    pose_bayes,
)
from narrows.search.hard_search import FOOTPRINT, HardSearch, SearchParams
from narrows.search.sequential import HardClusters


class Params(PriorParams, SearchParams):
    pass


def _report(clusters: HardClusters) -> Result:
    result, criterion = clusters.result(), clusters.criterion
    evidence = one_way_evidence(clusters.table / criterion.unit, clusters.labels)
    objective = bits_per_count(clusters.table, criterion)
    return replace(result, objective=objective, figures=result.figures | {"evidence": evidence})


_search: HardSearch[Params] = HardSearch(lambda p: pose_bayes(p.matrix, p.params), _report)

METHOD = Method(
    name="bayes-sib",
    summary="Sequential IB by the Bayes factor, which allows for the smallness of raw counts.",
    version=1,
    params=Params,
    needs=("counts",),
    objective=Objective("log Bayes factor per count", "bits", maximise=True),
    portable=True,
    check=check_counts,
    fit=_search.fit,
    polish=_search.polish,
    condense=_search.condense,
    assign=_search.assign,
    effort=3.5,
    footprint=FOOTPRINT,
    figures=EVIDENCE,
    if_swollen=("a larger k", "a lower margin_prior"),
)
