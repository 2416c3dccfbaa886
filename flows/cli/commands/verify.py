"""`narrows verify`."""

import json
import shlex
from argparse import Namespace
from dataclasses import asdict

from narrows.flows.cli.terminal import show
from narrows.store.root import Store
from narrows.store.verify import verify_store


def execute(arguments: Namespace) -> int:
    found = verify_store(Store(arguments.store))
    if arguments.json:
        print(json.dumps(asdict(found), indent=2))
        return int(bool(found.damage))
    show(f"Note: {note}." for note in found.notes)
    show(f"Damage: {fault}." for fault in found.damage)
    verdict = "No damage."
    if found.damage:
        again = ["narrows", "rerun", arguments.store, "-o", arguments.store]
        verdict = (
            f"To compute the rest again: {shlex.join(again)}\nIf the data set is damaged, repeat "
            "the `narrows run` command instead. What is still listed then, that sweep does not use."
        )
    show(f"{found.entries:,} entries of {found.files:,} files are intact. {verdict}".split("\n"))
    return int(bool(found.damage))
