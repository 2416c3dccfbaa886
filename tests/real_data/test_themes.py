"""Named themes of public data."""

from sklearn.metrics import normalized_mutual_info_score

import narrows
from narrows.query.reader import SweepReader


def test_banking77_from_words_alone(narrows_cli, real_data, tmp_path):
    flags = "-o", tmp_path / "out", "-k", 77, "--label-column", "label"
    narrows_cli("themes", real_data / "banking77.jsonl.gz", *flags).ok()
    model, truth = (
        narrows.Themes.load(tmp_path / "out"),
        SweepReader(tmp_path / "out").dataset.annotation("label"),
    )
    assert normalized_mutual_info_score(truth, model.labels_) >= 0.745
    names = model.themes_["name"]
    assert names.is_unique
    assert names.str.contains("top.up").any()
    assert names.str.contains("exchange rate").any()


def test_blood_cells_are_named_for_their_markers(real_data):
    names = narrows.Themes(5).fit(real_data / "singlecell/pbmc4k_half").themes_["name"]
    assert names.str.contains("CD79A").any()
    assert not names.str.contains("MALAT1|B2M").any()
