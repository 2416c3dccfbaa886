"""The imports that the fork server makes once, so that no worker has to."""

import gc
import signal

# A terminal sends Ctrl-C to every process of the command. The main process closes the others.
signal.signal(signal.SIGINT, signal.SIG_IGN)
gc.disable()  # Imports create no garbage, but trigger many collections.

import distributed.worker  # noqa: F401

import narrows.flows.executors.dask_backend
import narrows.flows.stages.aggregate
import narrows.flows.stages.fit
import narrows.flows.stages.selector
import narrows.flows.stages.similarity
import narrows.methods.sequential.sib  # noqa: F401
from narrows.kernels.draws import permutation

permutation(1, seed=0)  # The first kernel that a process calls sets numba up.
gc.freeze()
gc.enable()
