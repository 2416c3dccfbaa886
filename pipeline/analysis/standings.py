"""The methods of a sweep side by side. Their objectives differ, so only other scores compare."""

from typing import Any, NamedTuple

import numpy as np

from narrows.analysis.choice import beats_one_cluster, standard_error
from narrows.analysis.tables import SweepTables
from narrows.analysis.truth import SCORES
from narrows.analysis.wording import AGREEMENTS, filled
from narrows.kernels.arrays import Floats
from narrows.model.kinds import DIRECTED
from narrows.model.method import Figure
from narrows.model.summary import Columns, as_columns, as_rows, only
from narrows.model.sweep import Recipe
from narrows.store.runs import take_stock

CLEAR = 2.0  # standard errors
_FIGURES = {
    "held_out": Figure("held-out", 4),
    "behind": Figure("behind", 4),
    "behind_error": Figure("its error", 4),
    **{name: AGREEMENTS[name] for name in (*SCORES, "group_ami", "agreement")},
    "largest_share": Figure("largest cluster", 2),
}


class Standings(NamedTuple):
    """At one k, the best first. A method that finds k itself is there at its own."""

    k: int
    rows: list[dict[str, Any]]
    figures: dict[str, Figure]
    verdict: str


def _compares(tables: SweepTables, recipe: Recipe) -> bool:
    """Is its held-out score of the same cells as the others'?"""
    return not (recipe.finds_k or DIRECTED in recipe.inputs or tables.record(recipe.name).held_out)


def _held_out(tables: SweepTables) -> dict[tuple[str, int], Floats]:
    """The batches' gains, which are of the same rows for all, wherever a restart is done too."""
    refits = take_stock(tables.store, [run for run in tables.sweep.planned if run.is_refit]).refits
    fitted = {(name, k) for name, summary in tables.summaries.items() for k in summary.levels["k"]}
    return {
        (refit.run.recipe.name, refit.run.k): np.array(refit.batches)
        for refit in refits
        if (refit.run.recipe.name, refit.run.k) in fitted
        and len(refit.batches) > 1
        and _compares(tables, refit.run.recipe)
    }


def _against_the_best(gains: Floats | None, rivals: list[Floats]) -> dict[str, float]:
    names = "held_out", "held_out_error", "behind", "behind_error"
    if gains is None:
        return dict.fromkeys(names, np.nan)
    gap = max(rivals, key=lambda rival: rival.mean()) - gains
    figures = gains.mean(), standard_error(gains), gap.mean(), standard_error(gap)
    return dict(zip(names, figures, strict=True))


def side_by_side(tables: SweepTables) -> Columns:
    """A row for each method and k."""
    gains, rows = _held_out(tables), []
    for name in tables.summaries or tables.sweep.methods:
        summary = tables.summary(name)
        for level, labels in zip(as_rows(summary.levels), summary.labels, strict=True):
            k, sizes = level["k"], np.bincount(labels[labels >= 0])
            rivals = [theirs for (_, at), theirs in gains.items() if at == k]
            scores = {score: level.get(score) for score in AGREEMENTS}
            rows.append(
                {"method": name, "k": k, "recommended": k == summary.recommendation.k}
                | _against_the_best(gains.get((name, k)), rivals)
                | {score: np.nan if value is None else value for score, value in scores.items()}
                | {"largest_share": sizes.max() / sizes.sum()}
            )
    return as_columns(rows)


def _verdict(tables: SweepTables, rows: list[dict[str, Any]], k: int) -> str:
    scored = [row for row in rows if row["held_out"] is not None]
    if not tables.sweep.held_out and sum(_compares(tables, r) for r in tables.sweep.recipes) > 1:
        return "For a score that needs no labels, add --held-out."
    if len(scored) < 2:
        return ""
    best, *others = scored
    if not beats_one_cluster(best["held_out"], best["held_out_error"]):
        return f"At k={k}, none predicts held-out rows clearly better than one cluster."
    close = [row["method"] for row in others if row["behind"] <= CLEAR * row["behind_error"]]
    rest = f"but not clearly better than {', '.join(close)}" if close else "by a clear margin"
    return f"At k={k}, {best['method']} predicts held-out rows best, {rest}."


def standings(tables: SweepTables) -> Standings | None:
    """At the k of the first method's main tree. None if there is only one method."""
    if len(tables.summaries) < 2:
        return None
    own_k = [recipe.name for recipe in tables.sweep.recipes if recipe.finds_k]
    k = tables.summary(min(tables.summaries, key=own_k.__contains__)).leaf_k
    every = side_by_side(tables)
    shown = np.flatnonzero((every["k"] == k) | np.isin(every["method"], own_k))
    order = shown[np.lexsort((-every["ami"][shown], -every["held_out"][shown]))]
    columns = only(every, order)
    rows = as_rows(columns)
    return Standings(k, rows, filled(_FIGURES, columns), _verdict(tables, rows, k))
