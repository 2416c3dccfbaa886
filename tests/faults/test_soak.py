"""200 seeded kills, freezes and prunes, in every stage, leave the clean answer and nothing else."""

import os
import random
import shutil
import signal
import time
from collections import Counter
from contextlib import suppress

import psutil
from driving import NARROWS, call, finish, kill, listed, start
from planted import documents, write_corpus
from servers import family, until

from narrows import open_store

ROUNDS, FAULTS_PER_STAGE = 5, 5
STAGES = "unpacking", "datasets", "neighbours", "graphs", "runs", "derived", "summaries", "reports"
FLAGS = "-m sib -m pairwise --set pairwise.top=9 -k 3,4 --restarts 4 --checkpoint-minutes 0.001"


def answer(store):
    results = open_store(store)
    return [results.labels(method=m, k=k).tolist() for m in ("sib", "pairwise") for k in (3, 4)]


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != "zombie"
    return False


class Soak:
    """One command, which is started again whenever it has ended."""

    def __init__(self, input, folder, rng, narrows_cli):
        self.store, self.scratch = folder / "out", folder / "tmp"
        self.scratch.mkdir(parents=True)
        self.command = NARROWS, "run", input, "-o", self.store, *FLAGS.split()
        self.rng, self.cli, self.process, self.seen = rng, narrows_cli, None, set()

    def restart(self):
        if self.process:
            ended = finish(self.process)
            assert ended.code in (0, -signal.SIGKILL) or "that tried it died" in ended.err, (
                ended.err
            )
            # Python's fork server prints one if the command is killed while it asks for a worker.
            assert "Traceback" not in ended.err or ended.code == -signal.SIGKILL, ended.err
        flags = ("--workers", 2) if self.rng.random() < 0.6 else ("--cluster", "none")
        self.process = start(*self.command, *flags, TMPDIR=self.scratch)

    def wait_for(self, stage):
        """Return as soon as the running command has written something in the stage, or after it."""
        later = STAGES[max(1, STAGES.index(stage)) :]

        def written():
            found = {path for name in later for path in listed(self.store, f"{name}/*-*")}
            return found | {*listed(self.scratch, "*/*.jsonl" if stage == "unpacking" else "none")}

        if not self.process or self.process.poll() is not None:
            self.restart()
            before = written()
            until(lambda: written() - before or self.process.poll() is not None, pause=0.002)
        else:
            until(lambda: written() or self.process.poll() is not None, pause=0.002)
        time.sleep(self.rng.uniform(0, 0.02))
        self.seen.update(family(self.process))

    def signal(self, how, who):
        """Signal the command, one of its workers or all of them, and return those processes."""
        everyone = family(self.process)
        workers = [p for p in everyone[1:] if is_alive(p) and p.ppid() != self.process.pid]
        chosen = {"command": everyone[:1], "all": everyone}.get(who)
        for process in (chosen := chosen or self.rng.sample(workers, bool(workers)) or everyone):
            with suppress(psutil.NoSuchProcess):
                process.send_signal(how)
        return chosen

    def prune(self):
        if (self.store / "checkpoints/zarr.json").exists():
            self.cli("prune", self.store, "--leftovers", "--yes").ok()

    def fault(self):
        kind = self.rng.choice(["kill", "freeze", "prune"])
        who = self.rng.choice(["command", "worker", "all"])
        if kind == "prune":
            self.prune()
        elif kind == "freeze":
            frozen = self.signal(signal.SIGSTOP, who)
            self.prune()  # A writer that stands still in the middle of an artifact is still alive.
            time.sleep(self.rng.uniform(0, 0.3))
            for process in frozen:
                with suppress(psutil.NoSuchProcess):
                    process.resume()
        else:
            if any(p.pid == self.process.pid for p in self.signal(signal.SIGKILL, who)):
                os.waitid(os.P_PID, self.process.pid, os.WEXITED | os.WNOWAIT)
            if self.rng.random() < 0.3:
                self.prune()  # Workers may outlive their command for a moment.
        return kind


def test_two_hundred_faults(narrows_cli, tmp_path):
    (tmp_path / "in").mkdir()
    write_corpus(tmp_path / "in/corpus.jsonl", documents(3000))
    input = shutil.make_archive(tmp_path / "corpus", "zip", tmp_path / "in")
    call(NARROWS, "run", input, "-o", tmp_path / "clean", *FLAGS.split()).ok()
    rng, faults = random.Random(0), Counter()
    for round in range(ROUNDS):
        soak = Soak(input, tmp_path / str(round), rng, narrows_cli)
        for stage in STAGES:
            for _ in range(FAULTS_PER_STAGE):
                soak.wait_for(stage)
                while soak.process.poll() is not None:  # It has finished, so give it work again.
                    for artifact in soak.store.glob(f"{stage}/*-*"):
                        shutil.rmtree(artifact)
                    soak.wait_for(stage)
                faults[soak.fault()] += 1
        kill(soak.process)
        soak.restart()
        finish(soak.process).ok()
        assert answer(soak.store) == answer(tmp_path / "clean")
        narrows_cli("verify", soak.store).ok()
        until(lambda soak=soak: not any(map(is_alive, soak.seen)), 30)
        assert list(soak.scratch.iterdir()) == []
        assert not list(soak.store.glob("checkpoints/lease*"))
    assert (faults.total(), len(faults)) == (200, 3)
