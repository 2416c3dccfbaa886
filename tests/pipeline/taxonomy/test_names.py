"""The names and the examples of themes, from texts whose themes are given."""

from dataclasses import replace

import numpy as np
import pytest
from planted import write_corpus
from tickets import hashed_words, messages

import narrows
from narrows.errors import InputError
from narrows.flows.stages import embed
from narrows.io.embeddings import embedder
from narrows.io.options import LANGUAGE_CODES
from narrows.io.words.grammar import Role, grammar_of
from narrows.model.taxonomy import TOP, State, Theme
from narrows.query.reader import SweepReader
from narrows.taxonomy.naming import sample
from narrows.taxonomy.naming.examples import MOST_CHARACTERS
from narrows.taxonomy.naming.names import Namer
from narrows.taxonomy.naming.naming import key_phrases, new_names
from narrows.taxonomy.taxonomy import Taxonomy

QUICK = {"restarts": 2, "clean": False}
OPENINGS = "", "Hello. ", "Sorry, ", "Again: ", "Look, ", "Oh dear! "


def varied(*sentences, openings=OPENINGS):
    return [opening + sentence for sentence in sentences for opening in openings]


PASSCODE = varied("How do I reset my passcode?", "Can I reset my passcode?", "Reset my passcode")
PARCEL = varied(
    "My parcel was not delivered.",
    "The parcel was not delivered!",
    "Why is a parcel not delivered?",
)
RATE = varied(
    "I had the wrong exchange rate.", "It is a wrong exchange rate", "Why the wrong exchange rate?"
)


def fitted(*themes, **settings):
    """Return a model with a leaf for each list of texts, and those leaves."""
    texts = [text for theme in themes for text in theme]
    model = narrows.Themes(len(themes), n_jobs=1, settings=QUICK, **settings).fit(texts)
    by_theme = np.split(model.labels_, np.cumsum([*map(len, themes)])[:-1])
    assert all(len(set(labels)) == 1 for labels in by_theme)
    return model, [int(labels[0]) for labels in by_theme]


def column(model, name):
    return model.themes_.set_index("theme")[name]


def name_of(texts, others=PASSCODE, **settings):
    model, leaves = fitted(texts, others, **settings)
    return column(model, "name")[leaves[0]]


def taxonomy_of(model, folder):
    model.save(folder / "saved")
    return SweepReader(folder / "saved").taxonomy()


def stored_bytes(store):
    return b"".join(file.read_bytes() for file in store.rglob("*") if file.is_file())


@pytest.mark.parametrize(
    ("texts", "name"),
    [
        (PARCEL, "parcel was not delivered"),
        (RATE, "wrong exchange rate"),
        (varied("I can't see the invoice.", "We can't see the invoice"), "can't see the invoice"),
        (varied("My refund didnt arrive", "A refund didnt arrive."), "refund didn't arrive"),
        (varied("How long does a transfer take?"), "how long does a transfer take"),
        (varied("Where did the money come from?"), "where did the money come from"),
        (varied("Is it my top-up limit?", "It is the top-up limit"), "top-up limit"),
        (varied("Is it Apple Pay?", "It is Apple Pay."), "Apple Pay"),
        (varied("Is <b>the orbit</b> at www.uni.edu?", "An orbit, me@uni.edu"), "orbit"),
    ],
)
@pytest.mark.slow
def test_a_name_is_a_whole_phrase_with_its_negation(texts, name):
    assert name_of(texts) == name


def test_a_phrase_is_not_taken_from_behind_its_negation():
    texts = varied(*(f"Why hasn't {word} new parcel arrived?" for word in ("my", "the", "our")))
    assert "hasn't" in name_of(texts)


def test_a_word_is_spelt_as_its_own_theme_spells_it():
    codes = ["Hamming distance, hamming codes, parity bits"] * 9
    food = ["Smoked ham, fresh bread", "Bread, butter, smoked ham"] * 4
    model, leaves = fitted(food, codes)
    assert "hamming" in model._reader.taxonomy().vocabulary.names
    assert column(model, "name")[leaves[0]].endswith("smoked ham")


def test_a_dropped_word_is_in_no_name():
    texts = varied("Is it the Acme invoice?", "It is an Acme invoice")
    assert "Acme" not in name_of(texts, drop_words=["acme"])


