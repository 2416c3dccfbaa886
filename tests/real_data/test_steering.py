"""Codebooks, tags and batches on public data, from words and counts alone."""

import anndata
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import narrows


def test_the_names_of_banking77_are_filled_and_two_questions_get_two_tags(real_data):
    rows = pd.read_json(real_data / "banking77.jsonl.gz", lines=True)
    rows["label"] = rows["label"].str.replace("_", " ")
    model = narrows.Themes(codebook=sorted(set(rows["label"]))).fit(rows[["text"]])
    assert (model.rows()["name"] == rows["label"]).mean() > 0.55
    tags = model.tags(["How can I change my PIN? And why was the exchange rate wrong on my cash?"])
    assert len(tags) == 2
    assert "change pin" in set(tags["name"])


def test_cell_lines_are_found_across_protocols_though_one_lacks_a_line(real_data):
    cells = anndata.read_h5ad(real_data / "singlecell/mixology.h5ad")
    first = cells.obs.iloc[0]
    cells = cells[(cells.obs["batch"] != first["batch"]) | (cells.obs["label"] != first["label"])]
    model = narrows.Themes(3, across="batch").fit(cells.copy())
    assert adjusted_rand_score(cells.obs["label"], model.labels_) > 0.93
    assert model.themes_["particular_to"].count() == 1
