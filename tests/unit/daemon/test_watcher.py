import shutil
import sys
from contextlib import closing

import pytest

from remora.daemon.pending import Pending
from remora.daemon.watcher import Watcher
from support import wait_for


@pytest.fixture
def watcher(repo):
    repo.write("pkg/a.py", "x = 1\n")
    with closing(Watcher(repo.project)) as watcher:
        watcher.cover(["", "pkg"], None, poll=False)
        yield watcher


def hinted(watcher, last):
    """Every path hinted at, up to and including `last`."""
    paths = set()
    wait_for(lambda: paths.update(watcher.wait(0.1).paths) or last in paths)
    return paths


def test_only_what_can_matter_is_a_hint(repo, watcher):
    for litter in ["notes.txt", "pkg/.a.py.swp", "pkg/a.py~", ".remora/x.py", ".git/x.py"]:
        repo.write(litter, "x")
    repo.write("pkg/a.py", "x = 2\n")
    assert hinted(watcher, "pkg/a.py") == {"pkg/a.py"}


def test_a_change_made_just_before_re_arming_is_kept(repo, watcher):
    (repo.root / "new").mkdir()
    repo.write("pkg/a.py", "x = 2\n")
    assert watcher.cover(["new"], ["new"], poll=False) == {"new"}
    assert "pkg/a.py" in hinted(watcher, "pkg/a.py")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere one watch covers the tree")
def test_a_folder_that_was_replaced_gets_another_look_once_it_is_watched(repo, watcher):
    shutil.rmtree(repo.root / "pkg")
    (repo.root / "pkg").mkdir()
    hinted(watcher, "pkg")
    assert watcher.cover(["pkg"], ["pkg"], poll=False) == {"pkg"}


def test_one_sweep_follows_new_watches_since_the_old_ones_may_have_lagged(repo, watcher):
    pending = Pending(repo.project, watcher, lambda: None)
    pending.sweep_at = float("inf")
    watcher.doubt()
    watcher.cover(["", "pkg"], None, poll=False)
    pending.gather(0)
    wait_for(pending.sweep_due)
    pending.sweep_at = float("inf")
    pending.gather(0)
    assert pending.sweep_at == float("inf")
