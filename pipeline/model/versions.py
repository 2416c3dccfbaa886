"""The version of each stage's code, which the keys of its results and of later stages cover.

Raise a version when the same input would give another result. The next sweep then computes that
stage and those that depend on it again, and stored sweeps stay readable as they are. Each method
has a version of its own, in its record.
"""

from collections.abc import Iterable

RELEASED = 1  # A version that still has this value stays out of new keys, so old ones hold.

VERSIONS = {
    "readers": 1,  # io/ and the stored reduction. Later stages follow only if the data differs.
    "graph": 1,  # neighbours/ and the weighting of its rows
    "recombination": 1,  # selection/recombination.py, which held-out refits use too
    "held_out": 1,  # selection/cross_validation.py and metrics/prediction.py
    "summary": 1,  # summary/, hierarchy/ and the choice of k
    "report": 1,  # report/
}


def raised_versions(stages: Iterable[str]) -> dict[str, int]:
    """Return the versions of those of some stages that are no longer at their released value."""
    return {stage: VERSIONS[stage] for stage in stages if VERSIONS[stage] != RELEASED}
