"""Estimates of the memory that a sweep needs, and the check that it fits in a worker."""

from collections.abc import Iterator, Mapping
from math import isqrt
from typing import Any, NamedTuple

import numpy as np

from narrows.errors import InputError
from narrows.flows.config.methods import wanted_graphs
from narrows.flows.config.sweep import Config
from narrows.flows.executors.backend import USABLE, Capacity
from narrows.flows.executors.executor import Executor
from narrows.flows.executors.machine_memory import machine_memory
from narrows.kernels.simd import padded
from narrows.matrix.blocked import BLOCK_NONZEROS, Matrix
from narrows.matrix.cache import BYTES_PER_NONZERO
from narrows.matrix.kinds import GROUP, MAIN, REDUCED
from narrows.matrix.statistics import column_sums
from narrows.methods.registry import find_method
from narrows.model.dataset import AnyDataset
from narrows.model.latent import latent_dimensions
from narrows.model.method import MemoryUse
from narrows.model.sweep import MethodConfig, Sweep
from narrows.preprocess.latent import latent_bytes
from narrows.selection.folds import folds
from narrows.store.matrices import matrix_metadata
from narrows.wording import size

BASE_BYTES = 260 * 10**6  # the size of a worker that has loaded its kernels
READING_BYTES = 350 * 10**6  # the most that a job of ingest holds
BLOCKS_PER_THREAD = 4  # the matrix blocks that a thread holds, counting the space to decode one


class Memory(NamedTuple):
    """The parts of a worker's estimated memory, in bytes."""

    task: int  # the working memory of one thread
    matrix: int
    cacheable: int  # the matrix, its graphs, and their copies for held-out refits

    def minimum(self, threads: int) -> int:
        """Return the bytes that a worker needs if it streams the matrix and caches nothing."""
        return BASE_BYTES + threads * self.task

    def cache(self, capacity: Capacity) -> int:
        """Return the size of a worker's block cache.

        It is 0 if the matrix does not fit, because the operating system caches a streamed matrix
        better.
        """
        limit = capacity.memory or machine_memory()
        spare = int(min(0.5 * limit, 0.7 * limit - self.minimum(capacity.threads)))
        return spare if self.matrix <= spare else 0

    def peak(self, capacity: Capacity) -> int:
        """Return the bytes that a worker holds at most, including its cache."""
        return self.minimum(capacity.threads) + min(self.cacheable, self.cache(capacity))


def _memory_use(config: MethodConfig) -> MemoryUse:
    method = find_method(config.method)
    use = method.cost.memory
    return use if isinstance(use, MemoryUse) else use(method.params.parse(config.params))


def _table_cells(matrix: Matrix, k: int) -> int:
    """Return the cells of a sparse table of k random clusters. Fitted clusters have fewer."""
    return int(-k * np.expm1(-column_sums(matrix, presence=True) / k).sum())


def _largest_k(sweep: Sweep, method: MethodConfig, rows: int) -> int:
    """Return the largest k of a method's fits. For a tree that finds k, this is a guess."""
    guess = isqrt(rows) if method.is_tree else sweep.ks[-1]
    return max(sweep.ks_of(method), default=1) or guess


def _task_memory(data: AnyDataset, method: MethodConfig, k: int, threads: int) -> int:
    """Estimate the bytes of one fit in each of the `threads` over which it is split."""
    use, widest = _memory_use(method), find_method(method.method).cost.widest
    width = padded(widest or k)
    matrix = data.matrix(REDUCED if REDUCED in method.inputs else MAIN)
    (rows, columns), nonzeros, reduction = matrix.shape, matrix.nonzeros, 0
    params = find_method(method.method).params.parse(method.params)
    if rank := latent_dimensions(params, data.matrix(MAIN), method.inputs):
        reduction = latent_bytes(*data.matrix(MAIN).shape, rank)
        columns, nonzeros = rank, 0
    groups = data.matrix(GROUP).shape[1] if GROUP in method.inputs else 0
    block = BYTES_PER_NONZERO * min(data.matrix(MAIN).nonzeros, BLOCK_NONZEROS)
    row_bytes = rows * (use.row + use.row_cluster * width) // threads
    per_column = use.column + (use.column_cluster + use.group_column_cluster * groups) * width
    whole = use.nonzero * nonzeros + rows * (use.cell * columns + use.pair * rows)
    if use.table_cell:
        whole += use.table_cell * _table_cells(matrix, k)
    return row_bytes + columns * per_column + whole + reduction + int(BLOCKS_PER_THREAD * block)


def dense_notes(sweep: Sweep) -> Iterator[str]:
    """Yield a sentence for each method that holds a dense matrix."""
    for config in sweep.configs:
        use = _memory_use(config)
        if use.pair or use.cell:
            yield f"{config.name} holds a dense rows x {'rows' if use.pair else 'columns'} matrix."


