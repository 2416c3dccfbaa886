"""Every method, by name. A new method is one file and one line here."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from narrows.model.errors import InputError, suggest
from narrows.model.method import Method

_FILES = (
    "sib",
    "ib",
    "distortion",
    "dib",
    "em",
    "pairwise",
    "aib",
    "bayes_sib",
    "two_way",
    "parallel_ib",
    "aspect",
    "discriminative",
    "associative",
    "cross_partition",
    "coupled",
    "side_ib",
    "kmeans",
    "kmedians",
    "medoids",
    "soft_kmeans",
    "fuzzy_cmeans",
    "linkage",
    "superparamagnetic",
    "som",
    "blockmodel",
)
METHODS: dict[str, Method[Any]] = {
    method.name: method
    for method in (import_module(f"narrows.methods.{file}").METHOD for file in _FILES)
}


def find_method(name: str) -> Method[Any]:
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. {suggest(name, METHODS)}")
    return METHODS[name]


def methods_that(condition: Callable[[Method[Any]], object]) -> str:
    """Their names, for a message."""
    return ", ".join(name for name, method in METHODS.items() if condition(method))
