"""The leaves, the groups, the support and the distinctness that `Themes` gives by default."""

import numpy as np
import pytest
from scipy.sparse import csr_array, vstack
from sklearn.metrics import adjusted_rand_score

import narrows
from narrows.report.text import result_warnings

WORDS = 20  # that each theme and each family has for itself


def planted(sizes, families=(), seed=0, width=1200):
    """Rows of 8 words: a theme's own, its family's, and some that all share."""
    rng = np.random.default_rng(seed)
    rows = []
    for theme, size in enumerate(sizes):
        weights = np.zeros(width)
        weights[:WORDS] = 0.5
        weights[WORDS * (10 + theme) : WORDS * (11 + theme)] = 1.5
        if theme < len(families):
            weights[WORDS * (1 + families[theme]) : WORDS * (2 + families[theme])] = 3
        rows.append(rng.multinomial(8, weights / weights.sum(), size))
    return csr_array(np.vstack(rows)), np.repeat(np.arange(len(sizes)), sizes)


def fit(X, **params):
    return narrows.Themes(n_jobs=1, **params).fit(X)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.slow
def test_a_survey_has_its_small_themes_beside_the_large_ones(seed):
    X, truth = planted([120, 80, 40, 20, 12, 10, 10, 8], seed=seed)
    model = fit(X)
    assert model.labels_.max() + 1 == 8
    assert adjusted_rand_score(truth, model.labels_) > 0.98
    assert not list(result_warnings(model._reader))


def test_relatives_share_a_group_and_a_stranger_stands_alone():
    families = [0] * 6 + [1] * 3 + [2] * 2
    X, truth = planted([60] * 16, families)
    model = fit(X, n_themes=16, settings={"restarts": 3})
    themes = model.themes_.set_index("theme")
    leaves = [np.bincount(model.labels_[truth == theme]).argmax() for theme in range(16)]
    parents = themes.loc[leaves, "parent"]
    assert adjusted_rand_score(families, parents[:11].astype(int)) == 1
    assert parents[11:].isna().all()
    assert themes["level"].value_counts().to_dict() == {1: 8, 2: 11}
    assert (themes.query("level == 1")["support"] > 0.95).all()


def test_no_theme_has_under_five_rows_unless_that_is_asked_for():
    X, _ = planted([60, 60, 2])
    settings = {"restarts": 2}
    assert fit(X, n_themes=12, settings=settings).themes_["size"].min() >= 5
    assert fit(X, n_themes=4, min_size=20, settings=settings).themes_["size"].min() >= 20
    assert len(fit(X[:8], n_themes=4, settings=settings).themes_) == 4


def test_twins_have_little_support_and_no_distinctness():
    X, truth = planted([200, 100])
    model = fit(X, n_themes=2, settings={"restarts": 2})
    before = model.themes_.set_index("theme")
    parts = model.split(0, k=2).themes_.query("parent == 0")
    assert adjusted_rand_score(truth, np.where(model.labels_ == 1, 1, 0)) == 1
    assert (before[["support", "distinctness"]] > 0.75).all(axis=None)
    assert parts["support"].between(0.3, 0.85).all()
    assert (parts["distinctness"] < 0.3).all()


def test_a_mixed_bag_is_repeatable_but_not_distinct():
    X, _ = planted([100, 100])
    weights = np.r_[np.full(WORDS, 150.0), np.ones(1180)]
    bag = np.random.default_rng(0).multinomial(8, weights / weights.sum(), 60)
    themes = fit(vstack([X, csr_array(bag)], format="csr"), n_themes=3).themes_.set_index("theme")
    assert themes.loc[2, "support"] > 0.8
    assert themes.loc[2, "distinctness"] < 0.7 < themes.loc[[0, 1], "distinctness"].min()


def test_a_theme_that_an_update_adds_has_a_support():
    model = fit(planted([100, 100, 0])[0], n_themes=2, settings={"restarts": 2})
    added = model.update(planted([40, 40, 40], seed=1)[0]).themes_.set_index("theme").loc[2]
    assert added["support"] > 0.9
    assert added["distinctness"] > 0.75
