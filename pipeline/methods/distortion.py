"""Information distortion: q(c|x) ~ exp(-beta KL(P_x || Q_c)), whatever a cluster's size."""

from functools import partial

from narrows.model.method import Method, Objective, at_one_k
from narrows.search.annealing import TABLES
from narrows.search.bottleneck import Params, anneal, assign
from narrows.search.soft import FOOTPRINT

fit_path = partial(anneal, use_shares=False)

METHOD = Method(
    name="id",
    summary="Information distortion: like ib, but a large cluster has no advantage.",
    version=2,
    params=Params,
    needs=("counts",),
    objective=Objective("I(T;Y) + H(T|X)/beta", "bits", maximise=True, without_beta="I(T;Y)"),
    portable=True,
    fit=at_one_k(fit_path),
    fit_path=fit_path,
    effort=2,
    footprint=FOOTPRINT,
    splits=True,
    assign=partial(assign, use_shares=False),
    tables=TABLES,
    if_swollen=("a larger k", "a higher beta or none"),
)
