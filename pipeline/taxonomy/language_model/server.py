"""A model on an OpenAI-compatible server.

OpenAI's client repeats a request after a timeout, a lost connection, or the status 408, 409, 429 or
5xx. It waits for as long as Retry-After asks, and otherwise twice as long each time.
"""

import logging
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from narrows.errors import InputError
from narrows.io.locate.urls import text_without_secrets
from narrows.model.keys import content_key
from narrows.taxonomy.language_model.endpoint import OPENAI_KEY, Endpoint
from narrows.taxonomy.language_model.models import CallError, Pace, RefusalError
from narrows.taxonomy.language_model.replies import without_reasoning
from narrows.taxonomy.language_model.settings import NamingOptions

if TYPE_CHECKING:
    from openai import APIStatusError, OpenAI

log = logging.getLogger(__name__)

CONNECT_SECONDS = 5
QUOTED_CHARACTERS = 300  # of a server's own message
SHORTEST_KEY = 12  # A shorter one is a stand-in such as "ollama", which an answer may well hold.
# The client adds headers from OpenAI's environment variables. Other servers get only these.
_PLAIN_HEADERS = "host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"
_URL_ADVICE = "Check `llm`, which usually ends in /v1"


class ServerModel:
    """Nothing is sent, and the client is not needed, until the first call."""

    usual_calls = 4

    def __init__(self, url: str, name: str | None, options: NamingOptions, pace: Pace) -> None:
        self._endpoint = Endpoint.parse(url, options.llm_key_env)
        if not (name and name.strip()):
            raise InputError("Give `llm_model`, the name by which the server knows the model.")
        self.name = name.strip()
        self._options = options
        self._pace = pace
        self._sampling: dict[str, Any] = {"temperature": 0, "max_tokens": options.llm_tokens}
        self._has_answered = False
        self.title = f"{self.name} at {self._endpoint.origin}"
        self.identity = content_key(self._endpoint.origin, self._endpoint.path, self.name)

    @cached_property
    def _client(self) -> "OpenAI":
        import openai

        endpoint = self._endpoint
        is_exposed = endpoint.origin.startswith("http:") and not endpoint.is_loopback
        if endpoint.authorization and is_exposed:
            log.warning("Warning: %s is not HTTPS, so the key goes unencrypted.", endpoint.origin)
        http_client = openai.DefaultHttpxClient(
            event_hooks={"request": [self._before_request]},
            follow_redirects=False,  # The texts go only where the user said.
            trust_env=not endpoint.is_loopback,  # What is for this machine passes no proxy.
        )
        return openai.OpenAI(
            base_url=endpoint.origin + endpoint.path,
            api_key="unused",  # Otherwise it would take OpenAI's key, for any server.
            default_query=endpoint.query,
            timeout=openai.Timeout(self._options.llm_timeout, connect=CONNECT_SECONDS),
            max_retries=self._options.llm_retries,
            http_client=http_client,
        )

    def _before_request(self, request: Any) -> None:
        """Give a request its key and its turn. A retry comes through here too."""
        for header in list(request.headers):
            is_for_openai = header not in _PLAIN_HEADERS
            if header == "authorization" or (is_for_openai and not self._endpoint.is_openai):
                del request.headers[header]
        if self._endpoint.authorization:
            request.headers["authorization"] = self._endpoint.authorization
        self._pace.wait()

    def _quoted(self, message: object) -> str:
        text = text_without_secrets(self._endpoint.redacted(str(message)))
        return " ".join(text.split())[:QUOTED_CHARACTERS].rstrip(".")

    def _key_advice(self) -> str:
        if variable := self._endpoint.key_variable:
            return f"Check the key in {variable}."
        if self._endpoint.authorization:
            return "Check the user and the password in `llm`."
        if self._endpoint.is_openai:
            return f"No key was sent. Put one in {OPENAI_KEY}."
        return (
            "No key was sent. Put one in an environment variable, and name that with `llm_key_env`."
        )

    def _explained(self, error: "APIStatusError") -> Exception:
        """Return an `InputError` if every call would get this status, and else a `CallError`."""
        status = error.status_code
        said = f"{self._endpoint.origin} answered {status}"
        if status == 401:  # Its message may show a part of the key.
            return InputError(f"{said}, unauthorised. {self._key_advice()}")
        if status < 400:
            return InputError(f"{said}, a redirect, which is not followed. {_URL_ADVICE}.")
        body = error.body
        if isinstance(body, dict):
            body = body.get("message") or body.get("detail") or body
        detail = self._quoted(body or "")
        said += f" ({detail})" if detail else ""
        if status == 402 or error.code == "insufficient_quota":
            return InputError(f"{said}. The account has no credit left.")
        if status in (404, 405, 501):
            return InputError(f"{said}. {_URL_ADVICE}, and `llm_model`.")
        if status == 429:
            return CallError(f"{said}; a lower `llm_rate` may help")
        if status in (408, 409) or status >= 500:
            return CallError(said)
        if status == 403 and not self._has_answered:
            return InputError(f"{said}. {self._key_advice()}")
        return RefusalError(said)

    def _completion(self, prompt: str) -> Any:
        from openai import BadRequestError

        sampling = self._sampling
        try:
            return self._client.chat.completions.create(
                model=self.name, messages=[{"role": "user", "content": prompt}], **sampling
            )
        except BadRequestError as error:
            # OpenAI's reasoning models take neither a temperature nor `max_tokens`.
            if error.param not in sampling:
                raise
        self._sampling = {}
        return self._completion(prompt)

    def _text_of(self, completion: Any) -> str:
        """The client checks no reply, so this may be anything."""
        try:
            choice = completion.choices[0]
            text = choice.message.content or ""
        except (AttributeError, LookupError, TypeError):
            text = None
        if not isinstance(text, str):
            said = f"{self._endpoint.origin} gave no chat completion"
            raise CallError(said) if self._has_answered else InputError(f"{said}. {_URL_ADVICE}.")
        self._has_answered = True
        if choice.finish_reason == "length":
            if not without_reasoning(text):
                raise RefusalError("the model's reasoning used all its tokens; raise `llm_tokens`")
            text = text.rpartition("\n")[0]  # The last line breaks off.
        return self._endpoint.redacted(text, shortest=SHORTEST_KEY)

    def answer(self, prompt: str) -> str:
        if not find_spec("openai"):
            raise InputError(
                "`llm` needs a package that is not installed. Install it with: pip install openai  "
                "(or narrows with its extra 'llm')"
            )
        import openai

        origin = self._endpoint.origin
        try:
            completion = self._completion(prompt)
        except openai.APIStatusError as error:
            raise self._explained(error) from None
        except openai.APIConnectionError as error:
            cause = error.__cause__
            if type(cause).__name__ == "ReadTimeout":
                limit = f"`llm_timeout={self._options.llm_timeout:g}`"
                raise CallError(f"{origin} gave no answer within {limit} seconds") from None
            said = f"{origin} cannot be reached ({self._quoted(cause or error)})"
            if self._has_answered:
                raise CallError(said) from None
            raise InputError(f"{said}. Check `llm`, and that the server is running.") from None
        except ValueError:  # The reply claims to be JSON, and is not.
            completion = None
        return self._text_of(completion)

    def close(self) -> None:
        if "_client" in vars(self):
            self._client.close()
