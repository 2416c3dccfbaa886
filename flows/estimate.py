"""What a sweep will take: its tasks, their time and a worker's memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from distributed.system import MEMORY_LIMIT

from narrows.analysis.wording import size
from narrows.flows.clusters.backend import Capacity
from narrows.kernels.simd import padded
from narrows.methods.registry import find_method
from narrows.model.blocks import ENTRY
from narrows.model.errors import InputError
from narrows.model.folds import folds
from narrows.model.graph import GraphSpec
from narrows.model.kinds import REDUCED
from narrows.model.matrix import BLOCK_ENTRIES
from narrows.model.method import Footprint
from narrows.model.sweep import Recipe, Run, Sweep

Task = list[Run]  # that one fit yields, in ascending k

# Of a cost of 1, for each entry, on the machine of docs/speed.md. A row counts as 10 entries.
SECONDS = 3e-9
PROGRAM = 260 * 10**6  # bytes of a worker that has loaded its kernels
BLOCKS_IN_HAND = 4  # by a thread, counting what it takes to decode one
USABLE = 0.9  # of a worker's limit; Dask ends a worker at 0.95


def tasks_of(runs: Iterable[Run]) -> list[Task]:
    grouped: dict[str, Task] = defaultdict(list)
    for run in runs:
        grouped[run.task].append(run)
    return list(grouped.values())


def fit_cost(method: str, k: int) -> float:
    """Relative time: a pass has a part per row and a part per cluster."""
    return find_method(method).effort * (16 + k)


def task_cost(task: Task, rows: int) -> float:
    last = task[-1]
    fits = max(1, last.k) if last.recipe.path else 1
    cost = fit_cost(last.recipe.method, last.k) * fits
    cost += find_method(last.recipe.method).pair_effort(last.recipe.params, rows)
    return cost * (len(folds(rows)) * (1 + last.recipe.seeded) if last.is_refit else 1)


def seconds(cost: float, facts: Mapping[str, Any]) -> float:
    return float(SECONDS * cost * (facts["nonzeros"] + 10 * facts["shape"][0]))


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


def footprint_of(recipe: Recipe) -> Footprint:
    method = find_method(recipe.method)
    footprint = method.footprint
    return (
        footprint
        if isinstance(footprint, Footprint)
        else footprint(method.params.parse(recipe.params))
    )


def task_memory(facts: Mapping[str, Any], recipe: Recipe, k: int, sharers: int) -> int:
    """`sharers` is the number of threads over which the fit is split."""
    footprint = footprint_of(recipe)
    blocks = BLOCKS_IN_HAND * ENTRY * min(facts["nonzeros"], BLOCK_ENTRIES)
    own = facts[REDUCED] if REDUCED in recipe.inputs else facts
    rows, columns = own["shape"]
    of_rows = rows * (footprint.row + footprint.row_cluster * padded(k)) // sharers
    of_cell = footprint.column_cluster + footprint.group_column_cluster * facts.get("groups", 0)
    of_columns = columns * (footprint.column + of_cell * padded(k))
    whole = footprint.entry * own["nonzeros"] + rows * (
        footprint.cell * columns + footprint.pair * rows
    )
    return int(of_rows + of_columns + whole + blocks)


def dense_needs(sweep: Sweep) -> Iterator[str]:
    for recipe in sweep.recipes:
        if (footprint := footprint_of(recipe)).pair or footprint.cell:
            yield (
                f"{recipe.name} holds a dense rows x {'rows' if footprint.pair else 'columns'} "
                "matrix."
            )


def memory_of(
    facts: Mapping[str, Any], sweep: Sweep, graphs: Mapping[str, GraphSpec], sharers: int
) -> Memory:
    def is_split(method: str) -> bool:
        return find_method(method).splits and not sweep.held_out  # A refit is never split.

    matrix = ENTRY * facts["nonzeros"]
    edges = sum(2 * spec.neighbours.top * facts["shape"][0] for spec in graphs.values())
    task = max(
        task_memory(facts, recipe, sweep.ks[-1], sharers if is_split(recipe.method) else 1)
        for recipe in sweep.recipes
    )
    variants = (matrix + 3 * ENTRY * edges) * (
        1 + sweep.held_out * (1 + 0.8 * len(folds(facts["shape"][0])))
    )
    return Memory(task, matrix, int(variants))


def command_memory(facts: Mapping[str, Any], sweep: Sweep, split_fits: bool) -> int:
    """Of the process that reads the input, aggregates, and gathers a split fit's memberships."""
    of_row = 120 + 16 * len(sweep.ks) * len(sweep.methods) + 16 * padded(sweep.ks[-1]) * split_fits
    return int(PROGRAM + facts["shape"][0] * of_row + min(ENTRY * facts["nonzeros"], 10**8))


def graph_memory(facts: Mapping[str, Any]) -> Memory:
    matrix = ENTRY * facts["nonzeros"]
    return Memory(BLOCKS_IN_HAND * ENTRY * BLOCK_ENTRIES, matrix, 2 * matrix)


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
        else ["lower -k", "keep fewer columns"]
    )
    if any(find_method(recipe.method).splits for recipe in sweep.recipes):
        remedies.append("share each soft fit among more workers (--split-fits --no-held-out)")
    raise InputError(
        f"At k={sweep.ks[-1]} a worker needs about {size(need)}, even with the matrix streamed, "
        f"and may fill only {USABLE:.0%} of its {size(capacity.memory)}. No run was started. "
        f"{''.join(f'{need} ' for need in dense)}Either {', or '.join(remedies)}."
    )
