"""Several themes for a row: the tags of short texts, and the passages of long documents."""

import numpy as np
import pandas as pd
import pytest
from keeping import all_text
from tickets import TOPICS, messages

from narrows import InputError, Themes
from narrows.io.export.documents import as_documents, whole_documents
from narrows.io.text.cutting import LONGEST, LONGEST_SENTENCE, passages_of
from narrows.model.summary import joined, only
from narrows.taxonomy.steering.tagging import segments

QUICK = {"settings": {"restarts": 2}}


def sentences(topic, count, seed=0):
    return messages(count, seed, {topic: TOPICS[topic]})[0]


def test_a_row_gets_a_tag_for_each_thing_that_it_is_about():
    parcel, bill = sentences("parcels", 2, seed=9), sentences("billing", 1, seed=9)
    texts = [f"{parcel[0]} {bill[0]}", f"{parcel[0]} {parcel[1]} Please help!", *messages(40)[0]]
    rows = pd.DataFrame({"text": texts, "month": "2026-01"})
    model = Themes(4, **QUICK).fit(rows)
    of_parcels, of_bills = model.predict([parcel[0], bill[0]])
    for tags in model.tags(), model.tags(texts):
        assert [*tags.columns] == ["id", "theme", "name", "weight", "passage"]
        both = tags[tags["id"] == "0"].set_index("theme")["passage"].to_dict()
        assert both == {of_parcels: parcel[0], of_bills: bill[0]}
        assert len(tags) == len(texts) + 1
        np.testing.assert_allclose(tags.groupby("id")["weight"].sum(), 1, atol=1e-3)
    trends = model.trends(time="month", tags=True)
    assert (trends["count"].sum(), set(trends["total"])) == (len(texts) + 1, {len(texts)})
    assert model.move(of_bills, 0).tags().query("id == '0'")["theme"].tolist() == [of_bills]


def test_segments_are_the_planted_runs():
    rng = np.random.default_rng(0)
    for _ in range(20):
        sizes = rng.integers(3, 6, size=3)
        scores = 5 * np.eye(4)[np.repeat(rng.permutation(4)[:3], sizes)] + rng.random(
            (sizes.sum(), 4)
        )
        assert [span.stop for span in segments(scores)] == sizes.cumsum().tolist()


@pytest.mark.parametrize("joint", [" ", "\n\n", "", "\n"])
@pytest.mark.parametrize("stop", [".", ""])
def test_passages_are_bounded_and_lose_no_letter(joint, stop):
    text = joint.join(one.replace(".", stop) for one in sentences("login", 150))
    passages = passages_of(text)
    assert "".join("".join(passages).split()) == "".join(text.split())
    assert len(passages) > 3
    assert max(map(len, passages)) <= LONGEST + LONGEST_SENTENCE


def test_a_document_that_lies_in_two_pieces_is_one_row():
    ids = np.array(["a/b/0", "a/b/1", "a/b/2", "c/0", "d/0", "d/1"], object)
    table = {"id": ids, "cluster": np.array([1, 2, 2, -1, -1, 0])}
    for cut in range(7):
        pieces = whole_documents([only(table, slice(cut)), only(table, slice(cut, None))])
        documents = joined(map(as_documents, pieces))
        assert documents["id"].tolist() == ["a/b", "c", "d"]
        assert documents["cluster"].tolist() == [2, -1, 0]


def speeches(count, seed):
    """Each is three quarters on one topic, and one quarter on the next."""
    topics = [*TOPICS] * count
    parts = [(topics[n], topics[n + 1], 100 * seed + n) for n in range(count)]
    return [
        " ".join(sentences(main, 120, own)) + "\n\n" + " ".join(sentences(other, 40, own + 50))
        for main, other, own in parts
    ]


@pytest.mark.parametrize("has_ids", [False, True])
@pytest.mark.slow
def test_long_documents_are_cut_into_passages_and_stay_the_rows(has_ids, tmp_path):
    def named(texts, first):
        return pd.Series(texts, [f"s{first + n}" for n in range(len(texts))]) if has_ids else texts

    texts = speeches(8, seed=0)
    texts[1] += " Xylophonist."
    ids = [f"s{n}" if has_ids else str(n) for n in range(10)]
    Themes(4, **QUICK).fit(named(texts, 0)).save(tmp_path / "store")
    model = Themes.load(tmp_path / "store")
    assert len(set(model.labels_[:4])) == 4
    assert model.labels_.tolist() == model.labels_[:4].tolist() * 2
    assert model.predict(texts).tolist() == model.labels_.tolist()
    assert model.assign(texts[:2]).shape == (2, 4)
    shares = model.tags().pivot(index="id", columns="theme", values="weight").fillna(0)
    assert shares.index.tolist() == ids[:8]
    np.testing.assert_allclose(np.sort(shares)[:, -2:], [[0.25, 0.75]] * 8, atol=0.1)
    assert model.tags(texts[:1])["theme"].tolist() == model.labels_[:2].tolist()
    assert model.rows()["text"][0].split() == texts[0].split()

    model.update(named(texts + speeches(2, seed=1), 0))
    assert model.rows()["id"].tolist() == ids
    model.move(int(model.labels_[1]), ids[8]).forget(ids[1])
    assert model.rows()["id"].tolist() == ids[:1] + ids[2:]
    assert model.tags().query(f"id == '{ids[8]}'")["weight"].tolist() == [1]
    assert "xylophon" not in all_text(tmp_path / "store").lower()
    assert len(model.update(named(texts, 0)).labels_) == 9


@pytest.mark.parametrize("has_ids", [False, True])
@pytest.mark.slow
def test_an_update_takes_or_leaves_a_document_whole(has_ids):
    texts = speeches(8, seed=0)
    grown = texts[0] + "\n\n" + texts[1][:2000]
    quoting = texts[2][:2500] + "\n\n" + speeches(1, seed=1)[0]
    later = [grown, *texts[1:], quoting]
    if has_ids:
        texts, later = (pd.Series(own).rename("s{}".format) for own in (texts, later))
    rows = Themes(4, **QUICK).fit(texts).update(later).rows()
    assert len(rows) == rows["id"].nunique() == 9
    assert rows["text"].iloc[-1].split() == quoting.split()


@pytest.mark.slow
def test_forgotten_text_does_not_return_when_the_texts_are_cut_otherwise():
    texts = speeches(8, seed=0)
    model = Themes(2, settings={"restarts": 2, "passages": False}).fit(texts).forget(2)
    with pytest.raises(InputError, match="only as whole texts"):
        model.set_params(**QUICK).refit(texts)
    model = Themes(2, settings={"restarts": 2, "passages": False}).fit(texts)
    with pytest.raises(InputError, match="both whole and in passages"):
        model.set_params(**QUICK).refit(texts).forget(2)


def test_passages_can_be_turned_off():
    model = Themes(2, settings={"restarts": 2, "passages": False}).fit(speeches(8, seed=0))
    assert model.themes_["size"].sum() == 8
