"""Settings under which a small matrix has many blocks, and its fits are shared."""

from narrows.matrix import blocked
from narrows.methods.sequential.sharing import parts, tree
from narrows.methods.shared import pools

SMALL = (
    (blocked, "BLOCK_NONZEROS", 3000),
    (pools, "SHARED_NONZEROS", 0),
    (pools, "MOST_TERMS", 3),
    (parts, "ROWS_PER_CLUSTER", 100),
    (parts, "SAMPLE_PER_CELL", 100),
    (tree, "WIDEST", 8),
    (tree, "LEAVES_PER_GROUP", 4),
)


def share_small_fits(monkeypatch):
    for module, name, value in SMALL:
        monkeypatch.setattr(module, name, value)
