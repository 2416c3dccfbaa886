"""New themes and outliers, on a corpus from which some classes are held back for a later batch."""

import gzip
import json
from argparse import ArgumentParser, Namespace
from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import narrows
from benchmarks.inputs import timed

LATER, PURE, STRANGERS = 0.2, 0.7, 300


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("corpus", type=Path, help="a .jsonl.gz with id, text and label")
    parser.add_argument("other", type=Path, help="another, whose texts are the outliers")
    parser.add_argument("--held", type=int, default=4, help="the classes to hold back")
    parser.add_argument("--draws", type=int, default=10)


def read_corpus(path: Path) -> pd.DataFrame:
    with gzip.open(path) as lines:
        return pd.DataFrame(map(json.loads, lines))


def _updated(model: narrows.Themes, later: pd.DataFrame) -> tuple[pd.DataFrame, float]:
    """Return the later rows as they are placed, with a column for those in new themes."""
    rows, names = model.rows(), model.themes_.set_index("theme")["name"]
    model, seconds = timed(deepcopy(model).update, later)
    after = model.rows()
    assert after[: len(rows)][rows.columns].equals(rows), "An old row has changed."
    assert model.themes_.set_index("theme")["name"][names.index].equals(names), (
        "A name has changed."
    )
    added = after[len(rows) :].reset_index(drop=True)
    return added.assign(is_new=added["theme"] > names.index.max()), seconds


def measure(arguments: Namespace) -> None:
    corpus, other, found = read_corpus(arguments.corpus), read_corpus(arguments.other), []
    for seed in range(arguments.draws):
        rng = np.random.default_rng(seed)
        held = rng.choice(corpus["label"].unique(), arguments.held, replace=False)
        is_held, is_later = corpus["label"].isin(held), rng.random(len(corpus)) < LATER
        model = narrows.Themes(random_state=seed).fit(corpus[~is_held & ~is_later])
        ordinary = corpus[~is_held & is_later]

        rows, seconds = _updated(model, corpus[is_held | is_later])
        shares = rows[rows["is_new"]].groupby("theme")["label"].value_counts(normalize=True)
        hits = {label for (_, label), share in shares.items() if share >= PURE} & {*held}
        same = _updated(model, ordinary)[0]
        strangers = other.sample(STRANGERS, random_state=seed).assign(
            label="", id=lambda t: "x" + t["id"]
        )
        mixed = _updated(model, pd.concat([ordinary, strangers]))[0]
        is_strange = mixed["label"] == ""
        found.append({
            "Held classes found": len(hits) / len(held),
            "New themes": rows.loc[rows["is_new"], "theme"].nunique(),
            "Seconds": seconds,
            "New themes with none held": same.loc[same["is_new"], "theme"].nunique(),
            "AUC of the fit": roc_auc_score(is_strange, -mixed["fit"]),
            "Strangers flagged": mixed["outlier"][is_strange].mean(),
            "Ordinary rows flagged": mixed["outlier"][~is_strange].mean(),
        })  # fmt: skip
    print(pd.DataFrame(found).agg(["mean", "min", "max"]).T.round(3))
