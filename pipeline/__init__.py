"""Find the themes in large sparse co-occurrence data.

The public API is the names in `__all__` and those of `narrows.flows`. Everything else is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from narrows.analogy.mapping import analogy_maps
    from narrows.errors import DamageError, FailedRunsError, InputError
    from narrows.estimators.cells import AssociativeClustering, DiscriminativeClustering
    from narrows.estimators.ib import InformationBottleneck
    from narrows.estimators.pairwise import PairwiseClustering
    from narrows.estimators.sib import SIB
    from narrows.flows.library.letters import letter_analogies
    from narrows.flows.library.sweep import sweep
    from narrows.flows.library.themes import Themes
    from narrows.neighbours.in_process import similarity
    from narrows.results import open_store

__version__ = "0.3.0"
__all__ = [
    "SIB",
    "AssociativeClustering",
    "DamageError",
    "DiscriminativeClustering",
    "FailedRunsError",
    "InformationBottleneck",
    "InputError",
    "PairwiseClustering",
    "Themes",
    "__version__",
    "analogy_maps",
    "letter_analogies",
    "open_store",
    "similarity",
    "sweep",
]

# Each name is imported on first use. Importing scikit-learn alone takes over a second, which every
# command and every worker would otherwise pay.
_MODULE_OF = {
    "SIB": "narrows.estimators.sib",
    "AssociativeClustering": "narrows.estimators.cells",
    "DiscriminativeClustering": "narrows.estimators.cells",
    "DamageError": "narrows.errors",
    "FailedRunsError": "narrows.errors",
    "InformationBottleneck": "narrows.estimators.ib",
    "InputError": "narrows.errors",
    "PairwiseClustering": "narrows.estimators.pairwise",
    "Themes": "narrows.flows.library.themes",
    "sweep": "narrows.flows.library.sweep",
    "analogy_maps": "narrows.analogy.mapping",
    "letter_analogies": "narrows.flows.library.letters",
    "open_store": "narrows.results",
    "similarity": "narrows.neighbours.in_process",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'narrows' has no attribute {name!r}")
    return getattr(import_module(_MODULE_OF[name]), name)


def __dir__() -> list[str]:
    return __all__
