"""Judging names by their meaning, with the model that embedded the store's texts."""

import logging
from collections.abc import Sequence

import numpy as np

from narrows.errors import NarrowsError
from narrows.io.embeddings.encoder import Model
from narrows.kernels.arrays import Floats
from narrows.preprocess.landmarks import centred_directions
from narrows.preprocess.nearest import LENGTH
from narrows.taxonomy.naming.subject import Choice, best_first
from narrows.taxonomy.steering.texts import embedded, stored_model
from narrows.taxonomy.taxonomy import Taxonomy

log = logging.getLogger(__name__)

RIVAL_WEIGHT = 0.3  # of a name's cosine with the nearest leaf outside its theme
MEANING_WEIGHT = 2.0  # of that margin, beside the score from the words


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12))


class Meaning:
    """A leaf's centre is the mean of its rows' landmarks, so no row's vector is read."""

    def __init__(self, taxonomy: Taxonomy, model: Model, conjunction: str) -> None:
        assert taxonomy.fitted.landmarks
        self._landmarks = taxonomy.fitted.landmarks
        self._model = model
        self._conjunction = conjunction
        self._state = taxonomy.state
        weights = taxonomy.sums_of(self._state.leaves).weights[:, taxonomy.fitted.landmark_columns]
        self._centres = _unit(weights @ self._landmarks.points.astype(np.float64))

    def reranked(self, theme: int, choices: Sequence[Choice]) -> list[Choice]:
        """Favour the names that are near all of a theme's leaves, and far from the others."""
        if len(choices) < 2:
            return list(choices)
        vectors = embedded(self._model, [self._conjunction.join(own.parts) for own in choices])
        directions = centred_directions(self._landmarks, vectors) / LENGTH
        is_own = np.isin(self._state.leaves, self._state.leaves_below[theme])
        near = directions @ _unit(self._centres[is_own].sum(axis=0))
        rival = (directions @ self._centres[~is_own].T).max(axis=1, initial=0)
        added = (MEANING_WEIGHT * (near - RIVAL_WEIGHT * rival)).tolist()
        pairs = zip(choices, added, strict=True)
        return best_first(choice._replace(score=choice.score + more) for choice, more in pairs)


def meaning_for(taxonomy: Taxonomy, conjunction: str) -> Meaning | None:
    """Return a judge if the user had narrows embed the texts, and that model can be loaded here."""
    try:
        model = stored_model(taxonomy.store, taxonomy.state.sweep, taxonomy.fitted)
        if model is None:
            return None
        embedded(model, [conjunction])  # This loads it.
    except NarrowsError as error:
        log.warning("The themes are named from their words alone. %s", error)
        return None
    return Meaning(taxonomy, model, conjunction)
