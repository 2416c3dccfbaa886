"""`narrows name`, against a server on loopback."""

import logging
import shutil
import threading
from base64 import b64encode

import pytest
from chat import ChatServer, Response, completion, error
from driving import snapshot
from keeping import all_text, checked
from servers import free_ports
from tickets import messages

import narrows
from narrows.taxonomy.language_model.models import Pace

KEY = "sk-narrows-test-0123456789"


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    store = tmp_path_factory.mktemp("named") / "out"
    narrows.Themes(4, n_jobs=1, settings={"restarts": 2}).fit(messages()[0]).save(store)
    return store


@pytest.fixture
def store(fitted, tmp_path):
    return shutil.copytree(fitted, tmp_path / "out")


@pytest.fixture
def server(monkeypatch):
    for variable in "OPENAI_API_KEY", "OPENAI_BASE_URL":
        monkeypatch.delenv(variable, raising=False)
    with ChatServer() as server:
        yield server


@pytest.fixture
def name(narrows_cli, store, server):
    def call(*flags, url=server.url, model="tiny"):
        return narrows_cli(
            "name", store, "--llm", url, "--llm-model", model, "--llm-rate", 10**6, *flags
        )

    return call


def sources(store):
    return checked(store)[1]["named_by"].tolist()


def revisions(store):
    return len(narrows.open_store(store).table("log"))


def test_it_counts_the_calls_makes_them_and_then_makes_none(name, server, store, narrows_cli):
    before = snapshot(store)
    rehearsed = name("--show-prompts").ok().out
    assert "4 calls to tiny" in name("--dry-run").ok().out
    assert (server.requests, snapshot(store)) == ([], before)

    outcome = name().ok()
    assert outcome.err.index("4 calls to tiny") < outcome.err.index("Made 4 calls")
    assert "Took 4 names and 4 descriptions from tiny." in outcome.out
    assert [(r.path, r.body["model"]) for r in server.requests] == [
        ("/v1/chat/completions", "tiny")
    ] * 4
    assert all(request.prompt in rehearsed for request in server.requests)
    named = checked(store)[1]
    assert sources(store) == ["model"] * 4
    assert all(text in outcome.out for text in [*named["name"], *named["description"]])

    assert "Nothing was changed" in name().ok().out
    assert (len(server.requests), revisions(store)) == (4, 2)
    narrows_cli("edit", store, "undo").ok()
    assert checked(store)[1].equals(checked(store, revision=0)[1])
    name().ok()
    assert checked(store)[1].equals(named)
    assert len(server.requests) == 4
    narrows_cli("verify", store).ok()


@pytest.mark.parametrize(
    ("flags", "model"),
    [(["--afresh"], "tiny"), (["--llm-instructions", "Shout."], "tiny"), ([], "b")],
)
def test_another_request_asks_again(name, server, flags, model):
    name().ok()
    name(*flags, model=model).ok()
    assert len(server.requests) == 8


def test_the_rows_may_be_read_by_workers(name, store, scheduler):
    name("--scheduler", scheduler).ok()
    assert sources(store) == ["model"] * 4


@pytest.mark.parametrize(
    ("response", "phrase", "requests"),
    [
        (error(401, f"Incorrect key {KEY[:9]}***"), "Check the key in MY_KEY", 1),
        (error(403, f"{KEY} may not"), "[secret] may not", 1),
        (error(404, "No model tiny"), "--llm-model", 1),
        (error(400, "No model tiny"), "No model tiny", 3),
        (error(429, code="insufficient_quota"), "no credit", 1),
        (Response(307, "", (("location", "/elsewhere"),)), "not followed", 1),
        (Response(200, "<html>Welcome</html>"), "ends in /v1", 1),
        (Response(200, {"choices": []}), "no chat completion", 1),
        (completion("<think>Hm", finish_reason="length"), "--llm-tokens", 3),
    ],
)
def test_a_mistake_ends_it_at_once(name, server, store, monkeypatch, response, phrase, requests):
    monkeypatch.setenv("MY_KEY", KEY)
    server.respond = lambda request: response
    outcome = name("--llm-key-env", "MY_KEY", "--llm-retries", 0)
    outcome.refused(phrase)
    assert KEY[:9] not in outcome.err
    assert (len(server.requests), revisions(store)) == (requests, 1)


def test_a_server_that_is_not_running(name):
    [port] = free_ports(1)
    name("--llm-retries", 0, url=f"http://127.0.0.1:{port}/v1").refused("cannot be reached")


@pytest.mark.parametrize(
    "url",
    [
        "127.0.0.1:1/hunter2",
        "http://me:hunter2/x@127.0.0.1:1/v1",
        "http://127.0.0.1:hunter2/v1",
        "http://127.0.0.1:1/v1?key=hunter2",
    ],
)
def test_a_url_that_is_refused_is_not_shown(name, url):
    outcome = name(url=url)
    outcome.refused("--llm")
    assert "hunter2" not in outcome.err


