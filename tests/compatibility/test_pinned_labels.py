"""A method's labels change only together with its version, so that no stale run is reused."""

import json

import pytest
from released import PINS, observe, write_inputs

from narrows.methods.registry import METHODS

PINNED = json.loads(PINS.read_text())


def test_the_pins_cover_every_method_and_the_labels_of_the_portable_ones():
    assert PINNED.keys() >= METHODS.keys()
    for name in PINNED.keys() & METHODS.keys():
        # `coupled` is portable on a graph, as here, but not on the SVD of very short rows.
        assert ("labels" in PINNED[name]) == (METHODS[name].portable or name == "coupled")


@pytest.mark.parametrize("case", PINNED)
@pytest.mark.slow
def test_the_labels_are_those_of_the_version(case, tmp_path):
    write_inputs(tmp_path)
    found = observe(tmp_path, case)
    assert {name: found[name] for name in PINNED[case]} == PINNED[case]
