"""Names that the real all-MiniLM-L6-v2 has chosen."""

import narrows

# In the first theme "number nine" is the commonest phrase, but it is not what the rows mean.
INSTRUMENTS = "violin cello viola fiddle guitar harp".split()  # noqa: SIM905
MUSIC = [f"{opening} Tune a {word}?" for word in INSTRUMENTS for opening in ("", "Well.", "So.")]
FRUIT = [
    f"{opening} Is the {word} ripe?"
    for word in ("mango", "peach", "banana", "melon")
    for opening in ("", "Well.", "So.")
]


def test_the_model_prefers_the_phrase_that_means_what_the_rows_do():
    music = [f"Number nine. {text}" for text in MUSIC]

    def name(**settings):
        model = narrows.Themes(2, settings={"clean": False}, **settings).fit(music + FRUIT)
        return model.themes_.set_index("theme")["name"][model.labels_[0]]

    assert name().lower() == "number nine"
    assert name(embed=True).lower().startswith("tune a")
