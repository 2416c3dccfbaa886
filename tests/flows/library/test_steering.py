"""Codebooks and corrections, on generated messages whose topics are known."""

import numpy as np
import pandas as pd
import pytest
from tickets import TOPICS, hashed_words, messages

import narrows
from narrows import InputError, Themes
from narrows.flows.config import sampling
from narrows.io.embeddings import embedder
from narrows.store.root import Store
from narrows.store.upkeep.verify import verify_store

QUICK = {"settings": {"restarts": 2}}
CODEBOOK = pd.DataFrame({
    "name": ["Parcels", "Money", "Volcanoes"],
    "description": ["courier and delivery", "invoice or refund", "lava"],
    "parent": ["Orders", "Orders", None],
})  # fmt: skip


def table(each=40, seed=0):
    texts, truth = messages(each, seed)
    ids = [f"m{seed}-{row}" for row in range(len(texts))]
    return pd.DataFrame({"id": ids, "text": texts, "label": truth})


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    store = tmp_path_factory.mktemp("steering") / "store"
    Themes(4, **QUICK).fit(table()).save(store)
    return store


@pytest.fixture
def model(saved, tmp_path):
    Themes.load(saved).save(tmp_path / "store")
    return Themes.load(tmp_path / "store")


def theme_of(model, topic):
    rows = model.rows()
    return int(rows.loc[rows["label"] == topic, "theme"].mode()[0])


def sizes_agree(model):
    themes = model.themes_.set_index("theme")
    leaves = themes.index.difference(themes["parent"].dropna())
    counted = model.rows()["theme"].value_counts().reindex(leaves, fill_value=0)
    return counted.tolist() == themes.loc[leaves, "size"].tolist()


def test_a_codebook_is_filled_and_the_rest_is_found_beside_it(caplog):
    model = Themes(4, codebook=CODEBOOK, **QUICK).fit(table())
    names = model.rows().groupby("label")["name"].agg(set)
    assert (names["parcels"], names["billing"]) == ({"Parcels"}, {"Money"})
    assert len(names["login"] | names["garden"]) == 2
    themes = model.themes_.set_index("name")
    assert themes.loc["Money", "parent"] == themes.loc["Orders", "theme"]
    assert themes.loc["Money", ["named_by", "description"]].tolist() == [
        "codebook",
        "invoice or refund",
    ]
    assert themes.loc["Volcanoes", "size"] == 0
    assert "No row matches" in caplog.text and "Volcanoes" in caplog.text
    assert "themes have only" not in caplog.text
    assert model.assign(["The courier lost my parcel"])["name"].tolist() == ["Parcels"]

    model.rename("Money", "Finance").refit(table(seed=1))
    again = model.themes_.set_index("name")
    for old, new in ("Money", "Finance"), ("Volcanoes", "Volcanoes"), ("Orders", "Orders"):
        assert again.loc[new, "theme"] == themes.loc[old, "theme"]
    model.name(lambda prompt: '{"name": "Other", "description": "From a model."}')
    assert model.themes_.set_index("name").loc["Finance", "description"] == "invoice or refund"


def test_a_name_that_few_of_its_rows_say_gets_advice(caplog):
    rare = [f"Shipping {word} freight cargo harbour" for word in TOPICS["parcels"].split()[:6]]
    texts = [*table()["text"], *rare]
    model = Themes(4, codebook=["Shipping"], **QUICK).fit(texts)
    assert model.rows()["name"].eq("Shipping").sum() == len(rare)
    assert "The codebook's themes have only 3.6% of the rows" in caplog.text


def test_without_discovery_there_are_only_the_given_themes():
    codes = {topic: words.split()[0] for topic, words in TOPICS.items()}
    model = Themes(2, codebook=codes, discover=False, **QUICK).fit(table())
    assert sorted(model.themes_["name"]) == sorted(TOPICS)
    assert (model.rows()["name"] == table()["label"]).mean() > 0.95


