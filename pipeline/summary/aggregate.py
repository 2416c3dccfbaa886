"""The aggregation of a sweep's runs into a summary for each method."""

from collections.abc import Mapping
from itertools import permutations
from typing import Any

import numpy as np

from narrows.matrix.classes import contingency
from narrows.matrix.kinds import MAIN
from narrows.methods.registry import find_method
from narrows.metrics.agreement import adjusted_rand
from narrows.metrics.stability import stability
from narrows.model.problem import Problem
from narrows.model.result import NOTE, to_input_order
from narrows.model.summary import Recommendation, Summary, as_columns
from narrows.model.sweep import MethodConfig, Sweep
from narrows.selection import choice_of_k
from narrows.selection.cross_validation import unit
from narrows.selection.kept import witnesses
from narrows.store.datasets import StoredDataset
from narrows.store.root import Store
from narrows.store.runs import RunCollections, RunsByK, RunStatus, StoredResult, by_method_and_k
from narrows.summary.clusters import ClusterDescriber
from narrows.summary.levels import KnownClasses
from narrows.summary.tree import summarise_tree

Scores = dict[int, list[float]]  # the batch means of the held-out score, by k
KeptKeys = Mapping[str, Mapping[int, str]]  # the key of the kept run, by method and k


def summarise(
    store: Store, dataset: StoredDataset, sweep: Sweep, run_status: RunStatus, kept_keys: KeptKeys
) -> dict[str, Summary]:
    """Summarise each method that has a finished restart."""
    collections = RunCollections(store)
    summaries = {}
    refits = by_method_and_k(run_status.refits)
    for method, by_k in by_method_and_k(run_status.done).items():
        kept = {k: StoredResult(collections.artifact(key)) for k, key in kept_keys[method].items()}
        scores = {k: refit.batches for k, [refit] in refits[method].items()}
        advice = _recommend_k(sweep, run_status, method, scores, kept)
        config = sweep.config_of(method)
        if config.is_tree:
            [(k, restarts)] = by_k.items()
            summaries[method] = summarise_tree(dataset, sweep, config, kept[k], restarts, advice)
        else:
            summaries[method] = _summarise_method(
                dataset, sweep, config, by_k, kept, scores, advice
            )
    for (_, summary), (name, other) in permutations(summaries.items(), 2):
        others = dict(zip(other.levels["k"], other.labels, strict=True))
        summary.levels[f"ari_with_{name}"] = np.array([
            adjusted_rand(contingency(labels, others[k])) if k in others else np.nan
            for k, labels in zip(summary.levels["k"], summary.labels, strict=True)
        ])  # fmt: skip
    return summaries


def _recommend_k(
    sweep: Sweep, run_status: RunStatus, method: str, scores: Scores, kept: dict[int, StoredResult]
) -> Recommendation:
    """Recommend a k by the held-out scores or, without them, by the method's evidence."""
    if any(run.config.name == method for run in run_status.missing):
        return Recommendation(None, choice_of_k.UNFINISHED)
    if sweep.config_of(method).is_tree:
        return choice_of_k.of_tree(0 in kept, int(kept[max(kept)].labels().max()) + 1)
    if 0 in kept:
        return Recommendation(int(kept[0].labels().max()) + 1, "the method finds k itself")
    declared = find_method(sweep.config_of(method).method).outputs.metrics
    names = [name for name, metric in declared.items() if metric.role == "evidence"]
    evidence = {k: run.metrics[n] for n in names for k, run in kept.items() if n in run.metrics}
    if sweep.held_out:
        return choice_of_k.with_evidence(choice_of_k.recommend(scores), evidence)
    if len(evidence) > 1:
        return choice_of_k.by_evidence(evidence)
    reason = choice_of_k.ONE_K if len(sweep.ks) == 1 else "held-out scores were turned off"
    return Recommendation(None, reason)


def _summarise_method(
    dataset: StoredDataset,
    sweep: Sweep,
    config: MethodConfig,
    by_k: RunsByK,
    kept: dict[int, StoredResult],
    scores: Scores,
    advice: Recommendation,
) -> Summary:
    matrix, position = dataset.matrices[MAIN], dataset.position
    method = find_method(config.method)
    objective, known = method.objective, KnownClasses(dataset)
    matrices = {name: dataset.matrix(name) for name in (MAIN, *config.inputs)}
    params = method.params.parse(config.params)
    has_notes = any(NOTE in run.metrics for run in kept.values())
    words = dataset.ids[position].tolist() if dataset.rows_are_words else ()
    describer = ClusterDescriber(matrix, dataset.columns.tolist(), position, words)
    chosen = np.empty((len(by_k), len(position)), np.int32)
    confidence = np.empty(chosen.shape, np.float32)
    levels: list[dict[str, Any]] = []
    for level, (k, restarts) in enumerate(sorted(by_k.items())):
        best = kept[k]
        labels, batches = best.labels(), np.array(scores.get(k, []))
        problem = Problem(matrices, params, k, 0)
        k = k or int(labels.max()) + 1
        others = witnesses(sweep, restarts)
        stable = stability(labels, (restart.labels() for restart in others))
        per_cluster = {name: best.artifact.read(name) for name in method.outputs.cluster_columns}
        describer.add_level(k, labels, stable.support, per_cluster)
        chosen[level] = to_input_order(labels, position)
        confidence[level] = to_input_order(stable.confidence, position)
        row: dict[str, Any] = {
            "k": k,
            "objective": best.objective,
            "best_restart_objective": min((r.objective for r in restarts), key=objective.rank),
            "restarts": len(others),
            "agreement": stable.agreement,
            "held_out": batches.mean() if len(batches) > 1 else np.nan,
            "held_out_error": choice_of_k.standard_error(batches) if len(batches) > 1 else np.nan,
        }
        row |= {name: best.metrics[name] for name in method.outputs.metrics if name in best.metrics}
        if has_notes:
            row[NOTE] = best.metrics.get(NOTE, "")
        row |= known.scores(labels)
        row |= method.outputs.extra_metrics(problem, labels)
        levels.append(row | {"run": best.artifact.key})
    tables = as_columns(levels), describer.clusters(), describer.nodes(advice.k or levels[-1]["k"])
    held_out_unit = unit(method, matrices)
    return Summary(chosen, confidence, *tables, advice, objective.describe(params), held_out_unit)
