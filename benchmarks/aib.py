"""The whole tree of agglomerative IB, and whether its costs add up."""

from argparse import ArgumentParser, Namespace
from functools import partial

import numpy as np
from scipy.special import xlogy
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.preprocessing import normalize

from benchmarks.inputs import add_input, best_fit, load, timed


def add_arguments(parser: ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("-k", type=int, default=5)


def measure(arguments: Namespace) -> None:
    X, truth = load(arguments)
    best_fit("aib", X[:20], 2)  # Any compiling is done here.
    result, seconds = timed(best_fit, "aib", X, arguments.k)
    p = normalize(X, "l1") / np.count_nonzero(X.getnnz(axis=1))
    rows, columns = (np.ravel(p.sum(axis)) for axis in (1, 0))
    whole = (
        xlogy(p.data, p.data).sum() - xlogy(rows, rows).sum() - xlogy(columns, columns).sum()
    ) / np.log(2)
    print(f"{result.metrics['leaves']:,} leaves in {seconds:.1f} s.")
    print(f"The costs add up to {result.arrays['heights'][-1]:.9f} bits; I(X;Y) is {whole:.9f}.")
    classical, seconds = timed(partial(best_fit, start="rows"), "aib", X, arguments.k)
    print(f"With start=rows it takes {seconds:.1f} s.")
    fits = {"aib": result, "start=rows": classical, "sib": best_fit("sib", X, arguments.k)}
    for name, found in fits.items():
        ami = f", AMI {adjusted_mutual_info_score(truth, found.labels):.3f}" if truth else ""
        print(f"{name} at k={arguments.k}: I(T;Y) {found.objective:.4f}{ami}")
