"""`narrows verify`: check every checksum and record of a store."""

import json
from argparse import Namespace
from dataclasses import asdict

from narrows.flows.cli.flags import as_flags
from narrows.flows.cli.terminal import show
from narrows.store.legacy import read_history
from narrows.store.root import Store
from narrows.store.upkeep.soundness import remedy
from narrows.store.upkeep.verify import verify_store


def execute(arguments: Namespace) -> int:
    store = Store(arguments.store)
    found = verify_store(store)
    if arguments.json:
        print(json.dumps(asdict(found), indent=2))
        return int(bool(found.damage))
    show(f"Note: {note}." for note in found.notes)
    show(f"Damage: {fault}." for fault in found.damage)
    advice = "No damage."
    if found.damage:
        advice = as_flags(remedy(read_history(store)))
    show(f"{found.entries:,} artifacts in {found.files:,} files are intact. {advice}".split("\n"))
    return int(bool(found.damage))
