"""Edits and updates of themes, with kills at any write and with several writers."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from driving import NARROWS, finish, start
from planted import write_corpus
from tickets import month

import narrows
from narrows.store.root import Store
from narrows.store.storage.objects import Folder
from narrows.store.upkeep.verify import verify_store


class Killed(BaseException):
    pass


@pytest.fixture
def store(tmp_path):
    narrows.Themes(15, settings={"restarts": 2}).fit(pd.DataFrame(month(0, each=40))).save(
        tmp_path / "out"
    )
    return tmp_path / "out"


def checked(store, revision=None):
    """Return a state's rows and themes, after checking that they make a tree over all the rows."""
    results = narrows.open_store(store, revision=revision)
    rows, themes = results.table("rows"), results.table("themes").set_index("theme")
    leaves, parents = {*themes.index} - {*themes["parent"]}, themes["parent"].dropna().astype(int)
    assert (rows["id"].is_unique, themes.index.is_unique, themes["name"].is_unique) == (True,) * 3
    assert {*rows["theme"], *rows["runner_up"]} <= leaves | {-1}
    sizes = pd.concat([rows["theme"].value_counts(), themes["size"].groupby(parents).sum()])
    assert themes["size"].to_dict() == sizes.drop(-1, errors="ignore").to_dict()
    return rows, themes


def random_change(rng, model, batches):
    first, second = rng.choice(model.themes_["theme"], 2).tolist()
    sizes = {int(rng.integers(6, 12)): 30} if rng.random() < 0.5 else {}
    batch = pd.DataFrame(month(next(batches) if rng.random() < 0.8 else 1, sizes, each=12))
    return [
        lambda: model.rename(first, f"name {rng.integers(5)}"),
        lambda: model.merge(first, second),
        lambda: model.split(first, 2),
        lambda: model.drop(first),
        lambda: model.update(batch),
        model.undo,
    ][rng.integers(6)]


@pytest.mark.parametrize("seed", range(2))
def test_random_edits_updates_and_kills_keep_every_state_whole(store, monkeypatch, seed):
    rng, batches, states = np.random.default_rng(seed), itertools.count(1), [checked(store)]
    writes, write, ever, kills = [np.inf], Folder._write, {*states[0][1].index}, 0

    def dying(folder, name, *arguments):
        if "lease_" not in name:
            writes[0] -= 1
        if writes[0] < 0:
            raise Killed
        write(folder, name, *arguments)

    monkeypatch.setattr(Folder, "_write", dying)
    for _ in range(45):
        change = random_change(rng, narrows.Themes.load(store), batches)
        writes[0] = rng.integers(70) if rng.random() < 0.4 else np.inf
        with suppress(Killed, narrows.InputError):
            change()
        kills, writes[0] = kills + (writes[0] < 0), np.inf
        log, (rows, themes) = narrows.open_store(store).table("log"), checked(store)
        if len(log) == len(states):
            assert rows.equals(states[-1][0])
            continue
        if not log["change"].iloc[-1].startswith("Undid"):
            assert ever.isdisjoint({*themes.index} - {*states[-1][1].index})
        ever |= {*themes.index}
        states.append((rows, themes))
    assert (len(states) > 15, kills > 3) == (True, True)
    for revision, (rows, themes) in enumerate(states):
        again = checked(store, revision)
        assert (again[0].equals(rows), again[1].equals(themes)) == (True, True)
    assert verify_store(Store(store)).damage == []


def test_writers_that_start_together_lose_no_edit(store, tmp_path):
    batch = write_corpus(tmp_path / "next.jsonl", month(1, each=20))
    commands = [start(NARROWS, "update", store, batch) for _ in range(2)]
    with ThreadPoolExecutor(6) as threads:
        list(
            threads.map(
                lambda theme: narrows.Themes.load(store).rename(theme, f"mine {theme}"), range(12)
            )
        )
    assert sorted("Nothing was changed" in finish(command).ok().out for command in commands) == [
        False,
        True,
    ]
    rows, themes = checked(store)
    assert (len(rows), [*themes["name"][range(12)]]) == (360, [f"mine {n}" for n in range(12)])
