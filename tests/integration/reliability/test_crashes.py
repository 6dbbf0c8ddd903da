"""`kill -9` in the middle of Remora's work loses nothing. `scripts/stress.py crashes` makes hundreds of kills."""

import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor

import pytest

import crashes

KILLS = int(os.environ.get("CRASH_KILLS", "24"))
SEED = int(os.environ.get("CRASH_SEED", "1"))
# Windows of a few microseconds, in which a draft, a lease, a landed note, a child or a workspace's copy is at stake.
# A pattern that matches no place fails the test.
ALWAYS = {
    crashes.reconciling: ["before replace at base/whole_files.* from folders/state_file"],
    crashes.slicing: [r"after execute at base/sqlite\S* from reconcile/reconciler\S* from reconcile/scan"],
    crashes.noting: ["before replace at base/whole_files.* from memory/note_files"],
    crashes.asking: ["before mkdir at memory/note_files", "before unlink at turns/leases"],
    crashes.command_turns: ["after fork_exec at project/processes"],
    crashes.accepting: [r"after execute at registry/tables/proposal_store\S* from reconcile/reconciler"],
}

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a subreaper and POSIX timers")


@pytest.fixture(scope="module")
def parent():
    """A process of its own, which imports everything once and then forks the ones to kill."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield pool


@pytest.mark.parametrize("scenario", crashes.SCENARIOS)
def test_a_killed_command_ends_like_an_undisturbed_one(parent, scratch, scenario):
    count = len(range(crashes.SCENARIOS.index(scenario), KILLS, len(crashes.SCENARIOS)))
    running = parent.submit(crashes.crash, scenario, count, SEED, scratch, dict(os.environ), ALWAYS.get(scenario, ()))
    tally, faults = running.result()
    print(f"\n{scenario.__name__}: {dict(tally)}")
    assert not faults, "\n".join(faults)
    assert tally["random"] == count
