"""Stores on S3, and storage that fails."""

import gzip
import json
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import numpy as np
import pytest
from driving import NARROWS, call, finish, finished_runs, start
from keeping import all_text, checked
from planted import write_corpus
from reading import read
from servers import KEY, SECRET, Dask, listening, until
from sweeping import RUNS, answer
from tickets import month

import narrows
from narrows.store.root import Store
from narrows.store.storage.bucket import Bucket


def runs_in(s3, store):
    return {
        name
        for name in s3.files.find(f"{store}/runs")
        if name.count("/") == 4 and name.endswith("zarr.json")
    }


def test_a_scheduler_with_two_workers_and_no_shared_disk(s3, clean, tmp_path):
    store = "s3://narrows/remote"
    s3.files.put_file(str(clean.input), "narrows/in/m.npz")
    with Dask(tmp_path, tls=True) as dask:
        dask.scheduler()
        dask.workers("a", "b")
        ran = call(*clean.command(store, *dask.flags, input="s3://narrows/in/m.npz")).ok()
        shown = ran.out + ran.err + dask.log()
    assert answer(store) == clean.answer
    assert listening(s3.process) == {"127.0.0.1"}
    stored = b"".join(s3.files.cat(s3.files.find(store)).values())
    assert [word for word in (KEY, SECRET) if word in shown or word.encode() in stored] == []

    call(NARROWS, "verify", store).ok()
    assert call(NARROWS, "report", store, cwd=tmp_path).ok().out.startswith(str(tmp_path))
    call(
        NARROWS,
        "run",
        store,
        "-o",
        tmp_path / "copy",
        "-k",
        2,
        "--restarts",
        1,
        "--cluster",
        "none",
    ).ok()
    name = call(NARROWS, "status", store, "--json").json()["sweep"]
    call(NARROWS, "prune", store, name, "--yes").ok()
    assert {name.rpartition("/")[2] for name in s3.files.find(store)} == {"zarr.json"}


def test_each_worker_needs_credentials_of_its_own(s3, clean, tmp_path):
    with Dask(tmp_path, AWS_SECRET_ACCESS_KEY="wrong") as dask:
        dask.scheduler()
        dask.workers("a")
        outcome = call(*clean.command("s3://narrows/denied", *dask.flags))
    outcome.refused("No access to s3://narrows/denied")
    assert not s3.files.glob("narrows/denied/failures/*-*/*")


def test_a_policy_that_forbids_deleting_stops_only_prune(s3, clean):
    s3.files.mkdir("kept")
    rule = {"Effect": "Deny", "Principal": "*", "Action": "s3:DeleteObject"}
    policy = {"Version": "2012-10-17", "Statement": [rule | {"Resource": "arn:aws:s3:::kept/*"}]}
    s3.files.call_s3("put_bucket_policy", Bucket="kept", Policy=json.dumps(policy))
    store = "s3://kept/out"
    flags = "-m", "ib", "-k", 3, "--restarts", 1, "--checkpoint-minutes", 0
    call(NARROWS, "run", clean.input, "-o", store, *flags, "--cluster", "none").ok()
    assert s3.files.glob("kept/out/checkpoints/*/zarr.json")
    name = call(NARROWS, "status", store, "--json").json()["sweep"]
    pruned = call(NARROWS, "prune", store, name, "--yes")
    assert (pruned.code, "the bucket's policy" in pruned.err) == (2, True), pruned.err
    call(NARROWS, "verify", store).ok()


def test_mistakes(s3, corpus):
    call(NARROWS, "run", corpus, "-o", "s3://nowhere/x").refused("There is no bucket nowhere")
    call(NARROWS, "status", "s3://narrows/x", AWS_SECRET_ACCESS_KEY="wrong").refused("No access")
    call(NARROWS, "status", "s3://narrows/nothing").refused("There is no store")
    s3.files.pipe_file("narrows/theirs/notes.txt", b"mine")
    call(NARROWS, "run", corpus, "-o", "s3://narrows/theirs/").refused("is not a narrows store")


def test_a_shelf_of_more_than_one_page(s3):
    s3.files.pipe({f"narrows/long/runs/{number}-0/x": b"." for number in range(1100)})
    objects = Bucket("s3://narrows/long")
    assert (len(set(objects.children("runs"))), objects.size("runs")) == (1100, 1100)


@pytest.mark.parametrize("attempts", [20, 2], ids=["waited out", "too long"])
def test_s3_is_down_for_a_while(s3, clean, attempts):
    store = f"s3://narrows/outage-{attempts}"
    process = start(*clean.command(store, "--workers", 2), AWS_MAX_ATTEMPTS=attempts)
    until(lambda: len(runs_in(s3, store)) >= 5 or process.poll() is not None)
    kept = runs_in(s3, store)
    s3.stop()
    time.sleep(3) if attempts > 2 else process.wait(200)
    s3.start()
    first = finish(process)
    if attempts == 2:
        assert (first.code, "S3 failed" in first.err, "Traceback" in first.err) == (
            1,
            True,
            False,
        ), first.err
        first = call(*clean.command(store, "--workers", 2))
    first.ok()
    assert kept <= runs_in(s3, store)
    assert len(runs_in(s3, store)) == RUNS
    assert answer(store) == clean.answer


