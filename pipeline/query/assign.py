"""Assignment of new rows to the clusters of a stored run. Each row is assigned independently."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from narrows.errors import InputError
from narrows.io.embeddings.columns import with_landmarks
from narrows.io.options import ReadOptions, is_vector_file
from narrows.io.source import Source, split_vectors
from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.matrix.alignment import aligned, places_among
from narrows.matrix.blocked import in_memory, stored_order
from narrows.matrix.coo import CooStream
from narrows.matrix.kinds import MAIN, SEED
from narrows.matrix.scratch.staging import HERE, Staging
from narrows.matrix.staged_rows import StagedRows
from narrows.matrix.statistics import column_sums
from narrows.matrix.validation import check_shape
from narrows.methods.registry import find_method
from narrows.model.dataset import InputData
from narrows.model.problem import Problem
from narrows.model.result import to_input_order
from narrows.model.summary import Columns
from narrows.model.sweep import MethodConfig
from narrows.model.themes import Placement, Profile
from narrows.query.reader import SweepReader
from narrows.query.theme_rows import beside, own_columns, placed_rows
from narrows.store.datasets import StoredDataset
from narrows.store.runs import StoredResult
from narrows.summary.terms import SEPARATOR
from narrows.themes.placing import Placer, Rows, column_keys
from narrows.wording import counted

BAND_NONZEROS = 2**22  # about how many new nonzeros are placed at a time
NAMED = 8  # the most unseen columns that a note names


@dataclass
class Assignment:
    ids: Sequence[str]
    labels: Labels
    unseen: Floats  # each row's share of mass in columns that the fit never saw
    notes: list[str]
    others: Columns = field(default_factory=dict)  # the labels in any further partitions
    placement: Placement | None = None  # if the clusters are named themes


def new_source(
    reader: SweepReader, new: Any, given: Mapping[str, Any], kept: Mapping[str, bool] = {}
) -> Source:
    """Return a source for new rows in a file or in memory, which inherits the sweep's settings.

    Text is tokenised as the stored text was, except that no word is dropped for being rare. The
    `given` settings override the inherited ones. `kept` are the settings for what it keeps.
    """
    config, tokeniser = reader.provenance["config"], reader.dataset.tokeniser
    inherited: dict[str, Any] = {"max_features": 0, "min_count": 1, "snippets": False, **kept}
    inherited |= {key: config[key] for key in ("text_column", "id_column", "layer")}
    inherited["missing_text"] = config.get("missing_text")
    inherited["find_columns"] = config.get("find_columns", False)
    given, vectors = split_vectors(given)
    if vectors is None and not (given.get("embed") or given.get("embeddings")):
        column = None if is_vector_file(config.get("embeddings")) else config.get("embeddings")
        inherited |= {"embed": config.get("embed"), "embeddings": column}
    # Label and group columns are not features, and the new table may or may not have them.
    unwanted = *config.get("ignore_columns", ()), config["label_column"], config["group_column"]
    inherited["ignore_columns"] = tuple(filter(None, unwanted))
    inherited |= {"transpose": config["transpose"]} | (tokeniser or {})
    if config["kind"] != "counts":
        inherited["kind"] = "vectors"
    if isinstance(new, str | PathLike):
        return Source(str(new), ReadOptions.parse(given), inherited, vectors=vectors)
    return Source("the new data", ReadOptions.parse(given), inherited, new, vectors)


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
        return labels, *_unseen(values, places)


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
    if reading.vectors and not dataset.landmarks:
        raise InputError("The store's clusters were found without embeddings. Leave them out.")
    notes = [*reading.notes]
    places = np.zeros(0, int)
    if not _has_no_words(reading):
        check_shape(reading.values.shape, source)
        places = _match_columns(dataset, reading, source, notes)
    if not reading.landmarks:  # A store that is the input has its landmark columns already.
        reading = with_landmarks(replace(reading, notes=notes), dataset.landmarks, staging)
        added = np.arange(dataset.own_columns, len(dataset.columns))
        places, notes = np.append(places, added), reading.notes
    rows = reading.values.shape[0]
    ids = reading.rows.get("id") or [str(i) for i in range(rows)]
    by_themes = reader.shows_themes(k)
    if _has_no_words(reading) and not by_themes:
        return Assignment(ids, np.full(rows, -1, np.int32), np.zeros(rows), [])
    if by_themes:
        return _assign_to_themes(
            reader, replace(reading, notes=notes), ids, places, source, staging
        )
    # Similarities to the fitted rows do not form a square matrix, so they are checked as vectors.
    staged = reading.staged(source, "counts" if kind == "counts" else "vectors", staging)
    run = reader.kept_run(name, k)
    fit = _Fit(dataset, config, reader.k(name, k), run, places)
    found, unseen, note = _in_bands(fit.place, staged, reading.columns, staging)
    labels, *others = found.T
    further = dict(zip(list(run.artifact.record["partitions"])[1:], others, strict=False))
    return Assignment(ids, labels, unseen, [*notes, note], further)


def _unseen(values: csr_array, places: Ints) -> tuple[Floats, Floats, float]:
    """Return each row's unseen share, the unseen mass by column, and the whole mass."""
    np.abs(values.data, out=values.data)
    totals, is_unseen = values.sum(axis=1), places < 0
    unseen = values @ is_unseen / np.where(totals > 0, totals, 1)
    return unseen, values.sum(axis=0) * is_unseen, float(totals.sum())


