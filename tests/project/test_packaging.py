"""The wheel and the manual follow the source."""

import re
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


def test_every_link_in_the_manual_leads_to_a_page_and_a_heading():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    broken = []
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(
            r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
        ):
            if path.startswith("https://"):
                continue
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []
