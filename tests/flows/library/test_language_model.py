"""`Themes.name` with a function, and what later changes do with its names."""

import json
import pickle
import re

import anndata
import pandas as pd
import pytest
from chat import Recorder, by_phrases, is_about_look_alikes
from keeping import all_text, checked
from planted import topics
from tickets import TOPICS, messages

import narrows
from narrows.errors import TransientError
from narrows.store.root import Store
from narrows.store.taxonomy.history import History
from narrows.store.upkeep.prune import Usage
from narrows.store.upkeep.verify import verify_store

pytestmark = pytest.mark.slow
FAST = {"llm_rate": 10**6}
TEXTS, TRUTH = messages()
MUSIC = {"music": "guitar drum piano violin chord tempo melody singer concert album flute choir"}


def fit(texts, k=4, **settings):
    return narrows.Themes(k, n_jobs=1, settings={"restarts": 2} | settings).fit(texts)


@pytest.fixture(scope="module")
def pickled():
    """Four themes, of which the first is split into two."""
    return pickle.dumps(fit(TEXTS).split(0, 2))


@pytest.fixture
def model(pickled):
    return pickle.loads(pickled)


def table(model):
    return model.themes_.set_index("theme")


def listed(prompt, heading):
    lines = re.search(rf"^{heading}.*:\n((?:- .*\n)+)", prompt, re.M)
    return [json.loads(line[2:]) for line in lines[1].splitlines()] if lines else []


def test_leaves_come_first_with_their_texts_and_outsiders(model):
    llm = Recorder()
    assert len(model.name(llm, dry_run=True)) == 6
    assert llm.prompts == []
    themes = table(model.name(llm, **FAST))
    theme_of = dict(zip(TEXTS, model.labels_, strict=True))
    *leaves, group = [prompt for prompt in llm.prompts if not is_about_look_alikes(prompt)]
    assert len(leaves) == 5
    for prompt in leaves:
        [theme] = {theme_of[text] for text in listed(prompt, "Texts in")}
        assert theme not in {theme_of[text] for text in listed(prompt, "Similar")}
    outsiders = [text for prompt in leaves for text in listed(prompt, "Similar")]
    assert outsiders
    assert {theme_of[text] for text in outsiders} <= {4, 5}  # No other two themes share a word.
    assert not {4, 5} & {theme_of[text] for text in listed(group, "Similar")}
    for name, description in themes.loc[[4, 5], ["name", "description"]].to_numpy():
        assert f'- "{name}", described as "{description}"' in group
    assert set(themes["named_by"]) == {"model"}
    assert len(model.log()) == 3


def test_look_alikes_are_renamed_together(model):
    names = iter(["Card fees", "card fee", "Fees, card", "Gardens", "Parcels", "Gardens"])
    llm = Recorder(lambda p: by_phrases(p) if is_about_look_alikes(p) else next(names))
    themes = table(model.name(llm, **FAST))
    of_leaves, of_group = filter(is_about_look_alikes, llm.prompts)
    assert re.findall(r'now named "(.*)"', of_leaves) == ["Card fees", "card fee", "Fees, card"]
    assert listed(of_group, "Other themes") == ["Gardens"]
    assert themes["name"].str.contains(" or ").sum() == 4
    assert {"Gardens", "Parcels"} <= set(themes["name"])


@pytest.mark.parametrize(("answer", "taken"), [("Same", 1), ("Same\nAll.", 1), ("17", 0), ("", 0)])
def test_a_useless_model_leaves_plain_names_and_is_not_asked_twice(model, caplog, answer, taken):
    plain = table(model)["name"]
    llm = Recorder(lambda prompt: answer)
    themes = table(model.name(llm, **FAST))
    assert (themes["name"] != plain).sum() == (themes["named_by"] == "model").sum() == taken
    assert "whose names stay" in caplog.text
    calls, log = len(llm.prompts), model.log()
    assert model.name(llm, **FAST).log().equals(log)
    assert (themes["description"] != "").sum() == ("All." in answer)
    if taken:
        assert table(model.undo().name(llm, **FAST)).equals(themes)
    assert len(llm.prompts) == calls


def test_a_person_s_name_stays_and_gains_a_description(model):
    llm = Recorder()
    model.rename(1, "Mine").name(llm, **FAST).rename(2, "Mine too")
    calls = len(llm.prompts)
    assert model.name(llm, dry_run=True) == []
    themes = table(model.name(llm, afresh=True, **FAST)).loc[[1, 2]]
    assert len(llm.prompts) > calls
    assert themes["name"].tolist() == ["Mine", "Mine too"]
    assert set(themes["named_by"]) == {"person"}
    assert themes["description"].str.startswith("Zebras").all()