def memory_for(config: Config, data: AnyDataset, sweep: Sweep, executor: Executor) -> Memory:
    """Estimate a worker's memory for the most demanding fit of a sweep."""
    metadata = matrix_metadata(data.matrix(MAIN))
    rows, matrix = metadata["shape"][0], BYTES_PER_NONZERO * metadata["nonzeros"]
    task = 0
    for method in sweep.configs:
        threads = 1
        # A held-out refit is never split, so with refits a worker must have room for a whole fit.
        if config.split_fits and find_method(method.method).cost.splits and not sweep.held_out:
            threads = executor.capacity.workers * executor.capacity.threads
        task = max(task, _task_memory(data, method, _largest_k(sweep, method, rows), threads))
    edges = sum(2 * spec.neighbours.top * rows for spec in wanted_graphs(config).values())
    has_refits = sweep.held_out and any(method.has_refits for method in sweep.configs)
    copies = 2 + 0.8 * len(folds(rows)) if has_refits else 1
    return Memory(task, matrix, int((matrix + 3 * BYTES_PER_NONZERO * edges) * copies))


def summary_memory(metadata: Mapping[str, Any], sweep: Sweep, memory: Memory) -> int:
    """Estimate the bytes that joining the levels of a sweep takes, besides `BASE_BYTES`."""
    # The summary of a tree holds three tables of its leaves, where a fit has one, and a dozen cuts.
    has_tree = any(config.is_tree for config in sweep.configs)
    levels = sum(12 if c.is_tree else len(sweep.ks_of(c)) for c in sweep.configs)
    blocks = BLOCKS_PER_THREAD * BYTES_PER_NONZERO * min(metadata["nonzeros"], BLOCK_NONZEROS)
    tables = max(0, memory.task - blocks)
    return int(metadata["shape"][0] * (80 + 24 * levels) + has_tree * (blocks + 3 * tables))


def summary_fits(
    metadata: Mapping[str, Any], sweep: Sweep, memory: Memory, capacity: Capacity
) -> bool:
    """Return whether a worker has room for the summary. Otherwise the main process makes it."""
    need = BASE_BYTES + summary_memory(metadata, sweep, memory)
    need += min(memory.cacheable, memory.cache(capacity))
    return capacity.has_room(need)


def command_memory(
    metadata: Mapping[str, Any], sweep: Sweep, memory: Memory, capacity: Capacity, split_fits: bool
) -> int:
    """Estimate the bytes of the main process, which has a few numbers for each row.

    It also gathers the memberships of a split fit, and makes a summary that fits in no worker.
    """
    per_row = 24 + 12 * len(sweep.ks) * len(sweep.methods) + split_fits * 16 * padded(sweep.ks[-1])
    own = metadata["shape"][0] * per_row
    if not summary_fits(metadata, sweep, memory, capacity):
        own += summary_memory(metadata, sweep, memory)
    return int(BASE_BYTES + own + min(BYTES_PER_NONZERO * metadata["nonzeros"], 5 * 10**7))


def has_room_to_read(capacity: Capacity) -> bool:
    """Return whether workers can run the jobs of ingest. Otherwise the main process runs them."""
    return capacity.has_room(BASE_BYTES + capacity.threads * READING_BYTES)


def graph_memory(metadata: Mapping[str, Any], dimensions: int = 0) -> Memory:
    """Estimate a worker's memory for the nearest-neighbour search, with any reduction before it."""
    (rows, columns), matrix = metadata["shape"], BYTES_PER_NONZERO * metadata["nonzeros"]
    blocks = BLOCKS_PER_THREAD * BYTES_PER_NONZERO * BLOCK_NONZEROS
    return Memory(blocks + latent_bytes(rows, columns, dimensions), matrix, 2 * matrix)


def check_memory(memory: Memory, capacity: Capacity, sweep: Sweep) -> None:
    """Raise InputError, with remedies, if the sweep's largest fit needs more than a worker has."""
    need = memory.minimum(capacity.threads)
    if capacity.has_room(need):
        return
    assert capacity.memory
    gigabytes = -(-int(need / USABLE) // 10**8) / 10  # rounded up to a tenth
    remedies = [f"give each worker {gigabytes:g}GB of memory"]
    if capacity.threads > 1:
        remedies.append("run fewer threads in each")
    if dense := "".join(f"{note} " for note in dense_notes(sweep)):
        remedies += ["leave out that method", "cluster a sample"]
    else:
        remedies += ["lower `k`", "keep fewer columns"]
    if any(find_method(config.method).cost.splits for config in sweep.configs):
        remedies += ["share each soft fit among more workers (`split_fits=True` `held_out=False`)"]
    raise InputError(
        f"At k={sweep.ks[-1]} a worker needs about {size(need)}, even with the matrix streamed, "
        f"and may fill only {USABLE:.0%} of its {size(capacity.memory)}. No run was started. "
        f"{dense}Either {', or '.join(remedies)}."
    )
