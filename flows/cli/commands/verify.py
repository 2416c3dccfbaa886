"""`narrows verify`: check every checksum and record of a store."""

import json
import shlex
from argparse import Namespace
from dataclasses import asdict

from narrows.flows.cli.terminal import show
from narrows.store.root import Store
from narrows.store.upkeep.verify import verify_store


def execute(arguments: Namespace) -> int:
    found = verify_store(Store(arguments.store))
    if arguments.json:
        print(json.dumps(asdict(found), indent=2))
        return int(bool(found.damage))
    show(f"Note: {note}." for note in found.notes)
    show(f"Damage: {fault}." for fault in found.damage)
    advice = "No damage."
    if found.damage:
        command = ["narrows", "rerun", arguments.store, "-o", arguments.store]
        advice = (
            f"To compute the rest again: {shlex.join(command)}\nIf the data set is damaged, repeat "
            "the `narrows run` command instead. That sweep uses nothing that stays damaged."
        )
    show(f"{found.entries:,} artifacts in {found.files:,} files are intact. {advice}".split("\n"))
    return int(bool(found.damage))
