"""Information distortion: q(c|x) ~ exp(-beta KL(P_x || Q_c)), whatever a cluster's size."""

from functools import partial

from narrows.methods.annealed.annealing import (
    ANNEALING_COST,
    ANNEALING_OUTPUTS,
    bottleneck_objective,
)
from narrows.methods.annealed.bottleneck import Params, anneal, assign
from narrows.model.method import Inputs, Method, PathFit

METHOD = Method(
    name="id",
    summary="Information distortion: like ib, but a large cluster has no advantage.",
    version=2,
    params=Params,
    objective=bottleneck_objective("I(T;Y) + H(T|X)/beta"),
    fit=PathFit(partial(anneal, use_shares=False)),
    inputs=Inputs(("counts",)),
    cost=ANNEALING_COST,
    outputs=ANNEALING_OUTPUTS,
    portable=True,
    assign=partial(assign, use_shares=False),
)
