"""The version of each stage's code. It goes into the keys of that stage and of later stages.

Raise a version when the same input would give another result. The next sweep then recomputes that
stage and those that depend on it, and stored sweeps stay readable as they are. Each method has a
version of its own, in its record.
"""

from collections.abc import Iterable

RELEASED = 1  # A version that still has this value is left out of keys, so stored keys match.

VERSIONS = {
    "readers": 2,  # io/ and the stored reduction. Later stages follow only if the data differs.
    "graph": 1,  # neighbours/ and the weighting of its rows
    "recombination": 1,  # selection/recombination.py, which held-out refits use too
    "consensus": 1,  # selection/consensus.py and stable_cut.py
    "held_out": 1,  # selection/cross_validation.py and metrics/prediction.py
    "summary": 1,  # summary/, hierarchy/ and the choice of k
    "themes": 1,  # themes/
    "report": 3,  # report/
}

# These earlier versions of methods searched otherwise, but were not wrong. A sweep whose runs are
# all stored under one of them is not fitted again. Remove an entry if its results are corrected.
STILL_VALID = {"ib": 2, "id": 2, "dib": 2, "em": 2, "aib": 1}


def raised_versions(stages: Iterable[str]) -> dict[str, int]:
    """Return the version of each of `stages` that has been raised above `RELEASED`."""
    return {stage: VERSIONS[stage] for stage in stages if VERSIONS[stage] != RELEASED}
