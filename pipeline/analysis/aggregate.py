"""Aggregation: from a sweep's runs to a summary for each method."""

from itertools import permutations
from typing import Any

import numpy as np

from narrows.analysis.choice import (
    ONE_K,
    UNFINISHED,
    by_evidence,
    recommend,
    standard_error,
    with_evidence,
)
from narrows.analysis.held_out import unit
from narrows.analysis.overlap import adjusted_rand
from narrows.analysis.stability import stability
from narrows.analysis.themes import Themes
from narrows.analysis.truth import as_classes, truth_scores
from narrows.analysis.winners import ByK, Winners, grouped
from narrows.methods.registry import find_method
from narrows.model.classes import contingency
from narrows.model.kinds import GROUP, MAIN
from narrows.model.matrix import to_input_order
from narrows.model.method import Problem
from narrows.model.summary import Recommendation, Summary, as_columns
from narrows.model.sweep import Recipe, Sweep
from narrows.store.datasets import StoredDataset
from narrows.store.root import Store
from narrows.store.runs import Ledger, RunShelves, StoredResult

Scores = dict[int, list[float]]  # held out: the batches' means, by k


def aggregate(
    store: Store, dataset: StoredDataset, sweep: Sweep, ledger: Ledger, winners: Winners
) -> dict[str, Summary]:
    """Summarise each method that has a finished restart."""
    shelves = RunShelves(store)
    summaries = {}
    refits = grouped(ledger.refits)
    for method, by_k in grouped(ledger.done).items():
        kept = {k: (w.key, StoredResult(shelves.entry(w.key))) for k, w in winners[method].items()}
        scores = {k: refit.batches for k, [refit] in refits[method].items()}
        advice = _advise(sweep, ledger, method, scores, {k: run for k, (_, run) in kept.items()})
        summaries[method] = _summarise(dataset, sweep.recipe(method), by_k, kept, scores, advice)
    for (_, summary), (name, other) in permutations(summaries.items(), 2):
        theirs = dict(zip(other.levels["k"], other.labels, strict=True))
        summary.levels[f"ari_with_{name}"] = np.array([
            adjusted_rand(contingency(labels, theirs[k])) if k in theirs else np.nan
            for k, labels in zip(summary.levels["k"], summary.labels, strict=True)
        ])  # fmt: skip
    return summaries


def _advise(
    sweep: Sweep, ledger: Ledger, method: str, scores: Scores, kept: dict[int, StoredResult]
) -> Recommendation:
    if any(run.recipe.name == method for run in ledger.missing):
        return Recommendation(None, UNFINISHED)
    if 0 in kept:
        return Recommendation(int(kept[0].labels().max()) + 1, "the method finds k itself")
    evidence = {k: run.figures["evidence"] for k, run in kept.items() if "evidence" in run.figures}
    if sweep.held_out:
        return with_evidence(recommend(scores), evidence)
    if len(evidence) > 1:
        return by_evidence(evidence)
    return Recommendation(None, ONE_K if len(sweep.ks) == 1 else "held-out scores were turned off")


def _summarise(
    dataset: StoredDataset,
    recipe: Recipe,
    by_k: ByK,
    kept: dict[int, tuple[str, StoredResult]],
    scores: Scores,
    advice: Recommendation,
) -> Summary:
    matrix, position = dataset.matrices[MAIN], dataset.position
    method = find_method(recipe.method)
    names = dataset.annotation("label")
    objective = method.objective
    truth = None if names is None else as_classes(names[position])
    groups = dataset.coded(GROUP)[0] if GROUP in dataset.digests else None
    matrices = {name: dataset.matrix(name) for name in (MAIN, *recipe.inputs)}
    params = method.params.parse(recipe.params)
    has_notes = any("note" in run.figures for _, run in kept.values())
    words = dataset.ids[position].tolist() if dataset.rows_are_words else ()
    themes = Themes(matrix, dataset.columns.tolist(), position, words)
    chosen = np.empty((len(by_k), len(position)), np.int32)
    confidence = np.empty(chosen.shape, np.float32)
    levels: list[dict[str, Any]] = []
    for level, (k, restarts) in enumerate(sorted(by_k.items())):
        key, best = kept[k]
        labels, batches = best.labels(), np.array(scores.get(k, []))
        problem = Problem(matrices, params, k, 0)
        k = k or int(labels.max()) + 1
        steady = stability(labels, (restart.labels() for restart in restarts))
        themes.add_level(
            k, labels, steady.support, {name: best.entry.read(name) for name in method.of_clusters}
        )
        chosen[level] = to_input_order(labels, position)
        confidence[level] = to_input_order(steady.confidence, position)
        levels.append(
            {
                "k": k,
                "objective": best.objective,
                "best_restart_objective": min(
                    (restart.objective for restart in restarts), key=objective.rank
                ),
                "restarts": len(restarts),
                "agreement": steady.agreement,
                "held_out": batches.mean() if len(batches) > 1 else np.nan,
                "held_out_error": standard_error(batches) if len(batches) > 1 else np.nan,
                **{name: best.figures[name] for name in method.figures if name in best.figures},
                **({"note": best.figures.get("note", "")} if has_notes else {}),
                **({} if truth is None else truth_scores(truth, labels)),
                **({} if groups is None else {"group_ami": truth_scores(groups, labels)["ami"]}),
                **method.appraise(problem, labels),
                "run": key,
            }
        )
    tables = as_columns(levels), themes.clusters(), themes.nodes(advice.k or levels[-1]["k"])
    return Summary(
        chosen, confidence, *tables, advice, objective.worded(recipe.params), unit(method, matrices)
    )
