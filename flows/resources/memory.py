"""What a sweep will take: its tasks, their time and a worker's memory."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from distributed.system import MEMORY_LIMIT

from narrows.errors import InputError
from narrows.flows.config.methods import wanted_graphs
from narrows.flows.config.sweep import Config
from narrows.flows.executors.backend import Capacity
from narrows.flows.executors.executor import Executor
from narrows.kernels.simd import padded
from narrows.matrix.blocked import BLOCK_ENTRIES
from narrows.matrix.cache import BYTES_PER_NONZERO
from narrows.matrix.kinds import GROUP, MAIN, REDUCED
from narrows.methods.registry import find_method
from narrows.model.dataset import AnyDataset
from narrows.model.method import MemoryUse
from narrows.model.sweep import MethodConfig, Sweep
from narrows.selection.folds import folds
from narrows.store.matrices import matrix_metadata
from narrows.wording import size

PROGRAM = 260 * 10**6  # bytes of a worker that has loaded its kernels
BLOCKS_IN_HAND = 4  # by a thread, counting what it takes to decode one
USABLE = 0.9  # of a worker's limit; Dask ends a worker at 0.95


class Memory(NamedTuple):
    """In bytes."""

    task: int  # of each thread
    matrix: int
    variants: int  # the matrix, and those that are derived from it or serve in its place

    def least(self, threads: int) -> int:
        return PROGRAM + threads * self.task

    def cache(self, capacity: Capacity) -> int:
        """Nothing if the matrix must be streamed anyway: the system then caches it better."""
        limit = capacity.memory or MEMORY_LIMIT
        spare = int(min(0.5 * limit, 0.7 * limit - self.least(capacity.threads)))
        return spare if self.matrix <= spare else 0

    def peak(self, capacity: Capacity) -> int:
        return self.least(capacity.threads) + min(self.variants, self.cache(capacity))


def _memory_use(config: MethodConfig) -> MemoryUse:
    method = find_method(config.method)
    use = method.cost.memory
    return use if isinstance(use, MemoryUse) else use(method.params.parse(config.params))


def _task_memory(data: AnyDataset, method: MethodConfig, k: int, sharers: int) -> int:
    """Estimate the bytes of one fit in each of the `sharers` threads over which it is split."""
    use, width = _memory_use(method), padded(k)
    matrix = data.matrix(REDUCED if REDUCED in method.inputs else MAIN)
    rows, columns = matrix.shape
    groups = data.matrix(GROUP).shape[1] if GROUP in method.inputs else 0
    blocks = BLOCKS_IN_HAND * BYTES_PER_NONZERO * min(data.matrix(MAIN).indptr[-1], BLOCK_ENTRIES)
    of_rows = rows * (use.row + use.row_cluster * width) // sharers
    of_columns = columns * (
        use.column + (use.column_cluster + use.group_column_cluster * groups) * width
    )
    whole = use.entry * int(matrix.indptr[-1]) + rows * (use.cell * columns + use.pair * rows)
    return of_rows + of_columns + whole + int(blocks)


def dense_needs(sweep: Sweep) -> Iterator[str]:
    for method_config in sweep.configs:
        if (footprint := _memory_use(method_config)).pair or footprint.cell:
            yield (
                f"{method_config.name} holds a dense rows x {'rows' if footprint.pair else 'columns'} "
                "matrix."
            )


def memory_for(config: Config, data: AnyDataset, sweep: Sweep, executor: Executor) -> Memory:
    """Estimate a worker's memory for the most demanding fit of a sweep."""
    metadata = matrix_metadata(data.matrix(MAIN))
    rows, matrix = metadata["shape"][0], BYTES_PER_NONZERO * metadata["nonzeros"]
    task = 0
    for method in sweep.configs:
        sharers = 1
        # A held-out refit is never split, so with refits a worker must have room for a whole fit.
        if config.split_fits and find_method(method.method).cost.splits and not sweep.held_out:
            sharers = executor.capacity.workers * executor.capacity.threads
        task = max(task, _task_memory(data, method, sweep.ks[-1], sharers))
    edges = sum(2 * spec.neighbours.top * rows for spec in wanted_graphs(config).values())
    copies = 2 + 0.8 * len(folds(rows)) if sweep.held_out else 1
    return Memory(task, matrix, int((matrix + 3 * BYTES_PER_NONZERO * edges) * copies))


def command_memory(metadata: Mapping[str, Any], sweep: Sweep, split_fits: bool) -> int:
    """Of the process that reads the input, aggregates, and gathers a split fit's memberships."""
    of_row = 120 + 16 * len(sweep.ks) * len(sweep.methods) + 16 * padded(sweep.ks[-1]) * split_fits
    return int(
        PROGRAM
        + metadata["shape"][0] * of_row
        + min(BYTES_PER_NONZERO * metadata["nonzeros"], 10**8)
    )


def graph_memory(metadata: Mapping[str, Any]) -> Memory:
    matrix = BYTES_PER_NONZERO * metadata["nonzeros"]
    return Memory(BLOCKS_IN_HAND * BYTES_PER_NONZERO * BLOCK_ENTRIES, matrix, 2 * matrix)


def check_fit(memory: Memory, capacity: Capacity, sweep: Sweep) -> None:
    need = memory.least(capacity.threads)
    if not capacity.memory or need <= USABLE * capacity.memory:
        return
    enough = -(-int(need / USABLE) // 10**8) / 10
    remedies = [f"give each worker {enough:g}GB of memory"]
    remedies += ["run fewer threads in each"] * (capacity.threads > 1)
    dense = [*dense_needs(sweep)]
    remedies += (
        ["leave out that method", "cluster a sample"]
        if dense
        else ["lower `k`", "keep fewer columns"]
    )
    if any(find_method(method_config.method).cost.splits for method_config in sweep.configs):
        remedies.append(
            "share each soft fit among more workers (`split_fits=True` `held_out=False`)"
        )
    raise InputError(
        f"At k={sweep.ks[-1]} a worker needs about {size(need)}, even with the matrix streamed, "
        f"and may fill only {USABLE:.0%} of its {size(capacity.memory)}. No run was started. "
        f"{''.join(f'{need} ' for need in dense)}Either {', or '.join(remedies)}."
    )
