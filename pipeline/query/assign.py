"""Assignment of new rows to the clusters of a stored run. Each row is assigned independently."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from narrows.errors import InputError
from narrows.io.cleaning.repeats import find_repeats
from narrows.io.embeddings.columns import with_landmarks
from narrows.io.export.documents import as_documents
from narrows.io.single_cell.normalisation import check_scale
from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.matrix.alignment import aligned
from narrows.matrix.blocked import in_memory
from narrows.matrix.cleaning import Fingerprints
from narrows.matrix.coo import CooStream
from narrows.matrix.correction import corrected
from narrows.matrix.kinds import FULL_TEXT, MAIN, SEED
from narrows.matrix.scratch.staging import HERE, Staging
from narrows.matrix.statistics import column_sums
from narrows.matrix.validation import check_shape
from narrows.methods.registry import find_method
from narrows.model.dataset import InputData
from narrows.model.problem import Problem
from narrows.model.summary import Columns
from narrows.model.sweep import MethodConfig
from narrows.model.taxonomy import Placement
from narrows.query.new_rows import (
    check_embeddings,
    has_no_words,
    in_bands,
    match_columns,
    new_source,
    unseen_mass,
    with_later_words,
)
from narrows.query.reader import SweepReader
from narrows.query.rows import cut_of
from narrows.query.steering.tags import tags_of_new
from narrows.query.theme_rows import beside, own_columns, placed_rows
from narrows.store.datasets import StoredDataset
from narrows.store.runs import StoredResult
from narrows.taxonomy.placing import Rows
from narrows.taxonomy.taxonomy import Taxonomy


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
        rows = corrected(aligned(values, places, fitted.shape[1]), self.dataset.correction)
        new = in_memory(rows, fitted.kind)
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
        check_scale(dataset, reading, source)
    if not reading.landmarks:  # A store that is the input has its landmark columns already.
        reading = with_landmarks(replace(reading, notes=notes), dataset, staging)
        added = np.arange(dataset.own_columns, len(dataset.columns))
        places, notes = np.append(places, added), reading.notes
    rows = reading.values.shape[0]
    ids = reading.rows.get("id") or [str(i) for i in range(rows)]
    if reader.sweep.themes:
        is_cut = not reader.shows_themes(method, k)
        reading = replace(reading, notes=notes)
        assigned = _assign_to_themes(reader.taxonomy(), reading, ids, places, source, staging)
        if is_cut:
            return replace(assigned, labels=cut_of(reader, k or 0)[assigned.labels], placement=None)
        return assigned
    if has_no_words(reading):
        return Assignment(ids, np.full(rows, -1, np.int32), np.zeros(rows), [])
    # Similarities to the fitted rows do not form a square matrix, so they are checked as vectors.
    staged = reading.staged(source, "counts" if kind == "counts" else "vectors", staging)
    run = reader.kept_run(name, k)
    fit = _Fit(dataset, config, reader.k(name, k), run, places)
    found, unseen, note = in_bands(fit.place, staged, reading.columns, staging)
    labels, *others = found.T
    further = dict(zip(list(run.artifact.record["partitions"])[1:], others, strict=False))
    return Assignment(ids, labels, unseen, [*notes, note], further)


def _place_in_themes(
    taxonomy: Taxonomy, places: Ints, band: Callable[[], csr_array]
) -> tuple[Any, ...]:
    values = band()
    rows = Rows.of(values, places, len(taxonomy.vocabulary.names))
    rows = rows._replace(counts=corrected(rows.counts, taxonomy.correction))
    placement = taxonomy.placer.place(rows)
    return np.column_stack(placement), *unseen_mass(values, places)


def _assign_to_themes(
    taxonomy: Taxonomy,
    reading: InputData,
    ids: Sequence[str],
    places: Ints,
    source: str,
    staging: Staging,
) -> Assignment:
    """Place the rows among the themes as they are now. Updates may have added words to them."""
    if has_no_words(reading):
        reading = replace(reading, values=CooStream((len(ids), 1), []))
        places = np.array([-1])
    elif reading.tokeniser:
        places = with_later_words(taxonomy, reading.columns or [], places)
    staged = reading.staged(source, "counts", staging)
    place = partial(_place_in_themes, taxonomy, places)
    table, unseen, note = in_bands(place, staged, reading.columns, staging)
    ranked = taxonomy.state.after_merges(table[:, :-1].astype(np.int32))
    placement = Placement(ranked, table[:, -1].astype(np.float32))
    themes = taxonomy.state.live(placement.theme)
    return Assignment(ids, themes, unseen, [*reading.notes, note], placement=placement)


def _repeated_ids(taxonomy: Taxonomy, new: Fingerprints, ids: NDArray[Any]) -> NDArray[Any]:
    """Return the id of the stored row, or the earlier new one, that each new row repeats."""
    originals = find_repeats(new, HERE, taxonomy.sketches, taxonomy.starts[-1]).originals
    return np.concatenate([taxonomy.ids, ids, [None]])[originals]


def _placed(reader: SweepReader, assigned: Assignment) -> Columns:
    if assigned.placement is None:
        raise InputError(
            "Only a sweep of `narrows themes` gives new rows a fit, and only without `k`."
        )
    return placed_rows(reader.taxonomy(), np.array([*assigned.ids], object), assigned.placement)


def assigned_table(
    reader: SweepReader, assigned: Assignment, reading: InputData, what: str, *, unseen: bool
) -> Columns:
    """Return the table `labels`, `rows` or `tags` for new rows, perhaps with their unseen mass.

    `placed` is `rows` without the rows' own columns and repeats, which are slow to find.
    """
    if what == "tags":
        if unseen:
            raise InputError("The table of tags has no unseen mass. Ask for the rows instead.")
        texts = {name: own for name, own in reading.rows.items() if name == FULL_TEXT}
        return tags_of_new(reader.taxonomy(), _placed(reader, assigned) | own_columns(texts))
    if what == "rows":
        columns = _placed(reader, assigned)
        if reading.fingerprints and reader.dataset.is_cleaned:
            columns["repeats"] = _repeated_ids(
                reader.taxonomy(), reading.fingerprints, columns["id"]
            )
        columns = beside(columns, own_columns(reading.rows))
    elif what == "placed":
        columns = _placed(reader, assigned)
    else:
        ids = np.array([*assigned.ids], object)
        columns = {"id": ids, "cluster": assigned.labels} | assigned.others
    if unseen:
        columns["unseen"] = assigned.unseen
    return as_documents(columns) if reader.dataset.has_passages else columns


def assign_now(
    reader: SweepReader, new: Any, given: Mapping[str, Any], what: str
) -> tuple[Columns, list[str]]:
    """Read and place new rows in this process. Return `assigned_table`, and the notes."""
    source = new_source(reader, new, given, {"keep_text": what == "tags"})
    reading = source.read()
    assigned = assign(reader, None, None, reading, source.name)
    return assigned_table(reader, assigned, reading, what, unseen=False), assigned.notes
