"""Top-30 cosine neighbours of tf-idf rows beside sparse_dot_topn, on one thread."""

from argparse import ArgumentParser, Namespace

import numpy as np
from sklearn.feature_extraction.text import TfidfTransformer
from sparse_dot_topn import sp_matmul_topn

import narrows
from benchmarks.inputs import add_input, load, timed

TOP = 30


def add_arguments(parser: ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("--repeats", type=int, default=3)


def measure(arguments: Namespace) -> None:
    X = TfidfTransformer(sublinear_tf=True).fit_transform(load(arguments)[0])
    transposed = X.T.tocsr()
    narrows.similarity(X[:99])  # Compile, or load the compiled code, off the clock.
    seconds = []
    for _ in range(arguments.repeats):
        ours, our_time = timed(narrows.similarity, X, "cosine", TOP, n_jobs=1)
        theirs, their_time = timed(sp_matmul_topn, X, transposed, TOP + 1)  # with the row itself
        seconds.append((our_time, their_time))
    our_time, their_time = np.median(seconds, axis=0)
    print(
        f"narrows {our_time:.2f} s, sparse_dot_topn {their_time:.2f} s: "
        f"{their_time / our_time:.1f} times faster (median of {arguments.repeats})"
    )
    same = tied = 0
    for i in range(X.shape[0]):
        mine, other = (dict(zip(G[[i]].indices, G[[i]].data, strict=True)) for G in (ours, theirs))
        other.pop(i, None)
        last = min(mine.values(), default=0)
        disputed = [(mine | other)[j] for j in mine.keys() ^ other.keys()]
        same += not disputed
        tied += bool(disputed) and np.allclose(disputed, last, rtol=1e-12, atol=0)
    print(
        f"Rows with the same neighbours: {same:,}. Differing only in a tie for the last place: "
        f"{tied:,}. Otherwise different: {X.shape[0] - same - tied:,}."
    )
