"""The compile cache, and the same answer from every CPU. Each of these compiles the kernels."""

import shutil
import sys

from driving import ROOT, call, finish, start

FIT = """
import hashlib, numpy as np, narrows
from planted import topics
ties = np.random.default_rng(0).integers(0, 2, (300, 12))
for X, k in (ties, 7), (topics(600, 200, 12, boost=2)[0], 20):
    model = narrows.SIB(k, random_state=0, n_init=2, n_jobs=1).fit(X)
    print("result", hashlib.sha256(model.labels_.tobytes()).hexdigest(), model.score_.hex())
for measure in "cosine", "js":
    graph = narrows.similarity(X, measure, 5, weighting="log-tfidf")
    print("result", hashlib.sha256(graph.data.tobytes() + graph.indices.tobytes()).hexdigest())
for model in (
    narrows.InformationBottleneck(12, 0, n_init=1),
    narrows.PairwiseClustering(12, 0, n_init=1),
    narrows.PairwiseClustering(12, 0, n_init=1, top=10),
):
    print("result", hashlib.sha256(model.fit(X).labels_.tobytes()).hexdigest(), model.score_.hex())
"""
SUM = "import numpy; from narrows.kernels.elementary import sum_xlogx; sum_xlogx(numpy.ones(3))"


def results(outcome):
    return [line for line in outcome.ok().out.splitlines() if line.startswith("result")]


def test_generic_cpu_gives_the_same_bits_and_compiles_once(tmp_path):
    tests = {"PYTHONPATH": ROOT / "tests"}
    generic = tests | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": tmp_path}
    native = results(call(sys.executable, "-c", FIT, **tests))
    assert len(native) == 7

    # Two at once on a cold cache. The second stops after its first result.
    first = FIT[: FIT.index("\n", FIT.index("print(")) + 1] + "    break"
    at_once = [start(sys.executable, "-c", script, **generic) for script in (FIT, first)]
    assert [results(finish(process)) for process in at_once] == [native, native[:1]]

    warm = call(sys.executable, "-c", FIT, **generic, NUMBA_DEBUG_CACHE=1)
    assert results(warm) == native
    assert "data loaded" in warm.out
    assert "data saved" not in warm.out


def install_kernels(folder):
    shutil.copytree(
        ROOT / "kernels", folder / "narrows/kernels", ignore=shutil.ignore_patterns("__pycache__")
    )
    (folder / "narrows/__init__.py").touch()
    return folder / "narrows/kernels"


def test_a_change_to_a_callee_in_another_file_compiles_again(tmp_path):
    kernels = install_kernels(tmp_path)

    def compiles():
        outcome = call(sys.executable, "-c", SUM, cwd=tmp_path, NUMBA_DEBUG_CACHE=1)
        return "data saved" in outcome.ok().out

    assert [compiles(), compiles()] == [True, False]
    with (kernels / "simd.py").open("a") as file:
        file.write("# changed\n")
    assert compiles()


def test_runs_with_nowhere_to_write(tmp_path):
    # Files stand where the folders would go, which stops root too.
    (install_kernels(tmp_path) / "__pycache__").touch()
    (tmp_path / "home").touch()
    home = {"HOME": tmp_path / "home", "XDG_CACHE_HOME": tmp_path / "home"}
    outcome = call(sys.executable, "-c", SUM, cwd=tmp_path, NUMBA_DEBUG_CACHE=1, **home)
    assert "data saved" not in outcome.ok().out
