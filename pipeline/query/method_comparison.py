"""The methods of a sweep side by side. Their objectives differ, so only other scores compare."""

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

CLEAR = 2.0  # standard errors
_METRICS = {
    "held_out": Metric("held-out", 4),
    "behind": Metric("behind", 4),
    "behind_error": Metric("its error", 4),
    **{name: AGREEMENTS[name] for name in (*SCORES, "group_ami", "agreement")},
    "largest_share": Metric("largest cluster", 2),
}


class MethodComparison(NamedTuple):
    """At one k, the best first. A method that finds k itself is there at its own."""

    k: int
    rows: list[dict[str, Any]]
    metrics: dict[str, Metric]
    verdict: str


def _compares(reader: SweepReader, config: MethodConfig) -> bool:
    """Is its held-out score of the same cells as the others'?"""
    return not (
        config.finds_k or DIRECTED in config.inputs or reader.method(config.name).outputs.held_out
    )


def _held_out(reader: SweepReader) -> dict[tuple[str, int], Floats]:
    """The batches' gains, which are of the same rows for all, wherever a restart is done too."""
    refits = scan_runs(reader.store, [run for run in reader.sweep.planned if run.is_refit]).refits
    fitted = {(name, k) for name, summary in reader.summaries.items() for k in summary.levels["k"]}
    return {
        (refit.run.config.name, refit.run.k): np.array(refit.batches)
        for refit in refits
        if (refit.run.config.name, refit.run.k) in fitted
        and len(refit.batches) > 1
        and _compares(reader, refit.run.config)
    }


def _against_the_best(gains: Floats | None, rivals: list[Floats]) -> dict[str, float]:
    names = "held_out", "held_out_error", "behind", "behind_error"
    if gains is None:
        return dict.fromkeys(names, np.nan)
    gap = max(rivals, key=lambda rival: rival.mean()) - gains
    metrics = gains.mean(), standard_error(gains), gap.mean(), standard_error(gap)
    return dict(zip(names, metrics, strict=True))


def methods_table(reader: SweepReader, method: str | None = None, k: int | None = None) -> Columns:
    """A row for each method and k."""
    gains, rows = _held_out(reader), []
    wanted = [reader.config(method).name] if method else reader.summaries or reader.sweep.methods
    for name in wanted:
        summary = reader.summary(name)
        for level, labels in zip(as_rows(summary.levels), summary.labels, strict=True):
            at_k, sizes = level["k"], np.bincount(labels[labels >= 0])
            rivals = [theirs for (_, at), theirs in gains.items() if at == at_k]
            scores = {score: level.get(score) for score in AGREEMENTS}
            rows.append(
                {"method": name, "k": at_k, "recommended": at_k == summary.recommendation.k}
                | _against_the_best(gains.get((name, at_k)), rivals)
                | {score: np.nan if value is None else value for score, value in scores.items()}
                | {"largest_share": sizes.max() / sizes.sum()}
            )
    return limit_to_k(reader, method, k, as_columns(rows))


def _verdict(reader: SweepReader, rows: list[dict[str, Any]], k: int) -> str:
    scored = [row for row in rows if row["held_out"] is not None]
    if not reader.sweep.held_out and sum(_compares(reader, r) for r in reader.sweep.configs) > 1:
        return "For a score that needs no labels, add `held_out=True`."
    if len(scored) < 2:
        return ""
    best, *others = scored
    if not beats_one_cluster(best["held_out"], best["held_out_error"]):
        return f"At k={k}, none predicts held-out rows clearly better than one cluster."
    close = [row["method"] for row in others if row["behind"] <= CLEAR * row["behind_error"]]
    rest = f"but not clearly better than {', '.join(close)}" if close else "by a clear margin"
    return f"At k={k}, {best['method']} predicts held-out rows best, {rest}."


def compare_methods(reader: SweepReader) -> MethodComparison | None:
    """At the k of the first method's main tree. None if there is only one method."""
    if len(reader.summaries) < 2:
        return None
    own_k = [config.name for config in reader.sweep.configs if config.finds_k]
    k = reader.summary(min(reader.summaries, key=own_k.__contains__)).leaf_k
    every = methods_table(reader)
    shown = np.flatnonzero((every["k"] == k) | np.isin(every["method"], own_k))
    order = shown[np.lexsort((-every["ami"][shown], -every["held_out"][shown]))]
    columns = only(every, order)
    rows = as_rows(columns)
    return MethodComparison(k, rows, filled(_METRICS, columns), _verdict(reader, rows, k))
