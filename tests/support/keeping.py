"""Looking into a store of named themes."""

import json
from pathlib import Path

import numpy as np

import narrows
from narrows.store.root import COLLECTIONS, Store


def checked(store, revision=None):
    """Return a state's rows and themes, after checking that they make a tree over all the rows."""
    results = narrows.open_store(store, revision=revision)
    rows, themes = results.table("rows"), results.table("themes").set_index("theme")
    leaves, parents = {*themes.index} - {*themes["parent"]}, themes["parent"].dropna().astype(int)
    assert (rows["id"].is_unique, themes.index.is_unique, themes["name"].is_unique) == (True,) * 3
    assert {*rows["theme"], *rows["runner_up"]} <= leaves | {-1}
    sizes = {**rows["theme"].value_counts(), **themes["size"].groupby(parents).sum()}
    assert themes["size"].to_dict() == {theme: sizes.get(theme, 0) for theme in themes.index}
    return rows, themes


def are_equal(first, second):
    return all(a.equals(b) for a, b in zip(first, second, strict=True))


def all_text(store):
    """Return, in lower case, every file of a store and every array of text in it, unpacked."""
    pieces = [
        path.read_bytes().decode("latin-1") for path in Path(store).rglob("*") if path.is_file()
    ]
    for name in *COLLECTIONS, "themes", "revisions":
        collection = Store(store).collection(name)
        for artifact in (a for key in collection for a in collection.attempts(key)):
            for file in (f for f in artifact.digests if f.endswith("/zarr.json")):
                if json.loads(artifact.get(file)).get("data_type") == "string":
                    pieces += np.ravel(artifact.read(file.removesuffix("/zarr.json"))).tolist()
    return "\n".join(pieces).lower()


def secret_rows(count):
    fields = {"label": "z", "date": "1/1/2026", "channel": "jane@roe.example"}
    return [{"id": f"zz-{n}", "text": f"Zebulon Quixote owes {n}"} | fields for n in range(count)]
