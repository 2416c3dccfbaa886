"""Globs, archives, compression and URLs."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import numpy as np
import pytest
from planted import as_jsonl, documents, topics
from reading import WRITERS, dataset, dense, read, write_tenx

from narrows import InputError
from narrows.io.locate.files import COMPRESSIONS

X = topics(8, 6)[0].toarray()
CORPUS = as_jsonl(documents(40))


@pytest.mark.parametrize(("ending", "compression"), COMPRESSIONS.items())
def test_a_compressed_file_is_read_whole_or_not_at_all(tmp_path, ending, compression):
    path = tmp_path / f"c.txt{ending}"
    with fsspec.open(path, "wt", compression=compression) as stream:
        stream.write(CORPUS)
    plain = dataset(tmp_path / "c.txt", CORPUS, format="lines")
    assert dataset(path, format="lines").key == plain.key
    whole = path.read_bytes()
    for length in 1, len(whole) // 2, len(whole) - 2:
        with pytest.raises(InputError, match=f"{path.name}.*cut short"):
            read(path, whole[:length])


@pytest.mark.parametrize("name", ["m.npz", "m.npy", "m.h5", "m.h5ad", "wide.parquet"])
def test_a_binary_file_may_be_compressed_but_not_cut_short(tmp_path, name):
    WRITERS[name](tmp_path / name, X)
    whole = (tmp_path / name).read_bytes()
    with fsspec.open(tmp_path / f"{name}.gz", "wb", compression="gzip") as stream:
        stream.write(whole)
    assert np.array_equal(dense(read(tmp_path / f"{name}.gz")), X)
    for length in 0, 1, len(whole) // 2:
        with pytest.raises(InputError, match=name):
            read(tmp_path / name, whole[:length])


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_an_archive_is_read_as_what_it_holds(tmp_path, kind):
    (tmp_path / "all/outs").mkdir(parents=True)
    write_tenx(tmp_path / "all/outs/hg19", X)
    archive = tmp_path / shutil.make_archive(tmp_path / "cells", kind, tmp_path / "all")
    assert np.array_equal(dense(read(archive)), X)
    whole = archive.read_bytes()
    with pytest.raises(InputError, match=f"{archive.name}.*cut short"):
        read(archive, whole[: len(whole.rstrip(b"\0")) // 2])
    (tmp_path / "all/outs/hg19/matrix.mtx").write_text("x")
    shutil.make_archive(tmp_path / "cells", kind, tmp_path / "all")
    with pytest.raises(InputError, match=f"{archive}/outs/hg19/matrix.mtx, line 1"):
        read(archive)


def test_shards_by_a_glob_or_a_folder_are_one_corpus(tmp_path):
    whole, lines = dataset(tmp_path / "c.jsonl", CORPUS), CORPUS.splitlines(keepends=True)
    (tmp_path / "parts").mkdir()
    for name, part in {"0.jsonl": lines[:25], "1.jsonl": lines[25:], "_SUCCESS": []}.items():
        (tmp_path / "parts" / name).write_text("".join(part))
    assert dataset(tmp_path / "parts").key == dataset(tmp_path / "**/[01].jsonl").key == whole.key
    with pytest.raises(
        InputError, match=r"0\.jsonl, line 1: the id 'd000' is also on .*c\.jsonl, line 1"
    ):
        read(tmp_path / "**/*.jsonl")
    with pytest.raises(InputError, match="No file matches"):
        read(tmp_path / "*.csv")


def test_several_matrices_are_stacked_by_their_columns_names(tmp_path):
    write_tenx(tmp_path / "s1", X[:, :4])
    write_tenx(tmp_path / "s2", X)
    reading = read(tmp_path / "s?")
    assert np.array_equal(dense(reading), np.vstack([X * (np.arange(6) < 4), X]))
    assert list(reading.rows["id"])[7:9] == ["0/r7", "1/r0"]
    for name, part in ("a.npz", X), ("b.npz", X[:, :4]):
        WRITERS["m.npz"](tmp_path / name, part)
    with pytest.raises(InputError, match="differ in their numbers of columns"):
        read(tmp_path / "*.npz")


@pytest.fixture
def web(tmp_path, monkeypatch):
    monkeypatch.setattr(SimpleHTTPRequestHandler, "log_message", lambda *_: None)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_url_brings_the_files_beside_it_and_its_secrets_are_not_kept(narrows_cli, tmp_path, web):
    WRITERS["m.ldac"](tmp_path / "m.ldac", X)
    ran = narrows_cli(
        "run", f"http://me:hush@{web}/m.ldac?key=hush", "-o", tmp_path / "out", "-k", 2
    ).ok()
    assert (f"Read http://{web}/m.ldac: 8 rows" in ran.err, "w1" in ran.out) == (True, True)
    stored = [file.read_bytes() for file in (tmp_path / "out").rglob("*") if file.is_file()]
    assert not any(b"hush" in content for content in stored)
    (tmp_path / "bad.ldac").write_text("x")
    for name, message in ("bad.ldac", f"http://{web}/bad.ldac, line 1"), ("no.ldac", "nothing at"):
        outcome = narrows_cli("run", f"http://{web}/{name}?key=hush", "-o", tmp_path / "out")
        outcome.refused(message)
        assert "hush" not in outcome.err


def test_a_folder_or_a_glob_on_another_file_system(tmp_path):
    system, folder = fsspec.filesystem("memory"), f"memory://{tmp_path.name}"
    system.pipe({f"{folder}/{name}": b"red fox" for name in ("a/1.txt", "a/2.txt", "b/1.txt")})
    for url in folder, f"{folder}/", f"{folder}/*/*.txt":
        assert list(read(url).rows["id"]) == ["a/1.txt", "a/2.txt", "b/1.txt"]
    with pytest.raises(InputError, match="Protocol not known"):
        read("nope://x.txt")
