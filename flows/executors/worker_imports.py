"""What the fork server loads, so that no worker has to."""

import gc
import signal

# A terminal sends Ctrl-C to every process of the command, which closes the others itself.
signal.signal(signal.SIGINT, signal.SIG_IGN)
gc.disable()  # Imports make no garbage, but set off many searches for it.

import narrows.flows.stages.fit
import narrows.flows.stages.select
import narrows.flows.stages.similarity  # noqa: F401
from narrows.kernels.draws import permutation

permutation(1, seed=0)  # The first kernel that a process calls sets numba up.
gc.freeze()
gc.enable()