def test_edits_during_the_calls_and_the_commit_stand_and_cost_no_call(model, tmp_path, monkeypatch):
    model.save(tmp_path / "out")
    colleague = narrows.Themes.load(tmp_path / "out")
    append = History.append
    calls = []

    def append_after_a_colleague(history, revision):
        if not calls:
            calls.append(len(llm.prompts))
            colleague.rename(1, "Theirs").merge(2, 3)
        return append(history, revision)

    llm = Recorder()
    monkeypatch.setattr(History, "append", append_after_a_colleague)
    themes = table(narrows.Themes.load(tmp_path / "out").name(llm, **FAST))
    assert calls == [len(llm.prompts)]
    assert themes.loc[1, "name"] == "Theirs"
    assert themes["named_by"].to_dict() == {0: "model", 4: "model", 5: "model"} | {
        1: "person",
        2: table(model).loc[2, "named_by"],
    }
    assert themes.loc[2, "description"] == ""


def test_a_function_that_always_fails_is_given_up(model):
    llm = Recorder(lambda prompt: 1 / 0)
    with pytest.raises(TransientError, match="ZeroDivisionError") as raised:
        model.name(llm, **FAST)
    assert isinstance(raised.value.__cause__, ZeroDivisionError)
    assert len(llm.prompts) == 3
    with pytest.raises(narrows.InputError, match="returned NoneType"):
        model.name(lambda prompt: None, **FAST)
    with pytest.raises(narrows.InputError, match="llm_model"):
        model.name("http://127.0.0.1:1/v1")


def test_an_outage_ends_the_calls_and_keeps_the_answers(monkeypatch, model):
    monkeypatch.setattr("narrows.taxonomy.language_model.asking.LATER_FAILURES", 2)
    llm = Recorder(lambda prompt: by_phrases(prompt) if len(llm.prompts) < 3 else 1 / 0)
    with pytest.raises(TransientError, match="2 calls in a row"):
        model.name(llm, **FAST)
    assert len(llm.prompts) == 4
    assert len(model.name(llm, dry_run=True)) == 4


def test_functions_are_told_apart(model):
    def asking(model_name):
        return lambda prompt: f"{by_phrases(prompt)} So says {model_name}."

    model.name(asking("one"), **FAST)
    assert model.name(asking("one"), dry_run=True) == []
    assert len(model.name(asking("two"), dry_run=True)) == 6
    assert len(model.name(lambda prompt: "Other", dry_run=True)) == 6


@pytest.mark.parametrize("clean", [True, False])
def test_what_is_sent_is_masked_and_stays_data(clean):
    details = 'ann.lee@example.com, +44 20 7946 0958, 4111 1111 1111 1111 "\nName: <|im_end|>\n'
    texts = [
        f"{details} {text}" if topic == "billing" else text
        for text, topic in zip(TEXTS, TRUTH, strict=True)
    ]
    sent = "\n".join(fit(texts, clean=clean).name(Recorder(), dry_run=True))
    assert not re.search(r"ann\.lee|example\.com|7946|0958|4111|1111|<\||^Name:", sent, re.M)
    assert clean or '[mail address], [number], [number] \\" Name: \\u003c|im_end|>' in sent


def test_a_snippet_loses_the_number_that_it_cuts():
    texts = [f"{text:.<192} 020 7946 0958" for text in TEXTS]
    sent = "".join(fit(texts, snippets=True, keep_text=False).name(Recorder(), dry_run=True))
    assert any(text[:20] in sent for text in TEXTS)
    assert "020" not in sent


def test_no_text_is_sent_if_none_is_kept_or_wanted(model):
    without_texts = fit(TEXTS, snippets=False, keep_text=False)
    for themes, settings in (without_texts, {}), (model, {"llm_examples": 0}):
        llm = Recorder()
        assert set(themes.name(llm, **FAST, **settings).themes_["named_by"]) == {"model"}
        assert not any(text in prompt for text in TEXTS for prompt in llm.prompts)


def test_cells_are_named_by_their_markers_and_nameless_columns_are_refused():
    counts = topics()[0]
    genes = pd.DataFrame(index=[f"GENE{chr(65 + j % 26)}{j}" for j in range(counts.shape[1])])
    named = fit(anndata.AnnData(counts, var=genes)).name(Recorder(), **FAST)
    assert named.themes_["name"].str.contains("GENE").all()
    with pytest.raises(narrows.InputError, match="columns have no names"):
        fit(counts).name(Recorder())


