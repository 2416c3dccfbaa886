"""Generated data with known clusters."""

import json

import numpy as np
from scipy.sparse import csr_array

THEMES = {
    "sea": "ship harbour sail tide anchor wave",
    "farm": "wheat barn plough harvest cattle field",
    "law": "court judge statute trial jury appeal",
    "music": "violin chord tempo melody choir drum",
}


def topics(rows=200, features=60, k=4, tokens=40, boost=8.0, seed=0):
    """Counts sorted by cluster, each cluster favouring its own features, and the true labels."""
    rng = np.random.default_rng(seed)
    truth = np.arange(rows) * k // rows
    weights = 1.0 + boost * (np.arange(features) % k == np.arange(k)[:, None])
    weights /= weights.sum(axis=1, keepdims=True)
    return csr_array(rng.multinomial(tokens, weights[truth])), truth


def noise(rows, features, seed, density=0.4):
    """Real-valued weights over several orders of magnitude: no structure, no ties, no empty row."""
    rng = np.random.default_rng(seed)
    dense = rng.lognormal(0, 1.5, (rows, features)) * (rng.random((rows, features)) < density)
    dense[np.arange(rows), rng.integers(features, size=rows)] += rng.random(rows) + 0.1
    return dense


def documents(count=120, seed=0):
    rng = np.random.default_rng(seed)
    records = []
    for i in range(count):
        label = list(THEMES)[i * len(THEMES) // count]
        words = [*rng.choice(THEMES[label].split(), 12), *rng.choice(["the", "new", "day"], 5)]
        records.append({"id": f"d{i:03}", "label": label, "text": " ".join(words)})
    return records


def as_jsonl(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def write_corpus(path, records=None):
    path.write_text(as_jsonl(documents() if records is None else records), encoding="utf-8")
    return path
