"""What the numbers of a matrix mean, and the names of what a method may be given."""

from typing import Annotated, Literal

from pydantic import Field

MAIN, SECOND = "X", "second"
LINKS = "links"  # square: 1 for rows that must be together, and -1 for rows that must not
DIRECTED = "directed"  # square: similarities that were not symmetric, as they were given
REDUCED = "reduced"  # the rows along their first singular vectors
GRAPH = "graph"  # the one that the method asked for
LABEL, GROUP, SEED = "label", "group", "seed"  # annotations, as matrices of classes
CONSTRAINTS = LINKS, SEED

Kind = Literal["counts", "vectors", "similarities"]
InputKind = Literal[Kind, "distances", "confusion"]  # The last two are stored as similarities.
SQUARE = ("similarities", "distances", "confusion")

# The t of exp(-d / t). "auto" is the mean distance to the 10 nearest neighbours.
Scale = Annotated[float, Field(gt=0)] | Literal["auto"]


def stored_kind(kind: InputKind) -> Kind:
    return kind if kind == "counts" or kind == "vectors" else "similarities"
