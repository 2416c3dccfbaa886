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
# Independent counts of 120 columns.
NOISE = {
    "poisson": lambda rng, shape: rng.poisson(0.5, shape),
    "uniform": lambda rng, shape: rng.integers(0, 10, shape),
    "bursty": lambda rng, shape: rng.negative_binomial(0.2, 0.2 / (0.2 + 30 / _RANKS), shape),
    "fractional": lambda rng, shape: rng.lognormal(0, 1.5, shape) * (rng.random(shape) < 0.2),
    "unequal rows": lambda rng, shape: rng.poisson(rng.lognormal(2, 1, (shape[0], 1)) / _RANKS),
}
_RANKS = np.arange(1, 121)


def topics(rows=200, features=60, k=4, tokens=40, boost=8.0, seed=0):
    """Counts sorted by cluster, each cluster favouring its own features, and the true labels."""
    rng = np.random.default_rng(seed)
    truth = np.arange(rows) * k // rows
    weights = 1.0 + boost * (np.arange(features) % k == np.arange(k)[:, None])
    weights /= weights.sum(axis=1, keepdims=True)
    return csr_array(rng.multinomial(tokens, weights[truth])), truth


def sparse_topics(rows=400, features=5000, k=4, seed=0):
    """Counts shaped like text, and the true labels. Rows vary in length, word frequencies follow
    Zipf's law, and half of each row's 60 or so words come from its cluster's own vocabulary."""
    rng = np.random.default_rng(seed)
    truth = np.arange(rows) * k // rows
    zipf = 1 / np.arange(10, features + 10)
    own = np.array([rng.permutation(zipf) for _ in range(k)])
    profiles = (zipf + own) / (2 * zipf.sum())
    lengths = np.ceil(60 * rng.lognormal(0, 0.4, rows)).astype(int)
    return csr_array(rng.multinomial(lengths, profiles[truth])), truth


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


def mixture(seed):
    """Clusters of varied number, size, length and overlap, over a long-tailed background."""
    rng = np.random.default_rng(seed)
    k, rows, features = rng.integers(2, 8), rng.integers(150, 900), rng.integers(50, 600)
    overlap, tokens = rng.uniform(0.3, 0.75), rng.integers(30, 120)
    own = rng.dirichlet(np.full(features, 0.1), k)
    profiles = overlap * rng.dirichlet(np.ones(features)) + (1 - overlap) * own
    truth = rng.choice(k, rows, p=rng.dirichlet(np.full(k, 8)))
    lengths = np.ceil(tokens * rng.lognormal(0, 0.4, rows)).astype(int)
    return csr_array(rng.multinomial(lengths, profiles[truth])), truth


def nested(coarse=3, fine=3, each=30, seed=0):
    """Counts, each row's sub-theme, and names: t1w4 is a word of theme 1, s5w0 of sub-theme 5."""
    rng, leaves = np.random.default_rng(seed), np.arange(coarse * fine)
    names = [f"t{t}w{w}" for t in range(coarse) for w in range(12)]
    names += [f"s{s}w{w}" for s in leaves for w in range(12)]
    owners = np.array([name.partition("w")[0] for name in names])
    weights = np.array(
        [0.2 + 9 * (owners == f"t{s // fine}") + 4 * (owners == f"s{s}") for s in leaves]
    )
    truth = np.repeat(leaves, each)
    counts = rng.multinomial(80, (weights / weights.sum(axis=1, keepdims=True))[truth])
    return csr_array(counts), truth, names


def blocks(rows=240, features=90, k=4, others=6, tokens=120, seed=0):
    """Counts whose rate depends on the row's cluster and the column's, and both sets of labels."""
    rng = np.random.default_rng(seed)
    of_row, of_column = np.arange(rows) * k // rows, np.arange(features) * others // features
    pattern = np.array([[(d + 1) >> c & 1 for d in range(others)] for c in range(k)])
    rates = (1 + 4.0 * pattern)[of_row][:, of_column] * rng.uniform(0.5, 1.5, features)
    return (
        csr_array(rng.multinomial(tokens, rates / rates.sum(axis=1, keepdims=True))),
        of_row,
        of_column,
    )


def views(rows=400, k=4, seed=0):
    """Two views that share a class, which explains little of the variance of either."""
    rng = np.random.default_rng(seed)
    truth = np.arange(rows) * k // rows
    angle = 2 * np.pi * truth / k

    def view(width):
        signal = np.column_stack([np.cos(angle), np.sin(angle)]) + rng.normal(0, 0.08, (rows, 2))
        return np.column_stack(
            [signal, rng.choice([-3, 3], (rows, width)) + rng.normal(size=(rows, width))]
        )

    return view(3), view(4), truth


def crossed(strength=2.0, seed=0):
    """Three groups of 20 rows. Each row has one of 4 shared themes and, more strongly, one of 3
    topics that are private to its group. Returns the counts, the themes and the groups."""
    rng, group = np.random.default_rng(seed), np.arange(60) // 20
    theme, private = np.arange(60) % 4, 3 * group + rng.integers(3, size=60)
    parts = np.eye(4)[theme], strength * np.eye(9)[private], strength / 2 * np.eye(3)[group]
    weights = np.repeat(np.hstack(parts), 10, axis=1) + 0.1
    return (
        csr_array(rng.multinomial(300, weights / weights.sum(axis=1, keepdims=True))),
        theme,
        group,
    )


def rings(rows=600, seed=0):
    """Two concentric ones, of unequal density."""
    rng, truth = np.random.default_rng(seed), np.arange(rows) % 2
    angle, radius = rng.uniform(0, 2 * np.pi, rows), 1 + truth + rng.normal(0, 0.06, rows)
    return radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]), truth


def network(density, sizes, seed=0):
    """Symmetric ties, drawn with a density for each pair of positions, and each row's position."""
    truth = np.repeat(np.arange(len(sizes)), sizes)
    ties = np.triu(
        np.random.default_rng(seed).random((len(truth),) * 2) < np.array(density)[truth][:, truth],
        1,
    )
    return csr_array(1.0 * (ties | ties.T)), truth
