"""New rows as a stored fit must see them: read as its input was, and matched to its columns."""

from collections.abc import Callable, Mapping
from functools import partial
from os import PathLike
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csr_array

from narrows.errors import InputError
from narrows.io.in_memory import inherited_layer, is_anndata
from narrows.io.options import ReadOptions, is_vector_file
from narrows.io.source import Source, split_vectors
from narrows.io.words.settings import inherited_settings
from narrows.io.words.tokens import Tokeniser
from narrows.kernels.arrays import Floats, Ints
from narrows.matrix.alignment import distinct_keys
from narrows.matrix.blocked import stored_order
from narrows.matrix.cleaning import Precedent
from narrows.matrix.kinds import FULL_TEXT
from narrows.matrix.scratch.staging import Staging
from narrows.matrix.staged_rows import StagedRows
from narrows.model.dataset import InputData
from narrows.model.result import to_input_order
from narrows.query.reader import SweepReader
from narrows.store.datasets import StoredDataset
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.taxonomy.vocabulary import column_keys
from narrows.wording import SEPARATOR, counted

BAND_NONZEROS = 2**22  # about how many new nonzeros are placed at a time
EARLIER_TEXTS = 2000  # against which the boilerplate of a later batch is judged
NAMED = 8  # the most unseen columns that a note names


def _precedent(reader: SweepReader, is_stored: bool) -> Precedent:
    if not (reader.sweep.themes and reader.dataset.tokeniser):
        return Precedent(reader.dataset.boilerplate)
    taxonomy = reader.taxonomy()
    boilerplate = taxonomy.datasets[-1].boilerplate
    if not is_stored:
        return Precedent(boilerplate)
    fitted = taxonomy.fitted
    texts = fitted.annotation_in(FULL_TEXT, slice(min(EARLIER_TEXTS, fitted.distinct))) or []
    words = frozenset(column_keys(fitted, taxonomy.vocabulary.names))
    return Precedent(boilerplate, is_stored, texts, words)


def new_source(
    reader: SweepReader,
    new: Any,
    given: Mapping[str, Any],
    kept: Mapping[str, bool] = {},
    is_stored: bool = False,
) -> Source:
    """Return a source for new rows in a file or in memory, which inherits the sweep's settings.

    Text is tokenised as the stored text was, except that no word is dropped for being rare. The
    `given` settings override the inherited ones. `kept` are the settings for what it keeps.
    Rows that will be stored may add to the boilerplate, but others must not affect each other.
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
    inherited |= {"transpose": config["transpose"]} | inherited_settings(tokeniser)
    if config["kind"] != "counts":
        inherited["kind"] = "vectors"
    if given.get("clean") not in (None, reader.dataset.is_cleaned):
        raise InputError("New rows are cleaned as the store's first were. Leave out `clean`.")
    precedent = _precedent(reader, is_stored)
    if isinstance(new, str | PathLike):
        options = ReadOptions.parse(given)
        return Source(str(new), options, inherited, vectors=vectors, precedent=precedent)
    of_cells: dict[str, Any] = inherited_layer(new, config["layer"])
    if is_anndata(new) and kept.get("keep_columns"):
        of_cells["keep_columns"] = True
    options = ReadOptions.parse(of_cells | given)
    return Source("the new data", options, inherited, new, vectors, precedent)


def check_embeddings(dataset: StoredDataset, are_given: bool) -> None:
    if are_given and not dataset.landmarks:
        raise InputError("The store's clusters were found without embeddings. Leave them out.")


def has_no_words(reading: InputData) -> bool:
    return bool(reading.tokeniser and 0 in reading.values.shape)


class _ColumnIndex:
    """Finds columns by name, as a data set's tokeniser matches words."""

    def __init__(self, dataset: StoredDataset, names: list[str]) -> None:
        self._tokeniser = Tokeniser.stored(dataset.tokeniser) if dataset.tokeniser else None
        self._place = {key: j for j, key in enumerate(self._keys(names))}

    def _keys(self, names: list[str]) -> list[tuple[str, int]]:
        return distinct_keys(self._tokeniser.keys(names) if self._tokeniser else names)

    def places(self, names: list[str]) -> Ints:
        return np.array([self._place.get(key, -1) for key in self._keys(names)], np.int64)


# An index takes longer to make than a text takes to place, so it lasts as long as its columns do.
_indexes: WeakKeyDictionary[StoredDataset | Taxonomy, _ColumnIndex] = WeakKeyDictionary()


def _stored_places(dataset: StoredDataset, names: list[str]) -> Ints:
    if dataset not in _indexes:
        _indexes[dataset] = _ColumnIndex(dataset, dataset.columns.tolist())
    return _indexes[dataset].places(names)


def with_later_words(taxonomy: Taxonomy, words: list[str], places: Ints) -> Ints:
    """Return the places of some words, once those that updates added have theirs too."""
    first = len(taxonomy.fitted.columns)
    if taxonomy not in _indexes:
        later_words = taxonomy.vocabulary.names[first:].tolist()
        _indexes[taxonomy] = _ColumnIndex(taxonomy.fitted, later_words)
    unplaced = np.flatnonzero(places < 0)
    later = _indexes[taxonomy].places([words[j] for j in unplaced])
    places = places.copy()
    places[unplaced] = np.where(later < 0, -1, later + first)
    return places


def match_columns(
    dataset: StoredDataset, reading: InputData, source: str, notes: list[str]
) -> Ints:
    """Return the stored column for each new column, or -1 if there is none.

    Columns are matched by name where possible, and otherwise by position. Remarks for the user are
    appended to `notes`.
    """
    width = reading.values.shape[1]
    known = dataset.columns[: None if reading.landmarks else dataset.own_columns]
    if dataset.classes and reading.columns is not None:
        return np.array([dataset.classes.get(name, -1) for name in reading.columns])
    is_named = dataset.has_column_names
    if reading.columns is not None and (is_named or all(map(str.isdecimal, reading.columns))):
        places = _stored_places(dataset, reading.columns)
        places[places >= len(known)] = -1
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


def unseen_mass(values: csr_array, places: Ints) -> tuple[Floats, Floats, float]:
    """Return each row's unseen share, the unseen mass by column, and the whole mass."""
    np.abs(values.data, out=values.data)
    totals, is_unseen = values.sum(axis=1), places < 0
    unseen = values @ is_unseen / np.where(totals > 0, totals, 1)
    return unseen, values.sum(axis=0) * is_unseen, float(totals.sum())


def in_bands(
    place: Callable[..., Any], staged: StagedRows, columns: list[str] | None, staging: Staging
) -> tuple[Any, Floats, str]:
    """Return what `place` gives for each row, each row's unseen share, and a note on those."""
    jobs = [partial(place, band) for band in staged.bands(BAND_NONZEROS)]
    *by_row, by_column, mass = zip(*staging.map("Assigning", jobs), strict=True)
    order = stored_order(staged.shape[0])
    found, unseen = (to_input_order(np.concatenate(part), order) for part in by_row)
    return found, unseen, _unseen_note(np.sum(by_column, axis=0), sum(mass), columns)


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