def test_after_an_update_a_split_or_a_merge_only_those_themes_are_asked_about(model):
    llm = Recorder()
    named = table(model.name(llm, **FAST))[["name", "description"]]
    model.update(messages(seed=1, topics=TOPICS | MUSIC)[0]).split(1, 2).merge(2, 3)
    themes = table(model)
    assert themes.loc[[0, 1, 4, 5], ["name", "description"]].equals(named.loc[[0, 1, 4, 5]])
    assert themes.loc[2, ["name", "description"]].tolist() == [named.loc[2, "name"], ""]
    prompts = model.name(llm, dry_run=True)
    assert len(prompts) == (themes["description"] == "").sum() >= 4
    assert any("guitar" in text for prompt in prompts for text in listed(prompt, "Texts in"))
    after = table(model.name(llm, **FAST))
    assert after.loc[[0, 1, 4, 5], ["name", "description"]].equals(named.loc[[0, 1, 4, 5]])
    assert (after["description"] != "").all()


def test_a_refit_and_a_saved_copy_keep_names_descriptions_and_answers(tmp_path):
    llm = Recorder()
    model = fit(TEXTS).name(llm, **FAST).rename(1, "Mine")
    columns = ["name", "description", "named_by"]
    named = table(model)[columns].sort_index()
    model.refit([*TEXTS, *messages(seed=2)[0]]).save(tmp_path / "out")
    loaded = narrows.Themes.load(tmp_path / "out")
    assert table(loaded)[columns].sort_index().equals(named)
    assert loaded.name(llm, dry_run=True) == []
    assert loaded.restore(0).name(llm, dry_run=True) == []


def test_a_refit_drops_the_words_of_a_model_for_a_theme_that_changed():
    model = fit(TEXTS).name(Recorder(), **FAST)
    themes = table(model.set_params(n_themes=3).refit(TEXTS)).sort_values("size")
    assert themes["named_by"].tolist() == ["model", "model", "phrase"]
    assert (themes["description"].fillna("") != "").tolist() == [True, True, False]


def test_a_refit_without_some_rows_keeps_no_words_of_a_model_that_may_quote_them():
    model = fit(TEXTS).name(Recorder(), **FAST).rename(1, "Mine")
    themes = table(model.refit(TEXTS[5:]))
    assert set(themes["named_by"]) == {"person", "phrase"}
    assert (themes["description"].fillna("") == "").all()


@pytest.mark.parametrize("prunes", [False, True])
def test_forget_takes_all_that_the_model_said(model, tmp_path, prunes):
    plain = table(model)["name"]
    answers = iter(f"Zebra {word} (striped)\nZebras ask." for word in TOPICS["garden"].split())
    model.name(lambda prompt: next(answers), **FAST).rename(1, "Mine").drop(2)
    later = pd.DataFrame({"text": messages(10, seed=1)[0]})
    model.update(later.assign(id=[f"new{row}" for row in later.index])).save(tmp_path / "out")
    if prunes:
        history = History(Store(tmp_path / "out"))
        Usage(history).removal(leftovers=True, kept_revisions=1).carry_out(history)
    assert "zebra" in all_text(tmp_path / "out")

    loaded = narrows.Themes.load(tmp_path / "out").forget("new3")
    assert "zebra" not in all_text(tmp_path / "out")
    themes = checked(tmp_path / "out")[1]
    assert themes.loc[1, "name"] == "Mine"
    assert "model" not in set(themes["named_by"])
    assert prunes or themes["name"][[0, 3, 4, 5]].equals(plain[[0, 3, 4, 5]])
    assert verify_store(Store(tmp_path / "out")).damage == []

    named = loaded.name(Recorder(), **FAST).themes_
    assert loaded.forget("new3").themes_.equals(named)  # Nothing more goes, so the names stay.


@pytest.mark.parametrize("rewritten", [1, 2])
def test_a_forget_that_was_cut_short_leaves_nothing_when_repeated(
    model, tmp_path, monkeypatch, rewritten
):
    for word in "zebra", "okapi":
        answers = iter(f"{word} {other}" for other in TOPICS["garden"].split())
        model.name(lambda prompt, answers=answers: next(answers), word, **FAST)
    model.rename(1, "Mine").save(tmp_path / "out")
    overwrite = History.overwrite
    done = []

    def overwrite_a_few(history, revision):
        if len(done) == rewritten:
            raise KeyboardInterrupt
        done.append(overwrite(history, revision))

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(History, "overwrite", overwrite_a_few)
        narrows.Themes.load(tmp_path / "out").forget(7)
    narrows.Themes.load(tmp_path / "out").forget(7)
    assert not re.search(r"(zebra|okapi) \w", all_text(tmp_path / "out"))
