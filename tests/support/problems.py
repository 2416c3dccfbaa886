"""Problems for the methods, built as a sweep would build them."""

from dataclasses import replace

from narrows.matrix.blocked import in_memory, stored_order
from narrows.matrix.classes import classes_of
from narrows.matrix.kinds import GRAPH, GROUP, MAIN, REDUCED, SEED
from narrows.methods.registry import METHODS, find_method
from narrows.model.dataset import InputData, build_dataset
from narrows.model.problem import Problem
from narrows.model.result import to_input_order
from narrows.neighbours.assembly import assemble
from narrows.neighbours.search import find_neighbours, parts
from narrows.preprocess.reduction import reduced
from narrows.selection.cross_validation import held_out_scores

# Those that take counts, a k and nothing else.
PLAIN = [
    name
    for name, method in METHODS.items()
    if "counts" in method.inputs.kinds
    and not method.inputs.required
    and not method.outputs.finds_k(method.params())
]


def pose(
    name, X, k, seed=0, kind="counts", params=None, second=None, links=None, reduce=None, **rows
):
    method = find_method(name)
    rows = {key.replace("seeds", SEED): list(map(str, values)) for key, values in rows.items()}
    other = None if second is None else InputData(second, kind)
    data = build_dataset(InputData(X, kind, rows, second=other, links=links), "X")
    if reduce:
        data.matrices[REDUCED] = reduced(data.matrices[MAIN], reduce)
    names = [n for n in method.inputs.required if n in data.digests][:1]
    names += [n for n in method.inputs.optional if n in data.digests]
    problem = Problem(
        {n: data.matrix(n) for n in (MAIN, *names)}, method.params(**params or {}), k, seed
    )
    method.inputs.check(problem)
    spec = method.inputs.graph(problem.params, problem.matrix.kind)
    if spec and method.inputs.needs_graph(problem.params, problem.matrix):
        sets = classes_of(data.matrix(GROUP)) if spec.neighbours.between else None
        lists = (
            find_neighbours(problem.matrix, spec.neighbours, part, sets=sets)
            for part in parts(X.shape[0])
        )
        problem.matrices[GRAPH] = in_memory(assemble(lists, spec), "similarities")
    return problem


def best(name, X, k, restarts=4, **posed):
    """The best restart, and its labels in input order."""
    method, problem = find_method(name), pose(name, X, k, **posed)
    results = (method.fit(replace(problem, seed=seed)) for seed in range(restarts))
    result = min(results, key=lambda result: method.objective.rank(result.objective))
    return result, to_input_order(result.labels, stored_order(X.shape[0]))


def scores(X, ks, method="sib", kind="counts"):
    """The held-out scores at each k."""
    record = METHODS[method]
    problem = Problem(build_dataset(InputData(X, kind), "X").matrices, record.params(), max(ks), 0)
    return held_out_scores(record, problem, list(ks))
