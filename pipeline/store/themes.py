"""The named themes of a sweep in the store, as a group for each of their two tables."""

from narrows.model.keys import content_key
from narrows.model.sweep import Sweep
from narrows.model.themes import ThemeTables
from narrows.model.versions import VERSIONS
from narrows.store.artifacts import Artifact
from narrows.store.root import Store
from narrows.store.summaries import summary_keys

COLLECTION = "themes"


def theme_keys(sweep: Sweep) -> list[str]:
    """List the keys under which a sweep's themes may be stored, from the current versions back."""
    versions = range(VERSIONS["themes"], 0, -1)
    return [
        content_key(summary, version) for summary in summary_keys(sweep) for version in versions
    ]


def find_themes(store: Store, sweep: Sweep) -> Artifact | None:
    return store.collection(COLLECTION).newest(theme_keys(sweep))


def save_themes(store: Store, sweep: Sweep, tables: ThemeTables) -> None:
    draft = store.draft(COLLECTION, theme_keys(sweep)[0])
    for table, columns in tables._asdict().items():
        draft.group(table, {})
        for name, values in columns.items():
            draft.array(f"{table}/{name}", values, ["row"])
    draft.commit({"sweep": sweep.id, "tables": [[*columns] for columns in tables]})


def read_themes(artifact: Artifact) -> ThemeTables:
    layout = zip(ThemeTables._fields, artifact.record["tables"], strict=True)
    return ThemeTables(
        *({n: artifact.read(f"{table}/{n}") for n in names} for table, names in layout)
    )
