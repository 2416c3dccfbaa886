"""The web app. It answers only its own page, on loopback, under the token in its link."""

import json
import secrets
from collections.abc import Callable
from functools import cache

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from narrows.errors import ConflictError, InputError, NarrowsError
from narrows.explore.views import FRONT_END
from narrows.flows.explorer.api import REQUESTS, Asked, answer
from narrows.flows.explorer.session import Session
from narrows.report.templates import SHARED_SCRIPTS, script_source

HOSTS = "127.0.0.1", "localhost"  # with any port, so that a tunnel may have another
LARGEST_REQUEST = 2**22  # bytes
_SCRIPTS = (
    *SHARED_SCRIPTS,
    "address",
    "requests",
    "rows",
    "scatter",
    "gestures",
    "edits",
    "filters",
    "app",
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def _is_secret(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _refusal(request: Request) -> str | None:
    host = request.headers.get("host", "")
    if host.partition(":")[0] not in HOSTS:
        return "The explorer answers only at 127.0.0.1 or localhost."
    if request.headers.get("origin", f"http://{host}") != f"http://{host}":
        return "The explorer answers only its own page."
    length = request.headers.get("content-length", "")
    if request.method == "POST" and not (length.isdecimal() and int(length) <= LARGEST_REQUEST):
        return f"A request must state its length, of at most {LARGEST_REQUEST:,} bytes."
    return None


@cache
def _plotly() -> str:
    try:
        from plotly.offline import get_plotlyjs
    except ImportError:
        raise InputError("The map needs plotly. Install the extra explore.") from None
    return str(get_plotlyjs())


class Explorer:
    """`spell` words a message for the command line."""

    def __init__(self, session: Session, spell: Callable[[str], str]) -> None:
        self._session = session
        self._spell = spell
        self.token = secrets.token_urlsafe(24)
        # Other users can read a browser's command line, so that gets a link which works once.
        self.ticket: str | None = secrets.token_urlsafe(24)
        self.app = Starlette(
            routes=[
                Route("/{token}/", self._page),
                Route("/{token}/plotly.js", self._library),
                Route("/{token}/api/{name}", self._api, methods=["POST"]),
            ],
            middleware=[Middleware(BaseHTTPMiddleware, dispatch=self._guard)],
            exception_handlers={NarrowsError: self._explained, ValidationError: self._explained},
        )

    async def _guard(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        given = request.scope["path"].lstrip("/").partition("/")[0]
        response: Response
        if refusal := _refusal(request):
            response = PlainTextResponse(refusal, 403)
        elif _is_secret(given, self.token):
            response = await call_next(request)
        elif self.ticket and _is_secret(given, self.ticket):
            self.ticket = None
            response = RedirectResponse(f"/{self.token}/")
        else:
            response = PlainTextResponse("Open the link that narrows explore has printed.", 403)
        response.headers.update(_HEADERS)
        return response

    async def _explained(self, request: Request, error: Exception) -> Response:
        if isinstance(error, ValidationError):
            first = error.errors()[0]
            return PlainTextResponse(f"{'.'.join(map(str, first['loc']))}: {first['msg']}.", 400)
        status = 400 if isinstance(error, InputError) else 503
        text = self._spell(str(error)).encode(errors="backslashreplace")
        return PlainTextResponse(text, 409 if isinstance(error, ConflictError) else status)

    def _page(self, request: Request) -> Response:
        script = FRONT_END.joined(_SCRIPTS, "js")
        page = FRONT_END.render(
            "explorer.html",
            data={"is_read_only": self._session.is_read_only, "by": self._session.options.by},
            style=FRONT_END.joined(["shared", "explorer"], "css"),
            script=script,
        )
        policy = (
            "default-src 'none'; connect-src 'self'; img-src data: blob:; base-uri 'none'; "
            "style-src 'unsafe-inline'; form-action 'none'; frame-ancestors 'none'; "
            f"script-src 'self' 'unsafe-eval' {script_source(script)}"  # WebGL's code is generated.
        )
        return HTMLResponse(page, headers={"Content-Security-Policy": policy})

    def _library(self, request: Request) -> Response:
        return Response(_plotly(), media_type="text/javascript")

    def _answer(self, name: str, body: bytes) -> Response:
        found = answer(self._session, name, Asked.model_validate_json(body))
        if isinstance(found, bytes):
            return Response(found, media_type="application/octet-stream")
        return Response(json.dumps(found, allow_nan=False), media_type="application/json")

    async def _api(self, request: Request) -> Response:
        if request.path_params["name"] not in REQUESTS:
            return PlainTextResponse("There is no such request.", 404)
        return await run_in_threadpool(
            self._answer, request.path_params["name"], await request.body()
        )
