"""The wheel and the generated docs follow the source."""

import shutil
import sys
import zipfile

from driving import ROOT, call

PACKAGES = {"kernels": "narrows/kernels", "pipeline": "narrows", "flows": "narrows/flows"}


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
