"""What is sent to a language model, how often, and what is taken from its answers."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from types import SimpleNamespace

import pytest

from narrows.model.taxonomy import BY_PERSON, TOP, State, Theme
from narrows.taxonomy.changes.model_names import named_by_model
from narrows.taxonomy.language_model import models
from narrows.taxonomy.language_model.endpoint import Endpoint
from narrows.taxonomy.language_model.evidence import READ_CHARACTERS, sendable
from narrows.taxonomy.language_model.replies import read_names, read_reply, without_reasoning


@pytest.mark.parametrize(
    "answer",
    [
        "Name: Card fees\nDescription: What a card costs.",
        'Name: "Card fees" Description: "What a card costs."',
        "Sure!\n\n**Name:** Card fees.\n\n**Description:** What a card costs.\n\nAnything else?",
        '```json\n{"Name": "Card  fees", "description": "What a card\ncosts."}\n```',
        "<think>Name: Hm</think>\n# Card fees\nWhat a card costs.",
        "Name: =Card fees\nDescription: @What a card costs.",
    ],
)
def test_the_usual_forms_of_an_answer(answer):
    assert read_reply(without_reasoning(answer)) == ("Card fees", "What a card costs.")


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "Name: #12",
        "Name: ...",
        "Name:\nDescription: Only this.",
        '{"name": 7, "description": "A number."}',
        '{"title": ["Card fees"]}',
        "Name: Card \x1b[31mfees",
        "Name: \ud800",
        "Name: " + "long " * 11,
        "Name: " + "x" * 81,
        "Name: <script>alert(1)</script>",
        "Name: Visit https://example.com",
        "Name: Fees (of cards",
        "I'm sorry, I can't do that.",
        'The theme is "Outsiders" in JSON format.',
        "{" * 3000,
    ],
)
def test_what_is_no_name(answer):
    assert read_reply(answer) == ("", "")


def test_a_description_is_cut_at_a_sentence_or_left_out():
    sentence = 'It goes on and on, as in "so on".'
    assert read_reply("Fees\n" + f"{sentence} " * 30).description.endswith(sentence)
    assert len(read_reply("Fees\n" + f"{sentence} " * 30).description) <= 400
    assert read_reply("Fees\n" + "on " * 200) == ("Fees", "")
    assert read_reply("Fees\nA bell\x07.") == ("Fees", "")


@pytest.mark.parametrize(
    "answer",
    [
        "1: Fees\n3: Rates",
        "Here:\nTheme 3: Rates\n1. **Fees**\n2) 12",
        '{"1": "Fees", "3": "Rates"}',
    ],
)
def test_the_new_names_of_look_alikes(answer):
    assert read_names(answer, 3) == ["Fees", "", "Rates"]


def test_a_text_is_masked_before_it_is_cut():
    assert "4111" not in sendable("a" * 290 + " 4111 1111 1111 1111")
    assert sendable("Call" + " " * (READ_CHARACTERS - 11) + "020 7946 0958") == "Call"
    assert sendable("Call 020\n79\u200b46\n0958, www.example.com/reset?t=1") == "Call [number],"


def test_requests_are_evenly_spaced_across_threads(monkeypatch):
    clock = [100.0]

    def sleep(seconds):
        clock.append(clock[-1] + seconds)

    monkeypatch.setattr(models, "time", SimpleNamespace(monotonic=lambda: clock[-1], sleep=sleep))
    pace = models.Pace(rate=30)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: pace.wait(), range(9)))
    assert [later - earlier for earlier, later in pairwise(clock)] == [2] * 8


@pytest.mark.parametrize(
    ("url", "has_key"),
    [
        ("https://api.openai.com/v1", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.example.com/v1", False),
    ],
)
def test_which_addresses_would_get_openai_s_key(monkeypatch, url, has_key):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    endpoint = Endpoint.parse(url, None)
    assert endpoint.authorization == ("Bearer sk-secret" if has_key else "")
    assert "sk-secret" not in repr(endpoint)


def test_a_name_that_stays_is_given_to_no_other_theme():
    themes = {0: Theme(TOP, "a"), 1: Theme(TOP, "b"), 2: Theme(TOP, "C", BY_PERSON)}
    state = State("sweep", themes, (), (), next_id=3, reason="")
    named = named_by_model(state, state, {0: ("B", ""), 1: ("c", ""), 2: ("d", "")})
    assert named == themes
