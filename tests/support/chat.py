"""A stand-in for a language model, as a function and as a server on loopback."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


def is_about_look_alikes(prompt):
    return "too much alike" in prompt


def by_phrases(prompt):
    """Name a theme for its first phrase, and a group or a look-alike for its first two."""
    lines = re.findall(r"^(?:Key phrases|Markers): (.*)", prompt, re.M)
    phrases = [json.loads(f"[{line}]") for line in lines]
    if is_about_look_alikes(prompt):
        return "\n".join(f"{n}: {p[1]} or {p[0]}" for n, p in enumerate(phrases, 1))
    first, second = phrases[0][:2]
    name = f"Group of {first} with {second}" if "these parts" in prompt else f"On {first}"
    return f"Name: {name}\nDescription: Zebras ask about {first} and {second}."


class Recorder:
    """A function that keeps its prompts."""

    def __init__(self, answer=by_phrases):
        self.answer = answer
        self.prompts = []

    def __call__(self, prompt):
        self.prompts.append(prompt)
        return self.answer(prompt)


class Response(NamedTuple):
    status: int
    body: dict | str
    headers: tuple = ()


def completion(text, finish_reason="stop"):
    message = {"role": "assistant", "content": text}
    return Response(200, {"choices": [{"message": message, "finish_reason": finish_reason}]})


def error(status, message="No", headers=(("retry-after-ms", "1"),), **fields):
    return Response(status, {"error": {"message": message, **fields}}, headers)


class Received(NamedTuple):
    path: str
    headers: dict
    body: dict

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Received(self.path, headers, body)
        self.server.requests.append(request)
        response = self.server.respond(request) or completion(by_phrases(request.prompt))
        is_json = isinstance(response.body, dict)
        content = (json.dumps(response.body) if is_json else response.body).encode()
        self.send_response(response.status)
        self.send_header("content-type", "application/json" if is_json else "text/html")
        self.send_header("content-length", str(len(content)))
        for header in response.headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


class ChatServer(ThreadingHTTPServer):
    """It answers `by_phrases`, unless `respond` returns something else for a request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.respond = lambda request: None

    def handle_error(self, request, client_address):
        """A client that has timed out is gone."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
