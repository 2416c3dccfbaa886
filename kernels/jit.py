"""The project's two JIT decorators.

No kernel uses `fastmath`: it lets the compiler reorder sums and fuse multiplies, which makes
results depend on the CPU. No kernel allocates, so none needs reference counts; callers pass
scratch space.

Three options here are not in numba's manual, and none changes a result. Each was kept because it
pays: without `_nrt=False`, reference counts make a `pairwise` restart on 20 Newsgroups take 1.5
times as long, and without the two `no_*_wrapper` options, compiling `sib` takes 1.4 times as long.

Kernels are cached by numba's own `cache=True`, which has two faults that matter here. It misses a
change to a callee in another file. It also numbers a function's files through a shared index, so
processes that compile different code at once, as unlike machines on one home folder do, can load
each other's. numba names those files after the function. So each kernel's name gets a digest of
all the sources and of the CPU, and each kernel is called with only one signature.
"""

import hashlib
import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite.binding import get_host_cpu_features, get_host_cpu_name

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def _build_digest() -> str:
    """Hash all that the machine code depends on: the sources, the compiler and the CPU."""
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    overrides = [os.environ.get(f"NUMBA_{n}") for n in ("CPU_NAME", "CPU_FEATURES", "ENABLE_AVX")]
    cpu = get_host_cpu_name(), get_host_cpu_features().flatten(), overrides
    return hashlib.sha256(repr((sources, numba.__version__, cpu)).encode()).hexdigest()[:16]


_BUILD = _build_digest()


def kernel(function: F) -> F:
    """Compile an entry point for Python to call.

    It releases the GIL, so that a Dask worker keeps its heartbeat.
    """

    @wraps(function)
    def call(*arguments: Any) -> Any:
        try:
            return compiled(*arguments)
        except OSError:  # The cache's disk is full. The code is compiled by now, but has not run.
            return compiled(*arguments)

    function.__qualname__ += f"_{_BUILD}"
    try:
        compiled = numba.njit(nogil=True, cache=True, **_OPTIONS)(function)
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    return cast(F, call)


def inline(function: F) -> F:
    """Compile a step of a kernel. It is inlined into its callers, and Python cannot call it."""
    return cast(F, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))
