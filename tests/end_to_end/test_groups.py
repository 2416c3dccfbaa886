"""Sweeps over rows that come in groups, or under constraints."""

import pytest
from driving import write_matrix
from planted import THEMES, crossed, documents, write_corpus
from sklearn.metrics import adjusted_rand_score

import narrows


@pytest.fixture
def eras(tmp_path):
    """The same themes in two corpora, each of which has words of its own for them."""
    for seed, era in enumerate(["old", "new"]):
        records = [
            r
            | {
                "id": f"{era}{r['id']}",
                "era": era,
                "text": f"{r['text']} {era}{r['label']} {era}{r['label']}" + f" {era}ish" * 12,
            }
            for r in documents(seed=seed)
        ]
        write_corpus(tmp_path / f"{era}.jsonl", records)
    return tmp_path / "old.jsonl", tmp_path / "new.jsonl"


@pytest.mark.parametrize("method", ["cross-partition", "coupled", "side-ib"])
def test_one_input_for_each_group_gives_analogies(narrows_cli, eras, tmp_path, method):
    out = tmp_path / "out"
    ran = narrows_cli(
        "run",
        *eras,
        "-o",
        out,
        "-m",
        method,
        "-k",
        "2,4",
        "--restarts",
        3,
        "--label-column",
        "label",
    ).ok()
    assert ("as analogies" in ran.out, "follow the groups with AMI" in ran.out) == (True, True)
    level = narrows.open_store(out).levels().iloc[-1]
    assert (level["ami"], abs(level["group_ami"]) < 0.02) == (pytest.approx(1), True)
    for row in narrows_cli("export", out, "-k", 4, "--what", "analogies").rows():
        (theme,) = [
            name
            for name, words in THEMES.items()
            if {*row["shared_terms"].split(", ")[:6]} == {*words.split()}
        ]
        assert (row["terms:old"].split(", ")[0], row["terms:new"].split(", ")[0]) == (
            f"old{theme}",
            f"new{theme}",
        )
        assert (row["size:old"], row["members:new"][:3], row["leftover"]) == ("30", "new", "False")
    assert "group by group" in next(out.glob("reports/*/report.html")).read_text()


def test_any_method_says_how_far_it_follows_the_groups(narrows_cli, eras, tmp_path):
    ran = narrows_cli(
        "run", tmp_path / "*.jsonl", "-o", tmp_path / "out", "-k", 2, "--group-column", "era"
    )
    assert "follow the groups with AMI 1.00" in ran.ok().out
    assert narrows.open_store(tmp_path / "out").analogies()["leftover"].all()


@pytest.mark.parametrize("method", ["cross-partition", "coupled"])
def test_a_word_has_a_row_in_each_group(narrows_cli, eras, tmp_path, method):
    flags = (
        "--rows",
        "words",
        "--window",
        5,
        "--stop-words",
        "english",
        "-m",
        method,
        "-k",
        5,
        "--restarts",
        3,
    )
    narrows_cli("run", *eras, "-o", tmp_path / "out", *flags).ok()
    cluster = {row["id"]: row["cluster"] for row in narrows_cli("export", tmp_path / "out").rows()}
    assert "new/oldsea" not in cluster
    assert (
        cluster["old/ship"]
        == cluster["new/harbour"]
        != cluster["new/judge"]
        == cluster["old/court"]
    )


def test_matrices_as_groups(narrows_cli, tmp_path):
    X, theme, group = crossed()
    files = [write_matrix(tmp_path / f"lab{w}", X[group == w])[0] for w in range(3)]
    narrows_cli("run", *files, "-o", tmp_path / "out", "-m", "cross-partition", "-k", 4).ok()
    results = narrows.open_store(tmp_path / "out")
    assert adjusted_rand_score(theme, results.labels()) == 1
    assert adjusted_rand_score(theme, results.assign(X)["cluster"]) == 1
    assert "size:lab2" in results.analogies()


