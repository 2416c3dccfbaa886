"""An input that the workers read gives the data set that the command reads by itself."""

import gzip
import json
import re

import pandas as pd
import pytest
from driving import snapshot
from planted import documents, topics, write_corpus
from reading import WRITERS
from tickets import messages

from narrows.flows.config.compute import ExecutorOptions
from narrows.flows.executors.executor import Executor
from narrows.flows.stages import ingest
from narrows.flows.stages.ingest import InputLoader, store_input
from narrows.flows.stages.workers.staging import WorkerStaging
from narrows.io.locate import spans
from narrows.io.options import ReadOptions
from narrows.io.source import Source
from narrows.io.tables import long
from narrows.io.text.counting import Counting
from narrows.matrix import blocked, shuffle
from narrows.matrix.scratch import columns
from narrows.query import new_rows
from narrows.store import artifacts, matrices
from narrows.store.datasets import open_dataset
from narrows.store.root import Store


@pytest.fixture(autouse=True)
def large(monkeypatch):
    """So that a tiny file takes every path that a huge one does."""
    monkeypatch.setattr(ingest, "SMALL_SECONDS", 0)
    monkeypatch.setattr(spans, "SPAN", 3000)
    monkeypatch.setattr(long, "QUICK_BYTES", 0)
    monkeypatch.setattr(WorkerStaging, "sorted_at_once", 300)
    monkeypatch.setattr(WorkerStaging, "bytes_at_once", 6000)
    monkeypatch.setattr(columns, "ROWS_AT_ONCE", 50)
    monkeypatch.setattr(artifacts, "CHUNK", 256)
    monkeypatch.setattr(matrices, "CHUNKS_PER_JOB", 2)


@pytest.fixture
def compare(scheduler, tmp_path):
    def call(path, **options):
        store = Store(tmp_path / "store")
        source, again = (Source(str(path), ReadOptions.parse(options)) for _ in range(2))
        expected, notes = InputLoader(store, source).read()
        with Executor(ExecutorOptions(scheduler=scheduler)) as executor:
            stored = open_dataset(store, store_input(store, again, executor)[0])
        assert (stored.key, InputLoader(store, again).record["notes"]) == (expected.key, notes)
        for name, matrix in expected.matrices.items():
            assert (stored.matrix(name).whole() != matrix.whole()).nnz == 0
        assert store.collection("checkpoints").keys() == []

    return call


@pytest.mark.parametrize("name", ["csc.npz", "m.mtx", "long.tsv", "m.svm", "tenx", "m.h5ad"])
def test_matrices(compare, tmp_path, name):
    WRITERS[name](tmp_path / name, topics(60, 20)[0].toarray())
    compare(tmp_path / name)


def _write_texts(path):
    frame = pd.DataFrame(documents(60))
    if path.suffix == ".parquet":
        frame.set_index("id").rename_axis(None).to_parquet(path, row_group_size=13)
    elif path.suffix == ".csv":
        frame.to_csv(path, index=False)
    elif path.suffix == ".txt":
        path.write_text("\n\n".join(frame["text"]))
    elif path.suffix == ".gz":
        path.write_bytes(gzip.compress(frame.to_json(orient="records", lines=True).encode()))
    elif path.suffix:
        write_corpus(path, documents(60))
    else:
        path.mkdir()
        for row in frame.itertuples():
            (path / f"{row.id}.txt").write_text(row.text)
    return path


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.jsonl", {"label_column": "label", "reduce": 3}),
        ("a.jsonl", {"rows": "words", "group_column": "label", "min_count": 2}),
        ("a.jsonl.gz", {"transpose": True}),
        ("a.parquet", {"label_column": "label"}),
        ("a.csv", {}),
        ("a.txt", {}),
        ("folder", {"format": "files"}),
    ],
)
@pytest.mark.slow
def test_texts(compare, tmp_path, name, options):
    compare(_write_texts(tmp_path / name), **options)


