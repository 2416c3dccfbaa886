"""The requests of a default sweep of 100 rows on S3, and of its repeat."""

import os
import re
import socket
import threading
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path
from secrets import token_hex
from socketserver import BaseRequestHandler, ThreadingTCPServer
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import numpy as np

from benchmarks.process import command_seconds
from narrows.store.storage import s3

_REQUEST = re.compile(rb"(?:GET|PUT|HEAD|POST|DELETE) /\S* HTTP/1\.1\r\n")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("bucket", help="one on the plain HTTP server that AWS_ENDPOINT_URL names")


class _Relay(BaseRequestHandler):
    """Passes a connection on to the server, and notes each request in it."""

    def _copy(self, source: socket.socket, target: socket.socket, seen: list[bytes]) -> None:
        with suppress(OSError):
            while data := source.recv(2**16):
                seen += _REQUEST.findall(data)
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def handle(self) -> None:
        with socket.create_connection(self.server.target) as target:
            threading.Thread(
                target=self._copy, args=(target, self.request, []), daemon=True
            ).start()
            self._copy(self.request, target, self.server.seen)


def measure(arguments: Namespace) -> None:
    endpoint, files = urlsplit(os.environ["AWS_ENDPOINT_URL"]), s3.connect()
    with TemporaryDirectory() as name, ThreadingTCPServer(("127.0.0.1", 0), _Relay) as relay:
        relay.target, relay.seen, relay.daemon_threads = (
            (endpoint.hostname, endpoint.port),
            [],
            True,
        )
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{relay.server_address[1]}"
        counts = Path(name, "counts.npy")
        rng = np.random.default_rng(0)
        np.save(counts, rng.poisson(rng.gamma(0.3, 1, (5, 200))[np.arange(100) % 5]))
        print("| | Requests | Objects | Requests of the repeat |\n|---|---|---|---|")
        for title, flags in ("In the command", ()), ("On workers", ("--workers", 2)):
            store, requests = f"s3://{arguments.bucket}/requests-{token_hex(4)}", []
            for _ in range(2):
                relay.seen.clear()
                command_seconds("run", counts, "-o", store, *flags)
                requests.append(len(relay.seen))
            print(f"| {title} | {requests[0]:,} | {len(files.find(store)):,} | {requests[1]:,} |")
            files.rm(store, recursive=True)
        relay.shutdown()
