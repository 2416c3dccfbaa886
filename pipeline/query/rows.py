"""The tables that have a row for each row of the input. `exports` gives each its public name."""

from contextlib import suppress

import numpy as np

from narrows.errors import DamageError, InputError
from narrows.kernels.arrays import Float32Array, Floats, Labels
from narrows.model.result import ROWS, to_input_order
from narrows.model.summary import Columns
from narrows.query.reader import SweepReader
from narrows.query.theme_rows import ThemeRows


def _labelled(reader: SweepReader, method: str | None, k: int | None) -> Columns:
    if reader.shows_revision(k):
        rows = ThemeRows(reader)
        return {"id": rows.ids, "cluster": rows.themes}
    return {"id": reader.dataset.ids, "cluster": reader.labels(method, k)}


def _as_float64(values: Float32Array) -> Floats:
    """Convert through the shortest decimal form, so that 0.1 is not written as 0.10000000149."""
    return values.astype(str).astype(float)


def confidence(reader: SweepReader, method: str | None, k: int | None) -> Columns:
    """Return each row's id, its cluster, and the share of restarts that keep it in that cluster."""
    columns = _labelled(reader, method, k)
    values = confidences(reader, method, k, columns["cluster"])
    return columns | {"confidence": _as_float64(values)}


def confidences(
    reader: SweepReader, method: str | None, k: int | None, now: Labels | None = None
) -> Float32Array:
    """Return that share for each row. It is NaN for those that an edit moved or an update added.

    `now` holds the rows' present themes, if the caller has read them already.
    """
    values = reader.confidence(method, k)
    if not reader.shows_revision(k):
        return values
    now = ThemeRows(reader).themes if now is None else now
    is_kept = now[: len(values)] == reader.labels(method, k)
    return np.pad(
        np.where(is_kept, values, np.nan), (0, len(now) - len(values)), constant_values=np.nan
    )


def membership_matrix(reader: SweepReader, method: str | None, k: int | None) -> Float32Array:
    """Return p(cluster | row) in input order, with shape (rows, clusters)."""
    soft = reader.kept_run(method, k).memberships()
    if soft is None:
        name = reader.config(method).name
        raise InputError(f"{name} makes hard clusters, so it has labels and no memberships.")
    return np.asarray(to_input_order(soft, reader.dataset.position))


def memberships(reader: SweepReader, method: str | None, k: int | None) -> Columns:
    """Return each row's id and cluster, and a column of p(cluster | row) for each cluster."""
    by_cluster = enumerate(membership_matrix(reader, method, k).T)
    return _labelled(reader, method, k) | {f"p{c}": _as_float64(p) for c, p in by_cluster}


def row_partitions(reader: SweepReader, method: str | None, k: int | None) -> Columns:
    """Return each row's id and cluster, and its cluster in any further partitions."""
    columns = _labelled(reader, method, k)
    if _has_several_partitions(reader, method, k):
        for name, labels in [*reader.kept_run(method, k).hard(ROWS).items()][1:]:
            columns[name] = to_input_order(labels, reader.dataset.position)
    return columns


def _has_several_partitions(reader: SweepReader, method: str | None, k: int | None) -> bool:
    """Ask the kept run's record first, since importing the method takes far longer."""
    with suppress(DamageError):
        if len(reader.kept_run(method, k).artifact.record["partitions"]) == 1:
            return False
    return reader.method(method).outputs.several_partitions
