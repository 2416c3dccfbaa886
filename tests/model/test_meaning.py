"""Names that the real all-MiniLM-L6-v2 has chosen."""

import narrows

WISHES = (
    "Bach",
    "Mozart",
    "a sonata",
    "a concerto",
    "the orchestra",
    "scales",
    "chords",
    "a quartet",
)
MUSIC = [f"Good morning. Violin lessons, for {wish}?" for wish in WISHES]
FRUITS = "mango", "peach", "banana", "melon", "plum", "pear", "papaya", "apricot"
FRUIT = [f"Ripe fruit: is the {fruit} sweet?" for fruit in FRUITS]


def test_the_model_prefers_the_phrase_that_means_what_the_rows_do():
    """Every row of the first theme has both phrases, so the words cannot choose between them."""

    def name(**settings):
        model = narrows.Themes(2, settings={"clean": False}, **settings).fit(MUSIC + FRUIT)
        return model.themes_.set_index("theme")["name"][model.labels_[0]]

    assert name() == "good morning"
    assert name(embed=True) == "violin lessons"
