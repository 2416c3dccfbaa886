import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import zarr
from planted import topics

from narrows import DamageError
from narrows.matrix import blocked as blocks
from narrows.methods.sequential import sib
from narrows.model.dataset import InputData, build_dataset
from narrows.model.problem import Problem
from narrows.store import artifacts as entries
from narrows.store import matrices
from narrows.store.datasets import open_dataset
from narrows.store.ingest.dataset_writing import save_dataset
from narrows.store.root import Store


@pytest.fixture
def saved(tmp_path, monkeypatch):
    """A data set of many blocks and chunks, read through a cache that holds a few blocks."""
    monkeypatch.setattr(blocks, "BLOCK_NONZEROS", 500)
    monkeypatch.setattr(entries, "CHUNK", 700)
    monkeypatch.setattr(matrices, "CACHE", matrices.BlockCache(budget=15_000))
    store = Store(tmp_path)
    store.create()
    dataset = build_dataset(InputData(topics(boost=1)[0]), "X")
    save_dataset(store, dataset)
    return store, dataset


def test_streaming_gives_the_labels_of_memory_within_the_budget(saved):
    store, dataset = saved
    streamed, resident = (
        sib.fit(Problem(source.matrices, sib.Params(search="greedy"), 5, 0))
        for source in (open_dataset(store, dataset.key), dataset)
    )
    assert np.array_equal(streamed.labels, resident.labels)
    assert matrices.CACHE._used == 0


@pytest.mark.parametrize("free", [0, 20_000, 10**9])
def test_blocks_are_the_same_whatever_room_the_local_disk_has(saved, tmp_path, monkeypatch, free):
    store, dataset = saved
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
    stored = open_dataset(store, dataset.key).matrices["X"]
    for turn in range(3):
        if turn == 2 and free == 10**9:
            shutil.rmtree(tmp_path / "datasets")  # No pass needs the store any more.
        assert (stored.whole() != dataset.matrices["X"].whole()).nnz == 0


def test_a_block_that_passes_will_need_is_read_from_the_store_once(saved, tmp_path):
    store, dataset = saved
    stored = open_dataset(store, dataset.key).matrices["X"]
    stored.expect_passes()
    first = stored.whole()
    shutil.rmtree(tmp_path / "datasets")
    assert (stored.whole() != first).nnz == 0


@pytest.mark.parametrize("fault", ["is missing", "fails its checksum"])
def test_a_damaged_chunk_is_never_read_and_a_new_copy_replaces_it(saved, tmp_path, fault):
    store, dataset = saved
    (chunk,) = tmp_path.glob("datasets/*/X/data/c/1")
    content = bytearray(chunk.read_bytes())
    content[20] ^= 1
    chunk.unlink() if fault == "is missing" else chunk.write_bytes(content)
    with pytest.raises(DamageError, match=f"X/data/c/1 {fault}"):
        list(open_dataset(store, dataset.key).matrices["X"].blocks())
    save_dataset(store, dataset)
    open_dataset(store, dataset.key).artifact.verify()


def test_an_edited_or_misfiled_record_is_not_believed(tmp_path):
    store = Store(tmp_path)
    store.create()
    store.draft("runs", "a").commit({"objective": 0.5})
    (record,) = tmp_path.glob("runs/a-*/zarr.json")
    (tmp_path / "runs/b-0").mkdir()
    (tmp_path / "runs/b-0/zarr.json").write_bytes(record.read_bytes())
    record.write_text(record.read_text().replace("0.5", "0.9"))
    collection = store.collection("runs")
    assert [collection.find("a"), collection.find("b")] == [None, None]
    assert set(collection.damage) == {"a", "b"}


def test_no_pipeline_of_zarr_skips_the_checksums(tmp_path):
    from zarr.core import codec_pipeline

    names = [
        name for name in ("Batched", "Fused") if hasattr(codec_pipeline, f"{name}CodecPipeline")
    ]
    for name in names:  # The second came with Zarr 3.5.
        with zarr.config.set(
            {"codec_pipeline.path": f"{codec_pipeline.__name__}.{name}CodecPipeline"}
        ):
            draft = Store(tmp_path / name).draft("summaries", name)
            draft.array("a", np.arange(1, 6), ["rows"])
            artifact = draft.commit({})
            assert artifact.read("a").tolist() == [1, 2, 3, 4, 5]
            (tmp_path / name / artifact.path / "a/c/0").unlink()
            with pytest.raises(DamageError, match="is missing"):
                artifact.read("a")