@pytest.mark.parametrize("is_sampled", [False, True])
@pytest.mark.slow
def test_labelled_rows_keep_their_labels_and_the_others_follow(is_sampled, monkeypatch):
    if is_sampled:
        monkeypatch.setattr(sampling, "MOST_ROWS", 100)
        monkeypatch.setattr(sampling, "ROWS_PER_THEME", 10)
    rows = table()
    rows["checked"] = rows["label"].where((rows.index < 24) & (rows["label"] != "garden"))
    odd = rows.index[rows["label"] == "login"][-1]
    rows.loc[odd, "checked"] = "Billing "
    model = Themes(4, codebook="checked", **QUICK).fit(rows)
    names = model.rows()["name"]
    assert names[odd].casefold() == "billing"
    is_known = rows["label"] != "garden"
    assert (names.str.casefold() == rows["label"])[is_known].mean() > 0.9
    assert names[~is_known].nunique() == 1
    assert sizes_agree(model.move("parcels", rows["id"][odd]))


def test_names_are_embedded_with_the_stores_model(monkeypatch):
    asked = []

    def encode(model, texts):
        asked.extend(texts)
        return hashed_words(model, texts)

    monkeypatch.setattr(embedder, "encode", encode)
    monkeypatch.setattr("narrows.flows.stages.embed.encode", encode)
    model = Themes(4, codebook=CODEBOOK[:2], embed=True, **QUICK).fit(table())
    assert "courier and delivery" in asked
    assert model.rows().query("label == 'parcels'")["name"].eq("Parcels").mean() > 0.9


@pytest.mark.parametrize(
    ("codebook", "problem"),
    [
        (["Fees", " fees"], "repeats the name 'fees'"),
        ([{"name": "a", "parent": "b"}, {"name": "b", "parent": "A"}], "cycle: a > b > a"),
        ([{"name": "a", "parent": "a"}], "cycle: a > a"),
        ([{"title": "a"}], "no column name"),
        ([{"name": "", "description": "x"}], "has the name ''"),
        (["12"], "not just a number"),
        ([], "has no names"),
        ([{"name": "a", "examples": "x"}, {"name": "b", "parent": "a"}], "is a parent"),
        ([f"n{n}" for n in range(1001)], "more than 1,000 names"),
        ("missing.csv", "missing.csv"),
    ],
)
def test_a_bad_codebook_is_refused_before_anything_is_stored(codebook, problem, tmp_path):
    with pytest.raises(InputError, match=problem):
        narrows.sweep(table(), tmp_path / "out", methods="tree", themes=True, codebook=codebook)
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_moved_row_stays_and_teaches_also_after_a_refit(model):
    rows = table()
    odd = rows[rows["label"] == "login"].iloc[0]
    garden = theme_of(model, "garden")
    before = model.labels_
    model.move(garden, odd["id"])
    assert rows["id"][model.labels_ != before].tolist() == [odd["id"]]
    assert sizes_agree(model)
    assert len(model.log()) == 2
    others = table(seed=3)
    for fitted in model, Themes.load(model._reader.store.url).refit(pd.concat([others, rows])):
        assert fitted.rows().set_index("id").loc[odd["id"], "theme"] == garden
        assert fitted.predict([odd["text"] + " Again"]).tolist() == [garden]
        assert (fitted.predict(others["text"]) == garden).sum() < 55


@pytest.mark.slow
def test_the_sums_after_moves_are_those_of_the_rows_also_once_one_is_forgotten(model):
    ids = table().groupby("label")["id"].agg(list)
    login, garden, billing = (theme_of(model, t) for t in ("login", "garden", "billing"))
    model.move(garden, ids["login"][:5]).merge(billing, garden).move(login, ids["login"][0])
    model.update(table(5, seed=2)).move(login, "m2-0", ids["garden"][0]).split(billing, 2)
    model.add("Mowing", "mower and lawn").forget([ids["login"][1], ids["garden"][0]])
    taxonomy = model._reader.taxonomy()
    expected = np.zeros(taxonomy.sums.present.shape)
    for part, block in taxonomy.blocks():
        themes = taxonomy.placement(part, block).theme
        is_summed = taxonomy.datasets[part].distinct_in(block) & (themes >= 0)
        present = taxonomy.alignment(part).rows(block).counts.toarray() > 0
        np.add.at(
            expected, np.searchsorted(taxonomy.leaf_ids, themes[is_summed]), present[is_summed]
        )
    np.testing.assert_allclose(taxonomy.sums.present.toarray(), expected)
    assert sizes_agree(model)
    assert not verify_store(Store(model._reader.store.url)).damage
    taught = Themes.load(model._reader.store.url, revision=1)._reader.taxonomy().lessons
    assert len(taught.themes) == 4


