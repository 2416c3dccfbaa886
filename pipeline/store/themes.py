"""A sweep's named themes in the store. A state refers to the unchanged parts of earlier ones."""

from dataclasses import dataclass
from typing import Any

from narrows.model.keys import content_key
from narrows.model.sweep import Sweep
from narrows.model.themes import Part, Placement, Profile, Sums, ThemeState, ThemeTables
from narrows.model.versions import VERSIONS
from narrows.store.artifacts import Artifact, Draft
from narrows.store.root import Store
from narrows.store.summaries import summary_keys

COLLECTION = "themes"
_CSR = "data", "indices", "indptr"


def theme_keys(sweep: Sweep) -> list[str]:
    """List the keys under which a sweep's themes may be stored, from the current versions back."""
    versions = range(VERSIONS["themes"], 0, -1)
    return [
        content_key(summary, version) for summary in summary_keys(sweep) for version in versions
    ]


def find_themes(store: Store, sweep: Sweep) -> Artifact | None:
    return store.collection(COLLECTION).newest(theme_keys(sweep))


@dataclass(frozen=True)
class _Stored:
    """A loader of a profile or a placement, which knows the group that holds it."""

    store: Store
    place: list[str]  # the collection, the key and the group

    def __call__(self) -> Any:
        collection, key, group = self.place
        artifact = self.store.require_artifact(collection, key)
        if group == "profile":
            return _read_profile(artifact)
        return Placement(*(artifact.read(f"{group}/{name}") for name in Placement._fields))


def _write_group(draft: Draft, group: str, arrays: dict[str, Any], is_table: bool = True) -> None:
    draft.group(group, {})
    for name, values in arrays.items():
        draft.array(f"{group}/{name}", values, ["row" if is_table else name])


def _write_profile(draft: Draft, profile: Profile) -> dict[str, float]:
    (sizes, *tables), arrays = profile.sums, {"leaves": profile.leaves, "columns": profile.columns}
    for name, table in zip(Sums._fields[1:], tables, strict=True):
        arrays |= {f"{name}_{part}": getattr(table, part) for part in _CSR}
    _write_group(draft, "profile", arrays | {"sizes": sizes, "is_shown": profile.is_shown}, False)
    return {"length": profile.length, "threshold": profile.threshold}


def _read_profile(artifact: Artifact) -> Profile:
    from scipy.sparse import csr_array

    def read(name: str) -> Any:
        return artifact.read(f"profile/{name}")

    leaves, columns = read("leaves"), read("columns")
    tables = (
        csr_array(tuple(read(f"{name}_{part}") for part in _CSR), (len(leaves), len(columns)))
        for name in Sums._fields[1:]
    )
    sums = Sums(read("sizes"), *tables)
    return Profile(leaves, sums, columns, read("is_shown"), **artifact.record["figures"])


def save_state(
    store: Store, collection: str, key: str, state: ThemeState, record: dict[str, Any]
) -> None:
    """Store a state with a `record`. What it took unchanged from another is not written again."""
    draft, parts = store.draft(collection, key), []
    for table, columns in state.tables._asdict().items():
        _write_group(draft, table, columns)
    for number, part in enumerate(state.parts):
        if isinstance(part.placement, _Stored):
            place = part.placement.place
        else:
            place = [collection, key, f"part{number}"]
            _write_group(draft, place[-1], part.placement()._asdict())
        parts.append(part._asdict() | {"placement": place})
    own = {
        "tables": [[*columns] for columns in state.tables],
        "parts": parts,
        "next_id": state.next_id,
    }
    if isinstance(state.profile, _Stored):
        own["profile"] = state.profile.place
    else:
        own |= {
            "profile": [collection, key, "profile"],
            "figures": _write_profile(draft, state.profile()),
        }
    draft.commit(record | own)


def read_state(store: Store, artifact: Artifact) -> ThemeState:
    record = artifact.record
    layout = zip(ThemeTables._fields, record["tables"], strict=True)
    tables = ThemeTables(
        *({n: artifact.read(f"{group}/{n}") for n in own} for group, own in layout)
    )
    parts = [
        Part(**own | {"placement": _Stored(store, own["placement"])}) for own in record["parts"]
    ]
    return ThemeState(tables, parts, record["next_id"], _Stored(store, record["profile"]))
