"""Every method, by name. A new method is one file and one line here."""

from typing import Any

from narrows.methods import (
    aib,
    aspect,
    associative,
    bayes_sib,
    blockmodel,
    coupled,
    cross_partition,
    dib,
    discriminative,
    distortion,
    em,
    fuzzy_cmeans,
    ib,
    kmeans,
    kmedians,
    linkage,
    medoids,
    pairwise,
    parallel_ib,
    sib,
    side_ib,
    soft_kmeans,
    som,
    superparamagnetic,
    two_way,
)
from narrows.model.errors import InputError, suggest
from narrows.model.method import Method

_ALL: list[Method[Any]] = [
    sib.METHOD,
    ib.METHOD,
    distortion.METHOD,
    dib.METHOD,
    em.METHOD,
    pairwise.METHOD,
    aib.METHOD,
    bayes_sib.METHOD,
    two_way.METHOD,
    parallel_ib.METHOD,
    aspect.METHOD,
    discriminative.METHOD,
    associative.METHOD,
    cross_partition.METHOD,
    coupled.METHOD,
    side_ib.METHOD,
    kmeans.METHOD,
    kmedians.METHOD,
    medoids.METHOD,
    soft_kmeans.METHOD,
    fuzzy_cmeans.METHOD,
    linkage.METHOD,
    superparamagnetic.METHOD,
    som.METHOD,
    blockmodel.METHOD,
]
METHODS = {method.name: method for method in _ALL}


def find_method(name: str) -> Method[Any]:
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. {suggest(name, METHODS)}")
    return METHODS[name]
