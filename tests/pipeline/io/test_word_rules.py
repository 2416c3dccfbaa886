"""Every language's function words and letters, text in another language, and stop lists."""
# ruff: noqa: RUF001

import pytest

import narrows
from narrows.errors import InputError
from narrows.io.options import ReadOptions
from narrows.io.source import Source
from narrows.io.words import settings, tokens
from narrows.io.words.languages import function_word_lists

# A sentence, and its words of content
SENTENCES = {
    "english": ("She would have won the bill without their top help", "won bill top help"),
    "catalan": ("L'aigua d'aquesta casa és per a nosaltres", "aigua casa"),
    "chinese": ("我们需要这个应用的安全，因为猫和狗都在", "需要 应用 安全 猫 狗"),
    "czech": ("Protože náš byt ještě není pro děti, které jsou tady", "byt děti"),
    "danish": ("Hvorfor har de ikke fået deres pakke efter jul", "fået pakke jul"),
    "dutch": ("Zij heeft z'n pakket niet omdat het nog bij de buren is", "pakket buren"),
    "finnish": ("Minulla ei ole korttia, koska se on vielä pankissa", "korttia pankissa"),
    "french": ("Cette carte peut être à l'hôtel, ou ETRE dans l'or", "carte hôtel or"),
    "german": ("Für diese Zeit wäre mein Geld über dem Recht", "zeit geld recht"),
    "greek": ("Η κάρτα μου δεν είναι εδώ. ΑΥΤΟΣ ΕΙΝΑΙ ΑΠΟ ΤΗΝ ΑΘΗΝΑ", "κάρτα αθηνα"),
    "hungarian": ("Ők és õk a munka előtt, elõtt még nem voltak", "munka"),
    "italian": ("Perché lo stato non può avere l'acqua dopo", "stato acqua"),
    "japanese": ("私の猫は水の事で銀行の前にいる", "猫 水 銀行"),
    "norwegian": ("Jeg har ikke fått pakken etter at vi ble syke", "fått pakken syke"),
    "polish": ("Ponieważ moja karta już się nie, sie juz psuje", "karta psuje"),
    "portuguese": ("Você não tem outro cartão, nao tem estado", "cartão estado"),
    "romanian": ("Și şi si după această țară, fără ţară, dupa fata", "țară fata"),
    "russian": ("Поэтому у неё ещё нет времени и работы", "времени работы"),
    "spanish": ("También él está sin trabajo, tambien sin estado", "trabajo estado"),
    "swedish": ("Varför måste vi även ha ett kort från banken", "kort banken"),
    "turkish": ("BAZI kartlar İÇİN su NASIL değil", "kartlar su"),
}
GERMAN = [
    "Die Karte ist nicht mit der Post gekommen, und ich habe sie auch nicht bei mir",
    "Wir haben das Geld für den Monat noch nicht auf dem Konto",
]
ENGLISH = [
    "The card has not come in the post, and I do not have it with me",
    "We have not had the money for this month in our account",
]


def read(texts, **given):
    options = ReadOptions.parse({"language": "english"} | given)
    return Source("texts", options, values=texts).read()


def counts(texts, **given):
    reading = read(texts, **given)
    return dict(zip(reading.columns, reading.whole("").sum(axis=0).tolist(), strict=True))


@pytest.mark.parametrize("language", ReadOptions.choices("language"))
def test_function_words_are_dropped_and_only_those(language):
    sentence, content = SENTENCES[language]
    reading = read([sentence], language=language)
    assert set(reading.columns) == set(content.split())
    assert set(reading.tokeniser["stop_words"]) == function_word_lists()[language]
    assert not tokens.Tokeniser.stored(reading.tokeniser).stop_phrases


def test_turkish_capitals_are_the_same_words():
    texts = ["KAYIP kayıp kayıp", "İPTAL iptal", "IŞIK ışık", "IBAN iban", "Izmir İzmir izmir"]
    expected = {"kayıp": 3, "iptal": 2, "ışık": 2, "iban": 2, "izmir": 3, "sınır": 1, "sinir": 1}
    assert counts([*texts, "SINIR SİNİR"], language="turkish") == expected
    assert counts(["KAYIP kart"], language="turkish", drop_words="kayıp") == {"kart": 1}


