"""Reading in small parts gives what reading in one gives, in memory that the parts bound."""

import gc
import tracemalloc
from collections import Counter

import numpy as np
import pytest
from planted import topics, write_corpus
from reading import dataset, read
from reference import ordering
from scipy.sparse import csc_array, save_npz
from tickets import messages

from narrows.io.annotations import first_repeat
from narrows.io.cleaning.content_order import order_by_content
from narrows.io.cleaning.originals import find_originals
from narrows.io.cleaning.repeats import find_repeats
from narrows.io.locate import spans
from narrows.io.text import vocabulary
from narrows.matrix import blocked
from narrows.matrix.classes import class_blocks, class_matrix, encode_classes
from narrows.matrix.cleaning import Fingerprints
from narrows.matrix.scratch import columns, files
from narrows.matrix.scratch.columns import Column
from narrows.matrix.scratch.staging import HERE, Staging
from narrows.matrix.scratch.strings import StringColumn
from narrows.store import artifacts
from narrows.store.ingest import columns as writing
from narrows.store.ingest.dataset_writing import save_dataset
from narrows.store.root import Store

THEMES = {"clean": True, "language": "english", "keep_text": True, "label_column": "label"}


def use_small_parts(monkeypatch):
    monkeypatch.setattr(spans, "SPAN", 2000)
    monkeypatch.setattr(columns, "ROWS_AT_ONCE", 37)
    monkeypatch.setattr(vocabulary, "WORDS_AT_ONCE", 100)
    monkeypatch.setattr(Staging, "bytes_at_once", 5000)
    monkeypatch.setattr(Staging, "sorted_at_once", 300)
    monkeypatch.setattr(writing, "CHUNKS_PER_JOB", 2)


@pytest.fixture
def corpus(tmp_path):
    texts = messages(30)[0]
    texts += ["n/a", *texts[:20], *(f"{text} Yes" for text in texts[10:30]), *["too slow"] * 50]
    rows = [{"id": f"é{i}", "label": "ab "[i % 3], "text": text} for i, text in enumerate(texts)]
    return write_corpus(tmp_path / "texts.jsonl", rows)


@pytest.mark.parametrize(
    "options",
    [
        THEMES,
        THEMES | {"keep_text": False, "snippets": False, "max_features": 30, "min_df": 3},
        {"id_column": "none", "max_features": 25, "keep_words": "yes"},
        {"rows": "words", "max_features": 20, "min_count": 3},
    ],
)
def test_the_stored_bytes_do_not_depend_on_the_parts(corpus, tmp_path, monkeypatch, options):
    def stored(name):
        store = Store(tmp_path / name)
        store.create()
        artifact = save_dataset(store, dataset(corpus, **options)).artifact
        return artifact.record, artifact.digests, read(corpus, **options).notes

    monkeypatch.setattr(artifacts, "CHUNK", 4096)
    whole = stored("whole")
    use_small_parts(monkeypatch)
    assert stored("parts") == whole


def test_a_large_matrix_is_stored_in_the_computed_order(tmp_path, monkeypatch):
    use_small_parts(monkeypatch)
    monkeypatch.setattr(blocked, "MOST_SHUFFLED", 50)
    X = topics(100, 20)[0]
    save_npz(tmp_path / "m.npz", csc_array(X))
    data = dataset(tmp_path / "m.npz")
    order = [ordering.feistel(row, X.shape[0]) for row in range(X.shape[0])]
    assert [*data.position] == blocked.stored_order(X.shape[0]).tolist() == order
    assert [*data.rows["id"]] == [*map(str, order)]
    assert (data.matrix("X").whole() != X[order]).nnz == 0


def drifting_sketches(rng, rows):
    """Half the rows are an earlier one with some bytes changed, so that repeats form chains."""
    sketches = rng.integers(256, size=(rows, 64), dtype=np.uint8)
    for row in range(1, rows, 2):
        is_copied = rng.random(64) < 0.85
        sketches[row, is_copied] = sketches[max(0, row - rng.choice([2, 2, 2, 41])), is_copied]
    sketches[::19] = 0
    return sketches