def test_a_key_in_place_of_its_variable_is_not_shown(name):
    outcome = name("--llm-key-env", KEY)
    outcome.refused("not the key itself")
    assert KEY not in outcome.err


def test_the_key_goes_to_the_server_and_nowhere_else(name, server, store, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("MY_KEY", f"{KEY}\n")
    server.respond = lambda request: completion(f"Name: Parcels\nDescription: Your key is {KEY}.")
    outcome = name("--llm-key-env", "MY_KEY").ok()
    assert {request.headers["authorization"] for request in server.requests} == {f"Bearer {KEY}"}
    assert KEY not in outcome.out + outcome.err + caplog.text + all_text(store)


def test_a_password_in_the_url_does_likewise(name, server, store, caplog):
    caplog.set_level(logging.DEBUG)
    url = server.url.replace("//", "//me:hunter%402@") + "/chat/completions?api-version=7"
    outcome = name(url=url).ok()
    request = server.requests[0]
    assert request.headers["authorization"] == f"Basic {b64encode(b'me:hunter@2').decode()}"
    assert request.path == "/v1/chat/completions?api-version=7"
    assert "hunter" not in outcome.out + outcome.err + caplog.text + all_text(store)


def test_what_is_meant_for_openai_goes_only_to_its_server(name, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_ORG_ID", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Token: {KEY}")
    name().ok()
    assert KEY not in str(server.requests)
    assert "authorization" not in server.requests[0].headers
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    name("--afresh").ok()
    assert server.requests[-1].headers["authorization"] == f"Bearer {KEY}"


def test_retries_wait_as_the_server_asks_and_keep_the_pace(name, server, store, monkeypatch):
    turns = []
    waits = []
    monkeypatch.setattr(Pace, "wait", lambda pace: turns.append(pace))
    monkeypatch.setattr("openai._base_client.time.sleep", waits.append)
    troubles = [error(503, headers=[("retry-after", "7")]), error(429), error(408)]
    server.respond = lambda request: troubles.pop(0) if troubles else None
    name().ok()
    assert sources(store) == ["model"] * 4
    assert 7 in waits
    assert len(turns) == len(server.requests) == 7
    assert len(set(turns)) == 1


def test_a_request_that_times_out_is_repeated(name, server, store):
    repeated = threading.Event()

    def respond(request):
        if len(server.requests) == 1:
            repeated.wait(60)
        repeated.set()

    server.respond = respond
    name("--llm-timeout", 0.5, "--llm-calls", 1).ok()
    assert server.requests[0].prompt == server.requests[1].prompt
    assert sources(store) == ["model"] * 4


@pytest.mark.parametrize("status", [400, 500])
def test_a_failed_call_keeps_the_plain_name_until_the_next_command(name, server, store, status):
    def respond(request):
        return error(status) if request.prompt == server.requests[0].prompt else None

    server.respond = respond
    assert "the calls failed for 1 theme" in name().ok().err
    assert sorted(sources(store)) == ["model", "model", "model", "phrase"]
    server.respond = lambda request: None
    server.requests.clear()
    name().ok()
    assert (len(server.requests), sources(store)) == (1, ["model"] * 4)


def test_a_command_that_was_cut_short_resumes(name, server, store):
    server.respond = lambda request: error(402) if len(server.requests) == 3 else None
    name("--llm-calls", 1).refused("no credit")
    assert revisions(store) == 1
    assert "2 calls" in name().ok().err
    assert (len(server.requests), revisions(store)) == (5, 2)


def test_a_reasoning_model_gets_no_temperature(name, server, store):
    refusal = error(400, param="max_tokens", code="unsupported_parameter")
    server.respond = lambda request: refusal if "max_tokens" in request.body else None
    name().ok()
    assert ["temperature" in request.body for request in server.requests] == [True] + [False] * 4
    assert sources(store) == ["model"] * 4


def test_a_damaged_answer_is_named_and_pruned_and_the_others_stay(name, server, store, narrows_cli):
    name().ok()
    records = sorted(store.glob("answers/*/zarr.json"))
    answer = next(path for path in records if '"answer"' in path.read_text())
    answer.write_text(answer.read_text().replace("Zebras", "Horses"))
    verified = narrows_cli("verify", store)
    assert verified.code == 1
    assert "--leftovers" in verified.out
    narrows_cli("prune", store, "--leftovers", "--yes").ok()
    narrows_cli("verify", store).ok()
    narrows_cli("edit", store, "undo").ok()
    name().ok()
    assert len(server.requests) == 5
    assert "horses" not in all_text(store)


def test_answers_go_with_their_sweep(name, store, narrows_cli):
    name().ok()
    narrows_cli("prune", store, narrows.open_store(store).sweep, "--yes").ok()
    assert "zebras" not in all_text(store)
