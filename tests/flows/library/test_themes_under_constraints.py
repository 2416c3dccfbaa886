"""Named themes that keep must-links, cannot-links and seeds."""

import pandas as pd
import pytest
from planted import documents
from sklearn.metrics import adjusted_rand_score

import narrows

FRAME = pd.DataFrame(documents())  # four themes of 30 rows each
LINKS = "d000,d040,must\nd001,d002,cannot\nd070,d071,cannot\n"


def themes(tmp_path, table, k, **settings):
    (path := tmp_path / "constraints.csv").write_text(table)
    model = narrows.Themes(k, settings={"constraints": str(path), "restarts": 2} | settings)
    return pd.Series(model.fit(FRAME).labels_, FRAME["id"])


@pytest.mark.parametrize("k", [(), ("-k", 4), ("-k", 11)])
@pytest.mark.slow
def test_the_command_keeps_links_that_the_texts_contradict(narrows_cli, corpus, tmp_path, k):
    (tmp_path / "pairs.csv").write_text(LINKS)
    flags = "--constraints", tmp_path / "pairs.csv", "--restarts", 2
    narrows_cli("themes", corpus, "-o", tmp_path / "out", *flags, *k).ok()
    labels = narrows.Themes.load(tmp_path / "out").labels_
    assert (labels[0] == labels[40], labels[1] != labels[2], labels[70] != labels[71]) == (1, 1, 1)
    assert len(set(labels)) == (k[1] if k else 4)
    assert 11 in k or adjusted_rand_score(FRAME["label"], labels) > 0.9


def test_seeds_within_one_theme_divide_it_if_k_is_found(tmp_path):
    labels = themes(tmp_path, "d000,a,seed\nd001,b,seed\nd040,c,seed\n", None)
    assert labels[["d000", "d001", "d040"]].nunique() == 3
    assert labels.nunique() == 5
    assert set(labels[:30]).isdisjoint(labels[30:])


def test_more_themes_are_made_if_the_cannot_links_need_them(tmp_path):
    table = "".join(f"d00{a},d00{b},cannot\n" for a in range(6) for b in range(a))
    assert themes(tmp_path, table, None)[:6].nunique() == 6
    with pytest.raises(narrows.InputError, match="cannot-link"):
        themes(tmp_path, table, 4)


@pytest.mark.parametrize("partner", [30, 60, 90])
def test_a_seed_for_each_theme_says_which_rows_go_together(tmp_path, partner):
    names = {start: "a" if start in (0, partner) else "b" for start in (0, 30, 60, 90)}
    table = "".join(f"d{start + n:03},{names[start]},seed\n" for start in names for n in range(5))
    wanted = [names[row - row % 30] for row in range(120)]
    assert adjusted_rand_score(wanted, themes(tmp_path, table, 2)) == 1


def test_the_smallest_size_holds_too(tmp_path):
    labels = themes(tmp_path, LINKS, 4, min_size=30)
    assert labels.value_counts().tolist() == [30] * 4
    assert (labels["d000"] == labels["d040"], labels["d001"] != labels["d002"]) == (True, True)


def test_several_cuts_of_a_tree_are_refused(tmp_path):
    with pytest.raises(narrows.InputError, match="Give one `k`"):
        narrows.sweep(FRAME, tmp_path / "out", methods="tree", k="2..4", constraints="pairs.csv")
