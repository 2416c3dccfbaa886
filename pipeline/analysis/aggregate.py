"""Aggregation: the run kept at each k, its clusters' terms, and links between successive k."""

from typing import Any

import numpy as np

from narrows.analysis.overlap import SAME_CLUSTER, best_jaccard, parents
from narrows.analysis.terms import describe_clusters
from narrows.analysis.winners import ByK, Winners, grouped
from narrows.kernels.arrays import Floats, Labels
from narrows.methods.registry import find_method
from narrows.model.dataset import MAIN
from narrows.model.matrix import to_input_order
from narrows.model.summary import Columns, Summary
from narrows.store.datasets import StoredDataset
from narrows.store.root import Store
from narrows.store.runs import RunShelves, StoredResult, StoredRun


def aggregate(
    store: Store, dataset: StoredDataset, runs: list[StoredRun], winners: Winners
) -> dict[str, Summary]:
    """Summarise each method that has a run among `runs`, which are in the order of the plan."""
    truth, shelves, summaries = _true_classes(dataset), RunShelves(store), {}
    for method, by_k in grouped(runs).items():
        kept = {k: (w.key, StoredResult(shelves.entry(w.key))) for k, w in winners[method].items()}
        summaries[method] = _summarise(dataset, truth, method, by_k, kept)
    return summaries


def _summarise(
    dataset: StoredDataset,
    truth: Labels | None,
    method: str,
    by_k: ByK,
    kept: dict[int, tuple[str, StoredResult]],
) -> Summary:
    objective = find_method(method).objective
    chosen: list[Labels] = []
    levels: list[dict[str, Any]] = []
    nodes: list[Columns] = []
    for k, restarts in sorted(by_k.items()):
        key, best = kept[k]
        labels = best.labels()
        level = {
            "k": k,
            "objective": best.objective,
            "run": key,
            "best_restart": min((stored.objective for stored in restarts), key=objective.rank),
            "restarts": len(restarts),
        }
        if truth is not None:
            level["ami"] = _agreement(truth, labels)
        clusters = _describe(dataset, labels, k) | {"support": _support(labels, restarts)}
        if chosen:
            parent, clusters["share"] = parents(labels, chosen[-1])
            clusters["parent"] = parent + sum(len(earlier["k"]) for earlier in nodes[:-1])
        else:
            clusters["share"] = np.full(len(clusters["k"]), np.nan)
            clusters["parent"] = np.full(len(clusters["k"]), -1)
        chosen.append(labels)
        levels.append(level)
        nodes.append(clusters)
    return Summary(
        labels=np.stack([to_input_order(labels, dataset.position) for labels in chosen]),
        levels={name: np.array([level[name] for level in levels]) for name in levels[0]},
        nodes={name: np.concatenate([level[name] for level in nodes]) for name in nodes[0]},
    )


def _describe(dataset: StoredDataset, labels: Labels, k: int) -> Columns:
    sizes = np.bincount(labels[labels >= 0])
    terms = describe_clusters(dataset.matrices[MAIN], labels, dataset.columns.tolist())
    return {
        "k": np.full(len(sizes), k),
        "cluster": np.arange(len(sizes)),
        "size": sizes,
        "terms": np.array(terms, dtype=object),
    }


def _support(labels: Labels, restarts: list[StoredRun]) -> Floats:
    """The share of restarts that find each cluster. One restart says nothing of that."""
    if len(restarts) < 2:
        return np.full(labels.max() + 1, np.nan)
    found = sum(best_jaccard(labels, other.labels()) >= SAME_CLUSTER for other in restarts)
    return np.asarray(found / len(restarts))


def _true_classes(dataset: StoredDataset) -> Labels | None:
    """The true labels as numbers, in stored order; -1 where a row has none."""
    names = dataset.annotation("label")
    if names is None:
        return None
    codes = {"": -1}
    return np.array([codes.setdefault(n, len(codes)) for n in names[dataset.position]], np.int32)


def _agreement(truth: Labels, labels: Labels) -> float:
    """AMI over the rows that have both a true label and a cluster."""
    from sklearn.metrics import adjusted_mutual_info_score  # Slow to import, and often not needed.

    known = (truth >= 0) & (labels >= 0)
    if not known.any():
        return float("nan")
    return float(adjusted_mutual_info_score(truth[known], labels[known]))
