"""`narrows name` with a real server and a small model, which is downloaded from the Hub."""

import pytest
from driving import NARROWS, call
from keeping import checked
from servers import Daemons, free_ports, is_open, until
from tickets import tickets

import narrows

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def server(tmp_path):
    [port] = free_ports(1)
    with Daemons(tmp_path / "server") as daemons:
        flags = "--host", "127.0.0.1", "--port", port, "--device", "cpu", "--dtype", "float32"
        process = daemons.launch("transformers", "serve", MODEL, *flags)
        until(lambda: is_open(port) or process.poll() is not None, seconds=600, pause=0.2)
        assert process.poll() is None, daemons.log()
        daemons.url = f"http://127.0.0.1:{port}/v1"
        yield daemons


def test_a_small_model_names_the_themes_once(server, tmp_path):
    store = tmp_path / "out"
    texts = [record["text"] for record in tickets()]
    narrows.Themes(4, settings={"restarts": 2}).fit(texts).rename(3, "Mine").save(store)
    flags = "--llm-model", MODEL, "--llm-tokens", 80

    call(NARROWS, "name", store, "--llm", f"{server.url}/wrong", *flags).refused("404", "/v1")
    call(NARROWS, "name", store, "--llm", server.url, *flags).ok()
    themes = checked(store)[1]
    assert themes.loc[3, "name"] == "Mine"
    named = themes[themes["named_by"] == "model"]
    assert (themes["description"] != "").any()
    first_terms = named["terms"].str.lower().str.split(", ").str[:3]
    pairs = list(zip(named["name"].str.lower(), first_terms, strict=True))
    assert sum(any(term in name for term in terms) for name, terms in pairs) >= 2, pairs

    requests = server.log().count("POST /v1/chat/completions")
    assert requests >= 4
    assert (
        "Nothing was changed" in call(NARROWS, "name", store, "--llm", server.url, *flags).ok().out
    )
    assert server.log().count("POST /v1/chat/completions") == requests
