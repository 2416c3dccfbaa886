"""The preset of `narrows themes`: settings for someone who wants an answer, and not a sweep."""

from collections.abc import Mapping
from typing import Any

from narrows.errors import InputError
from narrows.flows.config.sweep import Config
from narrows.io.options import AUTO
from narrows.model.sweep import STABLE
from narrows.model.taxonomy import FEWEST_ROWS
from narrows.store.legacy import read_history
from narrows.store.root import Store
from narrows.store.sweeps import open_sweep

KEEPING = "snippets", "keep_text", "keep_columns"  # what a store keeps of its input
FINDING_K: dict[str, Any] = {"k": AUTO, "select": STABLE, "restarts": 7}
GIVEN_K = {"select": "consensus", "restarts": 10}
# A few broad themes are found best by one direct split, and more by cutting a finer tree.
MOST_DIRECT = 10


def _finding_k(given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Spare leaves are grown only if the restarts' stable cut will merge them again."""
    asked = Config.parse({**FINDING_K, **given})
    return FINDING_K, {"scout": True, "spare_leaves": asked.select == STABLE and asked.restarts > 1}


def _given_k(k: int) -> tuple[dict[str, Any], dict[str, Any]]:
    return GIVEN_K, {"overcluster": 2} if k > MOST_DIRECT else {}


def _kept_out(output: str) -> dict[str, bool]:
    """Return the settings by which a store's themes keep parts of their input out of it."""
    store = Store(output)
    head = read_history(store).head()
    recorded = open_sweep(store, head.sweep).provenance["config"] if head else {}
    return {name: False for name in KEEPING if recorded.get(name) is False}


def themes_config(given: Mapping[str, Any]) -> Config:
    """Return the config of the preset, in which any `given` setting takes precedence."""
    given = {name: value for name, value in given.items() if value is not None}
    given = {"themes": True} | given
    if (asked := Config.parse(given)).refit:
        given = _kept_out(asked.output) | given
    plain = Config.parse(given)
    if len(plain.given_ks) > 1:
        raise InputError("Give one number for `k`. `narrows run` compares several.")
    preset: dict[str, Any] = {"methods": "tree", "find_columns": True}
    # Someone who keeps even the start of each text out of the store wants nothing private there.
    preset |= {
        "keep_text": plain.snippets,
        "keep_columns": plain.snippets or "snippets" not in given,
    }
    preset["clean"] = plain.rows == "documents" and not plain.transpose
    # Only a model can link languages, so only with one are they sought.
    preset["language"] = AUTO if plain.embed else "english"
    search, tree = _given_k(*plain.given_ks) if plain.given_ks else _finding_k(given)
    tree["linkage"] = "cosine"
    if not plain.min_size:
        tree["wanted_size"] = FEWEST_ROWS
    params = plain.params | {"tree": tree | plain.params.get("tree", {})}
    return Config.parse(preset | search | given | {"params": params})