def test_a_full_disk(narrows_cli, clean, tmp_path):
    """A file system of 1 MB, which only this command sees."""
    disk, store = tmp_path / "disk", tmp_path / "out"
    disk.mkdir()
    script = """
        mount -t tmpfs -o size=1m none "$0"; to=$1; shift
        "$@"; code=$?
        cp -r "$0/out" "$to"; exit $code
    """
    full = call(
        "unshare",
        "-rm",
        "sh",
        "-c",
        script,
        disk,
        store,
        *clean.command(disk / "out", "--workers", 2),
    )
    assert (full.code, "No space left" in full.err, "Traceback" in full.err) == (1, True, False), (
        full.err
    )
    done = len(finished_runs(store))
    assert 0 < done < RUNS
    assert f"{done} already done" in narrows_cli(*clean.arguments(store)).ok().err
    assert answer(store) == clean.answer


def test_a_full_temporary_folder_is_named(tmp_path):
    (tmp_path / "small").mkdir()
    with zipfile.ZipFile(tmp_path / "sound.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.txt", "red fox\n" * 100_000)
    (tmp_path / "m.npy.gz").write_bytes(gzip.compress(bytes(2**21)))
    np.save(tmp_path / "m.npy", np.ones((8000, 500)))
    script = 'mount -t tmpfs -o size=1m none "$TMPDIR"; head -c 900k /dev/zero > "$TMPDIR/x"; "$@"'
    for name in "sound.zip", "m.npy.gz", "m.npy":
        command = NARROWS, "run", tmp_path / name, "-o", tmp_path / "out", "--cluster", "none"
        full = call("unshare", "-rm", "sh", "-c", script, "sh", *command, TMPDIR=tmp_path / "small")
        assert (full.code, f"temporary folder {tmp_path}/small" in full.err) == (1, True), full.err
        assert "Traceback" not in full.err


def test_an_input_on_s3_is_listed_afresh_and_without_folder_markers(s3):
    files = s3.files
    for marker in "parts/", "parts/sub/":
        files.call_s3("put_object", Bucket="narrows", Key=marker, Body=b"")
    for parts in 1, 2:
        files.pipe_file(f"narrows/parts/sub/{parts}.jsonl", b'{"text": "red fox"}\n')
        for url in "s3://narrows/parts", "s3://narrows/parts/", "s3://narrows/parts/*/*.jsonl":
            assert read(url).values.shape == (parts, 2)


def test_a_public_bucket(s3, tmp_path):
    s3.files.mkdir("open")
    s3.files.pipe_file("open/t.txt", b"red fox\ngrey owl\n")
    actions, resources = ["s3:GetObject", "s3:ListBucket"], ["open", "open/*"]
    rule = {"Effect": "Allow", "Principal": "*", "Action": actions}
    rule["Resource"] = [f"arn:aws:s3:::{name}" for name in resources]
    policy = {"Version": "2012-10-17", "Statement": [rule]}
    s3.files.call_s3("put_bucket_policy", Bucket="open", Policy=json.dumps(policy))
    command = NARROWS, "run", "s3://open/t.txt", "-o", tmp_path, "-k", 2, "--cluster", "none"
    keyless = {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "", "HOME": tmp_path}
    call(*command, **keyless).refused("For a public bucket, give --anonymous")
    call(*command, "--anonymous", **keyless).ok()


