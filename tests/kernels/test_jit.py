"""The cache of compiled kernels."""

import shutil
import sys

import pytest
from driving import ROOT, call

SUM = "import numpy; from narrows.kernels.elementary import sum_xlogx; sum_xlogx(numpy.ones(3))"


def install_kernels(folder):
    shutil.copytree(
        ROOT / "kernels", folder / "narrows/kernels", ignore=shutil.ignore_patterns("__pycache__")
    )
    (folder / "narrows/__init__.py").touch()
    return folder / "narrows/kernels"


@pytest.mark.slow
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
