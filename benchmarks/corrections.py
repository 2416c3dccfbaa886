"""What unseen rows gain from correcting the rows of the export `review`, beside random rows."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.inputs import labelled_texts, themes_in

UNSEEN = 0.25  # of the rows
DRAWS = 5


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("corpus", type=Path, help=".jsonl.gz, with text and label")
    parser.add_argument("--words", action="store_true", help="use no embeddings")


def measure(arguments: Namespace) -> None:
    rows = labelled_texts(arguments.corpus)
    unseen = rows.sample(frac=UNSEEN, random_state=0)
    seen = rows.drop(unseen.index)
    with TemporaryDirectory() as folder:
        names = sorted(set(rows["label"]))
        store = Path(folder, "store")
        model = themes_in(store, seen[["text"]], codebook=names, embed=not arguments.words)

        def accuracy() -> float:
            return np.mean(model.assign(unseen["text"])["name"] == unseen["label"])

        def after_correcting(ids: list[int]) -> float:
            model.move(seen.loc[ids, ["label"]].rename(columns={"label": "name"}))
            corrected = accuracy()
            model.undo()
            return corrected

        asked = model.review()["id"].astype(int).tolist()
        print(f"Before: {accuracy():.3f}")
        print(f"After the {len(asked)} rows that narrows asks about: {after_correcting(asked):.3f}")
        draws = [seen.sample(len(asked), random_state=seed).index.tolist() for seed in range(DRAWS)]
        print("After random ones:", *(f"{after_correcting(ids):.3f}" for ids in draws))
