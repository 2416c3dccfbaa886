"""The settings and specifications of neighbour graphs. Equal specifications share one graph."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

from pydantic import Field

from narrows.errors import InputError
from narrows.matrix.kinds import GROUP, MAIN, Kind
from narrows.model.keys import content_key
from narrows.model.settings import Scale, Settings
from narrows.model.versions import VERSIONS

DEFAULT_TOP = 30

MeasureName = Literal["cosine", "l1", "l2", "kl", "js", "js-prior", "skew", "lin", "dmm"]
Weighting = Literal["counts", "tfidf", "log-tfidf", "ppmi"]
Symmetry = Literal["union", "intersection", "none"]

_GEOMETRIC = ("cosine", "l1", "l2")
_OF_PMI = ("lin", "dmm")


@dataclass(frozen=True)
class MeasureSpec:
    """A similarity or distance between rows, with the weighting that is applied to them first."""

    measure: MeasureName
    weighting: Weighting
    normalise: bool
    constant: float | None  # skew's alpha, or KL's smoothing

    @property
    def is_distance(self) -> bool:
        return self.measure not in ("cosine", *_OF_PMI)


@dataclass(frozen=True)
class NeighbourSpec:
    """The specification of the neighbour search, which is the costly part of a graph.

    It finds each row's `top` nearest rows or, if `top` is 0, all rows within `bound`.
    """

    proximity: MeasureSpec
    top: int
    bound: float | None  # a similarity or a distance
    between: bool = False  # whether a row's neighbours must be in the other of two groups
    dimensions: int = 0  # the most latent dimensions to which counts are reduced first

    def key(self, digests: Mapping[str, str]) -> str:
        return neighbours_key(digests, asdict(self), VERSIONS["graph"])


@dataclass(frozen=True)
class GraphSpec:
    """A neighbour search, and the steps that turn its lists into a graph of similarities."""

    neighbours: NeighbourSpec
    scale: Scale | None
    threshold: float | None
    symmetrise: Symmetry

    def key(self, digests: Mapping[str, str]) -> str:
        return graph_key(digests, asdict(self), VERSIONS["graph"])

    def __str__(self) -> str:
        text = f"{self.neighbours.proximity.measure} of {self.neighbours.proximity.weighting}"
        if self.neighbours.dimensions:
            text += f", in at most {self.neighbours.dimensions} dimensions"
        if self.neighbours.top:
            text += f", top {self.neighbours.top}"
        if self.threshold:
            text += f", at least {self.threshold}"
        return f"{text}, between the groups" if self.neighbours.between else text


def neighbours_key(digests: Mapping[str, str], spec: Mapping[str, Any], version: int) -> str:
    """Return the key of some neighbour lists, from their spec as the store records it."""
    return content_key(digests[MAIN], spec["between"] and digests.get(GROUP), version, spec)


def graph_key(digests: Mapping[str, str], spec: Mapping[str, Any], version: int) -> str:
    """Return the key of a graph, from its spec as the store records it."""
    return content_key(neighbours_key(digests, spec["neighbours"], version), spec)


def default_weighting(measure: str) -> Weighting:
    """Return the weighting on which a measure is defined."""
    return "ppmi" if measure in _OF_PMI else "counts"


class GraphOptions(Settings):
    """The settings from which a user builds a neighbour graph."""

    measure: MeasureName = Field("cosine", description="the measure of how close two rows are")
    weighting: Literal["auto", Weighting] = Field(
        "auto",
        description="the weighting of the counts; auto is log-tfidf for cosine, l1 and l2, ppmi "
        "for lin and dmm, and otherwise counts, which leaves them as they are",
    )
    normalise: bool | None = Field(
        None, description="whether l1 and l2 compare rows of length 1; by default, under tf-idf"
    )
    top: int | None = Field(
        None,
        ge=0,
        description="the maximum number of neighbours of a row, or 0 for no limit; by default 30, "
        "or no limit if there is a threshold",
    )
    threshold: float | None = Field(
        None, gt=0, le=1, description="the minimum similarity of a neighbour"
    )
    symmetrise: Symmetry = Field(
        "none", description="whether a pair stays if either row lists the other, or only if both do"
    )
    scale: Scale = Field(
        1.0,
        description="the t of exp(-d/t), which turns a distance into a similarity; auto is the "
        "mean distance to the 10 nearest neighbours",
    )
    alpha: float = Field(
        0.01, ge=1e-9, lt=1, description="the small weight a of skew, KL(p || (1-a) q + a p)"
    )
    smoothing: float = Field(
        0.01, ge=1e-12, le=1e12, description="what kl adds to each count of its second row"
    )

    @property
    def takes_vectors(self) -> bool:
        """Say whether these settings accept values that are not counts, such as negative ones."""
        return self.measure in _GEOMETRIC and self.weighting == "counts"

    def refuse_changes(self, method: str, but: str = "") -> None:
        """Raise an InputError if any graph setting was changed, for an input of similarities."""
        for name in self.changed_among(GraphOptions.model_fields):
            if name != but:
                raise InputError(
                    f"{method}.{name} says how to compute similarities, but the input holds them "
                    "already. Leave it out."
                )

    def proximity(self, kind: Kind) -> MeasureSpec:
        """Resolve the measure and the weighting for an input of some kind."""
        geometric, weighting = self.measure in _GEOMETRIC, self.weighting
        if weighting == "auto":
            is_text = geometric and kind == "counts"
            weighting = "log-tfidf" if is_text else default_weighting(self.measure)
        if kind == "similarities":
            raise InputError("The input holds similarities already, so none can be computed.")
        if kind == "vectors" and not (geometric and weighting == "counts"):
            raise InputError(
                f"{self.measure} of {weighting} needs counts, and the input holds vectors. "
                f"Use one of {', '.join(_GEOMETRIC)}, with no weighting."
            )
        normalise = weighting.endswith("tfidf") if self.normalise is None else self.normalise
        constant = {"skew": self.alpha, "kl": self.smoothing}.get(self.measure)
        normalise = self.measure == "cosine" or (geometric and normalise)
        return MeasureSpec(self.measure, weighting, normalise, constant)

    def graph(self, kind: Kind) -> GraphSpec:
        """Resolve all the settings into the specification of a graph."""
        proximity = self.proximity(kind)
        default_top = 0 if self.threshold else DEFAULT_TOP
        top = default_top if self.top is None else self.top
        bound: Any = None if top else self.threshold
        if bound and proximity.is_distance:
            if self.scale == "auto":
                raise InputError(
                    "A threshold with no top needs a number as its scale, since auto depends on "
                    "the neighbours. Set scale or top."
                )
            bound = round(-self.scale * math.log(bound), 9) + 1e-9
        scale = self.scale if proximity.is_distance else None
        neighbours = NeighbourSpec(proximity, top, bound)
        return GraphSpec(neighbours, scale, self.threshold, self.symmetrise)