@pytest.mark.slow
def test_added_themes_groups_and_parents_outlast_a_refit(model):
    parcels, billing, login = (theme_of(model, t) for t in ("parcels", "billing", "login"))
    first = table()["id"][0]
    model.add("Complaints").group("Orders", parcels, billing).group("All", ["Orders", login])
    assert model.themes_.set_index("name").loc["Complaints", "size"] == 0
    model.move("Complaints", first).parent("Complaints", "Orders").parent(login, None)
    expected = model.themes_.set_index("theme")["parent"].sort_index()
    assert len(model.log()) == 7
    model.refit(pd.concat([table(), table(10, seed=1)]))
    pd.testing.assert_series_equal(
        model.themes_.set_index("theme")["parent"].sort_index(), expected
    )
    assert model.rows().set_index("id").loc[first, "name"] == "Complaints"


@pytest.mark.slow
def test_no_leaf_takes_the_place_of_a_group_that_a_person_made(model):
    members = [theme_of(model, "parcels"), int(model.add("Oil").themes_["theme"].max())]
    themes = model.group("Orders", members).refit(table()).themes_.set_index("theme")
    assert themes.loc[themes.loc[members, "parent"], "name"].tolist() == ["Orders", "Orders"]


def test_a_row_that_is_marked_as_checked_is_not_asked_about_again(model):
    review, before = model.review(), model.labels_
    review.loc[:2, "checked"] = "x"
    assert not set(review["id"][:3]) & set(model.move(review).review()["id"])
    assert (model.labels_ == before).all()


@pytest.mark.slow
def test_labels_hold_in_an_update_after_a_merge_and_a_split(caplog):
    caplog.set_level("INFO")
    model = Themes(4, codebook="label", **QUICK).fit(table())
    model.merge("parcels", "billing").split("login", 2)
    new = table(5, seed=1).query("label == 'garden'")[:3]
    model.update(new.assign(label=["billing", "login", "space"]))
    themes = model.themes_.set_index("theme")
    merged, divided = model.rows().set_index("id").loc[new["id"][:2], "theme"]
    assert themes.loc[merged, "name"] == "parcels"
    assert themes.loc[themes.loc[divided, "parent"], "name"] == "login"
    assert "no theme has the label 'space'" in caplog.text


def test_an_added_theme_takes_the_rows_that_match_it():
    rows = table()
    model = Themes(2, **QUICK).fit(rows)
    before = model.labels_
    model.add("Garden", TOPICS["garden"])
    is_taken = model.rows()["name"] == "Garden"
    assert (is_taken == (rows["label"] == "garden")).mean() > 0.95
    assert (model.labels_ == before)[~is_taken].all()
    assert sizes_agree(model)


