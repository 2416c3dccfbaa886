"""`narrows verify`."""

import json
from argparse import Namespace
from dataclasses import asdict

from narrows.analysis.audit import audit
from narrows.flows.terminal import show
from narrows.store.root import Store


def execute(arguments: Namespace) -> int:
    found = audit(Store(arguments.store))
    if arguments.json:
        print(json.dumps(asdict(found), indent=2))
        return int(bool(found.damage))
    show(f"Note: {note}." for note in found.notes)
    show(f"Damage: {fault}." for fault in found.damage)
    verdict = "No damage."
    if found.damage:
        verdict = (
            "Repeat the `narrows run` command to compute the rest again. A damaged entry that is "
            "still listed after that is not used by that sweep."
        )
    show([f"{found.entries:,} entries of {found.files:,} files match their checksums. {verdict}"])
    return int(bool(found.damage))
