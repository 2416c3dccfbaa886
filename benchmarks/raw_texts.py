"""`narrows themes --embed` beside BERTopic with its own embedding, from a file of raw texts.

Each is a new process that may use every CPU, so its time includes imports and loading the model.
A first run on a few texts downloads the models and fills the caches. BERTopic reads the first 256
word pieces of a text, and narrows all of it.
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_mutual_info_score

import narrows
from benchmarks.process import Usage, watch
from benchmarks.updates import read_corpus

WARM_UP = 100  # texts

# It also gives the time without the imports. -P keeps our folder `kernels` from transformers.
BERTOPIC = """
import json, sys, time
import numpy as np
from bertopic import BERTopic

started = time.perf_counter()
with open(sys.argv[1]) as lines:
    texts = [json.loads(line)["text"] for line in lines]
labels, _ = BERTopic().fit_transform(texts)
np.savez(sys.argv[2], labels=labels, seconds=time.perf_counter() - started)
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("corpora", nargs="+", type=Path, help=".jsonl.gz, with text and label")
    parser.add_argument("--rows", type=int, help="draw only so many texts of each")


def _cells(usage: Usage, truth: pd.Series, labels: np.ndarray) -> str:
    cpu_seconds = usage.command_cpu + usage.other_cpu
    ami = adjusted_mutual_info_score(truth, labels)
    return f"{usage.seconds:.1f} | {cpu_seconds:.1f} | {ami:.3f}"


def _compare(corpus: pd.DataFrame) -> str:
    with TemporaryDirectory() as name:
        texts = Path(name, "texts.jsonl")
        store = Path(name, "store")
        result = Path(name, "bertopic.npz")
        corpus[["text"]].to_json(texts, orient="records", lines=True)
        ours = watch("themes", texts, "-o", store, "--embed", quiet=True)
        theirs = watch(texts, result, quiet=True, program=(sys.executable, "-P", "-c", BERTOPIC))
        if ours.code or theirs.code:
            sys.exit(f"narrows exited with {ours.code}, and BERTopic with {theirs.code}.")
        with np.load(result) as saved:
            cells = [
                _cells(ours, corpus["label"], narrows.open_store(store).labels()),
                _cells(theirs, corpus["label"], saved["labels"]),
                f"{saved['seconds']:.1f}",
                f"{theirs.seconds / ours.seconds:.2f}",
            ]
    return " | ".join(cells)


def measure(arguments: Namespace) -> None:
    corpora = {path.name.partition(".")[0]: read_corpus(path) for path in arguments.corpora}
    _compare(next(iter(corpora.values())).sample(WARM_UP, random_state=0))
    print("| Corpus | Texts | Seconds | CPU | AMI | BERTopic | CPU | AMI | Its fit alone | Ratio |")
    print("|---" * 10 + "|")
    for name, corpus in corpora.items():
        if arguments.rows and arguments.rows < len(corpus):
            corpus = corpus.sample(arguments.rows, random_state=0)
        print(f"| {name} | {len(corpus):,} | {_compare(corpus)} |", flush=True)
