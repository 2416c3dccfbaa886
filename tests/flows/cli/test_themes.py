"""`narrows themes`, and its exports."""

import json

import pytest
from driving import snapshot
from planted import write_corpus
from tickets import SUBJECTS, tickets

import narrows
from narrows.flows.config.themes import themes_config


@pytest.fixture
def corpus(tmp_path):
    return write_corpus(tmp_path / "tickets.jsonl", tickets())


def test_one_command_gives_named_themes_and_each_has_one_name_everywhere(
    narrows_cli, corpus, tmp_path
):
    store = tmp_path / "out"
    shown = narrows_cli("themes", corpus, "-o", store, "-k", 4).ok()
    themes = narrows_cli("export", store, "--what", "themes").rows()
    assert [*themes[0]][:6] == ["theme", "parent", "name", "size", "terms", "support"]
    assert {row["example"] for row in themes} <= {record["text"] for record in tickets()}
    names = {row["theme"]: row["name"] for row in themes}
    found = [names[row["cluster"]] for row in narrows_cli("export", store).rows()]
    # The same words, in the form that the corpus prefers.
    assert [name[:3] for name in found] == [record["label"][:3] for record in tickets()]
    assert {"exchange rate", "Apple Pay", "lost card"} < set(found)
    assert found[40] in ("top up", "top-up", "topped up")
    clusters = narrows_cli("export", store, "--what", "clusters").rows()
    assert {row["cluster"]: row["name"] for row in clusters} == names
    report = narrows_cli("report", store, "-o", "-").ok().out
    assert all(
        f"25.0%  firm     clear     {name}" in shown.out and f">{name}</bdi>" in report
        for name in names.values()
    )
    assert f"narrows export {store} --what themes" in shown.err
    terms = narrows_cli("export", store, "--what", "terms").rows()
    assert not {row["term"] for row in terms} & {"000", "1st", "didn", "ve", "exchang", "appl"}
    [rate] = [row for row in terms if row["term"] == "rate"]
    assert (float(rate["share_inside"]), float(rate["share_outside"])) == (1, 0)

    before, again = snapshot(store), narrows_cli("themes", corpus, "-o", store, "-k", 4).ok()
    assert (again.out, snapshot(store)) == (shown.out, before)
    flags = "-m tree -k 4 --themes --language english --find-columns --keep-text --keep-columns"
    flags += " --clean --select consensus --set tree.linkage=cosine --set tree.wanted_size=5"
    assert narrows_cli("run", corpus, "-o", store, *flags.split()).ok().out == shown.out
    assert snapshot(store) == before

    later = [{"text": "Exchanging rates!"}, {"text": "Nothing known"}]
    rows = narrows_cli("assign", store, write_corpus(tmp_path / "new.jsonl", later)).rows()
    assert [names.get(row["cluster"]) for row in rows] == ["exchange rate", None]
    narrows_cli("rerun", store, corpus, "-o", tmp_path / "again").ok()
    assert narrows.open_store(tmp_path / "again").sweep == narrows.open_store(store).sweep

    next(store.glob("sums/*/columns/c/0")).write_bytes(b"torn")
    assert narrows_cli("verify", store).code == 1
    assert narrows_cli("themes", corpus, "-o", store, "-k", 4).ok().out == shown.out
    narrows_cli("prune", store, narrows.open_store(store).sweep, "--yes").ok()
    assert not [*store.glob("*/*-*")]


def test_private_text_stays_out_of_the_store(narrows_cli, tmp_path):
    records = [record | {"owner": "Jane Roe"} for record in tickets()]
    corpus, store = write_corpus(tmp_path / "c.jsonl", records), tmp_path / "out"
    shown = narrows_cli("themes", corpus, "-o", store, "-k", len(SUBJECTS), "--no-snippets").ok()
    assert "exchange, rate" in shown.out
    [obs] = store.glob("datasets/*/obs/zarr.json")
    assert json.loads(obs.read_text())["attributes"]["column-order"] == ["length", "position"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("themes -k 3,4", "one number for -k"),
        ("themes --embed --embeddings v.npy", "Give one"),
        ("themes --embeddings v.csv", "numpy.save"),
        ("themes --embeddings vector", "no field 'vector'"),
        ("themes --embed ./missing", "not a model's folder"),
        ("run --themes", "-m tree"),
        ("run --select stable", "applies only to tree"),
    ],
)
def test_mistakes(narrows_cli, corpus, tmp_path, words, message):
    command, *flags = words.split()
    narrows_cli(command, corpus, "-o", tmp_path / "out", *flags).refused(message)
    assert not (tmp_path / "out").exists()


def test_the_parts_of_addresses_are_no_terms():
    texts = [f"{record['text']} Write to help@{record['label'][0]}desk.com" for record in tickets()]
    terms = " ".join(narrows.Themes(4, settings={"restarts": 2}).fit(texts).themes_["terms"])
    assert ("exchange" in terms, "desk" in terms) == (True, False)


@pytest.mark.parametrize(("k", "tree"), [(10, {}), (11, {"overcluster": 2})])
def test_only_many_themes_are_cut_from_a_finer_tree(k, tree):
    params = themes_config({"input": "in.csv", "output": "out", "k": k}).params
    assert params == {"tree": tree | {"linkage": "cosine", "wanted_size": 5}}


def test_the_same_command_shows_edited_themes_that_an_earlier_preset_fitted(
    narrows_cli, corpus, tmp_path, monkeypatch
):
    store = tmp_path / "out"
    narrows_cli("themes", corpus, "-o", store, "-k", 4, "--restarts", 2).ok()
    narrows_cli("edit", store, "rename", 0, "Mine").ok()
    narrows_cli("themes", corpus, "-o", store, "-k", 4).refused("--restarts")
    monkeypatch.setattr("narrows.flows.stages.keeping.adoption.__version__", "99")
    assert "Mine" in narrows_cli("themes", corpus, "-o", store, "-k", 4).ok().out
