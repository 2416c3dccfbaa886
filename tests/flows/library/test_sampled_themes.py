"""Themes that are found on a sample, with the limits and the blocks made small."""

import csv
import io
import json
import shutil
from functools import cached_property

import numpy as np
import pandas as pd
import pytest
from keeping import all_text, checked
from planted import as_jsonl
from sklearn.metrics import adjusted_rand_score

import narrows
from narrows.flows.cli.entry_point import main
from narrows.io.export import tables
from narrows.store.datasets import StoredDataset

ROWS, SAMPLE, RARE_ROWS = 3000, 200, 24
LETTERS = "bcdfghjklmnpqrtvwz"


def words_of(subject):
    return [f"{LETTERS[subject]}o{a}a{b}" for a in LETTERS[:5] for b in LETTERS[:8]]


def records(rows=ROWS, rare=RARE_ROWS, seed=0, prefix="d"):
    """Four subjects and a rare fifth. Every 20th row repeats the one before it."""
    rng = np.random.default_rng(seed)
    subjects = rng.integers(4, size=rows)
    subjects[18 : 20 * rare : 20] = 4
    made = []
    for row, subject in enumerate(subjects.tolist()):
        words = [*rng.choice(words_of(subject), 9), *rng.choice(words_of(9), 3)]
        record = {"subject": subject, "text": " ".join(["the", *words, "of", "it"])}
        date = f"2024-{1 + 3 * row // rows:02}-{1 + row % 28:02}T{row % 24:02}:{row % 60:02}"
        made.append(
            (made[-1] if row % 20 == 19 else record) | {"id": f"{prefix}{row}", "date": date}
        )
    return made


def written(path, rows):
    path.write_text(as_jsonl(rows))
    return path


@pytest.fixture(scope="module", autouse=True)
def small_limits():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("narrows.flows.config.sampling.LEAST_ROWS", SAMPLE)
        patch.setattr("narrows.flows.config.sampling.MOST_ROWS", SAMPLE)
        patch.setattr("narrows.flows.config.sampling.ROWS_PER_THEME", 10)
        patch.setattr("narrows.taxonomy.changes.rare.MOST_SHARE", 0.05)
        patch.setattr("narrows.matrix.blocked.BLOCK_ROWS", 1100)
        patch.setattr("narrows.query.trends.MOST_EXACT_TIMES", 100)
        yield


