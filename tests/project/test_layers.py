"""Imports point one way, between the three top folders and between the packages in each."""

import ast
import sys
from collections import Counter

import pytest
from driving import ROOT

# From the top down. A package imports only those on later lines, and so none on its own line.
LAYERS = {
    "flows": """
        cli
        prefect explorer
        library
        stages
        resources
        executors
        config""",
    "pipeline": """
        explore
        report results estimators analogy
        query
        taxonomy
        selection
        metrics
        methods io
        neighbours store
        preprocess
        model
        matrix
        errors wording""",
    "pipeline/io": """
        source export
        input_files
        annotate embeddings
        detection
        formats in_memory
        single_cell
        tables matrices
        text
        words cleaning
        annotations id_columns other_columns partitions usual_columns
        options
        locate""",
    "pipeline/methods": """
        registry
        sequential annealed pairwise voronoi baselines
        shared""",
}
MOST_MODULES = 15


def imports(folder):
    """Yield each file of a folder with each name that it imports, inside functions too."""
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((path, f"{node.module}.{alias.name}") for alias in node.names)


@pytest.mark.parametrize("folder", LAYERS)
def test_a_package_imports_only_the_layers_below_it(folder):
    depth = {name: n for n, line in enumerate(LAYERS[folder].splitlines()) for name in line.split()}
    present = {p.relative_to(ROOT / folder).parts[0] for p in (ROOT / folder).rglob("*.py")}
    assert {name.removesuffix(".py") for name in present} == {*depth, "__init__"}

    prefix = f"narrows/{folder}/".replace("pipeline/", "").replace("/", ".")
    upward = []
    for path, name in imports(folder):
        importer = path.relative_to(ROOT / folder).parts[0].removesuffix(".py")
        imported = name.removeprefix(prefix).split(".")[0] if name.startswith(prefix) else None
        crosses = importer != imported and {importer, imported} <= depth.keys()
        if crosses and depth[imported] <= depth[importer]:
            upward.append((path, name))
    assert upward == []


def test_kernels_import_only_numpy_numba_and_each_other():
    allowed = {"numpy", "numba", "llvmlite", *sys.stdlib_module_names}
    for path, name in imports("kernels"):
        assert name.split(".")[0] in allowed or name.startswith("narrows.kernels."), path


@pytest.mark.parametrize(
    ("folder", "banned"),
    [
        ("pipeline", ("prefect", "distributed", "dask.distributed", "narrows.flows")),
        ("pipeline/methods", ("narrows.store",)),
        ("tests/support/reference", ("narrows",)),
    ],
)
def test_what_a_folder_must_work_without(folder, banned):
    # The top package only lends its name to `Themes` and `sweep`, and imports them on first use.
    found = [pair for pair in imports(folder) if pair[0] != ROOT / "pipeline/__init__.py"]
    assert found
    assert [(path, name) for path, name in found if name.startswith(banned)] == []


def test_only_the_store_touches_zarr():
    everything = [*imports("pipeline"), *imports("flows")]
    assert {path.parent.name for path, name in everything if name.startswith("zarr")} == {"store"}


def test_no_package_but_the_commands_grows_into_a_long_flat_list():
    modules = (path for top in ("flows", "pipeline") for path in (ROOT / top).rglob("*.py"))
    counts = Counter(path.parent for path in modules if path.stem != "__init__")
    del counts[ROOT / "flows/cli/commands"]
    assert {folder: n for folder, n in counts.items() if n > MOST_MODULES} == {}
