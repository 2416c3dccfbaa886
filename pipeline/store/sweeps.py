"""Saving and opening sweeps, and tracking the most recently requested one."""

import platform
from collections.abc import Collection
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from narrows import __version__
from narrows.errors import InputError
from narrows.model.sweep import MethodConfig, Sweep
from narrows.store.artifacts import METADATA, group_metadata
from narrows.store.root import Store
from narrows.store.runs import now

_PACKAGES = ("numpy", "scipy", "numba", "zarr", "scikit-learn", "dask")


@dataclass(frozen=True)
class StoredSweep:
    """A sweep as the store records it."""

    sweep: Sweep
    provenance: dict[str, Any]  # config, input, versions, created
    graphs: list[dict[str, Any]] | None  # the specs of its graphs, if it recorded them


def save_sweep(
    store: Store, sweep: Sweep, provenance: dict[str, Any], graphs: list[dict[str, Any]]
) -> None:
    """Record a sweep unless it is there, and make it the one that readers open by default."""
    if store.collection("sweeps").find(sweep.id) is None:
        versions = {"narrows": __version__, "python": platform.python_version()}
        versions |= {name: version(name) for name in _PACKAGES}
        provenance = {**provenance, "versions": versions, "created": now()}
        record = {"sweep": sweep.record(), "provenance": provenance, "graphs": graphs}
        store.draft("sweeps", sweep.id).commit(record)
    set_latest(store, sweep.id)


def set_latest(store: Store, sweep: str | None) -> None:
    """Make a sweep the one that readers open by default. None clears the default."""
    if store.attributes("sweeps").get("latest") != sweep:
        store.objects.put(f"sweeps/{METADATA}", group_metadata({"latest": sweep}))


def repair_latest(store: Store, going: Collection[str]) -> None:
    """If the default sweep is among those that go, make the newest that remains the default."""
    remaining = [stored.sweep.id for stored in list_sweeps(store) if stored.sweep.id not in going]
    if store.attributes("sweeps").get("latest") not in remaining:
        set_latest(store, remaining[-1] if remaining else None)


def _parse(record: dict[str, Any]) -> StoredSweep:
    fields = record["sweep"] | {"ks": tuple(record["sweep"]["ks"])}
    try:
        configs = tuple(MethodConfig(**config) for config in fields.pop("recipes"))
        sweep = Sweep(configs=configs, **fields)
    except TypeError:
        raise InputError(
            f"The store has a sweep from narrows {record['provenance']['versions']['narrows']}, "
            f"with a setting that narrows {__version__} does not know. Upgrade narrows."
        ) from None
    return StoredSweep(sweep, record["provenance"], record.get("graphs"))


def list_sweeps(store: Store) -> list[StoredSweep]:
    """List the intact sweeps, oldest first."""
    found = map(_parse, store.collection("sweeps").records().values())
    return sorted(found, key=lambda stored: stored.provenance["created"])


def open_sweep(store: Store, wanted: str | None) -> StoredSweep:
    """Open the sweep whose id starts with `wanted`, or else the most recently requested one."""
    store.require()
    known = store.collection("sweeps").keys()
    if not known:
        raise InputError(f"{store.url} holds no sweep yet. `narrows run` starts one.")
    matches = [key for key in known if key.startswith(str(wanted or ""))]
    if wanted is None and (latest := store.attributes("sweeps").get("latest")) in known:
        matches = [latest]
    if len(matches) != 1:
        problem = f"no single sweep {wanted!r}" if wanted else "several sweeps and no default"
        raise InputError(f"{store.url} has {problem}. Give `sweep` one of: {', '.join(known)}.")
    return _parse(store.require_artifact("sweeps", matches[0]).record)
