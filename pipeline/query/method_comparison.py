"""Comparison of the methods of a sweep. Their objectives differ, so it uses other scores."""

from typing import Any, NamedTuple

import numpy as np

from narrows.kernels.arrays import Floats
from narrows.matrix.kinds import DIRECTED
from narrows.metrics.label_scores import SCORES
from narrows.metrics.titles import AGREEMENTS, filled
from narrows.model.method import Metric
from narrows.model.summary import Columns, as_columns, as_rows, only
from narrows.model.sweep import MethodConfig
from narrows.query.reader import SweepReader
from narrows.query.tables import limit_to_k
from narrows.selection.choice_of_k import beats_one_cluster, standard_error
from narrows.store.runs import scan_runs

CLEAR = 2.0  # a gap of more than this many standard errors counts as clear
_METRICS = {
    "held_out": Metric("held-out", 4),
    "behind": Metric("gap to best", 4),
    "behind_error": Metric("its error", 4),
    **{name: AGREEMENTS[name] for name in (*SCORES, "group_ami", "agreement")},
    "largest_share": Metric("largest cluster", 2),
}


class MethodComparison(NamedTuple):
    """The methods at one k, best first. A method that finds k itself appears at its own k."""

    k: int
    rows: list[dict[str, Any]]
    metrics: dict[str, Metric]
    conclusion: str


def _is_comparable(reader: SweepReader, config: MethodConfig) -> bool:
    """Return whether a method's held-out score predicts the same cells as the other methods'."""
    has_own_score = reader.method(config.name).outputs.held_out
    return config.has_refits and not (DIRECTED in config.inputs or has_own_score)


def _held_out_gains(reader: SweepReader) -> dict[tuple[str, int], Floats]:
    """Return the held-out gain of each batch, by method and k, where a restart is also done.

    The batches hold the same rows for every method, so their gains can be compared in pairs.
    """
    planned = [r for r in reader.sweep.planned if r.is_refit and _is_comparable(reader, r.config)]
    refits = scan_runs(reader.store, planned).refits
    gains = {(refit.run.config.name, refit.run.k): np.array(refit.batches) for refit in refits}
    fitted = {(name, k) for name, summary in reader.summaries.items() for k in summary.levels["k"]}
    return {key: batches for key, batches in gains.items() if key in fitted and len(batches) > 1}


def _gap_to_best(gains: Floats | None, all_gains: list[Floats]) -> dict[str, float]:
    """Return the mean gain and its paired gap to the best method, each with a standard error."""
    names = "held_out", "held_out_error", "behind", "behind_error"
    if gains is None:
        return dict.fromkeys(names, np.nan)
    gap = max(all_gains, key=lambda other: other.mean()) - gains
    metrics = gains.mean(), standard_error(gains), gap.mean(), standard_error(gap)
    return dict(zip(names, metrics, strict=True))


def methods_table(reader: SweepReader, method: str | None = None, k: int | None = None) -> Columns:
    """Return a table with a row for each method and k."""
    gains, rows = _held_out_gains(reader), []
    wanted = [reader.config(method).name] if method else reader.summaries or reader.sweep.methods
    for name in wanted:
        summary = reader.summary(name)
        for level, labels in zip(as_rows(summary.levels), summary.labels, strict=True):
            at_k, sizes = level["k"], np.bincount(labels[labels >= 0])
            all_gains = [theirs for (_, at), theirs in gains.items() if at == at_k]
            scores = {score: level.get(score) for score in AGREEMENTS}
            rows.append(
                {"method": name, "k": at_k, "recommended": at_k == summary.recommendation.k}
                | _gap_to_best(gains.get((name, at_k)), all_gains)
                | {score: np.nan if value is None else value for score, value in scores.items()}
                | {"largest_share": sizes.max() / sizes.sum()}
            )
    return limit_to_k(reader, method, k, as_columns(rows))


def _conclusion(reader: SweepReader, rows: list[dict[str, Any]], k: int) -> str:
    """Return a sentence on which method is best, or "" if there is nothing to say."""
    scored = [row for row in rows if row["held_out"] is not None]
    comparable = sum(_is_comparable(reader, config) for config in reader.sweep.configs)
    if not reader.sweep.held_out and comparable > 1:
        return "For a score that needs no labels, add `held_out=True`."
    if len(scored) < 2 or any(row["k"] != k for row in scored):
        return ""
    best, *others = scored
    if not beats_one_cluster(best["held_out"], best["held_out_error"]):
        return f"At k={k}, none predicts held-out rows clearly better than one cluster."
    close = [row["method"] for row in others if row["behind"] <= CLEAR * row["behind_error"]]
    rest = f"but not clearly better than {', '.join(close)}" if close else "by a clear margin"
    return f"At k={k}, {best['method']} predicts held-out rows best, {rest}."


def compare_methods(reader: SweepReader) -> MethodComparison | None:
    """Compare the methods, or return None if there is only one.

    The k is that of the leaves of the first method's main tree. Methods that find k themselves are
    considered last for this.
    """
    if len(reader.summaries) < 2:
        return None
    finders = [config.name for config in reader.sweep.configs if config.finds_k]
    k = reader.summary(min(reader.summaries, key=finders.__contains__)).leaf_k
    every = methods_table(reader)
    has_own_k = np.isin(every["method"], finders) | (reader.sweep.ladders is not None)
    own_k = [reader.summary(name).leaf_k for name in every["method"]]
    shown = np.flatnonzero(every["k"] == np.where(has_own_k, own_k, k))
    order = shown[np.lexsort((-every["ami"][shown], -every["held_out"][shown]))]
    columns = only(every, order)
    rows = as_rows(columns)
    return MethodComparison(k, rows, filled(_METRICS, columns), _conclusion(reader, rows, k))
