"""The soft information bottleneck: q(c|x) ~ p(c) exp(-beta KL(P_x || Q_c))."""

from functools import partial

from narrows.methods.annealed import annealing
from narrows.methods.annealed.bottleneck import Params, anneal, assign
from narrows.model.method import Inputs, Method, PathFit

METHOD = Method(
    name="ib",
    summary="Information bottleneck: soft clusters, found by annealing. One run serves every k.",
    version=3,
    params=Params,
    objective=annealing.bottleneck_objective("I(T;Y) - I(T;X)/beta"),
    fit=PathFit(partial(anneal, use_shares=True)),
    inputs=Inputs(("counts",)),
    cost=annealing.COST,
    outputs=annealing.OUTPUTS,
    portable=True,
    assign=partial(assign, use_shares=True),
)
