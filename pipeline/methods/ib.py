"""The soft information bottleneck: q(c|x) ~ p(c) exp(-beta KL(P_x || Q_c))."""

from functools import partial

from narrows.model.method import Method, Objective, at_one_k
from narrows.search.annealing import TABLES
from narrows.search.bottleneck import Params, anneal, assign
from narrows.search.soft import FOOTPRINT

fit_path = partial(anneal, use_shares=True)

METHOD = Method(
    name="ib",
    summary="Information bottleneck: soft clusters, found by annealing. One run serves every k.",
    version=2,
    params=Params,
    needs=("counts",),
    objective=Objective("I(T;Y) - I(T;X)/beta", "bits", maximise=True, without_beta="I(T;Y)"),
    portable=True,
    fit=at_one_k(fit_path),
    fit_path=fit_path,
    effort=2,
    footprint=FOOTPRINT,
    splits=True,
    assign=partial(assign, use_shares=True),
    tables=TABLES,
    if_swollen=("a larger k", "a higher beta or none"),
)
