"""Appending landmark columns to an input, by jobs that each hold a part of its embeddings."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from narrows.errors import InputError
from narrows.io.embeddings.encoder import PART, encode, model_identity
from narrows.kernels.arrays import Float32Array
from narrows.matrix.blocked import stored_order
from narrows.matrix.cleaning import Repeats
from narrows.matrix.coo import CooStream, entries_of, put_entries
from narrows.matrix.scratch.staging import Load, Put, Staging
from narrows.model.dataset import InputData, Vectors
from narrows.model.landmarks import Landmarks
from narrows.preprocess.landmarks import SAMPLE, draw_landmarks, landmark_weights
from narrows.wording import counted


class Part(NamedTuple):
    """The embeddings of some consecutive rows."""

    shape: Sequence[int]
    load: Load  # It gives them as one flat array.

    def read(self) -> Float32Array:
        return self.load()[0].reshape(self.shape)


# A function that takes a model and the texts of each part, and computes their embeddings.
Embedder = Callable[[str, Iterator[list[str]], int], Iterable[Part]]


def _keep(vectors: Float32Array, put: Put) -> tuple[int, ...]:
    put([vectors.ravel()])
    return vectors.shape


def _embed(model: str, texts: list[str], put: Put) -> tuple[int, ...]:
    return _keep(encode(model, texts), put)


def _parts(vectors: Vectors, rows: int, staging: Staging, embedder: Embedder | None) -> list[Part]:
    if vectors.texts is None:
        jobs: Iterable[Any] = (partial(_keep, part) for part in vectors.parts)
        outputs = staging.run("Reading embeddings", jobs, here=True)
    else:
        remaining, expected = iter(vectors.texts), -(-rows // PART)
        texts = iter(lambda: [*islice(remaining, PART)], [])
        if embedder:
            return [*embedder(vectors.name, texts, expected)]
        jobs = (partial(_embed, vectors.name, some) for some in texts)
        outputs = staging.run("Embedding", jobs, expected)
    return [Part(output.facts, output.groups[0]) for output in outputs]


def _draw(parts: list[Part], name: str, repeats: Repeats | None) -> Landmarks:
    """Place the landmarks by the first rows of the stored order, which are no repeats."""
    order = repeats.order if repeats else stored_order(sum(part.shape[0] for part in parts))
    most = min(SAMPLE, repeats.distinct) if repeats else SAMPLE
    rank, found, done = np.argsort(order), [], 0
    for part in parts:
        vectors, own = part.read(), rank[done : done + part.shape[0]]
        is_drawn = (own < most) & vectors.any(axis=1)
        found.append((own[is_drawn], vectors[is_drawn]))
        done += len(own)
    ranks, sample = map(np.concatenate, zip(*found, strict=True))
    if len(sample) < 2 or (sample == sample[0]).all():
        raise InputError(
            f"The embeddings from {name} are all the same or zero, so they say nothing."
        )
    return draw_landmarks(sample[np.argsort(ranks)])


def _measure(parts: list[Part], landmarks: Landmarks, first_column: int, put: Put) -> Any:
    cells = landmark_weights(landmarks, np.vstack([part.read() for part in parts])).tocoo()
    return put_entries(put, cells.row, cells.col + first_column, cells.data)


def _check_fit(landmarks: Landmarks, width: int, name: str, model: str | None) -> Iterator[str]:
    if width != len(landmarks.centre):
        known = f", {landmarks.model}" if landmarks.model else ""
        raise InputError(
            f"The embeddings from {name} have {width:,} numbers each, and the store's have "
            f"{len(landmarks.centre):,}. Use the same model{known}."
        )
    if model and landmarks.model not in (None, model):
        yield (
            f"Warning: the store's embeddings are from {landmarks.model}, and these are from "
            f"{model}. The results mean nothing unless that is the same model."
        )


def with_landmarks(
    reading: InputData,
    landmarks: Landmarks | None,
    staging: Staging,
    embedder: Embedder | None = None,
) -> InputData:
    """Turn any embeddings of an input into columns. By default, draw new landmarks."""
    if (vectors := reading.vectors) is None:
        if landmarks:
            raise InputError(
                "The store's clusters were found with embeddings, so these rows need theirs. Give "
                "`embeddings`, or the same model with `embed`."
            )
        return reading
    (rows, width), notes = reading.values.shape, [*reading.notes]
    model = None if vectors.texts is None else model_identity(vectors.name)
    parts = _parts(vectors, rows, staging, embedder)
    if landmarks:
        notes += _check_fit(landmarks, parts[0].shape[1], vectors.name, model)
    else:
        [drawn] = staging.map(
            "Placing landmarks", [partial(_draw, parts, vectors.name, reading.repeats)]
        )
        landmarks = drawn._replace(model=model)
    step = max(1, 2**14 // parts[0].shape[0])  # Each job takes the landmarks along.
    shares = [parts[first : first + step] for first in range(0, len(parts), step)]
    jobs = [partial(_measure, share, landmarks, width) for share in shares]
    cells, done = [*reading.values.parts], 0
    for share, output in zip(shares, staging.run("Landmarks", jobs, len(jobs)), strict=True):
        cells.append(entries_of(output, output.facts).below(done))
        done += sum(part.shape[0] for part in share)
    added = landmarks.column_names()
    notes.append(
        f"Added {counted(len(added), 'landmark column')} for the embeddings from {vectors.name}."
    )
    names = [*(reading.columns or map(str, range(width))), *added]
    values = CooStream((rows, len(names)), cells)
    if reading.fingerprints and not reading.fingerprints.keys.all():  # Non-answers stay empty.
        values = values.with_rows(np.where(reading.fingerprints.keys, np.arange(rows), -1), rows)
    return replace(
        reading, values=values, columns=names, notes=notes, vectors=None, landmarks=landmarks
    )
