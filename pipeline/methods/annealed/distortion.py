"""Information distortion: q(c|x) ~ exp(-beta KL(P_x || Q_c)).

This is the soft information bottleneck without the factor p(c), so a cluster's size does not affect
which rows it attracts.
"""

from functools import partial

from narrows.methods.annealed import annealing
from narrows.methods.annealed.bottleneck import Params, anneal, assign
from narrows.model.method import Inputs, Method, PathFit

METHOD = Method(
    name="id",
    summary="Information distortion: like ib, but a large cluster has no advantage.",
    version=3,
    params=Params,
    objective=annealing.bottleneck_objective("I(T;Y) + H(T|X)/beta"),
    fit=PathFit(partial(anneal, use_shares=False)),
    inputs=Inputs(("counts",)),
    cost=annealing.COST,
    outputs=annealing.OUTPUTS,
    portable=True,
    assign=partial(assign, use_shares=False),
)
