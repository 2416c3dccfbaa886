"""The summary of a method that builds a tree. Each of its levels is a cut of the same kept run."""

from collections.abc import Iterator, Sequence
from itertools import count, takewhile

import numpy as np

from narrows.methods.registry import find_method
from narrows.methods.sequential.tree.method import COSINES
from narrows.metrics.stability import stability
from narrows.model.dendrogram import Dendrogram
from narrows.model.result import Result, to_input_order
from narrows.model.summary import Columns, Recommendation, Summary, as_columns
from narrows.model.sweep import MethodConfig, Sweep
from narrows.selection.kept import witnesses
from narrows.store.datasets import StoredDataset
from narrows.store.runs import StoredResult, StoredRun
from narrows.taxonomy.sweep.levels import KnownClasses
from narrows.taxonomy.sweep.node_table import describe_nodes
from narrows.taxonomy.sweep.tree_nodes import nodes_of


def _round_numbers() -> Iterator[int]:
    return (digit * 10**power for power in count() for digit in (2, 5, 10))


def _clusters(nodes: Columns, tree: Dendrogram, k: int) -> Columns:
    """Return the table of the clusters at k, from that of the nodes."""
    alive = np.flatnonzero((nodes["k"] <= k) & (k <= nodes["last_k"]))
    alive = alive[np.argsort(tree.canonical_above(k)[nodes["leaf"][alive]])]
    table = {"k": np.full(k, k), "cluster": np.arange(k), "size": nodes["size"][alive]}
    table |= {"terms": nodes["terms"][alive], "node": alive}
    return table | {n: nodes[n][alive] for n in ("support", "typical", "contexts") if n in nodes}


def _cosine_column(result: Result, tree: Dendrogram) -> Columns:
    """Return the cosine between each node's children, if the leaves were linked by that."""
    if COSINES not in result.arrays:
        return {}
    # A node is a cluster up to `last_k`, so it is the one that undoing so many merges splits.
    from_the_root = np.append(result.arrays[COSINES][::-1], np.nan)
    return {"cosine": from_the_root[nodes_of(tree).last_k - 1]}


def summarise_tree(
    dataset: StoredDataset,
    sweep: Sweep,
    config: MethodConfig,
    kept: StoredResult,
    restarts: list[StoredRun],
    advice: Recommendation,
    ks: Sequence[int] = (),
    nodes: Columns | None = None,
) -> Summary:
    """Summarise a tree's cuts at `ks`. `nodes` is its table of nodes, if that is already known.

    By default the cuts are the leaves, the k that were asked for, and some round numbers.
    """
    method, result, known = find_method(config.method), kept.result(), KnownClasses(dataset)
    assert method.outputs.cut
    tree = Dendrogram.among(result.arrays)
    others = [Dendrogram.among(run.result().arrays) for run in witnesses(sweep, restarts)]
    nodes = nodes or describe_nodes(dataset, tree, others) | _cosine_column(result, tree)
    asked = () if config.finds_k else set(sweep.ks) - {1}
    ks = ks or sorted(
        {*asked, *takewhile(lambda k: k < tree.leaves, _round_numbers()), tree.leaves}
    )
    best = min((run.objective for run in restarts), key=method.objective.rank)
    chosen = np.empty((len(ks), len(tree.leaf)), np.int32)
    confidence, levels = np.empty(chosen.shape, np.float32), []
    for level, k in enumerate(ks):
        cut, is_leaves = method.outputs.cut(result, k), k == tree.leaves
        is_whole = is_leaves and not sweep.takes_stable_cut(config)
        stable = stability(cut.labels, (t.leaf if is_whole else t.cut(k) for t in others))
        chosen[level] = to_input_order(cut.labels, dataset.position)
        confidence[level] = to_input_order(stable.confidence, dataset.position)
        levels.append(
            {"k": k, "objective": cut.objective}
            | {"best_restart_objective": best if is_leaves else np.nan, "restarts": len(others)}
            | {"agreement": stable.agreement, "held_out": np.nan, "held_out_error": np.nan}
            | {name: cut.metrics[name] for name in method.outputs.metrics}
            | known.scores(cut.labels)
            | {"run": kept.artifact.key}
        )
    at_each = [_clusters(nodes, tree, k) for k in ks]
    clusters = {name: np.concatenate([table[name] for table in at_each]) for name in at_each[0]}
    objective = method.objective.describe(method.params.parse(config.params))
    return Summary(chosen, confidence, as_columns(levels), clusters, nodes, advice, objective, "")