@pytest.fixture(scope="module")
def store(small_limits, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sampled")
    corpus = written(folder / "corpus.jsonl", records())
    assert main(["themes", str(corpus), "-o", str(folder / "out"), "--restarts", "2"]) == 0
    return folder / "out"


@pytest.fixture
def copy(store, tmp_path):
    return shutil.copytree(store, tmp_path / "copy")


@pytest.fixture
def no_whole_arrays(monkeypatch):
    """Fail if anything reads an array over all the rows of a stored data set of several blocks."""
    for name in "position", "ids":
        read = getattr(StoredDataset, name).func

        def guarded(dataset, read=read):
            assert len(dataset.spans) == 1
            return read(dataset)

        replacement = cached_property(guarded)
        replacement.__set_name__(StoredDataset, name)
        monkeypatch.setattr(StoredDataset, name, replacement)


def test_every_row_gets_its_subject_and_the_rare_one_is_found(store):
    rows, themes = checked(store)
    given = pd.DataFrame(records())
    assert rows[["id", "text", "date"]].equals(given[["id", "text", "date"]])
    assert adjusted_rand_score(given["subject"], rows["theme"]) == 1
    assert themes.loc[4, "size"] == 2 * RARE_ROWS
    reader = narrows.open_store(store)._reader
    assert (reader.dataset.rows, len(reader.whole.spans)) == (SAMPLE, 3)
    assert len(reader.taxonomy().state.layers[0].hosts) == 1
    typical = narrows.open_store(store).clusters().set_index("cluster")["typical_rows"]
    theme_of = rows.set_index("id")["theme"]
    assert all({*theme_of[ids.split(", ")]} == {theme} for theme, ids in typical.items())


def test_a_repeat_names_its_original_and_has_its_place(store):
    rows = narrows.open_store(store).table("rows").set_index("id")
    repeats = rows.iloc[19::20]
    assert repeats["repeats"].tolist() == rows.index[18::20].tolist()
    assert (repeats[["theme", "fit"]].to_numpy() == rows[["theme", "fit"]][18::20].to_numpy()).all()


def test_without_a_rare_subject_no_theme_is_added():
    given = pd.DataFrame(records(rare=0, seed=1))
    model = narrows.Themes(n_jobs=1, settings={"restarts": 2}).fit(given["text"].tolist())
    assert model._reader.sweep.sample_rows == SAMPLE
    assert adjusted_rand_score(given["subject"], model.labels_) == 1


def test_a_cut_has_every_row_and_only_the_sample_has_a_confidence(store):
    results = narrows.open_store(store)
    cut = results.labels(k=2)
    assert np.bincount(cut).tolist() == results.clusters(k=2)["size"].tolist()
    assert pd.crosstab(results.labels(), cut).gt(0).sum(axis=1).eq(1).all()
    confidence = results.confidence()
    is_repeat = np.arange(ROWS) % 20 == 19
    assert np.count_nonzero(~np.isnan(confidence[~is_repeat])) == SAMPLE
    np.testing.assert_array_equal(confidence[19::20], confidence[18::20])


@pytest.mark.usefixtures("no_whole_arrays")
def test_the_readers_go_block_by_block(store, narrows_cli, tmp_path):
    labels = [*csv.DictReader(io.StringIO(narrows_cli("export", store).out))]
    assert [row["id"] for row in labels] == [f"d{row}" for row in range(ROWS)]
    file = tmp_path / "rows.parquet"
    for _ in range(2):  # The second finds the same content there.
        assert narrows_cli("export", store, "--what", "rows", "-o", file).code == 0
    assert narrows_cli("export", store, "-o", file).code == 2
    rows = pd.read_parquet(file)
    assert rows["theme"].tolist() == [int(row["cluster"]) for row in labels]
    trends = pd.read_csv(io.StringIO(narrows_cli("trends", store).out))
    counts = pd.crosstab(rows["theme"], rows["date"].str[:7])
    assert trends["count"].tolist() == counts.to_numpy().ravel().tolist()
    assert narrows_cli("report", store, "-o", tmp_path / "report.html").code == 0


def test_the_upkeep_of_a_sampled_store(copy, narrows_cli):
    status = json.loads(narrows_cli("status", copy, "--json").out)
    assert (status["dataset"]["rows"], status["damage"], status["missing"]) == (ROWS, [], [])
    files = sorted(copy.rglob("*"))
    assert narrows_cli("prune", copy, "--leftovers", "--yes").code == 0
    assert sorted(copy.rglob("*")) == files
    assert narrows_cli("verify", copy).code == 0


@pytest.mark.slow
def test_a_dry_run_and_a_rerun_have_the_same_sweep(store, narrows_cli, tmp_path):
    corpus = store.parent / "corpus.jsonl"
    flags = "-o", tmp_path / "sized", "--restarts", 2, "--min-size", 100
    planned = narrows_cli("themes", corpus, *flags, "--dry-run").out
    assert narrows_cli("themes", corpus, *flags).code == 0
    first = narrows.open_store(tmp_path / "sized")
    assert f"Sweep {first.sweep}: {SAMPLE} rows" in planned
    assert np.bincount(first.labels()).min() >= 100
    assert narrows_cli("rerun", tmp_path / "sized", "-o", tmp_path / "again").code == 0
    second = narrows.open_store(tmp_path / "again")
    assert second.sweep == first.sweep
    np.testing.assert_array_equal(second.labels(), first.labels())


@pytest.mark.slow
@pytest.mark.usefixtures("no_whole_arrays")
def test_workers_give_the_same_rows(store, narrows_cli, tmp_path):
    flags = "-o", tmp_path / "out", "--restarts", 2
    assert narrows_cli("themes", store.parent / "corpus.jsonl", *flags).code == 0
    assert checked(tmp_path / "out")[0].equals(checked(store)[0])


@pytest.mark.slow
@pytest.mark.usefixtures("no_whole_arrays")
def test_a_batch_of_several_blocks_is_added(copy, narrows_cli, tmp_path):
    copied = [record | {"id": f"c{record['id']}"} for record in records()[:40]]
    batch = [*records(1500, rare=0, seed=2, prefix="n"), *copied]
    assert narrows_cli("update", copy, written(tmp_path / "new.jsonl", batch)).code == 0
    rows, _ = checked(copy)
    assert adjusted_rand_score(rows["subject"], rows["theme"]) == 1
    assert rows["fit"][-40:].tolist() == rows["fit"][:40].tolist()
    assert rows["repeats"][-40:-21].tolist() == rows["id"][:19].tolist()


@pytest.mark.slow
def test_rows_are_forgotten_and_the_themes_fitted_again(store, copy, narrows_cli):
    before, _ = checked(copy)
    gone = ["d5", "d18"]
    assert narrows_cli("forget", copy, *gone, "--yes").code == 0
    rows, themes = checked(copy)
    assert rows["theme"].tolist() == before["theme"][~before["id"].isin(gone)].tolist()
    assert pd.isna(rows.set_index("id")["repeats"]["d19"])
    assert records()[5]["text"] not in all_text(copy)
    assert narrows_cli("verify", copy).code == 0
    flags = "-o", copy, "--restarts", 2, "--refit"
    assert narrows_cli("themes", store.parent / "corpus.jsonl", *flags).code == 0
    assert checked(copy)[1]["size"].equals(themes["size"])
    assert "Kept: 5" in narrows_cli("compare", store, copy).out
    assert "Kept: 2" in narrows_cli("compare", store, store, "-k", 2).out
    assert narrows_cli("export", copy, "-k", 2).code == 0


def test_founders_weigh_as_much_as_the_rows_that_they_stand_for(store, copy):
    def shares(place):
        sizes = narrows.open_store(place)._reader.taxonomy().sums.sizes
        return sizes / sizes.sum()

    assert shares(store)[4] == pytest.approx(RARE_ROWS / ROWS, rel=0.3)
    assert main(["edit", str(copy), "split", "0", "-k", "2"]) == 0
    assert shares(copy)[-2:].sum() == pytest.approx(shares(store)[0], rel=0.2)


@pytest.mark.slow
def test_a_batch_of_one_old_theme_founds_no_new_one(copy, tmp_path):
    batch = [row for row in records(6000, rare=0, seed=5, prefix="n") if row["subject"] == 1]
    assert main(["update", str(copy), str(written(tmp_path / "new.jsonl", batch))]) == 0
    assert len(narrows.open_store(copy)._reader.taxonomy().state.leaves) == 5


def test_a_least_size_is_judged_by_all_the_rows(store, tmp_path, capsys):
    command = ["themes", str(store.parent / "corpus.jsonl"), "-o", str(tmp_path), "--dry-run"]
    assert main([*command, "-k", "7", "--min-size", "300"]) == 0
    assert main([*command, "-k", "7", "--min-size", "500"]) == 2
    assert "leaves of 500 rows" in capsys.readouterr().err


def test_an_export_that_fails_halfway_leaves_the_earlier_file(tmp_path):
    def parts():
        yield b"half"
        raise KeyboardInterrupt

    file = tmp_path / "rows.csv"
    file.write_text("good")
    with pytest.raises(KeyboardInterrupt):
        tables._write_parts(file, parts())
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(file, "good")]