def _in_bands(
    place: Callable[..., Any], staged: StagedRows, columns: list[str] | None, staging: Staging
) -> tuple[Any, Floats, str]:
    """Return what `place` gives for each row, each row's unseen share, and a note on those."""
    jobs = [partial(place, band) for band in staged.bands(BAND_NONZEROS)]
    *by_row, by_column, mass = zip(*staging.map("Assigning", jobs), strict=True)
    order = stored_order(staged.shape[0])
    found, unseen = (to_input_order(np.concatenate(part), order) for part in by_row)
    return found, unseen, _unseen_note(np.sum(by_column, axis=0), sum(mass), columns)


def _place_in_themes(
    profile: Profile, places: Ints, band: Callable[[], csr_array]
) -> tuple[Any, ...]:
    rows = Rows.of(slice(None), values := band(), places, len(profile.columns))
    return np.column_stack(Placer(profile).place(rows)[0]), *_unseen(values, places)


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
    if _has_no_words(reading):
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
    found, unseen, note = _in_bands(place, staged, reading.columns, staging)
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


def _has_no_words(reading: InputData) -> bool:
    return bool(reading.tokeniser and 0 in reading.values.shape)


def _match_columns(
    dataset: StoredDataset, reading: InputData, source: str, notes: list[str]
) -> Ints:
    """Return the stored column for each new column, or -1 if there is none.

    Columns are matched by name where possible, and otherwise by position. Remarks for the user are
    appended to `notes`.
    """
    width = reading.values.shape[1]
    known = dataset.columns[: None if reading.landmarks else dataset.own_columns].tolist()
    if dataset.classes and reading.columns is not None:
        return np.array([dataset.classes.get(name, -1) for name in reading.columns])
    is_named = dataset.has_column_names
    if reading.columns is not None and (is_named or all(map(str.isdecimal, reading.columns))):
        places = places_among(*(column_keys(dataset, names) for names in (reading.columns, known)))
        absent = len(known) - np.count_nonzero(places >= 0)
        if reading.tokeniser is None and absent:
            if absent == len(known) or dataset.metadata["kind"] == "vectors":
                lacking = known[np.setdiff1d(np.arange(len(known)), places)[0]]
                raise InputError(
                    f"{source} lacks {absent:,} of the store's {len(known):,} columns, such as "
                    f"{lacking!r}. Its first is {reading.columns[0]!r}. Check the names."
                )
            notes.append(f"{absent:,} of the store's columns are not in the input, and count as 0.")
        return places
    if reading.tokeniser is not None:
        raise InputError(
            f"{source} is text, but the store's columns have no names to match its words to. "
            "Give a matrix with the same columns."
        )
    if width != len(known):
        remedy = "Name them with `column_names`" if is_named else "Give the same columns"
        raise InputError(
            f"{source} has {width:,} columns and the store {len(known):,}, so they cannot be "
            f"matched by position. {remedy}."
        )
    if is_named or reading.columns is not None:
        notes.append("Only one side names its columns, so they are matched by position.")
    is_square = dataset.metadata["kind"] == "similarities"
    return np.argsort(dataset.position) if is_square else np.arange(len(known))


def _unseen_note(unseen: Floats, mass: float, names: list[str] | None) -> str:
    """Return a sentence on how much of the new rows' mass is in columns that the fit never saw."""
    if not unseen.any():
        return "Unseen mass: 0%."
    top = np.argsort(-unseen, kind="stable")[: min(NAMED, np.count_nonzero(unseen))]
    return (
        f"Unseen mass: {unseen.sum() / mass:.1%}, in "
        f"{counted(np.count_nonzero(unseen), 'column')} that the fit did not have, above all "
        f"{SEPARATOR.join(names[j] if names else str(j) for j in top)}."
    )