@pytest.mark.parametrize("compiled_from", [0, 10**9])
def test_chinese_and_japanese_rows_of_a_mixed_corpus_are_segmented(monkeypatch, compiled_from):
    monkeypatch.setattr(tokens, "COMPILED_CHARACTERS", compiled_from)
    found = counts([*ENGLISH, "人民币汇率", "猫がコーヒーを"])
    assert {"人民币", "汇率", "猫", "コーヒー", "card"} <= found.keys()


def test_a_store_reads_new_rows_by_the_rules_of_its_release(monkeypatch):
    texts = ["KAYIP KART"] * 6 + ["yeni fatura"] * 6
    current = narrows.Themes(2, language="turkish").fit(texts)
    assert current.predict(["kayıp", "KAYIP"]).tolist() == [current.labels_[0]] * 2

    def without_the_version(options, tokeniser):
        stored = settings.stored_settings(options, tokeniser)
        del stored["word_rules"]
        return stored

    with monkeypatch.context() as patch:
        patch.setattr("narrows.io.text.corpus.stored_settings", without_the_version)
        earlier = narrows.Themes(2, language="tr", settings={"word_rules": 1, "stem": False})
        earlier.fit(texts)
    assert "kayip" in earlier.terms(int(earlier.labels_[0]))["term"].tolist()
    assert earlier.predict(["KAYIP", "kayıp"]).tolist() == [earlier.labels_[0], -1]


@pytest.mark.parametrize(
    ("texts", "language", "remedy"),
    [
        (GERMAN, "english", "`language='german'`"),
        (GERMAN, "dutch", "`language='german'`"),
        (ENGLISH, "chinese", "`language='english'`"),
        (["这是我的银行卡，我在等它，你们的服务很慢了"], "japanese", "`language='chinese'`"),
        (["カードがまだ届いていないのですが"], "chinese", "`language='japanese'`"),
        (["人民币汇率上涨"], "english", "`language='chinese'`"),
        (["मेरा कार्ड अभी तक नहीं आया है"], "english", "`function_words=False`"),
    ],
)
def test_text_in_another_language_is_refused(texts, language, remedy):
    with pytest.raises(InputError, match=remedy):
        read(texts, language=language)
    assert read(texts, language=language, function_words=False).columns


def test_english_without_function_words_is_read():
    texts = ["los angeles las vegas hotel", "men die war zone", "el nino rain", "bin laden raid"]
    assert {"war", "die", "los"} <= counts(texts * 20).keys()


def test_a_mixed_corpus_has_no_function_word_among_its_terms_or_names():
    model = narrows.Themes(4).fit((ENGLISH + GERMAN) * 10)
    terms = set(", ".join(model.themes_["terms"]).split(", "))
    starts = {part.split()[0].lower() for name in model.themes_["name"] for part in name.split(",")}
    assert {"karte", "card"} <= terms
    assert not (terms | starts) & function_word_lists()["german"]
    assert model.predict(GERMAN).tolist() == model.labels_[2:4].tolist()


def test_text_without_spaces_is_refused_unless_it_was_segmented():
    with pytest.raises(InputError, match="no spaces between words"):
        read(["人民币汇率今天上涨了"], language=None)
    with pytest.raises(InputError, match="`token_pattern="):
        read(["บัตรของฉันยังมาไม่ถึงเลย"], function_words=False)
    assert len(counts(["ธนาคาร โทรศัพท์ コンピューター"], language=None)) == 3


def test_a_stop_list_may_have_phrases_commas_and_quotes():
    texts = ["New\nYork has new e-mail, and mail from York", "bread or renew yorkshire butter"]
    lines = ["new york", "e-mail", "'bread', \"butter\""]
    reading = read(texts, stop_words=lines)
    assert reading.columns == ["mail", "new", "renew", "york", "yorkshire"]
    assert reading.whole("").max() == 1
    assert tokens.Tokeniser.stored(reading.tokeniser).count_words(["New York"]).words == []
    assert counts(texts, stop_words=lines, word_rules=1)["york"] == 2
    with pytest.raises(InputError, match="one word a line"):
        read(texts, stop_words=["has and or from new mail"])