@pytest.mark.parametrize("rows_at_once", [1000, 37])
def test_originals_and_order_equal_the_references(monkeypatch, rows_at_once):
    rng = np.random.default_rng(0)
    sketches = drifting_sketches(rng, 300)
    column = Column.of(sketches.ravel())
    keys = rng.choice(rng.integers(2**64, size=100, dtype=np.uint64), 300)
    keys[::7] = 0
    monkeypatch.setattr(columns, "ROWS_AT_ONCE", rows_at_once)
    assert [*find_originals(column, HERE)] == ordering.originals(sketches)
    order = order_by_content(Column.of(keys), HERE)
    assert [*order.positions] == ordering.order_by_content(keys.tolist())
    assert (order.places[:] == np.argsort(order.positions[:])).all()


def test_the_first_repeated_id_is_found_in_any_bucket(monkeypatch):
    monkeypatch.setattr(Staging, "bytes_at_once", 500)
    rng = np.random.default_rng(0)
    for _ in range(30):
        ids = [*map(str, rng.integers(600, size=40))]
        pairs = [(ids.index(name), row) for row, name in enumerate(ids) if ids.index(name) < row]
        assert first_repeat(ids) == next(iter(pairs), None)
    assert first_repeat(["\u00e9", *map(str, range(30)), "e\u0301"]) == (0, 31)


def test_the_blocks_of_labels_are_those_of_their_matrix(monkeypatch):
    monkeypatch.setattr(blocked, "BLOCK_ROWS", 4)
    names = ["b", "", "a", "b", "", "", "c", "a", "a"]
    matrix = class_matrix(*encode_classes(names))
    width, blocks = class_blocks(StringColumn(names))
    assert width == matrix.shape[1]
    for block, (_, expected) in zip(blocks, matrix.blocks(), strict=True):
        assert [array.tobytes() for array in block] == [array.tobytes() for array in expected]


def test_only_a_large_corpus_keeps_the_words_of_its_small_themes(tmp_path, monkeypatch):
    use_small_parts(monkeypatch)
    monkeypatch.setattr(vocabulary, "USUAL_COLUMNS", 2)
    texts = [
        f"usual common {'loud ' * 20 * (i < 2)}{'niche ' * (i >= 290)}x{i}" for i in range(300)
    ]
    path = write_corpus(tmp_path / "texts.jsonl", [{"text": text} for text in texts])
    assert read(path).columns == ["common", "usual"]
    monkeypatch.setattr(vocabulary, "LARGE_CORPUS", 299)
    assert read(path).columns == ["common", "niche", "usual"]
    assert read(path, max_features=3).columns == ["common", "loud", "usual"]


def test_the_commonest_words_are_found_across_buckets(tmp_path, monkeypatch):
    use_small_parts(monkeypatch)
    tokens = np.char.add("w", np.random.default_rng(0).zipf(1.3, (300, 8)).astype(str))
    path = write_corpus(tmp_path / "texts.jsonl", [{"text": " ".join(row)} for row in tokens])
    counts = Counter(tokens.ravel().tolist())
    ranked = sorted(counts, key=lambda word: (-counts[word], word))
    assert read(path, max_features=40).columns == sorted(ranked[:40])


@pytest.mark.slow
def test_the_memory_for_repeats_ids_and_order_does_not_grow_with_the_rows(monkeypatch):
    def peak(rows):
        rng = np.random.default_rng(0)
        sketches = Column()
        for _ in range(rows // 1000):
            distinct = rng.integers(256, size=(950, 64), dtype=np.uint8)
            sketches.keep(np.vstack([distinct, distinct[:50]]).ravel())
        keys = Column.of(rng.integers(2**64, size=rows, dtype=np.uint64))
        ids = StringColumn(map(str, range(rows)))
        gc.collect()
        tracemalloc.start()
        try:
            repeats = find_repeats(Fingerprints(sketches, keys), HERE)
            assert (repeats.left_out_count, first_repeat(ids)) == (rows // 20, None)
            ids.reordered("", repeats.places, HERE)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    monkeypatch.setattr(columns, "ROWS_AT_ONCE", 10_000)
    monkeypatch.setattr(Staging, "bytes_at_once", 700_000)
    monkeypatch.setattr(files, "IN_MEMORY", 1)
    find_originals(Column.of(np.ones(64, np.uint8)), HERE)  # so that loading a kernel is not traced
    # Other threads are traced too, and can only add to a peak.
    assert min(peak(60_000), peak(60_000)) < 1.15 * peak(20_000)
