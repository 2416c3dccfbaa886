"""The version of each stage's code. It goes into the keys of that stage and of later stages.

Raise a version when the same input would give another result. The next sweep then recomputes that
stage and those that depend on it, and stored sweeps stay readable as they are. Each method has a
version of its own, in its record.
"""

VERSIONS = {
    "readers": 6,  # io/ and the stored reduction. Later stages follow only if the data differs.
    "graph": 1,  # neighbours/ and the weighting of its rows
    "recombination": 1,  # selection/recombination.py, which held-out refits use too
    "consensus": 3,  # selection/consensus.py, stable_cut.py and votes.py
    "held_out": 2,  # selection/cross_validation.py and metrics/prediction.py
    "summary": 3,  # taxonomy/sweep/, taxonomy/terms.py and the choice of k
    "taxonomy": 3,  # the rest of taxonomy/
    "report": 7,  # report/
    "map": 1,  # query/maps/
}
