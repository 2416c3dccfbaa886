"""Every type of CPU gives the same answer. These tests compile the kernels for a generic one."""

import json
import sys

import numpy as np
import pytest
from driving import ROOT, call, finish, start
from released import PINS

FIT = """
import hashlib, numpy as np, narrows
from dataclasses import replace
from narrows.preprocess.landmarks import draw_landmarks, landmark_weights
from narrows.preprocess.nearest import directions
from planted import nested, topics
from problems import METHODS, pose
ties = np.random.default_rng(0).integers(0, 2, (300, 12))
for X, k in (ties, 7), (topics(600, 200, 12, boost=2)[0], 20):
    model = narrows.SIB(k, random_state=0, n_init=2, n_jobs=1).fit(X)
    print("result", hashlib.sha256(model.labels_.tobytes()).hexdigest(), model.score_.hex())
nests = pose("tree", nested(6, 7, 20)[0], 0)
for k in 0, 150:
    result = METHODS["tree"].fit(replace(nests, k=k))
    arrays = b"".join(array.tobytes() for array in result.arrays.values())
    print("result", hashlib.sha256(arrays).hexdigest(), result.objective.hex())
for measure in "cosine", "js":
    graph = narrows.similarity(X, measure, 5, weighting="log-tfidf")
    print("result", hashlib.sha256(graph.data.tobytes() + graph.indices.tobytes()).hexdigest())
for model in (
    narrows.InformationBottleneck(12, 0, n_init=1),
    narrows.PairwiseClustering(12, 0, n_init=1),
    narrows.PairwiseClustering(12, 0, n_init=1, top=10),
):
    print("result", hashlib.sha256(model.fit(X).labels_.tobytes()).hexdigest(), model.score_.hex())
vectors = np.random.default_rng(0).normal(size=(8000, 33)).astype("f4")
weights = landmark_weights(draw_landmarks(directions(vectors), most=4000), vectors)
print("result", hashlib.sha256(weights.data.tobytes() + weights.indices.tobytes()).hexdigest())
"""


def results(outcome):
    return [line for line in outcome.ok().out.splitlines() if line.startswith("result")]


@pytest.fixture(scope="module")
def generic_cpu(tmp_path_factory):
    return {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": tmp_path_factory.mktemp("kernels")}


def test_generic_cpu_gives_the_same_bits_and_compiles_once(generic_cpu):
    tests = {"PYTHONPATH": ROOT / "tests/support"}
    generic = tests | generic_cpu
    native = results(call(sys.executable, "-c", FIT, **tests))
    assert len(native) == 10

    # Two at once on a cold cache. The second stops after its first result.
    first = FIT[: FIT.index("\n", FIT.index("print(")) + 1] + "    break"
    at_once = [start(sys.executable, "-c", script, **generic) for script in (FIT, first)]
    assert [results(finish(process)) for process in at_once] == [native, native[:1]]

    warm = call(sys.executable, "-c", FIT, **generic, NUMBA_DEBUG_CACHE=1)
    assert results(warm) == native
    assert "data loaded" in warm.out
    assert "data saved" not in warm.out


def test_every_portable_method_gives_its_pinned_labels_on_a_generic_cpu(generic_cpu, tmp_path):
    """NumPy and OpenBLAS are held to old instruction sets too."""
    pinned = {case: pin for case, pin in json.loads(PINS.read_text()).items() if "labels" in pin}
    extensions = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    older = {"OPENBLAS_CORETYPE": "Nehalem", "NPY_DISABLE_CPU_FEATURES": " ".join(extensions)}
    script = ROOT / "tests/support/released.py"
    found = call(sys.executable, script, tmp_path, *pinned, **generic_cpu, **older).ok().json()
    assert found == pinned
