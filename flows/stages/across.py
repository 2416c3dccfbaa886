"""The part of ingest that measures how the groups of `across` differ, on a sample of each."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array, vstack

from narrows.errors import InputError
from narrows.io.other_columns import GROUP_SOURCES, groups_in
from narrows.kernels.arrays import Ints
from narrows.matrix.alignment import aligned, places_among
from narrows.matrix.blocked import as_csr
from narrows.matrix.correction import Correction
from narrows.matrix.kinds import GROUP, LANGUAGE, MAIN
from narrows.matrix.scratch.strings import StringColumn
from narrows.matrix.staged_rows import StagedRows
from narrows.model.dataset import Dataset, InputData
from narrows.preprocess.across import MOST_COMPARED, measure_correction, with_later_groups
from narrows.store.datasets import StoredDataset
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.taxonomy.vocabulary import column_keys
from narrows.wording import counted

MOST_GROUPS = 100
FEWEST_ROWS = 5  # in a group
SAMPLED_NONZEROS = 2**23  # of all the groups together
LEAST_SAMPLE = 100  # rows of each, whatever their nonzeros
SAMPLED_BLOCKS = 32


def _check_groups(column: str, groups: Iterable[str]) -> None:
    """Refuse a column that does not divide the rows into a few groups of several rows."""
    sizes = Counter[str]()
    for group in filter(None, groups):
        sizes[group] += 1
        if len(sizes) > MOST_GROUPS:
            raise InputError(
                f"The column {column!r} has more than {MOST_GROUPS} values. Give `across` a column "
                "of batches, sources or eras."
            )
    if len(sizes) < 2:
        raise InputError(
            f"The column {column!r} has {counted(len(sizes), 'value')}, so there is nothing to go "
            "across. Name another, or leave out `across`."
        )
    group, size = sizes.most_common()[-1]
    if size < FEWEST_ROWS:
        raise InputError(
            f"The group {group!r} of the column {column!r} has {counted(size, 'row')}, and "
            f"`across` needs {FEWEST_ROWS} in each. Join it to another, or leave its cells blank."
        )


def across_column(reading: InputData, across: str | None) -> str | None:
    """Return the column that the themes run across, "" for the texts' languages, or else None."""
    if LANGUAGE in reading.rows and not reading.vectors:
        reading.notes.append(
            "Warning: words alone do not link languages, so each gets themes of its own. For "
            "themes across them, give `embed=True`, which needs the extra models."
        )
    if across:
        _check_groups(across, reading.rows.get(GROUP, ()))
        return across
    return "" if LANGUAGE in reading.rows and reading.vectors else None


def _samples(
    staged: StagedRows | csr_array, annotations: dict[str, StringColumn], column: str, distinct: int
) -> dict[str, csr_array]:
    """Return the first filled rows of each group that has enough. The rows are shuffled."""
    parts: dict[str, list[csr_array]] = defaultdict(list)
    if isinstance(staged, StagedRows):
        matrix = staged.matrix()
        blocks = ((span, as_csr(block, matrix.shape[1])) for span, block in matrix.blocks_once())
    else:
        blocks = (whole for whole in [(slice(0, staged.shape[0]), staged)])
    for _, (span, rows) in zip(range(SAMPLED_BLOCKS), blocks, strict=False):
        groups = groups_in({name: own[span] for name, own in annotations.items()}, column)
        is_wanted = (np.diff(rows.indptr) > 0) & (np.arange(span.start, span.stop) < distinct)
        present = {*groups[is_wanted].tolist(), *parts} - {""}
        affordable = SAMPLED_NONZEROS * rows.shape[0] // max(1, rows.nnz * len(present))
        most = min(MOST_COMPARED, max(LEAST_SAMPLE, affordable))
        for group in sorted(present)[:MOST_GROUPS]:
            room = max(0, most - sum(part.shape[0] for part in parts[group]))
            parts[group].append(rows[np.flatnonzero(is_wanted & (groups == group))[:room]])
    samples = {group: vstack(own, format="csr") for group, own in parts.items()}
    return {group: rows for group, rows in samples.items() if rows.shape[0] >= FEWEST_ROWS}


def _sampler(dataset: Dataset, column: str) -> partial[dict[str, csr_array]]:
    matrix = dataset.matrices[MAIN]
    rows = dataset.staged[MAIN] if MAIN in dataset.staged else matrix.whole()
    distinct = dataset.repeats.distinct if dataset.repeats else matrix.shape[0]
    annotations = {name: dataset.rows[name] for name in dataset.rows.keys() & GROUP_SOURCES}
    return partial(_samples, rows, annotations, column, distinct)


def _measure(sampler: partial[dict[str, csr_array]], column: str) -> tuple[Correction, list[str]]:
    samples = sampler()
    if not samples:
        raise InputError(f"No group has {FEWEST_ROWS} distinct rows. Leave out `across`.")
    correction = measure_correction(column, samples)
    return correction, sorted(samples.keys() - set(correction.groups))


def _notes(groups: Sequence[str], unmatched: Sequence[str]) -> list[str]:
    notes = [f"The themes run across {', '.join(groups)}."] if len(groups) > 1 else []
    if unmatched:
        notes.append(
            f"Warning: the rows of {', '.join(unmatched)} have too little in common with those of "
            f"{', '.join(groups)} to be matched, and are left as they are."
        )
    return notes


def with_correction(dataset: Dataset, column: str) -> tuple[Dataset, list[str]]:
    """Return a data set to be fitted across some groups, and the notes for the user."""
    measuring = partial(_measure, _sampler(dataset, column), column)
    [(correction, unmatched)] = dataset.staging.map("Matching groups", [measuring])
    return replace(dataset, correction=correction), _notes(correction.groups, unmatched)


def _extend(
    sampler: partial[dict[str, csr_array]], places: Ints, fitted: StoredDataset, known: Correction
) -> Correction:
    width = len(fitted.columns)
    samples = {group: aligned(rows, places, width) for group, rows in sampler().items()}
    filled = {group: rows[np.diff(rows.indptr) > 0] for group, rows in samples.items()}
    enough = {group: rows for group, rows in filled.items() if rows.shape[0] >= FEWEST_ROWS}
    first = fitted.block(0)[: fitted.distinct]
    return with_later_groups(known, first[np.diff(first.indptr) > 0], enough)


def with_later_correction(batch: Dataset, taxonomy: Taxonomy) -> tuple[Dataset, list[str]]:
    """Return an update's rows with their taxonomy's correction, extended to any new groups."""
    known, fitted = taxonomy.correction, taxonomy.fitted
    if known is None:
        return batch, []
    places = places_among(column_keys(fitted, batch.columns), column_keys(fitted, fitted.columns))
    extending = partial(_extend, _sampler(batch, known.column), places, fitted, known)
    [correction] = batch.staging.map("Matching groups", [extending])
    notes = _notes(correction.groups, []) if correction.groups != known.groups else []
    return replace(batch, correction=correction), notes
