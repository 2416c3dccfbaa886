"""Every narrows command in the docs, run in order on each page."""

import gzip
import re
import shlex
import sys

import anndata
import numpy as np
import pandas as pd
import pytest
import xarray
from chat import ChatServer, by_phrases
from driving import NARROWS, ROOT, call
from planted import as_jsonl, documents, topics, views, write_corpus
from scipy.io import mmwrite
from scipy.spatial.distance import cdist
from servers import Daemons, Dask, until
from sweeping import write_config

import narrows


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def commands(page):
    """Those of its blocks, and then those of its prose that are more than a command's name."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    lines += re.findall(r"`(narrows (?:methods|\w+ [^-`][^`]*))`", page.read_text(encoding="utf-8"))
    return [
        shlex.split(line.partition(" > ")[0], comments=True)[1:]
        for line in lines
        if line.startswith("narrows ") and not line.startswith("narrows explore")  # It never ends.
    ]


PAGES = {
    page.name: page for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")] if commands(page)
}
WORKED_EXAMPLES = "tutorial.md", "groups.md", "analogy.md"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The files that the pages name."""
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["corpus", "next", "february", "old", "new"]):
        records = [r | {"era": "ab"[i % 2]} for i, r in enumerate(documents(seed=seed))]
        write_corpus(
            tmp_path / f"{name}.jsonl", [r | {"id": name * (seed > 1) + r["id"]} for r in records]
        )
    (tmp_path / "corpus.jsonl.gz").write_bytes(gzip.compress(as_jsonl(documents()).encode()))
    words = np.random.default_rng(0).integers(250, size=(400, 20))
    (tmp_path / "corpus.txt").write_text(
        "\n".join(" ".join(f"w{j}" for j in line) for line in words)
    )
    X, Y, truth = views(120)
    pd.DataFrame(X).add_prefix("x").assign(kind=truth).to_csv("table.csv", index=False)
    pd.DataFrame(Y).add_prefix("y").to_csv("other.csv", index=False)
    mmwrite("mine.mtx", cdist(X, X))
    (tmp_path / "pairs.csv").write_text(blocks(PAGES["groups.md"], "csv")[0])
    (tmp_path / "codebook.csv").write_text(blocks(PAGES["steering.md"], "csv")[0])
    write_config(tmp_path / "sweep.toml", {"input": "corpus.jsonl", "output": "out", "k": "3..5"})
    write_config(tmp_path / "month.toml", {"input": "february.jsonl", "output": "monthly"})
    return tmp_path


@pytest.mark.parametrize(
    "name",
    sorted(PAGES.keys() - {"scaling.md", "schedules.md", "language-model.md", *WORKED_EXAMPLES}),
)
def test_a_page(narrows_cli, folder, name):
    if name == "new-data.md":
        narrows_cli("run", "corpus.jsonl", "-o", "january", "-k", 4).ok()
    if not blocks(PAGES[name], "sh"):
        narrows_cli("run", "corpus.jsonl", "-o", "out", "-k", 4).ok()
    for words in commands(PAGES[name]):
        narrows_cli(*words).ok()
    if name == "steering.md":
        exec(*blocks(PAGES[name], "python"), {"narrows": narrows})


@pytest.mark.parametrize("name", WORKED_EXAMPLES)
def test_a_worked_example_prints_what_its_page_shows(narrows_cli, folder, name):
    write_inputs, *later = blocks(PAGES[name], "python")
    call(sys.executable, "-c", write_inputs).ok()
    outcomes = [narrows_cli(*words).ok() for words in commands(PAGES[name])]
    outcomes += [call(sys.executable, "-c", script).ok() for script in later]
    printed = "".join(outcome.out + outcome.err for outcome in outcomes)
    shown = "".join(blocks(PAGES[name], "text")).splitlines()
    assert shown
    assert [line for line in shown if line.strip() != "..." and line not in printed] == []


def test_the_whole_demo_as_make_runs_it(tmp_path):
    [flags] = re.findall(r"/narrows (demo.*)", (ROOT / "Makefile").read_text())
    shown = call(NARROWS, *flags.split(), cwd=tmp_path).ok().out
    assert [
        line for line in blocks(PAGES["README.md"], "text")[0].splitlines() if line not in shown
    ] == []


def test_the_python_of_the_pages(narrows_cli, folder):
    flags = "-m", "sib,ib", "-k", "4,8", "--restarts", 2
    narrows_cli("run", "corpus.jsonl", "-o", "out", *flags).ok()
    counts, (X, Y, y) = topics()[0], views(120)
    known = {"counts": counts, "new_counts": counts[:5], "similarities": counts @ counts.T}
    known |= {"points": X, "X": X, "Y": Y, "y": y, "new": X, "new_y": y, "new_X": X, "new_Y": Y}
    known |= {"status": narrows_cli("status", "out", "--json").json()}
    known |= {"anndata": anndata, "xarray": xarray}
    known |= {"texts": [record["text"] for record in documents()], "adata": anndata.AnnData(counts)}
    *here, script = blocks(ROOT / "docs/python.md", "python")
    first = (
        block for name in ("README.md", "themes.md") for block in blocks(PAGES[name], "python")
    )
    for block in *first, *here, *blocks(PAGES["store.md"], "python"):
        exec(block, known)
    assert len(known["model"].labels_) == 200
    (folder / "script.py").write_text(script)
    call(sys.executable, "script.py").ok()
    assert narrows.open_store("out").recommended_k() == 4


def test_the_page_on_scaling(narrows_cli, folder):
    with Dask(folder / "dask", tls=True) as dask:
        dask.scheduler()
        dask.workers("a", "b")
        ours = dict(
            zip(
                ("tls://head:8786", "ca.pem", "client.pem", "client.key"),
                dask.flags[1::2],
                strict=True,
            )
        )
        for words in commands(PAGES["scaling.md"]):
            narrows_cli(
                *((ours | {"/shared/out": "shared"}).get(word, word) for word in words)
            ).ok()
    assert (
        narrows.open_store("shared").recommended_k()
        == narrows.open_store("out").recommended_k()
        == 4
    )


def test_the_page_on_language_models(narrows_cli, folder, monkeypatch):
    page = PAGES["language-model.md"]
    monkeypatch.setenv("MY_KEY", "any")
    with ChatServer() as server:
        for words in commands(page):
            narrows_cli(*(server.url if "://" in word else word for word in words)).ok()
        known = {"narrows": narrows, "my_client": by_phrases}
        for block in blocks(page, "python"):
            exec(re.sub(r"http://[^\"]+", server.url, block), known)
    assert set(known["model"].themes_["named_by"]) == {"model"}


def test_the_page_on_schedules(narrows_cli, folder, prefect):
    ours = {}
    for k, name in enumerate(["3f9a1c", "77b0e2", "kept"], 2):
        narrows_cli("run", "corpus.jsonl", "-o", "out", "-k", k).ok()
        ours[name] = narrows.open_store("out").sweep
    with Daemons(folder) as daemons:
        for words in commands(PAGES["schedules.md"]):
            if words[0] == "serve":
                daemons.launch("narrows", *words, **prefect.environment)
            else:
                narrows_cli(*(ours.get(word, word) for word in words)).ok()
        until(lambda: len(prefect.post("deployments/filter")) == 2, pause=0.5)
    assert [
        sweep["sweep"] for sweep in narrows_cli("status", "out", "--json").json()["sweeps"]
    ] == [ours["kept"]]
