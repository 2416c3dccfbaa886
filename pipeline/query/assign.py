"""Assignment of new rows to the clusters of a stored run. Each row is assigned independently."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from narrows.errors import InputError
from narrows.io.embeddings.columns import with_landmarks
from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.matrix.alignment import aligned, places_among
from narrows.matrix.blocked import in_memory
from narrows.matrix.coo import CooStream
from narrows.matrix.kinds import MAIN, SEED
from narrows.matrix.scratch.staging import HERE, Staging
from narrows.matrix.statistics import column_sums
from narrows.matrix.validation import check_shape
from narrows.methods.registry import find_method
from narrows.model.dataset import InputData
from narrows.model.problem import Problem
from narrows.model.summary import Columns
from narrows.model.sweep import MethodConfig
from narrows.model.themes import Placement, Profile
from narrows.query.new_rows import (
    check_embeddings,
    has_no_words,
    in_bands,
    match_columns,
    unseen_mass,
)
from narrows.query.reader import SweepReader
from narrows.query.theme_rows import beside, own_columns, placed_rows
from narrows.store.datasets import StoredDataset
from narrows.store.runs import StoredResult
from narrows.themes.placing import Placer, Rows, column_keys


@dataclass
class Assignment:
    ids: Sequence[str]
    labels: Labels
    unseen: Floats  # each row's share of mass in columns that the fit never saw
    notes: list[str]
    others: Columns = field(default_factory=dict)  # the labels in any further partitions
    placement: Placement | None = None  # if the clusters are named themes


class _Fit(NamedTuple):
    """What a job needs in order to place new rows."""

    dataset: StoredDataset
    config: MethodConfig
    k: int
    run: StoredResult
    places: Ints  # the stored column for each new column, or -1

    def place(self, band: Callable[[], csr_array]) -> tuple[Labels, Floats, Floats, float]:
        """Return some rows' labels in each partition, and the share of each that is unseen.

        The unseen mass in each column and the whole mass follow.
        """
        method, values, places = find_method(self.config.method), band(), self.places
        matrices = self.dataset.with_inputs(self.config.inputs)
        fitted = matrices[MAIN]
        if fitted.kind == "counts":  # A column that is empty in the fitted rows counts as unseen.
            places = np.where(column_sums(fitted, presence=True)[places] == 0, -1, places)
        new = in_memory(aligned(values, places, fitted.shape[1]), fitted.kind)
        problem = Problem(matrices, method.params.parse(self.config.params), self.k, 0)
        assert method.assign
        labels = method.assign(problem, self.run.result(), new).reshape(values.shape[0], -1)
        return labels, *unseen_mass(values, places)


def assign(
    reader: SweepReader,
    method: str | None,
    k: int | None,
    reading: InputData,
    source: str,
    staging: Staging = HERE,
) -> Assignment:
    """Assign new rows to the clusters of the kept run. `source` names the input in messages."""
    dataset, name = reader.dataset, reader.config(method).name
    config = reader.sweep.config_of(name)
    if find_method(config.method).assign is None:
        raise InputError(f"{name} cannot label new rows. Cluster them with `narrows rerun`.")
    if (kind := reader.provenance["config"]["kind"]) in ("distances", "confusion"):
        raise InputError(
            f"The store holds similarities made from a matrix of {kind}, and new rows cannot be "
            "put on their scale. Cluster old and new together with `narrows rerun`."
        )
    if reading.links is not None or SEED in reading.rows:
        raise InputError("Each new row is placed on its own. Leave out `constraints`.")
    if reading.second:
        raise InputError("New rows are placed by the first view alone. Leave out `second_view`.")
    check_embeddings(dataset, bool(reading.vectors))
    notes = [*reading.notes]
    places = np.zeros(0, int)
    if not has_no_words(reading):
        check_shape(reading.values.shape, source)
        places = match_columns(dataset, reading, source, notes)
    if not reading.landmarks:  # A store that is the input has its landmark columns already.
        reading = with_landmarks(replace(reading, notes=notes), dataset.landmarks, staging)
        added = np.arange(dataset.own_columns, len(dataset.columns))
        places, notes = np.append(places, added), reading.notes
    rows = reading.values.shape[0]
    ids = reading.rows.get("id") or [str(i) for i in range(rows)]
    by_themes = reader.shows_themes(k)
    if has_no_words(reading) and not by_themes:
        return Assignment(ids, np.full(rows, -1, np.int32), np.zeros(rows), [])
    if by_themes:
        return _assign_to_themes(
            reader, replace(reading, notes=notes), ids, places, source, staging
        )
    # Similarities to the fitted rows do not form a square matrix, so they are checked as vectors.
    staged = reading.staged(source, "counts" if kind == "counts" else "vectors", staging)
    run = reader.kept_run(name, k)
    fit = _Fit(dataset, config, reader.k(name, k), run, places)
    found, unseen, note = in_bands(fit.place, staged, reading.columns, staging)
    labels, *others = found.T
    further = dict(zip(list(run.artifact.record["partitions"])[1:], others, strict=False))
    return Assignment(ids, labels, unseen, [*notes, note], further)


def _place_in_themes(
    profile: Profile, places: Ints, band: Callable[[], csr_array]
) -> tuple[Any, ...]:
    rows = Rows.of(slice(None), values := band(), places, len(profile.columns))
    return np.column_stack(Placer(profile).place(rows)[0]), *unseen_mass(values, places)


def _assign_to_themes(
    reader: SweepReader,
    reading: InputData,
    ids: Sequence[str],
    places: Ints,
    source: str,
    staging: Staging,
) -> Assignment:
    """Place the rows among the themes as they are now. Updates may have added words to them."""
    profile, known = reader.state.profile(), len(reader.dataset.columns)
    if has_no_words(reading):
        reading, places = replace(reading, values=CooStream((len(ids), 1), [])), np.array([-1])
    elif reading.tokeniser:
        keys = (
            column_keys(reader.dataset, own)
            for own in (reading.columns or (), profile.columns[known:])
        )
        added = places_among(*keys)
        places = np.where(added < 0, places, added + known)
    staged, place = (
        reading.staged(source, "counts", staging),
        partial(_place_in_themes, profile, places),
    )
    found, unseen, note = in_bands(place, staged, reading.columns, staging)
    placement = Placement(
        found[:, 0].astype(np.int32), found[:, 1].astype(np.int32), found[:, 2].astype(np.float32)
    )
    return Assignment(
        ids, reader.state.live(placement.theme), unseen, [*reading.notes, note], placement=placement
    )


def assigned_rows(reader: SweepReader, assigned: Assignment, reading: InputData) -> Columns:
    """Return the table `rows` for new rows."""
    if assigned.placement is None:
        raise InputError(
            "Only a sweep of `narrows themes` gives new rows a fit, and only without `k`."
        )
    ids = np.array([*assigned.ids], object)
    return beside(placed_rows(reader.state, ids, assigned.placement), own_columns(reading.rows))
