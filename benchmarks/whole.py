"""From raw text to labels in a new process, beside CountVectorizer and sib-clustering."""

import subprocess
import sys
from argparse import ArgumentParser, Namespace
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score

import narrows
from benchmarks.inputs import add_input, load, timed
from benchmarks.process import command_seconds

PEER = """
import gzip, json, sys
from sib import SIB
from sklearn.feature_extraction.text import CountVectorizer
with (gzip.open if sys.argv[1].endswith(".gz") else open)(sys.argv[1], "rt") as lines:
    texts = [json.loads(line)["text"] for line in lines]
X = CountVectorizer(max_features=10000, stop_words="english").fit_transform(texts)
SIB(int(sys.argv[2]), random_state=0, n_jobs=2, n_init=10).fit(X)
"""


def add_arguments(parser: ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("-k", default="20")
    parser.add_argument("--seeds", type=int, default=5)


def measure(arguments: Namespace) -> None:
    truth = load(arguments)[1]
    ours = "run", arguments.input, "-k", arguments.k
    metrics = []
    for seed in range(arguments.seeds):
        with TemporaryDirectory() as store:
            seconds = command_seconds(*ours, "-o", store, "--seed", seed)
            summary = narrows.open_store(store)._reader.summary(None)
            ami = adjusted_mutual_info_score(truth, summary.labels[0]) if truth else np.nan
            metrics.append((seconds, summary.levels["objective"][0], ami))
    seconds, bits, ami = np.median(metrics, axis=0)
    print(f"narrows, median of {len(metrics)}: {seconds:.1f} s, I(T;Y) {bits:.4f}, AMI {ami:.3f}")
    theirs = sys.executable, "-c", PEER, arguments.input, arguments.k
    peer = timed(subprocess.run, theirs, check=True, capture_output=True)[1]
    print(f"CountVectorizer and sib-clustering: {peer:.1f} s, {peer / seconds:.1f} times as long")
