"""The landmarks of a data set, whose last columns say how near each row's embedding is to them."""

import hashlib
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Floats

# How a model is given a text: only as far as it reads at once, or whole and with its prompt.
Way = Literal["start", "whole"]
Precision = Literal["float32", "int8"]  # of a model's weights


class Landmarks(NamedTuple):
    """Some points among the embeddings of a corpus, against which any other can be measured.

    The fields after `cells` are set if narrows computed the embeddings.
    """

    centre: Floats  # (width,): the mean direction of the corpus
    points: NDArray[np.int16]  # (landmarks, width)
    cells: tuple[int, ...] = ()  # the sizes of the runs of points that are searched together
    model: str | None = None  # its name on the Hub, or the digest of its folder
    revision: str | None = None  # the commit on the Hub of the files that were run
    way: Way = "start"
    precision: Precision = "float32"
    probe: tuple[float, ...] = ()  # part of its vector for a fixed text, which any copy gives too

    @property
    def key(self) -> str:
        """The probe is left out, since its last digits depend on the CPU."""
        origin = self.model or ""
        if self.way != "start":
            origin += f" {self.revision} {self.way}"
        if self.precision != "float32":
            origin += f" {self.precision}"
        if self.cells:
            origin += f" {self.cells}"
        content = self.centre.tobytes() + self.points.tobytes() + origin.encode()
        return hashlib.sha256(content).hexdigest()[:24]

    def column_names(self) -> list[str]:
        """Return names that match a word never, and another store's landmarks only if equal."""
        key = self.key[:8]
        return [f"#landmark:{key}:{number}" for number in range(len(self.points))]

    def record(self) -> dict[str, Any]:
        """Return all but the arrays, as JSON values."""
        record: dict[str, Any] = {"count": len(self.points), "model": self.model}
        if self.model:
            record |= {"revision": self.revision, "way": self.way, "probe": list(self.probe)}
            record["precision"] = self.precision
        if self.cells:
            record["cells"] = list(self.cells)
        return record

    @classmethod
    def restored(
        cls, centre: Floats, points: NDArray[np.int16], record: Mapping[str, Any]
    ) -> "Landmarks":
        return cls(
            centre,
            points,
            cells=tuple(record.get("cells", ())),
            model=record["model"],
            revision=record.get("revision"),
            way=record.get("way", "start"),
            precision=record.get("precision", "float32"),
            probe=tuple(record.get("probe", ())),
        )
