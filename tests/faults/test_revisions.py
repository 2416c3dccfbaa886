"""Changes to themes, with kills at any write, with lost files and with several writers."""

import itertools
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from driving import NARROWS, finish, killed_after, start
from keeping import all_text, are_equal, checked
from planted import write_corpus
from tickets import month

import narrows
from narrows.store.root import Store
from narrows.store.upkeep.verify import verify_store
from narrows.taxonomy.changes import update

FIRST = month(0, each=40)


@pytest.fixture
def store(tmp_path):
    narrows.Themes(15, settings={"restarts": 2}).fit(pd.DataFrame(FIRST)).save(tmp_path / "out")
    return tmp_path / "out"


def check_loss(store, file, expected):
    """Without a file, the themes are the same or their damage is named. Then it is put back."""
    content = file.read_bytes()
    file.unlink()
    try:
        assert are_equal(checked(store), expected), file
    except narrows.DamageError:
        with suppress(narrows.DamageError):
            assert verify_store(Store(store)).damage, file
    file.write_bytes(content)


class Team:
    """Makes random changes to a store, and knows which rows and names it must then have."""

    def __init__(self, store, seed):
        self.store, self.rng, self.months = store, np.random.default_rng(seed), itertools.count(1)
        self.states = [checked(store)]
        self.records = {record["id"]: record for record in FIRST}
        self.undo_to = []  # the revision that each change that still stands followed
        self.ever = {*self.states[0][1].index}

    def export(self):
        """Write some rows that the store has, and then new ones, which may have a new subject."""
        sizes = {int(self.rng.integers(6, 12)): 30} if self.rng.random() < 0.5 else {}
        new = month(next(self.months), sizes, each=12)
        self.records |= {record["id"]: record for record in new}
        old = [self.records[id] for id in self.states[-1][0]["id"]]
        kept = old[self.rng.choice([0, len(old) // 2, len(old)]) :]
        self.exported = [record["id"] for record in kept + new]
        return write_corpus(self.store.parent / "export.jsonl", kept + new)

    def command(self):
        first, second = self.rng.choice(self.states[-1][1].index, 2).tolist()
        edit = "edit", self.store
        return [
            lambda: (*edit, "rename", first, f"name {self.rng.integers(5)}"),
            lambda: (*edit, "merge", first, second),
            lambda: (*edit, "split", first, "-k", 2),
            lambda: (*edit, "drop", first),
            lambda: (*edit, "undo"),
            lambda: ("update", self.store, self.export()),
            lambda: (
                "themes",
                self.export(),
                "-o",
                self.store,
                "-k",
                14,
                "--restarts",
                2,
                "--refit",
                "--cluster",
                "none",
            ),
            lambda: ("prune", self.store, "--yes", "--leftovers"),
            lambda: ("prune", self.store, "--yes", "--keep-revisions", 4),
        ][self.rng.choice(9, p=[0.13, 0.1, 0.1, 0.07, 0.2, 0.15, 0.1, 0.1, 0.05])]()

    def check(self, command, has_ended):
        """A command has added one whole revision with just its own change, or none."""
        log, (rows, themes) = narrows.open_store(self.store).table("log"), checked(self.store)
        old_rows, old_themes = self.states[-1]
        if len(log) == len(self.states):
            assert are_equal((rows, themes), self.states[-1])
            assert not has_ended or command[0] == "prune"
            return
        assert len(log) == len(self.states) + 1
        if "undo" in command:
            assert are_equal((rows, themes), self.states[self.undo_to.pop()])
        else:
            self.undo_to.append(len(self.states) - 1)
            assert self.ever.isdisjoint({*themes.index} - {*old_themes.index})
            given = old_themes["name"][old_themes["name"].str.startswith("name ")]
            kept = given.index.intersection(themes.index).difference(
                command[3:4] if "rename" in command else []
            )
            assert themes["name"][kept].equals(given[kept])
            expected = [*old_rows["id"], *(self.exported if command[0] == "update" else ())]
            assert [*rows["id"]] == (
                self.exported if command[0] == "themes" else [*dict.fromkeys(expected)]
            )
        self.ever |= {*themes.index}
        self.states.append((rows, themes))


@pytest.mark.parametrize("seed", range(int(os.environ.get("NARROWS_SEEDS", 2))))
def test_random_changes_kills_and_losses_never_lose_double_or_hide_a_change(
    narrows_cli, store, seed, monkeypatch
):
    monkeypatch.setattr("narrows.store.upkeep.prune.GRACE", 0)
    team, kills = Team(store, seed), 0
    for step in range(36):
        command = team.command()
        if step % 4 == 3:
            most = {"edit": 3, "update": 45, "themes": 90, "prune": 12}[command[0]]
            kills += killed_after(team.rng.integers(most), *command)
            team.check(command, has_ended=False)
        else:
            outcome = narrows_cli(*command)
            assert outcome.code in (0, 2), outcome.err
            team.check(command, has_ended=outcome.code == 0)
        files = sorted(
            path for path in store.rglob("*") if path.is_file() and "runs" not in path.parts
        )
        check_loss(store, team.rng.choice(files), team.states[-1])
    assert (len(team.states) > 12, kills > 2) == (True, True)
    log = narrows.open_store(store).table("log")
    for revision, state in enumerate(team.states):
        if not log["change"][revision].endswith("(pruned)"):
            assert are_equal(checked(store, revision), state)
    assert verify_store(Store(store)).damage == []


def test_the_loss_of_any_record_is_harmless_or_named(store):
    model = narrows.Themes.load(store).rename(0, "Mine").update(pd.DataFrame(month(1, each=10)))
    model.split(1, 2).merge(2, 3)
    expected = checked(store)
    records = [*store.glob("zarr.json"), *store.glob("*/zarr.json"), *store.glob("*/*/*.json")]
    for file in (file for file in records if "runs" not in file.parts):
        check_loss(store, file, expected)


@pytest.mark.parametrize("changes", [1, 6, 16, 45, 70])
def test_a_forget_that_is_killed_leaves_a_store_that_opens_and_is_finished_by_the_next(
    narrows_cli, store, changes
):
    secret = {"id": "secret", "text": "s0w1 s0w2 zebulon", "label": "s0"}
    narrows.Themes.load(store).update(pd.DataFrame([secret, *month(1, each=5)])).rename(0, "Mine")
    command = "forget", store, "secret", FIRST[0]["id"], "--yes"
    assert killed_after(changes, *command)
    assert "Mine" in narrows_cli("export", store, "--what", "themes").ok().out
    narrows_cli(*command).ok()
    assert (len(checked(store)[0]), "zebulon" in all_text(store)) == (269, False)
    narrows_cli("verify", store).ok()


def test_a_commit_that_is_retried_does_not_fit_again(store, monkeypatch):
    searches, search, add = [], update.find_candidates, update.update
    rivals = [
        lambda: narrows.Themes.load(store).rename(0, "Theirs"),
        lambda: narrows.Themes.load(store).update(pd.DataFrame(month(2, each=5))),
    ]

    def overtaken(taxonomy, batch, part, *arguments):
        if part.rows == 60 and rivals:
            rivals.pop()()
        return add(taxonomy, batch, part, *arguments)

    monkeypatch.setattr(update, "find_candidates", lambda *a: searches.append(a) or search(*a))
    monkeypatch.setattr(update, "update", overtaken)
    narrows.Themes.load(store).update(pd.DataFrame(month(1, {6: 30}, each=5)))
    rows, themes = checked(store)
    assert (len(searches), len(rows), themes["name"][0]) == (2, 330, "Theirs")  # one for each batch
    assert rows["theme"][rows["label"] == "s6"].min() > 15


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
