"""What the numbers of a matrix mean."""

from typing import Annotated, Literal

from pydantic import Field

Kind = Literal["counts", "vectors", "similarities"]
InputKind = Literal[Kind, "distances", "confusion"]  # The last two are stored as similarities.
SQUARE = ("similarities", "distances", "confusion")

# The t of exp(-d / t). "auto" is the mean distance to the 10 nearest neighbours.
Scale = Annotated[float, Field(gt=0)] | Literal["auto"]


def stored_kind(kind: InputKind) -> Kind:
    return kind if kind == "counts" or kind == "vectors" else "similarities"
