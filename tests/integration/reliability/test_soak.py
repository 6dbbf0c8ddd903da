import sys

import pytest

from remora.registry.tables import bindings, inbox
from soak import soak


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_saves_leave_the_daemon_within_its_bounds(repo):
    assert soak(repo, saves=200, retention=50)[-1]["events"] == 50


def test_ever_new_names_fill_no_table(repo, monkeypatch):
    monkeypatch.setattr(bindings, "_VERSIONS_PER_AGENT", 3)
    monkeypatch.setattr(inbox, "_TOPICS_KEPT", 3)
    monkeypatch.setattr(inbox, "_CHANGES_KEPT", 3)

    def save(n):
        repo.write("a.py", f"def name{n}(items):\n    return sorted(items, key=len)[::2]\n")
        repo.write("b.py", f"def v{n}(w{n}): return w{n}.x{n}({n})\n\ndef main():\n    return v{n}(1), v{n - 1}(1)\n")
        repo.apply()

    save(1)
    repo.commit()
    first = repo.ids()
    repo.run("subscribe", "add", "a.py", "--path", "b.py")
    for n in range(2, 12):
        save(n)
    with repo.registry() as db:
        past = {fqn for (fqn,) in db.execute("SELECT fqn FROM bindings WHERE agent_id = ?", [first["a.py::name1"]])}
        assert past == {f"a.py::name{n}" for n in (1, 8, 9, 10)}  # The committed one stays.
        heard = [
            event["dependency"]["fqn"] for event in inbox.pending(db, first["b.py::main"]) if "dependency" in event
        ]
        assert len(heard) == 3 and "b.py::v10" in heard
        (merged,) = (
            event for event in inbox.pending(db, first["a.py"]) if "changes" in event and event["path"] == "b.py"
        )
        assert len(merged["changes"]) <= 7
