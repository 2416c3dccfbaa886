"""Themes across the batches of some cells, beside Harmony with Leiden, or across languages."""

import random
from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import scale

import narrows
from benchmarks.inputs import labelled_texts, let_transformers_load

GENES, COMPONENTS, NEIGHBOURS = 2000, 30, 15
THETAS = 2, 5  # how hard Harmony mixes the batches. The first is its default.


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help=".h5ad, or .jsonl.gz with text; both with label")
    parser.add_argument("--across", required=True)
    parser.add_argument("-k", type=int, required=True)
    parser.add_argument("--seeds", type=int, default=3)


def _harmony_and_leiden(cells, column: str, k: int, theta: int) -> np.ndarray:
    """Follow scanpy's usual steps, and raise the resolution until there are k clusters."""
    import harmonypy
    import igraph

    counts = cells.X.toarray()
    logs = np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True))
    variable = logs[:, np.argsort(-logs.var(axis=0))[:GENES]]
    components = PCA(COMPONENTS, random_state=0).fit_transform(scale(variable).clip(max=10))
    mixed = np.asarray(
        harmonypy.run_harmony(components, cells.obs, column, theta=theta, verbose=False).Z_corr
    )
    mixed = mixed if len(mixed) == len(counts) else mixed.T  # That depends on its version.
    edges = np.column_stack(kneighbors_graph(mixed, NEIGHBOURS).nonzero())
    graph = igraph.Graph(len(counts), edges.tolist()).simplify()
    random.seed(0)
    for resolution in np.geomspace(0.01, 3, 40):
        found = graph.community_leiden("modularity", resolution=resolution)
        if len(found) >= k:
            break
    return np.array(found.membership)


def _show(title: str, rows: pd.DataFrame, column: str, labels: np.ndarray) -> None:
    ari = adjusted_rand_score(rows["label"], labels)
    ami = adjusted_mutual_info_score(rows["label"], labels)
    with_group = adjusted_mutual_info_score(rows[column], labels)
    print(f"{title}: ARI {ari:.3f}, AMI {ami:.3f}, AMI with {column} {with_group:.3f}", flush=True)


def _of_cells(path: Path, column: str, k: int) -> None:
    import anndata

    whole = anndata.read_h5ad(path)
    _show("Without across", whole.obs, column, narrows.Themes(k).fit_predict(whole))
    cases = {"All cells": whole}
    for group, label in whole.obs.groupby([column, "label"], observed=True).groups:
        is_removed = (whole.obs[column] == group) & (whole.obs["label"] == label)
        cases[f"No {label} in {group}"] = whole[~is_removed].copy()
    for title, cells in cases.items():
        model = narrows.Themes(k, across=column).fit(cells)
        _show(title, cells.obs, column, model.labels_)
        print("  Particular to:", *model.themes_["particular_to"].dropna())
        for theta in THETAS:
            labels = _harmony_and_leiden(cells, column, k, theta)
            _show(f"  Harmony at theta={theta}, and Leiden", cells.obs, column, labels)


def measure(arguments: Namespace) -> None:
    column, k = arguments.across, arguments.k
    if arguments.input.suffix == ".h5ad":
        _of_cells(arguments.input, column, k)
        return
    let_transformers_load()
    rows = labelled_texts(arguments.input)
    for title, across in ("Languages as found", None), (f"Across {column}", column):
        for seed in range(arguments.seeds):
            model = narrows.Themes(k, embed=True, across=across, random_state=seed)
            _show(f"{title}, seed {seed}", rows, column, model.fit_predict(rows[["text", column]]))