@pytest.mark.parametrize("attempts", [1, 2])
def test_a_request_is_tried_as_often_as_aws_is_told(tmp_path, attempts):
    requests = []

    class Busy(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(503)
            self.end_headers()
            self.wfile.write(b"<Error><Code>SlowDown</Code></Error>")

    with ThreadingHTTPServer(("127.0.0.1", 0), Busy) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        busy = call(
            *(NARROWS, "status", "s3://narrows/x"),
            AWS_ENDPOINT_URL=f"http://127.0.0.1:{server.server_port}",
            AWS_ACCESS_KEY_ID=KEY,
            AWS_SECRET_ACCESS_KEY=SECRET,
            AWS_MAX_ATTEMPTS=attempts,
        )
        server.shutdown()
    assert (busy.code, len(requests)) == (1, attempts), busy.err


@pytest.fixture
def requests(s3, monkeypatch):
    """The operation and the key of each request that this process makes to S3."""
    from aiobotocore.client import AioBaseClient

    made, send = [], AioBaseClient._make_api_call

    def noted(client, operation, arguments):
        made.append((operation, arguments.get("Key")))
        return send(client, operation, arguments)

    monkeypatch.setattr(AioBaseClient, "_make_api_call", noted)
    return made


def test_a_small_sweep_makes_few_requests_and_still_sees_damage(narrows_cli, s3, requests, corpus):
    command = "run", corpus, "-o", "s3://narrows/few", "--cluster", "none"
    printed = narrows_cli(*command).ok().out
    first = len(requests)
    narrows_cli(*command).ok()
    assert first <= 600
    assert len(requests) - first <= 60
    s3.files.pipe_file(min(s3.files.glob("narrows/few/runs/*/zarr.json")), b"torn")
    again = narrows_cli(*command).ok()
    assert ("1 to do" in again.err, again.out) == (True, printed)


def test_an_unchanged_input_is_not_downloaded_again(narrows_cli, s3, requests, corpus, tmp_path):
    def downloads():
        requests.clear()
        url = "s3://narrows/monthly/"
        narrows_cli("run", url, "-o", tmp_path / "out", "--prepare-only").ok()
        return sum(operation == "GetObject" for operation, _ in requests)

    lines = corpus.read_bytes().splitlines(keepends=True)
    s3.files.pipe_file("narrows/monthly/1.jsonl", b"".join(lines[:50]))
    assert [downloads(), downloads()] == [1, 0]
    s3.files.pipe_file("narrows/monthly/1.jsonl", b"".join(lines[:40]))
    assert [downloads(), downloads()] == [1, 0]
    s3.files.pipe_file("narrows/monthly/2.jsonl", b"".join(lines[40:]))
    assert [downloads(), downloads()] == [2, 0]


def test_workers_read_a_large_input_through_the_bucket(narrows_cli, s3, clean, monkeypatch):
    monkeypatch.setattr("narrows.flows.stages.ingest.SMALL_SECONDS", 0)
    ran = narrows_cli(*clean.arguments("s3://narrows/staged")).ok()
    assert "Sorting rows" in ran.err
    assert answer("s3://narrows/staged") == clean.answer
    # SeaweedFS lists an emptied folder for a while, so this looks for objects.
    assert not [name for name in s3.files.find("narrows/staged/checkpoints") if "/ingest" in name]


def test_workers_that_cannot_see_the_download_fetch_their_spans_from_the_bucket(
    narrows_cli, s3, requests, corpus, tmp_path, monkeypatch
):
    def prepared(input, name):
        narrows_cli("run", input, "-o", tmp_path / name, "--prepare-only", "--cluster", "none").ok()
        return Store(tmp_path / name).collection("datasets").keys()

    expected = prepared(corpus, "local")
    s3.files.pipe_file("narrows/spans/a.jsonl", corpus.read_bytes())
    monkeypatch.setattr("narrows.flows.stages.ingest.SMALL_SECONDS", 0)
    monkeypatch.setattr("narrows.io.locate.spans.SPAN", corpus.stat().st_size // 3 + 1)
    # No worker then finds the stamps that the command does.
    stamps = count()
    monkeypatch.setattr("narrows.flows.stages.workers.staging._stamps", lambda _: next(stamps))
    assert prepared("s3://narrows/spans/a.jsonl", "remote") == expected
    assert requests.count(("GetObject", "spans/a.jsonl")) == 5  # the download, a probe and 3 spans


def test_themes_on_s3_take_edits_from_several_writers(s3, narrows_cli, tmp_path):
    store = "s3://narrows/edited"
    narrows_cli("themes", write_corpus(tmp_path / "m.jsonl", month(1)), "-o", store, "-k", 6).ok()
    models = [narrows.Themes.load(store) for _ in range(4)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda theme: models[theme].rename(theme, f"mine {theme}"), range(4)))
    narrows_cli("update", store, write_corpus(tmp_path / "n.jsonl", month(2))).ok()
    assert narrows.open_store(store).table("themes")["name"].str.startswith("mine").sum() == 4
    narrows_cli("verify", store).ok()


def test_themes_on_s3_follow_a_pattern_on_workers_and_forget(s3, narrows_cli, requests, tmp_path):
    store, first = "s3://narrows/kept", write_corpus(tmp_path / "m.jsonl", month(1, each=20))
    narrows_cli("themes", first, "-o", store, "-k", 6, "--restarts", 2, "--cluster", "none").ok()
    secret = {"id": "secret", "text": "s0w1 zebulon", "label": "", "date": "", "channel": ""}
    for number, more, flags in (2, [secret], ["--workers", 2]), (3, [], []):
        file = write_corpus(tmp_path / "n.jsonl", month(number, {6: 30}, each=5) + more)
        s3.files.put_file(str(file), f"narrows/months/2026-{number}.jsonl")
        requests.clear()
        narrows_cli("update", store, "s3://narrows/months/2026-*.jsonl", *flags).ok()
    assert ("GetObject", "months/2026-2.jsonl") not in requests
    assert "zebulon" in all_text(store)
    narrows_cli("forget", store, "secret", "--yes").ok()
    rows, themes = checked(store)
    assert (len(rows), len(themes), "zebulon" in all_text(store)) == (240, 7, False)
    assert b"zebulon" not in b"".join(s3.files.cat(s3.files.find(store)).values())
    narrows_cli("verify", store).ok()
