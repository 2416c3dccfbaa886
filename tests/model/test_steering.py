"""Codebooks and mixed languages with the real models."""

from itertools import product

import narrows

FRAMES = {
    "en": ("I would like to buy {} for my mother", "Where can we find {} in this town?"),
    "de": ("Ich möchte {} für meine Mutter kaufen", "Wo finden wir {} in dieser Stadt?"),
}
THINGS = {
    "en": (
        "a violin,a flute,a trumpet,a piano,a guitar,a harp,a clarinet,a drum",
        "apples,pears,cherries,plums,lemons,grapes,strawberries,peaches",
    ),
    "de": (
        "eine Geige,eine Flöte,eine Trompete,ein Klavier,eine Gitarre,eine Harfe,eine Klarinette",
        "Äpfel,Birnen,Kirschen,Pflaumen,Zitronen,Trauben,Erdbeeren,Pfirsiche",
    ),
}


def requests(*languages):
    """Texts, and whether each is about fruit."""
    cases = [
        (frame.format(thing), kind)
        for language, kind in product(languages, (0, 1))
        for frame, thing in product(FRAMES[language], THINGS[language][kind].split(","))
    ]
    return map(list, zip(*cases, strict=True))


def test_names_that_share_no_word_with_the_rows_are_filled():
    texts, kinds = requests("en")
    names = ["musical instruments", "fruit"]
    model = narrows.Themes(codebook=names, discover=False, embed=True).fit(texts)
    assert model.rows()["name"].tolist() == [names[kind] for kind in kinds]


def test_a_codebook_in_english_is_filled_in_german_too():
    texts, kinds = requests("en", "de")
    names = ["musical instruments", "fruit"]
    model = narrows.Themes(codebook=names, discover=False, embed=True).fit(texts)
    assert set(model.rows()["language"]) == {"english", "german"}
    assert (model.rows()["name"] == [names[kind] for kind in kinds]).mean() > 0.85
