"""The setting by which a method that is not meant for wide, sparse counts reduces them first."""

from collections.abc import Container
from dataclasses import replace
from typing import ClassVar, Self

from pydantic import Field, model_validator

from narrows.errors import InputError
from narrows.matrix.blocked import Matrix
from narrows.matrix.kinds import REDUCED, Kind
from narrows.model.graph import GraphOptions, GraphSpec
from narrows.model.method import Metric
from narrows.model.settings import Settings

DIMENSIONS = "dimensions"  # the parameter, and the metric in which a run records how many it used
DEFAULT_DIMENSIONS = 100
LATENT_METRICS = {DIMENSIONS: Metric("latent dimensions", 0)}
_OTHER_ROWS = "weighting", "standardise", "normalise", "measure"


def latent_rank(matrix: Matrix, most: int) -> int:
    """Return the number of dimensions to which a matrix is reduced, or 0 if it stays as it is.

    At least half of its singular values are left over, so that the largest of those measures noise.
    """
    if matrix.kind != "counts" or matrix.shape[1] <= most:
        return 0
    rank = min(most, len(matrix.filled_rows()) // 2, matrix.shape[1] // 2)
    return rank if rank > 1 else 0


def latent_metrics(rank: int) -> dict[str, int]:
    """Return what a result records of its reduction, which is nothing if it made none."""
    return {DIMENSIONS: rank} if rank else {}


class LatentParams(Settings):
    """The parameters of a method that works on the latent dimensions of wide counts.

    `about_columns` names further parameters whose values refer to the unreduced rows. A change to
    one of them turns the default reduction off.
    """

    about_columns: ClassVar[tuple[str, ...]] = ()

    dimensions: int | None = Field(
        None,
        ge=0,
        le=1000,
        description="the most latent dimensions to which counts are reduced, or 0 to keep the "
        "columns; by default 100",
    )

    @model_validator(mode="after")
    def _check_dimensions(self) -> Self:
        if self.dimensions == 1:
            raise ValueError("dimensions = 1 would put all rows at one point. Give 2 or more")
        if self.dimensions and (changed := self.changed_among(_OTHER_ROWS)):
            raise ValueError(f"dimensions fixes how rows are weighted. Leave out {changed[0]}")
        return self

    @property
    def most_dimensions(self) -> int:
        if self.dimensions is not None:
            return self.dimensions
        return 0 if self.changed_among(_OTHER_ROWS + self.about_columns) else DEFAULT_DIMENSIONS

    def rank(self, matrix: Matrix) -> int:
        """Return the number of latent dimensions for a matrix, or 0 if it is not reduced."""
        if self.dimensions and matrix.kind != "counts":
            raise InputError(
                f"The parameter {DIMENSIONS} reduces counts, and the input holds {matrix.kind}. "
                "Leave it out. Vectors are reduced by `reduce`."
            )
        return latent_rank(matrix, self.most_dimensions)


def latent_dimensions(params: Settings, matrix: Matrix, inputs: Container[str]) -> int:
    """Return the rank for any method. If `inputs` has a stored reduction, that is the default."""
    if not isinstance(params, LatentParams) or (REDUCED in inputs and params.dimensions is None):
        return 0
    return params.rank(matrix)


class LatentGraphParams(LatentParams, GraphOptions):
    """The settings of a graph of neighbours that are sought in the latent dimensions."""

    about_columns = ("threshold", "scale")

    def graph(self, kind: Kind) -> GraphSpec:
        spec, most = super().graph(kind), self.most_dimensions if kind == "counts" else 0
        return replace(spec, neighbours=replace(spec.neighbours, dimensions=most))
