"""The shape of the project: its layers, its wheel and its generated docs."""

import ast
import shutil
import sys
import zipfile

import pytest
from driving import ROOT, call

PACKAGES = {"kernels": "narrows/kernels", "pipeline": "narrows", "flows": "narrows/flows"}


def imports(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((path, f"{node.module}.{alias.name}") for alias in node.names)


def test_kernels_import_only_numpy_numba_and_each_other():
    allowed = {"numpy", "numba", "llvmlite", *sys.stdlib_module_names}
    for path, name in imports("kernels"):
        assert name.split(".")[0] in allowed or name.startswith("narrows.kernels."), path


@pytest.mark.parametrize(
    ("folder", "banned"),
    [
        ("pipeline", ("prefect", "distributed", "dask.distributed", "narrows.flows")),
        ("pipeline/model", ("narrows.methods", "narrows.store", "narrows.io", "narrows.analysis")),
        ("pipeline/methods", ("narrows.store", "narrows.io", "narrows.analysis")),
        ("pipeline/model", ("narrows.search", "narrows.proximity")),
        ("pipeline/search", ("narrows.methods", "narrows.store", "narrows.io", "narrows.analysis")),
        ("pipeline/proximity", ("narrows.methods", "narrows.store", "narrows.search")),
        ("pipeline/store", ("narrows.methods", "narrows.io", "narrows.analysis")),
        ("pipeline/analysis", ("narrows.report",)),
        ("pipeline/io", ("narrows.analysis", "narrows.methods")),
        ("tests/reference", ("narrows",)),
    ],
)
def test_imports_point_one_way(folder, banned):
    assert [found for found in imports(folder) if found[1].startswith(banned)] == []


def test_only_the_store_touches_zarr_and_methods_do_not_import_each_other():
    everything = [*imports("pipeline"), *imports("flows")]
    assert {path.parent.name for path, name in everything if name.startswith("zarr")} == {"store"}
    methods = imports("pipeline/methods")
    assert [found for found in methods if found[1].startswith("narrows.methods")] == []


def test_the_wheel_holds_every_file(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    for folder in PACKAGES:
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=ignore)
    for name in "pyproject.toml", "README.md":
        shutil.copy(ROOT / name, tmp_path)
    build = "import setuptools.build_meta as b; b.build_wheel('dist')"
    call(sys.executable, "-c", build, cwd=tmp_path).ok()
    expected = {
        f"{package}/{path.relative_to(tmp_path / folder)}"
        for folder, package in PACKAGES.items()
        for path in (tmp_path / folder).rglob("*.*")
    }
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("narrows/")} == expected


def test_generated_docs_are_current():
    call(sys.executable, ROOT / "docs/generate.py", "--check").ok()
