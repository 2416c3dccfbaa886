"""The checks on a graph that the methods which need positive similarities have in common."""

from typing import Any

from scipy.sparse import csr_array

from narrows.errors import InputError
from narrows.matrix.kinds import GRAPH
from narrows.matrix.square import keep_entries
from narrows.model.problem import Problem


def refuse_negatives(problem: Problem[Any], method: str) -> None:
    """Raise InputError if the input holds similarities, some of which are negative."""
    if problem.matrix.kind == "similarities" and problem.matrix.is_signed:
        raise InputError(f"{method} needs similarities of 0 or more. Shift or clip the negatives.")


def positive_edges(problem: Problem[Any]) -> csr_array:
    """Return the positive entries of the graph, or else of the input. There must be some."""
    edges = problem.matrices.get(GRAPH, problem.matrix).whole()
    edges = keep_entries(edges, edges.data > 0)
    if not edges.nnz:
        raise InputError("No row is similar to any other. Check the input, or the threshold.")
    return edges