@pytest.mark.parametrize(
    ("language", "sentences", "others", "name"),
    [
        ("french", ["C'est l'eau potable", "De l\u2019eau potable"], "Le train", "eau potable"),
        ("french", ["Ma carte ne marche pas"], "Le train", "carte ne marche pas"),
        ("german", ["Die Karte funktioniert nicht"], "Der Zug", "Karte funktioniert nicht"),
        ("spanish", ["Mi tarjeta no funciona"], "El tren", "tarjeta no funciona"),
        ("chinese", ["人民币汇率是多少", "我的人民币汇率"], "我的火车", "人民币汇率"),
        ("chinese", ["我的包裹没有收到"], "我的火车", "包裹没有收到"),
        ("japanese", ["為替レートは", "その為替レート"], "その電車", "為替レート"),
        ("japanese", ["カードが届かない"], "その電車", "カードが届かない"),
    ],
)
@pytest.mark.slow
def test_other_languages_get_their_own_phrases(language, sentences, others, name):
    numbers = [f"{number}: " for number in range(8)]
    texts = varied(*sentences, openings=numbers)
    assert name_of(texts, varied(others, openings=numbers), language=language) == name


def test_every_language_has_a_conjunction_and_a_negation():
    for grammar in map(grammar_of, LANGUAGE_CODES):
        assert grammar.conjunction.strip()
        assert Role.NEGATION in grammar.roles.values()


def speeches(nouns, seed):
    """Paragraphs in which the verbs tell the theme as well as the nouns do."""
    rng = np.random.default_rng(seed)
    verbs = [["strengthen", "rebuild"], ["educate", "inspire"]][seed]

    def sentence():
        first, second = rng.permutation(nouns)
        return f"We must {rng.choice(verbs)} the {first}, and so with all of the {second}."

    return [" ".join(sentence() for _ in range(4)) for _ in range(12)]


def test_long_texts_are_named_by_nouns_and_have_a_whole_sentence_as_their_example():
    forces = speeches(["army", "navy"], seed=0)
    model, leaves = fitted(forces, speeches(["schools", "teachers"], seed=1))
    assert column(model, "name")[leaves].tolist() == ["army and navy", "schools and teachers"]
    example = column(model, "example")[leaves[0]]
    assert example.startswith("We must")
    assert example.index(".") == len(example) - 1
    assert any(example in text for text in forces)


def test_an_example_has_no_markup_and_is_cut_only_between_words():
    endless = [f"{'the harbour and ' * (100 + number)}ships" for number in range(6)]
    marked = [f"<p>{text.replace('rate', '<b>rate</b>')}</p>" for text in RATE]
    model, leaves = fitted(endless, marked)
    cut, plain = column(model, "example")[leaves]
    assert len(cut) <= MOST_CHARACTERS
    assert set(cut.removesuffix("\N{HORIZONTAL ELLIPSIS}").split()) == {"the", "harbour", "and"}
    assert plain in RATE


def test_a_group_is_named_for_what_its_children_share_or_else_for_both(tmp_path):
    lost = varied("It is about a lost wallet with the card", "The card is in a lost wallet")
    fee = varied("It is about the monthly fee for the card", "The card has a monthly fee")
    trains = varied("It is about the trains", "Is it about the trains?")
    hotels = varied("It is about the hotels", "Is it about the hotels?")
    model, leaves = fitted(lost, fee, trains, hotels, min_size=1)
    taxonomy = taxonomy_of(model, tmp_path)
    themes = {4: Theme(TOP), 5: Theme(TOP)}
    for leaf, group in zip(leaves, [4, 4, 5, 5], strict=True):
        themes[leaf] = taxonomy.state.themes[leaf]._replace(parent=group)
    grouped = Taxonomy(taxonomy.store, replace(taxonomy.state, themes=themes, next_id=6))
    groups = new_names(grouped, by_phrases=True)
    assert [groups[4].name, groups[5].name] == ["card", "hotels and trains"]
    assert groups[4].example in lost + fee
    assert key_phrases(grouped, [4], most=1) == {4: ["card"]}


def test_themes_of_the_same_words_get_names_that_differ_and_do_not_change():
    texts, _ = messages(each=30)
    names = [column(narrows.Themes(16, settings=QUICK).fit(texts), "name") for _ in range(2)]
    assert names[0].equals(names[1])
    assert len({frozenset(name.lower().split()) for name in names[0]}) == len(names[0])


def test_no_two_lists_of_terms_are_the_same():
    namer, choices = Namer(["Fee, card"]), [["card", "fee"], ["card", "fee", "atm"]]
    names = [namer.name(iter(own)) for own in (choices, choices, [], [])]
    assert names == ["card, fee, atm", "card, fee (2)", "other", "other (2)"]


def test_key_phrases_are_varied(tmp_path):
    model, leaves = fitted(PARCEL + varied("My parcel is at the depot"), PASSCODE)
    phrases = key_phrases(taxonomy_of(model, tmp_path), leaves, most=3)
    first, *others = phrases[leaves[0]]
    assert first == "parcel was not delivered"
    assert any("depot" in phrase for phrase in others)
    assert "parcel" not in others
    assert phrases[leaves[1]][0] == "reset my passcode"


