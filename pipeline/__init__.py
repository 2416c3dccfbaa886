"""Find the themes in large sparse co-occurrence data.

The names in `__all__` are public, with those of `narrows.flows`. All else is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from narrows.errors import DamageError, FailedRunsError, InputError
    from narrows.estimators.cells import AssociativeClustering, DiscriminativeClustering
    from narrows.estimators.ib import InformationBottleneck
    from narrows.estimators.pairwise import PairwiseClustering
    from narrows.estimators.sib import SIB
    from narrows.neighbours.in_process import similarity
    from narrows.results import open_store

__version__ = "0.2.0"
__all__ = [
    "SIB",
    "AssociativeClustering",
    "DamageError",
    "DiscriminativeClustering",
    "FailedRunsError",
    "InformationBottleneck",
    "InputError",
    "PairwiseClustering",
    "__version__",
    "open_store",
    "similarity",
]

# Loaded on first use: scikit-learn alone takes over a second, which every command and every
# worker would otherwise pay.
_HOMES = {
    "SIB": "narrows.estimators.sib",
    "AssociativeClustering": "narrows.estimators.cells",
    "DiscriminativeClustering": "narrows.estimators.cells",
    "DamageError": "narrows.errors",
    "FailedRunsError": "narrows.errors",
    "InformationBottleneck": "narrows.estimators.ib",
    "InputError": "narrows.errors",
    "PairwiseClustering": "narrows.estimators.pairwise",
    "open_store": "narrows.results",
    "similarity": "narrows.neighbours.in_process",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'narrows' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
