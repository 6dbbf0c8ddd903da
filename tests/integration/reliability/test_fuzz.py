"""The fuzzer's seeds, and all that it has found. `scripts/stress.py fuzz` looks for more."""

from contextlib import closing

import pytest

import fuzzing


@pytest.mark.parametrize("name", fuzzing.TARGETS)
def test_no_known_input_raises(repo, name):
    ground = fuzzing.Ground(repo)
    with closing(ground.db):
        for data in fuzzing.inputs(name):
            fuzzing.TARGETS[name](ground, data)
        assert ground.db.execute("PRAGMA integrity_check").fetchone()[0] == "ok"
