"""Tests of whether new vectors are in the space of a store's embeddings.

Distance from the landmarks does not tell, since rows on a new subject are far from them too. Two
things do. A model leaves some directions unused on every subject. And new rows that have the words
of stored rows must have vectors like theirs.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from narrows.io.embeddings.agreement import (
    cosines_with_others,
    distinct_rows,
    dot_products,
    tf_idf,
    unit_rows,
)
from narrows.io.words.tokens import Tokeniser
from narrows.kernels.arrays import Float32Array, Floats
from narrows.matrix.alignment import aligned, places_among
from narrows.model.landmarks import Landmarks
from narrows.preprocess.landmarks import centred_directions, landmark_weights
from narrows.store.datasets import StoredDataset

STORED_SAMPLE = 2000  # rows
# The variances along a direction, as shares of the mean over all directions.
UNUSED, USED = 5e-5, 0.05
MOST_UNUSED = 0.01  # If more of the directions are unused, the store's subjects may be the cause.
COPY = 0.97  # Above this cosine, two rows or two landmarks are much the same text.
FEWEST_FAMILIAR = 8  # rows
LEAST_FAMILIAR = 0.2  # as a share of the new rows. On the store's own subjects it is about a third.
LEAST_STRUCTURE = 0.3  # the likeness of stored neighbours below which their words predict nothing
LEAST_LIKENESS = 0.2
LEAST_NEARNESS = 0.75


class Resemblance(NamedTuple):
    """How new rows with familiar words compare with stored ones. Each is near 1 in one space."""

    likeness: float  # of their landmarks to those of the stored rows with the most similar words
    nearness: float  # to their nearest landmarks

    @property
    def is_lacking(self) -> bool:
        return self.likeness < LEAST_LIKENESS or self.nearness < LEAST_NEARNESS


def uses_other_directions(landmarks: Landmarks, vectors: Float32Array) -> bool:
    """Say whether most vectors reach into the few directions that the store's model never uses."""
    points = landmarks.points[landmarks.points.any(axis=1)]
    vectors = vectors[vectors.any(axis=1)]
    width = len(landmarks.centre)
    if len(points) < width or len(vectors) == 0:
        return False
    spanning = unit_rows(np.vstack([points, landmarks.centre]))
    variances, directions = np.linalg.eigh(spanning.T @ spanning * (width / len(spanning)))
    unused = directions[:, variances < UNUSED]
    if not 0 < unused.shape[1] <= MOST_UNUSED * width:
        return False
    used = np.square(unit_rows(vectors.astype(np.float64)) @ unused).mean(axis=1) * width
    return bool(np.median(used) > USED)


def _pooled_words(
    fitted: StoredDataset, stored: csr_array, new: csr_array, columns: list[str] | None
) -> csr_array:
    """Return the stored rows above the new ones, with further columns for the new words."""
    known = fitted.columns[: fitted.own_columns].tolist()
    if columns is None or not fitted.has_column_names:
        places = np.arange(new.shape[1])
    elif fitted.tokeniser:
        tokeniser = Tokeniser.stored(fitted.tokeniser)
        places = places_among(tokeniser.keys(columns), tokeniser.keys(known))
    else:
        places = places_among(columns, known)
    places = np.where(places < 0, len(known) + np.arange(len(places)), places)
    padded = hstack([stored, csr_array((stored.shape[0], len(places)))])
    return csr_array(vstack([padded, aligned(new, places, padded.shape[1])], format="csr"))


def resemblance(
    fitted: StoredDataset, counts: csr_array, columns: list[str] | None, vectors: Float32Array
) -> Resemblance | None:
    """Compare new rows with a sample of the stored ones, or return None if too few are familiar."""
    landmarks = fitted.landmarks
    assert landmarks
    stored = fitted.block(0)[:STORED_SAMPLE]  # The rows are stored in a random order.
    stored = stored[np.diff(stored[:, fitted.landmark_columns].indptr) > 0]
    stored_weights = stored[:, fitted.landmark_columns]
    distinct = distinct_rows(counts, vectors)
    stored_count = stored.shape[0]
    if min(len(distinct), stored_count) < FEWEST_FAMILIAR:
        return None
    words = tf_idf(
        _pooled_words(fitted, stored[:, : fitted.own_columns], counts[distinct], columns)
    )
    among_stored = cosines_with_others(words[:stored_count])
    among_stored[among_stored > COPY] = 0
    among_new = cosines_with_others(words[stored_count:])
    across = dot_products(words[stored_count:], words[:stored_count])

    # A new row is familiar if it has as close a stored neighbour as the better half of the stored
    # rows have, and if the other new rows are no closer to it than their number explains.
    close = max(1e-6, np.median(among_stored.max(axis=1)) - 1e-6)
    closer_stored = (across > among_new.max(axis=1, keepdims=True)).sum(axis=1)
    is_familiar = across.max(axis=1) >= close
    is_familiar &= closer_stored >= np.log(2) * stored_count / len(distinct)
    if is_familiar.sum() < max(FEWEST_FAMILIAR, LEAST_FAMILIAR * len(distinct)):
        return None

    points = unit_rows(landmarks.points.astype(np.float32))
    stored_places: Floats = unit_rows(stored_weights @ points)
    pair_likeness = (stored_places * stored_places[among_stored.argmax(axis=1)]).sum(axis=1)
    usual_likeness = pair_likeness[among_stored.max(axis=1) >= close]
    if len(usual_likeness) < FEWEST_FAMILIAR or usual_likeness.mean() < LEAST_STRUCTURE:
        return None
    familiar = vectors[distinct[is_familiar]]
    neighbours = across[is_familiar].argmax(axis=1)
    new_places = unit_rows(landmark_weights(landmarks, familiar) @ points)
    likeness = (new_places * stored_places[neighbours]).sum(axis=1)
    directions = centred_directions(landmarks, familiar).astype(np.float32)
    nearness = (unit_rows(directions) @ points.T).max(axis=1)
    # How near a landmark is to the next shows how near a row of its own should be to any.
    among_points = points[stored_weights[neighbours].argmax(axis=1)] @ points.T
    usual_nearness = np.where(among_points > COPY, 0, among_points).max(axis=1)
    return Resemblance(
        likeness=float(likeness.mean() / usual_likeness.mean()),
        nearness=float(nearness.mean() / max(1e-6, usual_nearness.mean())),
    )
