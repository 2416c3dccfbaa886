"""The sweeps that several tests share."""

import json

from driving import NARROWS, call, finished_runs
from planted import topics, write_corpus
from released import quietly
from scipy.sparse import save_npz
from servers import until

from narrows import open_store

KS, RESTARTS = range(3, 7), 12
RUNS = len(KS) * RESTARTS


class Finished:
    """A store with two sweeps of `documents()`: one on a graph, and then one of sib at k = 2..5."""

    SWEEPS = "-m pairwise --set pairwise.top=9 -k 3,4 --restarts 2", "-k 2..5 --restarts 2"

    def __init__(self, folder, scheduler):
        self.input, self.store = write_corpus(folder / "corpus.jsonl"), folder / "out"
        self._scheduler = scheduler
        self.run(self.store)

    def run(self, store):
        """Do whatever a store lacks of the two sweeps."""
        for flags in self.SWEEPS:
            places = str(self.input), "-o", str(store), "--scheduler", self._scheduler
            quietly("run", *places, *flags.split())


class Clean:
    """A sweep that is run in many ways, and must always give this answer.

    Its clusters overlap, so that another seed or order would show in the labels.
    """

    def __init__(self, folder):
        self.input, self.store = folder / "m.npz", folder / "out"
        save_npz(self.input, topics(12000, 100, 5, tokens=15, boost=1)[0])
        call(*self.command(self.store, "--workers", 1)).ok()
        self.answer = answer(self.store)

    def settings(self, store):
        return {"input": str(self.input), "output": str(store), "k": list(KS), "restarts": RESTARTS}

    def arguments(self, store, *flags, input=None):
        ks = f"{KS[0]}..{KS[-1]}"
        return "run", input or self.input, "-o", store, "-k", ks, "--restarts", RESTARTS, *flags

    def command(self, store, *flags, input=None):
        return NARROWS, *self.arguments(store, *flags, input=input)


def answer(store, sweep=None):
    results = open_store(store, sweep)
    labels = [results.labels(k=k).tolist() for k in KS]
    return labels, results.runs["objective"].tolist(), results.levels()["held_out"].tolist()


def wait_for_runs(process, store, count):
    def has_them():
        assert process.poll() is None, process.communicate()
        return len(finished_runs(store)) >= count

    until(has_them, pause=0.01)


def write_config(path, settings):
    path.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))
    return path
