"""Telling raw counts from normalised ones, so that new rows are on the scale of a store's."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from narrows.errors import InputError
from narrows.kernels.arrays import Floats
from narrows.matrix.subset import rows_of_stream, sampled_rows
from narrows.model.dataset import InputData
from narrows.store.datasets import StoredDataset

SAMPLE = 100  # rows
MOST = 0.9  # the share of the values, or of the rows, that decides what a matrix holds
FEWEST_VALUES = 5  # Fewer can be whole numbers or multiples of one another by chance.
SMALL_COUNTS = 5  # Up to this, a count is recovered exactly from a logarithm in single precision.
OTHER_UNIT = 20  # Counts per 10,000 and per million differ by more, and batches by less.

Form = Literal["raw counts", "normalised counts", "log-normalised counts", "fractions"]


class Scale(NamedTuple):
    form: Form
    total: float  # of a typical row, before any logarithm


def _are_whole(values: Floats) -> bool:
    return bool((np.abs(values - np.rint(values)) < 1e-3).all())


def _are_scaled_counts(row: Floats) -> bool:
    """Say whether a row's small values are multiples of its least, which stands for a 1."""
    multiples = np.unique(row) / row.min()
    small = multiples[multiples < SMALL_COUNTS + 0.5]
    return len(small) > 1 and _are_whole(small)


def _scale_of_fractions(rows: list[Floats]) -> Scale:
    total = float(np.median([row.sum() for row in rows]))
    if np.mean([*map(_are_scaled_counts, rows)]) > 0.5:
        return Scale("normalised counts", total)
    for base in np.e, 2, 10:
        unlogged = [np.expm1(np.minimum(row * np.log(base), 100)) for row in rows]
        if np.mean([*map(_are_scaled_counts, unlogged)]) > 0.5:
            return Scale("log-normalised counts", float(np.median([*map(np.sum, unlogged)])))
    return Scale("fractions", total)


def scale_of(sample: csr_array) -> Scale | None:
    """Return what some rows hold, or None if they have too few values or a mix of kinds."""
    values = np.asarray(sample.data, np.float64)
    if not (np.isfinite(values) & (values >= 0)).all():
        return None  # Such values are refused later, with their place.
    rows = [values[start:stop] for start, stop in pairwise(sample.indptr)]
    rows = [row[row > 0] for row in rows if (row > 0).any()]
    if len(values) < FEWEST_VALUES or not rows:
        return None
    whole_share = np.mean(values % 1 == 0)
    if whole_share <= 1 - MOST:
        return _scale_of_fractions(rows)
    totals = np.array([row.sum() for row in rows])
    is_rounded_cpm = (np.abs(totals / 1e6 - 1) < 0.01) & [row.min() > 1 for row in rows]
    if is_rounded_cpm.mean() >= MOST:
        return Scale("normalised counts", total=1e6)
    return Scale("raw counts", float(np.median(totals))) if whole_share >= MOST else None


def _difference(stored: Scale, new: Scale) -> tuple[str, str] | None:
    """Describe two scales, if rows on one cannot be placed among rows on the other."""
    forms = {stored.form, new.form}
    if len(forms) == 2 and ("raw counts" in forms or "fractions" not in forms):
        return stored.form, new.form
    is_other_unit = max(stored.total, new.total) > OTHER_UNIT * min(stored.total, new.total)
    if is_other_unit and forms not in ({"raw counts"}, {"fractions"}):
        return (
            f"{stored.form} that add up to about {stored.total:,.0f} in a row",
            f"{new.form} that add up to about {new.total:,.0f}",
        )
    return None


def _remedy(stored: Scale, new: Scale, layers: Sequence[str]) -> str:
    if stored.form == "raw counts":
        likely = [layer for layer in layers if "count" in layer.lower()] or layers
        remedy = "Give the raw counts"
        if new.form == "fractions":
            remedy += ", rounded if they are estimates"
    else:
        likely = layers
        remedy = "Give rows that are normalised as the store's were"
    choices = " or ".join(f"`layer={layer!r}`" for layer in likely)
    return f"{remedy}. Try {choices}." if choices else f"{remedy}."


def check_scale(fitted: StoredDataset, reading: InputData, source: str) -> None:
    """Refuse a matrix of new rows that was normalised in another way than the fitted one."""
    if fitted.tokeniser or reading.tokeniser or reading.landmarks:
        return
    if fitted.metadata["kind"] != "counts":
        return
    stored = scale_of(fitted.block(0)[:SAMPLE, : fitted.own_columns])
    rows = sampled_rows(reading.values.shape[0], SAMPLE)
    new = scale_of(rows_of_stream(reading.values, rows))
    if stored is None or new is None:
        return
    difference = _difference(stored, new)
    if difference:
        raise InputError(
            f"The store was fitted to {difference[0]}, but {source} holds {difference[1]}. "
            f"{_remedy(stored, new, reading.other_layers)}"
        )
