"""Appending landmark columns to an input, by jobs that each hold a part of its embeddings."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from narrows.errors import InputError
from narrows.io.embeddings.checks import check_vectors
from narrows.io.embeddings.embedder import (
    Embedder,
    Part,
    StagedEmbedder,
    rows_of_parts,
    staged_parts,
)
from narrows.io.embeddings.encoder import PART, Model
from narrows.io.embeddings.model_choice import choose_model, is_verified, with_model
from narrows.kernels.arrays import Ints
from narrows.matrix.blocked import stored_positions
from narrows.matrix.cleaning import Repeats
from narrows.matrix.coo import CooStream, entries_of, put_entries
from narrows.matrix.scratch.staging import Job, Put, Staging
from narrows.matrix.scratch.strings import as_column
from narrows.model.dataset import InputData, Vectors
from narrows.model.landmarks import Landmarks
from narrows.preprocess.across import group_directions
from narrows.preprocess.landmarks import (
    draw_landmarks,
    landmark_weights,
    most_landmarks,
    sample_size,
)
from narrows.preprocess.nearest import Directions, directions
from narrows.store.datasets import StoredDataset
from narrows.wording import counted

MEASURED_AT_ONCE = 2**14  # the rows of one job, which takes the landmarks along


def _embedded(vectors: Vectors, rows: int, model: Model, embedder: Embedder) -> list[Part]:
    remaining = iter(vectors.texts or ())
    texts = iter(lambda: [*islice(remaining, PART)], [])
    return [*embedder.embed(model, texts, expected=-(-rows // PART))]


def _sampled_directions(parts: list[Part], rows: Ints) -> Directions:
    sample = np.empty((len(rows), parts[0].shape[1]), np.int16)
    for places, vectors in rows_of_parts(parts, rows):
        sample[places] = directions(vectors)
    return sample


def _draw(
    parts: list[Part], name: str, repeats: Repeats | None, groups: Sequence[str] | None
) -> Landmarks:
    """Place the landmarks by the first rows of the stored order, which are no repeats.

    With `groups`, no landmark reaches into a direction in which those are shifted. Such a shift
    then changes no row's nearest landmarks.
    """
    rows = sum(part.shape[0] for part in parts)
    distinct = repeats.distinct if repeats else rows
    most = most_landmarks(distinct)
    first = slice(0, min(sample_size(most), distinct))
    drawn = repeats.order[first] if repeats else stored_positions(rows, first)
    sample = _sampled_directions(parts, drawn)
    is_filled = sample.any(axis=1)
    sample = sample[is_filled]
    if groups is not None and len(sample):
        of_sample = as_column(groups).take(drawn[is_filled], dtype=object)
        shifts = group_directions(sample.astype(np.float32), of_sample)
        sample = directions(sample - sample @ shifts.T @ shifts)
    if len(sample) < 2 or (sample == sample[0]).all():
        raise InputError(
            f"The embeddings from {name} are all the same or zero, so they say nothing."
        )
    return draw_landmarks(sample, most)


def _measure(
    parts: list[Part],
    is_answer: NDArray[np.bool_],
    landmarks: Landmarks,
    first_column: int,
    put: Put,
) -> Any:
    vectors = np.vstack([part.read() for part in parts])
    vectors[~is_answer] = 0  # Non-answers stay empty.
    cells = landmark_weights(landmarks, vectors).tocoo()
    return put_entries(put, cells.row, cells.col + first_column, cells.data)


def _with_weights(
    reading: InputData, parts: list[Part], landmarks: Landmarks, staging: Staging
) -> CooStream:
    """Return an input's values with its rows' landmark weights in further columns."""
    rows, width = reading.values.shape
    step = max(1, MEASURED_AT_ONCE // parts[0].shape[0])
    shares = [parts[first : first + step] for first in range(0, len(parts), step)]
    starts = [0, *accumulate(sum(part.shape[0] for part in share) for share in shares)]

    def job(share: list[Part], start: int, stop: int) -> Job:
        is_answer = np.ones(stop - start, bool)
        if reading.fingerprints:
            is_answer = reading.fingerprints.keys[start:stop] != 0
        return partial(_measure, share, is_answer, landmarks, width)

    outputs = staging.run("Landmarks", map(job, shares, starts, starts[1:]), len(shares))
    cells = [*reading.values.parts]
    for output, start in zip(outputs, starts[:-1], strict=True):
        cells.append(entries_of(output, output.facts).below(start))
    return CooStream((rows, width + len(landmarks.points)), cells)


def with_landmarks(
    reading: InputData,
    fitted: StoredDataset | None,
    staging: Staging,
    embedder: Embedder | None = None,
    groups: Sequence[str] | None = None,
) -> InputData:
    """Turn any embeddings of an input into columns, by the landmarks of `fitted` or by new ones.

    `groups` are those of the rows, if the themes are to run across them.
    """
    landmarks = fitted.landmarks if fitted else None
    vectors = reading.vectors
    if vectors is None:
        if landmarks:
            raise InputError(
                "The store's clusters were found with embeddings, so these rows need theirs. Give "
                "`embeddings`, or the same model with `embed`."
            )
        return reading
    rows, width = reading.values.shape
    embedder = embedder or StagedEmbedder(staging)
    if vectors.texts is None:
        model = None
        parts = staged_parts(vectors.parts, staging)
    else:
        model = choose_model(vectors.name, landmarks, embedder)
        parts = _embedded(vectors, rows, model, embedder)
    if model is None or (landmarks and not is_verified(landmarks)):
        check = partial(check_vectors, reading.values, reading.columns, parts, vectors.name, fitted)
        staging.map("Checking embeddings", [check])
    if landmarks is None:
        drawing = partial(_draw, parts, vectors.name, reading.repeats, groups)
        [drawn] = staging.map("Placing landmarks", [drawing])
        landmarks = with_model(drawn, model, embedder) if model else drawn
    values = _with_weights(reading, parts, landmarks, staging)
    if fitted and fitted.landmarks:
        added = fitted.columns[fitted.landmark_columns].tolist()
    else:
        added = landmarks.column_names()
    note = f"Added {counted(len(added), 'landmark column')} for the embeddings from {vectors.name}."
    notes = [*reading.notes, note]
    names = [*(reading.columns or map(str, range(width))), *added]
    return replace(
        reading, values=values, columns=names, notes=notes, vectors=None, landmarks=landmarks
    )
