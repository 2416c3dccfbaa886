"""Information distortion: q(c|x) ~ exp(-beta KL(P_x || Q_c)).

This is the soft information bottleneck without the factor p(c), so a cluster's size does not affect
which rows it attracts.
"""

from dataclasses import replace
from functools import partial

from narrows.methods.annealed import annealing, ib
from narrows.model.method import PathFit

METHOD = replace(
    ib.METHOD,
    name="id",
    summary="Information distortion: like ib, but a large cluster has no advantage.",
    objective=annealing.bottleneck_objective("I(T;Y) + H(T|X)/beta"),
    fit=PathFit(partial(ib.anneal, use_shares=False)),
    assign=partial(ib.assign, use_shares=False),
)