@pytest.mark.slow
def test_cleaning_by_tasks_gives_what_one_process_gives(
    narrows_cli, scheduler, tmp_path, monkeypatch
):
    texts = messages(25)[0]
    signed = [f"<p>{text}</p><p>Sent from my phone</p>" for text in texts[:40]]
    batches = [*texts, "n/a", *signed], [*messages(5, seed=1)[0], *(f"{t}!" for t in texts[:5])]
    first, later = (
        write_corpus(tmp_path / f"{number}.jsonl", [{"text": text} for text in batch])
        for number, batch in enumerate(batches)
    )

    def rows(store, *flags):
        narrows_cli("themes", first, "-o", store, "-k", 4, "--restarts", 2, *flags).ok()
        narrows_cli("update", store, later, *flags).ok()
        return narrows_cli("export", store, "--what", "rows").rows()

    by_tasks = rows(tmp_path / "tasks", "--scheduler", scheduler)
    monkeypatch.setattr(spans, "SPAN", 2**20)
    monkeypatch.setattr(ingest, "SMALL_SECONDS", 60)
    assert rows(tmp_path / "here") == by_tasks
    repeated = [row["repeats"] for row in by_tasks if row["repeats"]]
    assert repeated == [*map(str, [*range(40), *range(5)])]


@pytest.mark.parametrize("name", ["a.jsonl", "m.npz"])
def test_workers_that_cannot_see_the_input(compare, tmp_path, monkeypatch, name):
    monkeypatch.setattr(WorkerStaging, "shares", lambda *_: False)
    if name in WRITERS:
        WRITERS[name](tmp_path / name, topics(60, 20)[0].toarray())
    compare(tmp_path / name if name in WRITERS else _write_texts(tmp_path / name))


def test_an_interrupted_reading_goes_on_from_its_intact_parts(narrows_cli, tmp_path, monkeypatch):
    corpus, store, counted = _write_texts(tmp_path / "a.jsonl"), tmp_path / "store", []
    command = "run", corpus, "-o", store, "--prepare-only", "--cluster", "none"

    def unplugged(*_):
        raise OSError("unplugged")

    with monkeypatch.context() as patch:
        patch.setattr(shuffle, "_deal", unplugged)
        assert narrows_cli(*command).code == 1
    assert "checkpoints" in narrows_cli("prune", store, "--leftovers").ok().out
    parts = sorted(store.glob("checkpoints/*/0.bin"))
    parts[1].write_bytes(b"torn")

    run = Counting.run
    monkeypatch.setattr(Counting, "run", lambda *given: counted.append(1) or run(*given))
    assert "goes on from the parts" in narrows_cli(*command).ok().err
    assert (len(parts) > 2, len(counted), [*store.glob("checkpoints/*-*")]) == (True, 1, [])


@pytest.mark.parametrize(
    ("line", "message"), [("{", "line 61"), (json.dumps(documents(60)[0]), "is also on line 1")]
)
def test_a_mistake_in_a_late_span_names_its_line(narrows_cli, tmp_path, line, message):
    corpus = _write_texts(tmp_path / "a.jsonl")
    corpus.write_text(corpus.read_text().rstrip() + f"\n{line}\n")
    narrows_cli("run", corpus, "-o", tmp_path / "store").refused(message)


def test_a_forbidden_value_that_a_worker_meets_is_named(narrows_cli, tmp_path):
    X = topics(60, 20)[0].toarray()
    X[50, 3] = -2
    WRITERS["m.mtx"](tmp_path / "m.mtx", X)
    outcome = narrows_cli("run", tmp_path / "m.mtx", "-o", tmp_path / "store")
    outcome.refused("holds -2 at row 50")


def test_workers_assign_as_the_command_does(
    narrows_cli, finished, finished_copy, scheduler, monkeypatch
):
    command, before = ("assign", finished_copy, finished.input, "--unseen"), snapshot(finished_copy)
    expected = narrows_cli(*command).ok()
    monkeypatch.setattr(blocked, "BLOCK_NONZEROS", 200)
    monkeypatch.setattr(new_rows, "BAND_NONZEROS", 400)
    found = narrows_cli(*command, "--scheduler", scheduler).ok()
    assert (found.out, snapshot(finished_copy)) == (expected.out, before)
    assert int(re.search(r"Assigning (\d+)/", found.err)[1]) > 1


def test_parts_stay_while_another_command_may_be_reading_them(narrows_cli, tmp_path):
    store = Store(tmp_path / "store")
    command = "run", _write_texts(tmp_path / "a.jsonl"), "-o", store.url, "--prepare-only"
    with store.writing():
        store.create()
        narrows_cli(*command).ok()
        assert store.collection("checkpoints").keys()
    narrows_cli(*command).ok()
    assert not store.collection("checkpoints").keys()
