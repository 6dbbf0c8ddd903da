"""The fuzzer's seeds, and all that it has found. `scripts/stress.py fuzz` looks for more."""

import sys
from contextlib import nullcontext, suppress

import pytest

from fuzz_seeds import SEEDS, inputs
from fuzz_targets import TARGETS, Ground, TurnedAway


@pytest.mark.skipif(sys.platform == "win32", reason="the inputs are POSIX file names and shell commands")
def test_no_known_input_raises(repo):
    assert SEEDS.keys() == TARGETS.keys()
    with Ground(repo) as ground:
        for name, target in TARGETS.items():
            for data in inputs(name):
                print(name, data[:200])
                # A message that is turned away has lost the form of its seed, and tests nothing.
                with nullcontext() if name in ("hook", "editor", "mcp") else suppress(TurnedAway):
                    target(ground, data)
        assert ground.db.execute("PRAGMA integrity_check").fetchone()[0] == "ok"
