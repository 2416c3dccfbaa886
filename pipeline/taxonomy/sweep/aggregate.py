"""The aggregation of a sweep's runs into a summary for each method.

`describe` reads the matrix for one method and k, and `summarise` then joins its results.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from narrows.kernels.arrays import Float32Array
from narrows.matrix.classes import contingency
from narrows.matrix.kinds import MAIN
from narrows.methods.registry import find_method
from narrows.metrics.agreement import adjusted_rand
from narrows.metrics.stability import stability
from narrows.model.problem import Problem
from narrows.model.result import FINEST, NOTE, to_input_order
from narrows.model.summary import Recommendation, Summary, as_columns
from narrows.model.sweep import MethodConfig, Sweep
from narrows.selection import choice_of_k
from narrows.selection.cross_validation import unit
from narrows.selection.kept import witnesses
from narrows.store.datasets import StoredDataset
from narrows.store.runs import Kept, RunStatus, StoredResult, StoredRun, by_method_and_k
from narrows.taxonomy.sweep.clusters import ClusterDescriber, Clusters
from narrows.taxonomy.sweep.levels import KnownClasses
from narrows.taxonomy.sweep.tree import summarise_tree
from narrows.taxonomy.vocabulary import vocabulary_of

Scores = dict[int, list[float]]  # the batch means of the held-out score, by k


class Level(NamedTuple):
    """What the summary says of one k, apart from its place in the hierarchy."""

    row: dict[str, Any]  # in the table of levels
    confidence: Float32Array  # in input order
    clusters: Clusters


class Subject(NamedTuple):
    """The runs of one method and k, with what `describe` needs to know of the rest of the sweep."""

    config: MethodConfig
    k: int
    kept: StoredResult
    restarts: list[StoredRun]
    witnesses: list[StoredRun]
    batches: list[float]  # the batch means of the held-out score
    advice: Recommendation


Described = Level | Summary  # A tree has one kept run, from which its whole summary follows.


def subjects(sweep: Sweep, run_status: RunStatus, kept: Kept) -> list[Subject]:
    """List each method and k that has a finished restart, in ascending k within a method."""
    found, refits = [], by_method_and_k(run_status.refits)
    for method, by_k in by_method_and_k(run_status.done).items():
        scores = {k: refit.batches for k, [refit] in refits[method].items()}
        advice = _recommend_k(sweep, run_status, method, scores, kept[method])
        for k, restarts in sorted(by_k.items()):
            runs = kept[method][k], restarts, witnesses(sweep, restarts)
            found.append(Subject(sweep.config_of(method), k, *runs, scores.get(k, []), advice))
    return found


def describe(dataset: StoredDataset, sweep: Sweep, subject: Subject) -> Described:
    config, k, kept, restarts, *_ = subject
    if config.is_tree:
        return summarise_tree(dataset, sweep, config, kept, restarts, subject.advice)
    method, labels, batches = find_method(config.method), kept.labels(), np.array(subject.batches)
    problem = Problem(dataset.with_inputs(config.inputs), method.params.parse(config.params), k, 0)
    k = k or int(labels.max()) + 1
    stable = stability(labels, (restart.labels() for restart in subject.witnesses))
    per_cluster = {name: kept.artifact.read(name) for name in method.outputs.cluster_columns}
    row: dict[str, Any] = {
        "k": k,
        "objective": kept.objective,
        "best_restart_objective": min((r.objective for r in restarts), key=method.objective.rank),
        "restarts": len(subject.witnesses),
        "agreement": stable.agreement,
        "held_out": batches.mean() if len(batches) > 1 else np.nan,
        "held_out_error": choice_of_k.standard_error(batches) if len(batches) > 1 else np.nan,
    }
    row |= {name: kept.metrics[name] for name in method.outputs.metrics if name in kept.metrics}
    row[NOTE] = kept.metrics.get(NOTE, "")
    row |= KnownClasses(dataset).scores(labels) | method.outputs.extra_metrics(problem, labels)
    clusters = _describer(dataset).describe(k, labels, stable.support, per_cluster)
    confidence = to_input_order(stable.confidence, dataset.position)
    return Level(row | {"run": kept.artifact.key}, confidence, clusters)


def summarise(
    dataset: StoredDataset,
    sweep: Sweep,
    all_subjects: Sequence[Subject],
    described: Sequence[Described] = (),
) -> dict[str, Summary]:
    """Summarise each method. `described` holds what `describe` gave, unless it is to be called."""
    summaries, levels = {}, defaultdict(list)
    described = described or [describe(dataset, sweep, subject) for subject in all_subjects]
    for subject, found in zip(all_subjects, described, strict=True):
        levels[subject.config.name].append((subject, found))
    for name, pairs in levels.items():
        first = pairs[0][1]
        summaries[name] = first if isinstance(first, Summary) else _join_levels(dataset, pairs)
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
        tree = kept[max(kept)]
        return choice_of_k.of_tree(
            0 in kept, int(tree.labels().max()) + 1, tree.metrics.get(FINEST, 0)
        )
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


def _describer(dataset: StoredDataset) -> ClusterDescriber:
    words = dataset.ids[dataset.position].tolist() if dataset.rows_are_words else ()
    matrix, vocabulary = dataset.matrix(MAIN), vocabulary_of(dataset)
    return ClusterDescriber(matrix, vocabulary, dataset.position, dataset.landmark_columns, words)


def _join_levels(dataset: StoredDataset, pairs: list[tuple[Subject, Any]]) -> Summary:
    """Return a method's summary, from the subject and the `Level` of each of its k."""
    config, advice, describer = pairs[0][0].config, pairs[0][0].advice, _describer(dataset)
    chosen = np.empty((len(pairs), len(dataset.position)), np.int32)
    for row, (subject, level) in zip(chosen, pairs, strict=True):
        labels = subject.kept.labels()
        row[:] = to_input_order(labels, dataset.position)
        describer.add_level(level.row["k"], labels, level.clusters)
    levels = as_columns([level.row for _, level in pairs])
    if not any(NOTE in subject.kept.metrics for subject, _ in pairs):
        del levels[NOTE]
    confidence, method = (
        np.array([level.confidence for _, level in pairs]),
        find_method(config.method),
    )
    tables = levels, describer.clusters(), describer.nodes(advice.k or int(levels["k"][-1]))
    objective = method.objective.describe(method.params.parse(config.params))
    held_out_unit = unit(method, dataset.with_inputs(config.inputs))
    return Summary(chosen, confidence, *tables, advice, objective, held_out_unit)
