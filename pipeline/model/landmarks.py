"""The landmarks of a data set, whose last columns say how near each row's embedding is to them."""

import hashlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Floats


class Landmarks(NamedTuple):
    """Some points among the embeddings of a corpus, against which any other can be measured."""

    centre: Floats  # (width,): the mean direction of the corpus
    points: NDArray[np.int16]  # (landmarks, width)
    model: str | None = None  # what identifies the model, if narrows computed the embeddings

    @property
    def key(self) -> str:
        content = self.centre.tobytes() + self.points.tobytes() + (self.model or "").encode()
        return hashlib.sha256(content).hexdigest()[:24]

    def column_names(self) -> list[str]:
        """Return names that match a word never, and another store's landmarks only if equal."""
        key = self.key[:8]
        return [f"#landmark:{key}:{number}" for number in range(len(self.points))]
