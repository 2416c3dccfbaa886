"""The kinds of matrix, and the names of the inputs that a method may receive."""

from typing import Literal

MAIN, SECOND = "X", "second"
LINKS = "links"  # square: 1 for rows that must be together, and -1 for rows that must not
DIRECTED = "directed"  # square: similarities that were not symmetric, as they were given
REDUCED = "reduced"  # the rows' coordinates under a truncated SVD
GRAPH = "graph"  # the neighbour graph that the method asked for
LABEL, GROUP, SEED = "label", "group", "seed"  # annotations, as one-hot matrices
CONSTRAINTS = LINKS, SEED
# These annotations hold a row's whole text, its other columns as a JSON object, and its embedding
# until that becomes landmark columns.
FULL_TEXT, FIELDS, VECTOR = "text", "fields", "vector"
CLEAN_TEXT = "clean_text"  # what is embedded, if that is not the whole text
LANGUAGE = "language"  # that of each text, if a corpus has several
LENGTH = "length"  # the number of a text's words, if some of them got no column

Kind = Literal["counts", "vectors", "similarities"]
InputKind = Literal[Kind, "distances", "confusion"]  # The last two are stored as similarities.
SQUARE = ("similarities", "distances", "confusion")


def stored_kind(kind: InputKind) -> Kind:
    """Return the kind under which an input of some kind is stored."""
    return kind if kind == "counts" or kind == "vectors" else "similarities"


def document_of(passage: str) -> str:
    """Return the id of a document, given that of one of its passages, such as report/3."""
    return passage.rpartition("/")[0]
