"""How often the planted k is recommended, and how often any is on noise, beside the silhouette."""

from argparse import ArgumentParser, Namespace

import numpy as np
from sklearn.metrics import silhouette_score

import narrows
from narrows.methods.registry import find_method
from narrows.model.dataset import InputData, build_dataset
from narrows.model.problem import Problem
from narrows.selection.choice_of_k import recommend
from narrows.selection.cross_validation import held_out_scores
from tests.support.planted import NOISE, mixture

KS = range(2, 11)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--cases", type=int, default=50)


def _recommended(X: object) -> int | None:
    sib = find_method("sib")
    matrices = build_dataset(InputData(X), "X").matrices
    problems = (Problem(matrices, sib.params(), k, k) for k in KS)
    return recommend({p.k: held_out_scores(sib, p, [p.k])[p.k] for p in problems}).k


def measure(arguments: Namespace) -> None:
    seeds, ours, peer, false = range(100, 100 + arguments.cases), 0, 0, 0
    for seed in seeds:
        X, truth = mixture(seed)
        ours += _recommended(X) == truth.max() + 1
        fits = (narrows.SIB(k, 0, n_jobs=1, n_init=3).fit_predict(X) for k in KS)
        widths = [silhouette_score(X, labels, metric="cosine") for labels in fits]
        peer += KS[np.argmax(widths)] == truth.max() + 1
        rng = np.random.default_rng(seed)
        draw = list(NOISE.values())[seed % len(NOISE)]
        false += _recommended(draw(rng, (rng.integers(50, 2000), 120))) is not None
    print(f"Of {len(seeds)} planted cases, held-out finds k in {ours}, the silhouette in {peer}.")
    print(
        f"Of {len(seeds)} cases of noise, held-out recommends a k in {false}; the silhouette must."
    )
