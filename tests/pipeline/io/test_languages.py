"""Function words, stems and spellings, and finding the columns of texts."""

import json

import pandas as pd
import pytest

from narrows.errors import InputError
from narrows.io.locate import spans
from narrows.io.options import ReadOptions
from narrows.io.other_columns import unpack_fields
from narrows.io.source import Source


def read(texts, **settings):
    options = ReadOptions.parse({"language": "english"} | settings)
    return Source("texts", options, values=texts).read()


def counts(texts, **settings):
    reading = read(texts, **settings)
    return dict(zip(reading.columns, reading.whole("").sum(axis=0).tolist(), strict=True))


def test_forms_are_counted_together_under_the_commonest_and_contractions_stay_whole():
    texts = [
        "I've topped up, but the cards didn\u2019t top up",
        "'Cards' won't, the card's O'Brien's",
    ]
    assert counts(texts) == {"cards": 3, "o'brien's": 1, "top": 2}
    assert counts(texts, stem=False).keys() == {"card's", "cards", "o'brien's", "top", "topped"}


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("German", "Die Häuser und das Haus sind im Haus", {"haus": 3}),
        (
            "fr",
            "L'eau qu'il boit, c'est l\u2019eau d'aujourd'hui",
            {"aujourd'hui": 1, "boit": 1, "eau": 2},
        ),
        ("italian", "Dell'anno e del suo anno, l'anno", {"anno": 3}),
        ("russian", "Это книга и книги, книга", {"книга": 3}),
        ("french", "Cette carte doit être une carte", {"carte": 2}),
        ("chinese", "我们的应用是否安全", {"安全": 1, "应用": 1}),
        ("polish", "To jest kot i kota, kot", {"kot": 3}),
        ("chinese", "人民币的汇率是多少？汇率", {"人民币": 1, "汇率": 2}),  # noqa: RUF001
        (
            "japanese",
            "為替レートは銀行口座で決まる",
            {"為替": 1, "レート": 1, "銀行": 1, "口座": 1, "決": 1},
        ),
    ],
)
def test_other_languages(language, text, expected):
    assert counts([text], language=language) == expected


@pytest.mark.parametrize("language", ReadOptions.choices("language"))
def test_every_language_has_function_words_and_reads_text(language):
    reading = read(["Zxq zxq kwv \ud800"], language=language, word_rules=2)
    assert reading.columns == ["kwv", "zxq"]
    assert len(reading.tokeniser["stop_words"]) > 40


def test_words_are_kept_and_dropped_on_request(tmp_path):
    texts = ["Top up in R, please", "Thanks for the cards. Top top card"]
    assert counts(texts, keep_words="Up, R", drop_words="card,thank", max_features=3) == {
        "r": 1, "top": 3, "up": 1,
    }  # fmt: skip
    (tmp_path / "more.txt").write_text("please\nthanks\n")
    assert counts(texts, stop_words=str(tmp_path / "more.txt")) == {"card": 2, "top": 3}
    assert "the" in counts(texts, stop_words="none")
    assert counts(texts, language=None, keep_words=["top"], drop_words=["cards"]) == {
        "card": 1, "thanks": 1, "top": 3,
    }  # fmt: skip


def test_notes_name_what_was_dropped_and_doubt_the_language():
    [note] = read(["the cat and the hat"]).notes
    assert note.startswith("Dropped 60% of the words, above all: the, and ")
    german = ["Der Wechselkurs war schlecht und die Karte ist nicht angekommen"]
    notes = read(["Wechselkurs schlecht"]).notes
    assert any(n.startswith("Warning: only 0%") and "`language`" in n for n in notes)
    assert not any(n.startswith("Warning") for n in read(german, language="de").notes)
    with pytest.raises(InputError, match="auto, or one or more of english"):
        read(german, language="klingon")


def test_the_spelling_does_not_depend_on_how_a_file_is_cut(tmp_path, monkeypatch):
    (path := tmp_path / "c.txt").write_text("card\n" * 30 + "cards\n" * 31 + "the card's\n" * 9)
    options = ReadOptions.parse({"language": "english"})
    whole = Source(str(path), options).read()
    monkeypatch.setattr(spans, "SPAN", 64)
    cut = Source(str(path), options).read()
    assert (cut.columns, cut.notes) == (whole.columns, whole.notes)
    assert whole.columns == ["cards"]


TABLE = {
    "Ticket ID": ["a", "b"],
    "Body": ["lost my card", "new pin"],
    "day": ["1 May", None],
    "n": [1, 2],
}


def saved(folder, table, ending):
    frame, path = pd.DataFrame(table), folder / f"t.{ending}"
    if ending == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    elif ending == "frame":
        return {"name": "frame", "values": frame}
    else:
        getattr(frame, f"to_{ending.replace('xlsx', 'excel')}")(path, index=False)
    return {"name": str(path)}


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", "xlsx", "frame"])
def test_columns_are_found_by_their_usual_names_and_the_others_are_kept(tmp_path, ending):
    options = ReadOptions.parse({"find_columns": True, "keep_text": True, "keep_columns": True})
    rows = Source(options=options, **saved(tmp_path, TABLE, ending)).read().rows
    assert ([*rows["id"]], [*rows["text"]]) == (TABLE["Ticket ID"], TABLE["Body"])
    assert unpack_fields(rows["fields"]) == {"day": ["1 May", ""], "n": ["1", "2"]}
    for other in "title", "remark":
        table = {
            other: ["a lost card", "the pin"],
            "note" if other == "remark" else "body": TABLE["Body"],
        }
        with pytest.raises(InputError, match=f"holds the texts: `text_column='{other}'`, `text_"):
            Source(options=options, **saved(tmp_path, table, ending)).read()


def test_a_table_of_counts_stays_one_although_its_rows_are_named_in_words(tmp_path):
    table = {"name": ["New York", "San Jose"], "a": [1, 0], "b": [2, 5], "c": [0, 3]}
    options = ReadOptions.parse({"find_columns": True, "language": "english", "keep_text": True})
    assert Source(options=options, **saved(tmp_path, table, "csv")).read().columns == [*"abc"]


def test_records_with_different_fields_keep_them_all(tmp_path):
    records = {"text": "a cat", "user": {"age": 3}}, {"text": "a dog", "tags": ["x"]}
    (path := tmp_path / "c.jsonl").write_text("\n".join(map(json.dumps, records)))
    rows = Source(str(path), ReadOptions.parse({"keep_columns": True})).read().rows
    assert unpack_fields(rows["fields"]) == {"user.age": ["3", ""], "tags": ["", '["x"]']}
