"""The project's two JIT decorators, and the on-disk cache behind them.

No kernel uses `fastmath`: it lets the compiler reorder sums and fuse multiplies, which makes
results depend on the CPU. No kernel allocates, so none needs reference counts; callers pass
scratch space.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_SOURCES = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()


class _FilePerKey(IndexDataCacheFile):  # type: ignore[misc]
    """One file per (kernel sources, signature, CPU), and no index.

    numba's own cache misses a change to a callee in another file. It also numbers its files
    through a shared index, so unlike machines that start at once on one home folder can pick the
    same number and load each other's machine code.
    """

    def _name(self, key: object) -> str:
        digest = hashlib.sha256(repr((key, _SOURCES, numba.__version__)).encode()).hexdigest()
        return str(self._data_name(int(digest[:15], 16)))

    def save(self, key: object, data: object) -> None:
        with suppress(OSError):  # A full disk costs a compile next time, not this run.
            self._save_data(self._name(key), data)

    def load(self, key: object) -> object:
        try:
            return self._load_data(self._name(key))
        except OSError:
            return None


def kernel(function: F) -> F:
    """Compile an entry point. It releases the GIL, so a Dask worker keeps its heartbeat."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # No writable folder anywhere: compile once per process.
        cache = FunctionCache(function)
        cache._cache_file = _FilePerKey(cache.cache_path, cache._impl.filename_base, None)
        compiled._cache = cache
    return cast(F, compiled)


def inline(function: F) -> F:
    """Compile a step of a kernel. It is inlined into its callers; Python cannot call it."""
    return cast(F, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))
