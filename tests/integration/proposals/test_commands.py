import json
import os
import subprocess
import sys

import pytest

from daemons import serving
from models import call, scripted_model
from proposing import propose
from remora.base.errors import RemoraError
from remora.folders.paths import get_agent_state_path
from remora.operations import proposals
from support import REMORA, on_terminal

OLD, NEW = "def f():\n    return 1\n", "def f():\n    return 2\n"


def test_listing_nothing_creates_nothing(repo):
    assert repo.json("proposals") == []
    assert not (repo.root / ".remora").exists()


def test_list_show_and_accept(repo):
    file = repo.write("a.py", OLD)
    proposal_id = propose(repo, "a.py::f", NEW, reason="Two\x1b[2J is right.")
    repo.write("a.py", NEW + "    pass\n")
    assert [each["status"] for each in repo.json("proposals")] == ["outdated"]
    repo.write("a.py", b"import os\r\n" + OLD.encode())
    assert "pending  a.py::f\n  Two\\x1b[2J is right." in repo.run("proposals").stdout
    patch = subprocess.check_output([*REMORA, "proposal", "show", proposal_id[:4], "--patch"], cwd=repo.root)
    assert patch == b"--- a/a.py\n+++ b/a.py\n@@ -1,3 +1,3 @@\n import os\r\n def f():\n-    return 1\n+    return 2\n"
    assert repo.json("proposal", "accept", proposal_id)["status"] == "accepted"
    assert file.read_bytes() == b"import os\r\n" + NEW.encode()
    assert "already been accepted" in repo.run("proposal", "accept", proposal_id, status=1).stderr
    assert "no proposal '%'" in repo.run("proposal", "show", "%", status=1).stderr


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_on_a_terminal_accept_shows_the_diff_and_asks(repo):
    file = repo.write("a.py", OLD)
    proposal_id = propose(repo, "a.py::f", NEW)
    status, shown = on_terminal(repo, "proposal", "accept", proposal_id, typed="n\n")
    assert (status, "+    return 2" in shown, file.read_text()) == (1, True, OLD)
    assert (on_terminal(repo, "proposal", "accept", proposal_id, typed="y\n")[0], file.read_text()) == (0, NEW)


@pytest.mark.parametrize("words", [["One is right."], ["--reason", "One is right."]])
def test_a_rejection_enters_the_agents_memory(repo, words):
    file = repo.write("a.py", OLD)
    rejected = repo.json("proposal", "reject", propose(repo, "a.py::f", NEW), *words)
    state = get_agent_state_path(repo.project.state_dir, rejected["agent_id"]).read_text().splitlines()[-1]
    assert "Reason: One is right." in json.loads(state)["chat_history"][-1]["content"]
    assert (rejected["status"], file.read_text()) == ("rejected", OLD)


def configure(repo, *argv):
    repo.write("remora.toml", f"test_command = {json.dumps(argv)}")
    repo.run("trust")


def test_tests_run_on_a_copy_with_the_whole_set(repo, tmp_path, monkeypatch):
    repo.git("init", "-q")
    file = repo.write("lib/shop/a.py", OLD)
    for path in ("lib/shop/__init__.py", "ignored.txt", "forced.txt", "new.txt"):
        repo.write(path, "")
    repo.write("b.py", OLD)
    repo.write(".gitignore", "ignored.txt\nforced.txt\n")
    repo.git("add", "-f", "forced.txt")
    script = """
        import glob, os, b, shop.a
        open("litter", "w").close()
        print(sorted(glob.glob("*.txt")), "REMORA_API_KEY" in os.environ)
        assert b.f() + shop.a.f() == 4
    """
    repo.write("tests/run.py", script)
    configure(repo, sys.executable, "tests/run.py")
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    monkeypatch.setenv("PYTHONPATH", str(repo.root / "lib"))
    monkeypatch.setenv("REMORA_API_KEY", "a-secret-key")
    first, _ = (propose(repo, fqn, NEW, task_id="t") for fqn in ("lib/shop/a.py::f", "b.py::f"))
    assert "['forced.txt', 'new.txt'] False\nThe tests pass with 2" in repo.run("proposal", "test", first).stdout
    alone = repo.json("proposal", "test", propose(repo, "b.py::f", NEW), status=1)
    assert (alone["passed"], "AssertionError" in alone["output"]) == (False, True)
    assert (file.read_text(), (repo.root / "litter").exists(), os.listdir(tmp_path / "scratch")) == (OLD, False, [])
    assert "remora task accept t" in repo.run("proposal", "accept", first, status=1).stderr


def test_tests_need_a_trusted_command_and_have_a_time_limit(repo):
    repo.write("a.py", OLD)
    proposal_id = propose(repo, "a.py::f", NEW)
    assert "pytest" in proposals.test(repo.project, proposal_id)["command"]
    repo.write("remora.toml", 'test_command = ["true"]')
    with pytest.raises(RemoraError, match="not trusted"):
        proposals.test(repo.project, proposal_id)
    configure(repo, sys.executable, "-c", "import threading; threading.Event().wait()")
    assert proposals.test(repo.project, proposal_id, 0.1)["exit_status"] is None


def test_a_models_rewrite_is_accepted_beside_the_daemon(repo):
    file = repo.write("a.py", "class C:\n\tdef f(self):\n\t\treturn 1\n")
    rewrite = call("rewrite_self", source="```python\ndef f(self):\n    return 2\n```", reason="Two.")
    with scripted_model(rewrite, "Done.") as model, serving(repo, env=model.env) as daemon:
        repo.run("send", "a.py::C.f", "Return two.")
        (proposal,) = daemon.wait_for(lambda: proposals.list_proposals(repo.project))
        repo.run("proposal", "accept", proposal["proposal_id"])
    assert file.read_text() == "class C:\n\tdef f(self):\n\t\treturn 2\n"
    assert [event["cause"] for event in daemon.events() if event["type"] == "ContentChangedEvent"] == ["proposal"]
