"""Sequential IB for finite data, which maximises the Bayes factor of the clusters' counts."""

from dataclasses import replace

from narrows.methods.sequential.search import MEMORY_USE, HardSearch, SearchParams
from narrows.methods.shared import bayes_factor
from narrows.methods.shared.hard_clusters import HardClusters
from narrows.model.method import Costs, Inputs, Method, Objective, Outputs, Refine
from narrows.model.result import Result


class Params(bayes_factor.PriorParams, SearchParams):
    """The priors of the Bayes factor, and the parameters of the search."""


def _report(clusters: HardClusters) -> Result:
    result, criterion = clusters.result(), clusters.criterion
    evidence = bayes_factor.one_way_evidence(clusters.table / criterion.unit, clusters.labels)
    objective = bayes_factor.bits_per_count(clusters.table, criterion)
    return replace(result, objective=objective, metrics=result.metrics | {"evidence": evidence})


_search = HardSearch[Params](lambda p: bayes_factor.bayes_objective(p.matrix, p.params), _report)

METHOD = Method(
    name="bayes-sib",
    summary="Sequential IB by the Bayes factor, which allows for sampling noise in raw counts.",
    version=1,
    params=Params,
    objective=Objective("log Bayes factor per count", "bits", maximise=True),
    fit=_search.fit,
    inputs=Inputs(("counts",), check=bayes_factor.check_counts),
    cost=Costs(3.5, MEMORY_USE),
    outputs=Outputs(
        if_dominant=("a larger k", "a lower margin_prior"),
        metrics=bayes_factor.EVIDENCE,
        of_labels=_search.of_labels,
    ),
    portable=True,
    refine=Refine(_search.polish, _search.merge_to_k),
    assign=_search.assign,
)
