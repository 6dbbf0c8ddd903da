"""A large first scan is stored a slice at a time, and ends like any other."""

import pytest

from remora.core import AgentState, get_agent_state_path
from remora.operations.doctor import doctor
from remora.operations.status import status
from remora.reconcile import scan
from support import Repo

FILES = {
    "a.py": "from z import net\ndef total(): net(1)\ndef wrong(): net()\n",
    "b.ts": "import { y } from './y';\nexport function b() { y() }\n",
    "broken.py": "def (",
    "pyproject.toml": "[project]\nname = 'shop'\n",
    "y.ts": "export function y() {}\n",
    "z.py": "def net(amount): pass\n",
}


class KilledError(Exception):
    pass


def outcome(repo):
    states = {fqn: AgentState.load(get_agent_state_path(repo.project.state_dir, id)) for fqn, id in repo.ids().items()}
    connections = {fqn: (state.agent_id, state.connections) for fqn, state in states.items()}
    with repo.registry() as db:
        tables = [sorted(map(tuple, db.execute(f"SELECT * FROM {name}"))) for name in ("baseline", "events", "skipped")]
    return connections, tables


@pytest.mark.parametrize("killed_at", [None, 3, len(FILES)])
def test_it_ends_like_one_that_is_held_whole(repo, tmp_path, monkeypatch, killed_at):
    whole = Repo(tmp_path / "whole")
    for path, source in FILES.items():
        repo.write(path, source)
        whole.write(path, source)
    expected = whole.apply().to_json()["summary"]
    monkeypatch.setattr(scan, "_BYTES_PER_SLICE", 0)
    seen = []

    def progress(stage, done, total):
        seen.append((done, total))
        if done == killed_at:
            raise KilledError

    if killed_at:
        with pytest.raises(KilledError):
            repo.apply(progress=progress)
        assert repo.ids()
        assert "first scan has not finished" in status(repo.project)["skipped"][0]["reason"]
        assert "The first scan has not finished." in [each["message"] for each in doctor(repo.project.root)]
        assert not repo.apply().failed
    else:
        assert repo.apply(progress=progress).to_json()["summary"] == expected
        assert seen[: len(FILES)] == [(done + 1, len(FILES)) for done in range(len(FILES))]
    assert outcome(repo) == outcome(whole)
    assert outcome(repo)[0]["a.py::total"][1]
