"""`--embed` against a mock of the Hugging Face Hub on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from driving import NARROWS, call

COMMIT = "1234567890" * 4


class MockHub(BaseHTTPRequestHandler):
    """Gives the server's `status`. If it `knows_main`, it first names that branch's commit."""

    def do_HEAD(self):
        self.server.paths.append(self.path)
        is_served = self.server.knows_main and self.path.endswith("/main/config.json")
        self.send_response(200 if is_served else self.server.status)
        if is_served:
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", f'"{COMMIT}"')
        self.send_header("Content-Length", "2")
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"{}")

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), MockHub) as server:
        server.paths = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("model", "status", "knows_main", "code", "message"),
    [
        ("all-MiniLM-L6-v2", 503, False, 1, "Hub answered 503"),
        ("some/model", 503, False, 1, "Hub answered 503"),
        ("some/model", 503, True, 1, "Hub answered 503"),
        ("some/model", 404, False, 2, "Cannot load the model"),
    ],
)
def test_an_outage_may_be_retried_and_a_wrong_name_may_not(
    hub, corpus, tmp_path, model, status, knows_main, code, message
):
    hub.status = status
    hub.knows_main = knows_main
    outcome = call(
        *(NARROWS, "themes", corpus, "-o", tmp_path / "out", "--embed", model),
        *("--workers", 1),
        cwd=tmp_path,
        HF_ENDPOINT=f"http://127.0.0.1:{hub.server_port}",
        HF_HOME=str(tmp_path / "home"),
        HF_HUB_CACHE=str(tmp_path / "cache"),
    )
    assert (outcome.code, "Traceback" in outcome.err) == (code, False), outcome.err
    assert message in outcome.err
    assert any(f"/resolve/{COMMIT}/" in path for path in hub.paths) == knows_main
