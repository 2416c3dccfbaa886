"""Prefect's temporary server after a kill, an API that fails, and Prefect's retry settings."""

import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest
from driving import NARROWS, call, start
from servers import family, free_ports, until


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


def listens(process):
    with suppress(psutil.Error):
        return any(c.status == "LISTEN" for c in process.net_connections())


def test_the_temporary_server_ends_when_the_command_is_killed(corpus, tmp_path):
    command = start(
        NARROWS, "run", corpus, "-o", tmp_path / "out", "--prefect", "--cluster", "none"
    )
    until(lambda: any(map(listens, family(command)[1:])), pause=0.1)
    descendants = family(command)[1:]
    command.kill()
    assert until(lambda: not any(map(is_alive, descendants)), seconds=60)


def test_an_api_that_is_down_is_a_passing_fault(corpus, tmp_path):
    url = f"http://127.0.0.1:{free_ports(1)[0]}/api"
    ran = call(NARROWS, "run", corpus, "-o", tmp_path / "out", PREFECT_API_URL=url)
    assert (ran.code, url in ran.err, "Traceback" in ran.err) == (1, True, False)


def test_a_wrong_api_url_is_a_mistake(corpus, tmp_path):
    class NotFound(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), NotFound) as web:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{web.server_port}/apy"
        ran = call(NARROWS, "run", corpus, "-o", tmp_path / "out", PREFECT_API_URL=url)
        web.shutdown()
    ran.refused(url, "404")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "3 120"),
        ({"FLOW_DEFAULT_RETRIES": "0", "FLOW_DEFAULT_RETRY_DELAY_SECONDS": "1.9"}, "0 2"),
        ({"FLOWS_DEFAULT_RETRIES": "5", "FLOWS_DEFAULT_RETRY_DELAY_SECONDS": "[1, 30]"}, "5 30"),
    ],
)
def test_prefects_retry_settings_in_every_form(settings, expected):
    program = (
        "from narrows.flows import scheduled_sweep as f; print(f.retries, f.retry_delay_seconds)"
    )
    environment = {f"PREFECT_{name}": value for name, value in settings.items()}
    assert call(sys.executable, "-c", program, **environment).ok().out.strip() == expected
