"""Sweeps in the store, and which one was last asked for."""

import platform
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

from narrows import __version__
from narrows.model.errors import InputError
from narrows.model.sweep import Recipe, Sweep
from narrows.store.entries import METADATA, Entry, group_metadata
from narrows.store.root import Store
from narrows.store.runs import now

_PACKAGES = ("numpy", "scipy", "numba", "zarr", "scikit-learn", "dask")


@dataclass(frozen=True)
class StoredSweep:
    sweep: Sweep
    provenance: dict[str, Any]  # config, input, versions, created


def save_sweep(store: Store, sweep: Sweep, provenance: dict[str, Any]) -> None:
    """Record a sweep unless it is there, and make it the one that readers open by default."""
    if store.shelf("sweeps").find(sweep.id) is None:
        versions = {"narrows": __version__, "python": platform.python_version()}
        versions |= {name: version(name) for name in _PACKAGES}
        provenance = {**provenance, "versions": versions, "created": now()}
        store.draft("sweeps", sweep.id).commit({"sweep": asdict(sweep), "provenance": provenance})
    set_latest(store, sweep.id)


def set_latest(store: Store, sweep: str | None) -> None:
    if store.attributes("sweeps").get("latest") != sweep:
        store.objects.put(f"sweeps/{METADATA}", group_metadata({"latest": sweep}))


def _parse(entry: Entry) -> StoredSweep:
    fields = entry.record["sweep"]
    recipes = tuple(Recipe(**recipe) for recipe in fields["recipes"])
    sweep = Sweep(**{**fields, "recipes": recipes, "ks": tuple(fields["ks"])})
    return StoredSweep(sweep, entry.record["provenance"])


def list_sweeps(store: Store) -> list[StoredSweep]:
    """The intact sweeps, oldest first."""
    shelf = store.shelf("sweeps")
    found = [_parse(entry) for entry in map(shelf.find, shelf.keys()) if entry]
    return sorted(found, key=lambda stored: stored.provenance["created"])


def open_sweep(store: Store, wanted: str | None) -> StoredSweep:
    """The sweep whose id starts with `wanted`, or else the one last asked for."""
    store.require()
    shelf = store.shelf("sweeps")
    known = shelf.keys()
    if not known:
        raise InputError(f"{store.url} holds no sweep yet. `narrows run` starts one.")
    matches = [key for key in known if key.startswith(str(wanted or ""))]
    if wanted is None and (latest := store.attributes("sweeps").get("latest")) in known:
        matches = [latest]
    if len(matches) != 1:
        problem = f"no single sweep {wanted!r}" if wanted else "several sweeps and no default"
        raise InputError(f"{store.url} has {problem}. Give --sweep one of: {', '.join(known)}.")
    entry = shelf.find(matches[0])
    if entry is None:
        raise shelf.damage[matches[0]]
    return _parse(entry)
