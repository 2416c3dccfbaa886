"""Downloads from a real HTTP server, and archives and compression at their limits."""

import gzip
import io
import tarfile
import threading
import time
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from reading import read, refused

from narrows.errors import TransientError
from narrows.io.locate import downloads
from narrows.io.locate.files import zstd
from narrows.io.locate.urls import without_secrets

TEXT = b"red fox\ngrey owl\n"
WORDS = ["fox", "grey", "owl", "red"]


class Handler(BaseHTTPRequestHandler):
    """Serves `TEXT` in the manner that the folder of the path names."""

    def do_GET(self):
        manner, name = self.path.split("/")[-2:]
        if manner.isdecimal() or name.startswith("vocab"):
            return self.send_error(int(manner) if manner.isdecimal() else 503)
        body = {"encoded": gzip.compress(TEXT), "ldac": b"1 0:1\n"}.get(manner, TEXT)
        if manner == "ldac" and name != "m.ldac":
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", len(body) + (manner == "cut"))
        if manner == "encoded":
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        for byte in body:
            time.sleep({"slow": 0.1, "silent": 2}.get(manner, 0))
            self.wfile.write(bytes([byte]))

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def web():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # The client hangs up on a silent server.
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.slow
def test_a_download_is_limited_by_silence_and_not_by_its_length(web, monkeypatch):
    monkeypatch.setattr(downloads, "HTTP_SILENCE", 1)
    assert read(f"{web}/slow/t.txt").columns == WORDS
    with pytest.raises(TransientError, match=f"{web}/silent"):
        read(f"{web}/silent/t.txt")


@pytest.mark.parametrize("name", ["t.txt", "t.txt.gz"])
def test_a_server_that_says_its_answer_is_gzipped(web, name):
    assert read(f"{web}/encoded/{name}").columns == WORDS


@pytest.mark.parametrize("path", ["503/t.txt", "429/t.txt", "cut/t.txt", "ldac/m.ldac"])
def test_a_fault_of_the_server_may_pass(web, path):
    with pytest.raises(TransientError, match=web):
        read(f"{web}/{path}")


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_wrong_address_or_key_is_a_mistake(web, status):
    with refused(f"{web}/{status}"):
        read(f"{web}/{status}/t.txt")


def test_a_proxy_is_used(web, monkeypatch):
    for name in "no_proxy", "NO_PROXY", "http_proxy":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HTTP_PROXY", web)
    assert read("http://127.0.0.1:1/plain/t.txt").columns == WORDS


def test_a_container_is_no_secret():
    url = "abfss://texts@account.dfs.core.windows.net/a.csv"
    assert (without_secrets(url), without_secrets("ftp://me@host/a")) == (url, "ftp://host/a")


def test_zstd_with_a_long_window(tmp_path):
    with zstd.open(
        tmp_path / "t.txt.zst", "wb", options={zstd.CompressionParameter.window_log: 28}
    ) as f:
        f.write(TEXT)
    assert read(tmp_path / "t.txt.zst").columns == WORDS


@pytest.mark.slow
def test_endless_blank_lines_are_refused(tmp_path):
    for name in "t.txt.gz", "t.csv.gz", "t.jsonl.gz", "m.mtx.gz":
        with refused("limit of 4,194,304 blank characters"):
            read(tmp_path / name, gzip.compress(b"\n" * 2**23, 1) * 128)


def tarred(*members):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for name, link in members:
            member = tarfile.TarInfo(name)
            member.linkname, member.size = link, 0 if link else len(TEXT)
            member.type = tarfile.SYMTYPE if link else tarfile.REGTYPE
            archive.addfile(member, io.BytesIO(TEXT))
    return content.getvalue()


def test_a_tar_archive_stays_in_its_folder_with_no_filter_of_tarfile(tmp_path, monkeypatch):
    monkeypatch.delattr(tarfile.TarFile, "extractall")  # Before Python 3.11.4 it takes no filter.
    reading = read(tmp_path / "a.tar", tarred(("a.txt", ""), ("b.txt", "a.txt")))
    assert list(reading.rows["id"]) == ["a.txt", "b.txt"]
    with refused("leads out of it"):
        read(tmp_path / "a.tar", tarred(("../a.txt", "")))
    with refused("a link to a file that is not in it"):
        read(tmp_path / "a.tar", tarred(("a.txt", str(tmp_path / "a.tar"))))


def test_an_archive_that_no_disk_could_hold_is_refused_unread(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.txt", TEXT)
        archive.filelist[0].file_size = 10**17
    member = tarfile.TarInfo("a.txt")
    member.size = 10**17
    (tmp_path / "a.tar").write_bytes(member.tobuf() + bytes(1024))
    for name in "a.zip", "a.tar":
        with refused("unpacks to at least .* the limit is"):
            read(tmp_path / name)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("HTTPS://host/a.csv?token", "HTTPS://host/a.csv"),
        ("abfs://box@account/a.csv?sv=1&sig=x", "abfs://box@account/a.csv"),
        ("s3://bucket/part-?/year=2024/a.csv", "s3://bucket/part-?/year=2024/a.csv"),
    ],
)
def test_a_signature_is_removed_under_any_protocol_and_a_wildcard_stays(url, shown):
    assert without_secrets(url) == shown
