"""A URL's password and signature reach the input's server, and nothing that Prefect keeps."""

import base64
import os
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from planted import as_jsonl, documents
from servers import Prefect, until

PASSWORD, SIGNATURE = "sesame-1234", "signed-5678"
FLOWS = """
import os
import pytest
import narrows
from narrows import flows
from narrows.flows.cli.entry_point import main
from narrows.flows.stages import order
from prefect import flow, get_client
from prefect.flow_engine import run_flow

url = os.environ["INPUT"]
small = {"k": 4, "restarts": 1, "cluster": "none"}
flows.sweep(url, "a", stop_words=url.replace("first.jsonl", "stop.txt"), **small)
flows.rerun("a", "b", url, cluster="none")
flows.scheduled_sweep({"input": url, "output": "c", **small})
flows.scheduled_rerun("a", url, "d", compute={"cluster": "none"})
assert main(["themes", url, "-o", "e", "-k", "4", "--restarts", "1", "--cluster", "none"]) == 0
for _ in range(2):
    flows.scheduled_update("e", url.replace("first", "second"), compute={"cluster": "none"})
assert narrows.Themes.load("e").labels_.size == 120

for mistake in {"input": url.replace("first", "absent")}, {"input": url, "embeddings": [url]}:
    with pytest.raises(Exception):
        flows.sweep.with_options(name="mistaken")(output="f", **mistake, **small)
for served in flows.sweep, flows.scheduled_update:
    with pytest.raises(narrows.InputError, match="Prefect would store"):
        served.serve("served", parameters={"input": url})
with open("config.toml", "w") as file:
    file.write(f"input = 'a'\\noutput = 'g'\\nmore_inputs = ['{url}']")
assert main(["serve", "config.toml"]) == 2

# A deployment's form sends the parameters to Prefect itself.
with get_client(sync_client=True) as client:
    parameters = {"config": {"input": url, "output": "c", **small}}
    run = client.create_flow_run(flow(flows.scheduled_sweep.fn), parameters=parameters)
run_flow(flows.scheduled_sweep, flow_run=run)

def plan(*_):
    raise KeyError(url)

order.plan = plan
with pytest.raises(RuntimeError, match="KeyError"):
    flows.sweep.with_options(name="last")(url, "h", **small)
"""


class Guarded(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        login = base64.b64encode(f"ann:{PASSWORD}".encode()).decode()
        if (self.headers["Authorization"], query) != (f"Basic {login}", f"sig={SIGNATURE}"):
            return self.send_error(403)
        files = {"/first.jsonl": as_jsonl(documents()[::2]), "/stop.txt": "the\n"}
        files["/second.jsonl"] = as_jsonl(documents()[1::2])
        if path not in files:
            return self.send_error(404)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(files[path].encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def url():
    with ThreadingHTTPServer(("127.0.0.1", 0), Guarded) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://ann:{PASSWORD}@127.0.0.1:{server.server_port}/first.jsonl?sig={SIGNATURE}"
        server.shutdown()


def test_no_flow_leaves_a_secret_in_prefects_database_or_logs(url, tmp_path):
    home = tmp_path / "prefect"
    home.mkdir()

    def everything():
        with closing(sqlite3.connect(home / "prefect.db", timeout=60)) as database:
            return "\n".join(database.iterdump())

    with Prefect(home) as server:
        server.start()
        environment = os.environ | server.environment | {"INPUT": url}
        environment["PREFECT_LOGGING_LEVEL"] = "DEBUG"
        environment["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "DEBUG"
        command = [sys.executable, "-c", FLOWS]
        ran = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr[-3000:]
        until(lambda: "Task run encountered an exception RuntimeError" in everything(), 60, 1)
        recorded = everything()
    assert url.partition("@")[2].partition("?")[0] in recorded
    lines = (recorded + ran.stdout + ran.stderr).splitlines()
    assert [line for line in lines if PASSWORD in line or SIGNATURE in line] == []