def test_a_store_without_texts_has_terms_and_no_example(tmp_path):
    settings = QUICK | {"snippets": False}
    model = narrows.Themes(2, settings=settings).fit(RATE + PASSCODE)
    assert column(model, "example").tolist() == ["", ""]
    assert set(column(model, "name")[model.labels_[0]].split(", ")) == {"wrong", "exchange", "rate"}
    assert key_phrases(taxonomy_of(model, tmp_path), [0], most=2) == {
        0: [*model.terms(0)["term"][:2]]
    }


def test_columns_of_two_words_give_a_list_of_those():
    model = narrows.Themes(2, settings=QUICK | {"ngrams": "2..2"}).fit(RATE + PASSCODE)
    assert "exchange rate" in column(model, "name")[model.labels_[0]].split(", ")


def test_the_sample_is_bounded(tmp_path, monkeypatch):
    model, leaves = fitted(RATE, PASSCODE)
    monkeypatch.setattr(sample, "MOST_TEXTS", 5)
    sampled = sample.sample_texts(taxonomy_of(model, tmp_path), leaves)
    assert [len(texts) for texts in sampled.values()] == [5, 5]
    assert all(RATE[text.row] == text.text for text in sampled[leaves[0]])


def test_a_state_from_before_examples_is_read(tmp_path):
    document = taxonomy_of(fitted(RATE, PASSCODE)[0], tmp_path).state.document()
    for theme in document["themes"].values():
        del theme["example"], theme["example_row"]
    assert [theme.example for theme in State.parse(document).themes.values()] == ["", ""]


def test_every_theme_has_an_example_after_each_change():
    texts, truth = messages(each=40)
    old = [text for text, topic in zip(texts, truth, strict=True) if topic != "garden"]
    garden = [text for text in texts if text not in old]
    model = narrows.Themes(3, settings={"restarts": 2}).fit(old)
    model.update(garden)
    assert column(model, "example")[3] in garden
    model.split(0, 2)
    first = column(model, "example")[1]
    model.merge(1, 2)
    assert column(model, "example")[1] == first
    assert len(model.themes_) == 5
    assert set(column(model, "example")) <= set(texts)
    model.refit(texts)
    assert set(column(model, "example")) <= set(texts)


def test_forget_takes_an_example_and_a_phrase_out_of_every_revision(narrows_cli, tmp_path):
    secret = varied("The neighbour stole the parcel.", openings=["", "So. ", "Oh! "])
    rest = varied("It is the parcel, the neighbour", "Parcel? It was the neighbour! He stole it.")
    records = [{"id": f"r{i}", "text": text} for i, text in enumerate(secret + rest + PASSCODE)]
    store = tmp_path / "out"
    corpus = write_corpus(tmp_path / "c.jsonl", records)
    narrows_cli("themes", corpus, "-o", store, "-k", 2, "--restarts", 2, "--no-clean").ok()

    def themes(*flags):
        rows = narrows_cli("export", store, "--what", "themes", *flags).rows()
        return {row["theme"]: (row["name"], row["example"]) for row in rows}

    before = themes()
    assert before["1"] == ("neighbour stole the parcel", secret[0])
    narrows_cli("edit", store, "rename", 1, "Thefts").ok()
    narrows_cli("forget", store, "r0", "--yes").ok()
    assert themes("--revision", 0)["1"][0] == "neighbour stole the parcel"
    narrows_cli("forget", store, "r1", "r2", "--yes").ok()
    for revision in 0, 1:
        after = themes("--revision", revision)
        assert after["1"][1] in rest
        assert after["0"] == before["0"]
    assert themes()["1"][0] == "Thefts"
    assert b"stole the parcel" not in stored_bytes(store)
    narrows_cli("verify", store).ok()


def test_only_a_fit_needs_the_model_and_even_that_can_do_without(monkeypatch, caplog):
    asked = []

    def encode(model, texts):
        asked.extend(texts)
        return hashed_words(model, texts)

    def missing(model, texts):
        raise InputError("There is no model.")

    monkeypatch.setattr(embed, "current_revision", lambda name: "0" * 40)
    monkeypatch.setattr(embed, "encode", hashed_words)
    monkeypatch.setattr(embedder, "encode", encode)
    model = narrows.Themes(2, embed=True, settings=QUICK).fit(RATE + PASSCODE)
    assert "reset my passcode" in asked
    asked.clear()
    model.split(0, 2)
    model.forget(["0"])
    assert not asked

    monkeypatch.setattr(embedder, "encode", missing)
    model = narrows.Themes(2, embed=True, settings=QUICK).fit(RATE + PASSCODE)
    assert "reset my passcode" in column(model, "name").tolist()
    assert "from their words alone" in caplog.text