def test_bad_edits_change_nothing(model):
    model.group("Pair", 0, 1)
    row = table()["id"][0]
    for edit, problem in [
        (lambda: model.move(2, row, "nobody"), "no row with the id 'nobody'"),
        (lambda: model.move("Pair", row), "has others below it"),
        (lambda: model.move(99, row), "no theme 99"),
        (lambda: model.add("pair"), "already has the name"),
        (lambda: model.group("Both", "Pair", 0), "is already in"),
        (lambda: model.parent("Pair", 0), "cycle"),
        (lambda: model.parent(2, 3), "only a group can be a parent"),
        (lambda: model.move(pd.DataFrame({"id": [row], "name": ["Nope"]})), "no theme 'Nope'"),
        (lambda: model.move(pd.DataFrame({"id": [row], "text": ["x"]})), "needs the column"),
    ]:
        with pytest.raises(InputError, match=problem):
            edit()
    assert len(Themes.load(model._reader.store.url).log()) == 2


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_a_corrected_export_is_read_back_as_one_revision(model, narrows_cli, tmp_path, ending):
    store, file = model.rename(3, "=Third")._reader.store.url, tmp_path / f"review.{ending}"
    narrows_cli("export", store, "--what", "review", "-o", file).ok()
    assert "Nothing was changed" in narrows_cli("edit", store, "move", "--from", file).ok().out
    review = pd.read_csv(file) if ending == "csv" else pd.read_excel(file)
    assert [*review.columns[:5]] == ["id", "theme", "name", "runner_up", "runner_up_name"]
    assert review["id"].is_unique
    first, second = review.index[review["theme"] == 0][:2]
    review.loc[first, "theme"] = 1
    review.loc[second, "name"] = model.themes_.set_index("theme").loc[2, "name"].upper()
    review = review.replace("=Third", "'=Third")
    review.to_csv(file, index=False) if ending == "csv" else review.to_excel(file, index=False)
    assert "Moved 2 rows" in narrows_cli("edit", store, "move", "--from", file).ok().out
    again = narrows_cli("edit", store, "move", "--from", file).ok()
    assert ("Nothing was changed" in again.out, "Skipped 2 lines" in again.err) == (True, True)
    after = Themes.load(store)
    moved = review["id"][[first, second]]
    assert after.rows().set_index("id").loc[moved, "theme"].tolist() == [1, 2]
    assert not set(moved) & set(after.review()["id"])
    assert (after.undo().labels_ == model.labels_).all()


@pytest.mark.slow
def test_the_command_reads_a_codebook_file_and_every_reader_works(narrows_cli, tmp_path):
    corpus, codes, store = tmp_path / "rows.csv", tmp_path / "codes.csv", tmp_path / "out"
    table().assign(date="2026-01-01").to_csv(corpus, index=False)
    codes.write_text("Name;Example 1;Example 2\nPost;a parcel|the depot;van\nVolcanoes;;\n")
    fit = "themes", corpus, "-o", store, "-k", 4, "--restarts", 2, "--codebook", codes
    printed = narrows_cli(*fit).ok().out
    assert "2 of the codebook, and 3 found beside them" in printed
    assert "No row matches 4 (Volcanoes)" in printed
    for what in "labels confidence clusters themes terms tags tree levels linkage".split():  # noqa: SIM905
        assert narrows_cli("export", store, "--what", what).ok().rows()
    narrows_cli("export", store, "-k", 2).refused("no cuts")
    for what in "tree", "terms", "trends":
        narrows_cli("plot", store, "--what", what, "-o", tmp_path / f"{what}.svg").ok()
    narrows_cli("edit", store, "add", "Lawns", "--description", "mower").ok()
    narrows_cli("edit", store, "group", "Outside", "Lawns", "Volcanoes").ok()
    narrows_cli("edit", store, "parent", "Lawns", "top").ok()
    narrows_cli("edit", store, "move", "Lawns", "m0-0", "m0-1").ok()
    narrows_cli("report", store, "-o", tmp_path / "report.html").ok()
    narrows_cli("prune", store, "--keep-revisions", 1, "--leftovers", "--yes").ok()
    narrows_cli("verify", store).ok()
    narrows_cli(*fit).ok()
    codes.write_text("name\nPost\n")
    narrows_cli(*fit).refused("--codebook", "--refit")


def test_assign_keeps_the_index_and_writes_nothing(model, tmp_path):
    files = sorted((tmp_path / "store").rglob("*"))
    new = pd.Series(["The courier lost my parcel", "Zzz qqq"], index=["b", "b"])
    assigned = model.assign(new)
    assert [*assigned.columns] == ["theme", "name", "fit", "outlier"]
    assert assigned.index.equals(new.index)
    assert assigned["theme"].tolist() == [theme_of(model, "parcels"), -1]
    assert assigned["outlier"].tolist()[1]
    assert sorted((tmp_path / "store").rglob("*")) == files
