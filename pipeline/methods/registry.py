"""The table of all methods by name. To add a method, write its module and list it here."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from narrows.errors import InputError, suggest

if TYPE_CHECKING:
    from narrows.model.method import Method

_MODULES = {
    "sib": "sequential.sib",
    "tree": "sequential.tree.method",
    "ib": "annealed.ib",
    "id": "annealed.distortion",
    "dib": "annealed.dib",
    "em": "annealed.em",
    "pairwise": "pairwise.pairwise",
    "aib": "sequential.aib",
    "bayes-sib": "sequential.bayes_sib",
    "two-way": "sequential.two_way",
    "parallel-ib": "sequential.parallel_ib",
    "aspect": "sequential.aspect",
    "discriminative": "voronoi.discriminative",
    "associative": "voronoi.associative",
    "cross-partition": "annealed.cross_partition",
    "coupled": "pairwise.coupled",
    "side-ib": "sequential.side_ib",
    "kmeans": "baselines.kmeans",
    "kmedians": "baselines.kmedians",
    "medoids": "baselines.medoids",
    "soft-kmeans": "baselines.soft_kmeans",
    "fuzzy-cmeans": "baselines.fuzzy_cmeans",
    "linkage": "baselines.linkage",
    "superparamagnetic": "baselines.superparamagnetic",
    "leiden": "baselines.leiden",
    "som": "baselines.som",
    "blockmodel": "baselines.blockmodel",
}


class _Methods(Mapping[str, "Method[Any]"]):
    """The methods by name. Each is imported on first use, since most commands need one or none."""

    def __getitem__(self, name: str) -> Method[Any]:
        method: Method[Any] = import_module(f"narrows.methods.{_MODULES[name]}").METHOD
        return method

    def __iter__(self) -> Iterator[str]:
        return iter(_MODULES)

    def __len__(self) -> int:
        return len(_MODULES)


METHODS = _Methods()


def find_method(name: str) -> Method[Any]:
    """Return the method with this name, or raise an InputError that suggests similar names."""
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. {suggest(name, METHODS)}")
    return METHODS[name]


def methods_that(condition: Callable[[Method[Any]], object]) -> str:
    """Return the names of the methods that meet a condition, joined by commas for a message."""
    return ", ".join(name for name, method in METHODS.items() if condition(method))
