"""A change to the code's shape must not change its decisions, or the figures of the tests of direction."""

import json

import pytest

from tests.support import pinned


@pytest.mark.parametrize("name", pinned.CASES)
def test_results_are_as_recorded(name):
    found = pinned.figures(name)
    for path, recorded in json.loads(pinned.FILE.read_text())[name].items():
        if isinstance(recorded, float):
            # The tolerance allows for another processor's float32 sums.
            assert found[path] == pytest.approx(recorded, rel=1e-3, abs=1e-5), path
        else:
            assert found[path] == recorded, path