@pytest.mark.parametrize(
    ("change", "method", "phrase"),
    [
        (lambda i, r: {"era": "only"}, "cross-partition", "All the rows are in the group 'only'"),
        (lambda i, r: {"era": "only"}, "side-ib", "in the group 'only'"),
        (lambda i, r: {"era": "lone" if i == 7 else "rest"}, "cross-partition", "unlike 'lone'"),
        (
            lambda i, r: {"era": "greek", "text": "alpha beta"} if i < 9 else {"era": "rest"},
            "coupled",
            "'greek'",
        ),
        (lambda i, r: {"era": r["label"]}, "coupled", "takes at most 2"),
        (lambda i, r: {"era": "few" if i < 2 else "rest"}, "coupled", "'few' has 2 rows"),
    ],
)
def test_groups_that_cannot_be_compared_are_named(narrows_cli, tmp_path, change, method, phrase):
    corpus = write_corpus(
        tmp_path / "c.jsonl", [r | change(i, r) for i, r in enumerate(documents())]
    )
    narrows_cli(
        "run", corpus, "-o", tmp_path / "out", "-m", method, "-k", 3, "--group-column", "era"
    ).refused(phrase)


@pytest.mark.parametrize(
    "content",
    [
        "d000,d119,must\nd001,d002,cannot\nd040,a,seed\nd041,b,seed\n",
        "\ufeffKind;Id;Other\r\nMust-link;d000;d119\r\n\r\ncannot "
        "link;d001;d002\r\nSEED;d040;a\r\nseed;d041;b",
    ],
)
def test_constraints_hold_at_every_k(narrows_cli, corpus, tmp_path, content):
    (tmp_path / "c.csv").write_text(content, encoding="utf-8")
    flags = (
        "-o",
        tmp_path / "out",
        "-m",
        "sib,kmeans",
        "-k",
        "2..5",
        "--restarts",
        2,
        "--constraints",
        tmp_path / "c.csv",
    )
    said = narrows_cli("run", corpus, *flags).ok().err
    assert "1 must-link, 1 cannot-link and 2 seeds" in said
    assert said.count("Where every cluster has seeds") == 1
    for method in "sib", "kmeans":
        for k in range(2, 6):
            c = narrows.open_store(tmp_path / "out").labels(method, k)
            assert (c[0] == c[119], c[1] != c[2], c[40] != c[41]) == (True,) * 3
        seeds = narrows.open_store(tmp_path / "out").clusters(method, k)["seed"]
        assert (seeds[c[40]], seeds[c[41]], "".join(sorted(seeds))) == ("a", "b", "ab")


@pytest.mark.parametrize(
    ("content", "flags", "phrase"),
    [
        ("d000,zed,must\nwho,d001,cannot", "", "2 ids are unknown: 'zed', 'who'"),
        ("d000,d001,must\nd001,d002,must\nd000,d002,cannot", "", "'d000' = 'd001' = 'd002'"),
        (
            "d000,a,seed\nd001,b,seed\nd000,d001,must",
            "",
            "the seed label 'a' = 'd000' = 'd001' = the seed label 'b'",
        ),
        ("d000,d001,must\nd002,d003,maybe", "", "line 2: 'maybe' is not must"),
        ("d000,d001\nd002,d003", "", "has 2 columns"),
        ("id,label\nd000,a\nd001,b\nd002,c", "", "Give -k 3 or more"),
        ("d000,d001,cannot\nd001,d002,cannot\nd000,d002,cannot", "", "apart with k = 2"),
        ("d000,d001,must", "-m sib,ib", "not to ib"),
    ],
)
def test_constraints_that_cannot_be_kept_are_named(
    narrows_cli, corpus, tmp_path, content, flags, phrase
):
    (tmp_path / "c.csv").write_text(content)
    narrows_cli(
        "run",
        corpus,
        "-o",
        tmp_path / "out",
        "-k",
        "2..4",
        "--constraints",
        tmp_path / "c.csv",
        *flags.split(),
    ).refused(phrase)
