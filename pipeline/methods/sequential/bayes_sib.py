"""Sequential IB for finite data: maximise the Bayes factor of the clusters x features table."""

from dataclasses import replace

from narrows.methods.sequential.search import MEMORY_USE, HardSearch, SearchParams
from narrows.methods.shared.bayes_factor import (
    EVIDENCE,
    PriorParams,
    bayes_objective,
    bits_per_count,
    check_counts,
    one_way_evidence,
)
from narrows.methods.shared.hard_clusters import HardClusters
from narrows.model.method import Costs, Inputs, Method, Objective, Outputs, Refine
from narrows.model.result import Result


class Params(PriorParams, SearchParams):
    pass


def _report(clusters: HardClusters) -> Result:
    result, criterion = clusters.result(), clusters.criterion
    evidence = one_way_evidence(clusters.table / criterion.unit, clusters.labels)
    objective = bits_per_count(clusters.table, criterion)
    return replace(result, objective=objective, metrics=result.metrics | {"evidence": evidence})


_search: HardSearch[Params] = HardSearch(lambda p: bayes_objective(p.matrix, p.params), _report)

METHOD = Method(
    name="bayes-sib",
    summary="Sequential IB by the Bayes factor, which allows for the smallness of raw counts.",
    version=1,
    params=Params,
    objective=Objective("log Bayes factor per count", "bits", maximise=True),
    fit=_search.fit,
    inputs=Inputs(("counts",), check=check_counts),
    cost=Costs(3.5, MEMORY_USE),
    outputs=Outputs(if_dominant=("a larger k", "a lower margin_prior"), metrics=EVIDENCE),
    portable=True,
    refine=Refine(_search.polish, _search.merge_to_k),
    assign=_search.assign,
)
