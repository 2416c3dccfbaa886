"""Counting a few texts as a store's own were counted: a codebook's names, or parts of rows."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from narrows.io.embeddings.embedder import StagedEmbedder
from narrows.io.embeddings.encoder import PART, Model
from narrows.io.embeddings.model_choice import choose_model
from narrows.io.words.detection import language_of_each
from narrows.io.words.mixed import count_mixed
from narrows.io.words.tokens import BatchCounts, Tokeniser
from narrows.kernels.arrays import Float32Array, Floats
from narrows.matrix.alignment import aligned
from narrows.matrix.correction import Correction, corrected
from narrows.matrix.scratch.staging import HERE
from narrows.preprocess.landmarks import landmark_weights
from narrows.store.datasets import StoredDataset
from narrows.store.root import Store
from narrows.store.sweeps import open_sweep
from narrows.taxonomy.taxonomy import Taxonomy

COLUMN_NAME = r"\w+(?:[.-]\w+)*"  # such as that of a gene, if the rows are no texts


def stored_model(store: Store, sweep: str, fitted: StoredDataset) -> Model | None:
    """Return the model that embedded a sweep's texts, if narrows ran one."""
    if not (fitted.landmarks and fitted.landmarks.model):
        return None
    name = open_sweep(store, sweep).provenance["config"].get("embed")
    return choose_model(name, fitted.landmarks, StagedEmbedder(HERE)) if name else None


def embedded(model: Model, texts: list[str]) -> Float32Array:
    parts = [texts[start : start + PART] for start in range(0, len(texts), PART)]
    vectors = StagedEmbedder(HERE).embed(model, iter(parts), expected=len(parts))
    return np.vstack([part.read() for part in vectors])


def tokeniser_of(fitted: StoredDataset) -> Tokeniser:
    return Tokeniser.stored(fitted.tokeniser) if fitted.tokeniser else Tokeniser(COLUMN_NAME)


def column_words(fitted: StoredDataset, names: np.ndarray) -> list[str]:
    """Return the word that `tokeniser_of` makes of each column's name."""
    return tokeniser_of(fitted).keys([name if fitted.tokeniser else name.lower() for name in names])


class Counted(NamedTuple):
    rows: csr_array  # in the columns of the taxonomy, with any landmarks
    words: Floats  # how many each text has
    unknown: Floats  # how many of those have no column
    vectors: Float32Array | None  # if there is a model


class TextCounter:
    """`names` are the columns: those of the fitted data set, and then any that updates added."""

    def __init__(
        self,
        fitted: StoredDataset,
        names: np.ndarray,
        correction: Correction | None,
        model: Model | None,
    ) -> None:
        self._fitted = fitted
        self._correction = correction
        self._model = model
        self._width = len(names)
        self._tokeniser = tokeniser_of(fitted)
        self._column_of = {key: column for column, key in enumerate(column_words(fitted, names))}

    @classmethod
    def of(cls, taxonomy: Taxonomy) -> "TextCounter":
        model = stored_model(taxonomy.store, taxonomy.state.sweep, taxonomy.fitted)
        return cls(taxonomy.fitted, taxonomy.vocabulary.names, taxonomy.correction, model)

    def _word_counts(self, texts: list[str]) -> BatchCounts:
        tokeniser = self._tokeniser
        if tokeniser.other_languages:
            return count_mixed(tokeniser, texts, language_of_each(texts, tokeniser.languages))
        return tokeniser.count_words(texts)

    def count(self, texts: list[str]) -> Counted:
        batch = self._word_counts(texts)
        counts = batch.counts.tocsr().astype(np.float64)
        places = np.array([self._column_of.get(word, -1) for word in batch.words], np.int64)
        rows = aligned(counts, places, self._width)
        vectors = embedded(self._model, texts) if self._model else None
        if vectors is not None:
            assert self._fitted.landmarks
            columns = self._fitted.landmark_columns
            weights = landmark_weights(self._fitted.landmarks, vectors)
            rows = hstack([rows[:, : columns.start], weights, rows[:, columns.stop :]], "csr")
            rows.sort_indices()
        unknown = counts @ (places < 0).astype(np.float64)
        return Counted(corrected(rows, self._correction), counts.sum(axis=1), unknown, vectors)
