import asyncio
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from agentfs_sdk import AgentFS, AgentFSOptions

from proposing import accept, propose, stored
from remora.base.errors import RemoraError
from remora.base.sqlite import transaction
from remora.folders import agentfs
from remora.folders.paths import get_agent_workspace_path
from remora.reconcile import forget
from remora.registry import merging
from remora.registry.tables import events, proposal_store

F = "def f(items):\n    # Keep this.\n    total = sum(item.price for item in items)\n    return round(total, 2)\n"
G = "def g():\n    return 'g'\n"
NEW_F, NEW_G = F.replace("2)", "3)"), G.replace("'g'", "'G'")


def text(repo, path="a.py"):
    return (repo.root / path).read_bytes().decode()


def indented(source):
    return "".join(f"    {line}" for line in source.splitlines(keepends=True))


def test_the_sdk_reads_files_keys_and_tool_calls(repo):
    padding = "# é\n" * 3000
    repo.write("src/a.py", padding + F)
    propose(repo, "src/a.py::f", NEW_F)
    state_dir, agent_id = repo.project.state_dir, repo.ids()["src/a.py::f"]
    times = {"started_at": 100.5, "completed_at": 102.25}
    calls = [{"name": "read", "arguments": {"path": "x"}, "result": "ok", **times}]
    calls += [{"name": "fail", "arguments": "{", "error": "no", **times}]
    agentfs.record_turn(state_dir, agent_id, "first", {"gone": 1}, [])
    for count in (1, 2):
        agentfs.record_turn(state_dir, agent_id, "second", {"seen": [count]}, calls)
    path = get_agent_workspace_path(state_dir, agent_id)
    assert sorted(os.listdir(path.parent)) == ["state.jsonl", "workspace.db"]
    assert text(repo, "src/a.py") == padding + F

    async def read():
        async with await AgentFS.open(AgentFSOptions(path=str(path))) as workspace:
            assert await workspace.fs.readdir("/") == ["src"]
            assert await workspace.fs.read_file("/src/a.py") == padding + NEW_F
            assert await workspace.kv.list("") == [{"key": "seen", "value": [1]}]
            return sorted(await workspace.tools.get_recent(0), key=lambda call: call.id)

    assert [(c.id, c.name, c.parameters, c.result, c.error, c.status, c.duration_ms) for c in asyncio.run(read())] == [
        (1, "read", {"path": "x"}, "ok", None, "success", 2000),
        (2, "fail", "{", None, "no", "error", 2000),
    ]
    assert agentfs.read_store(state_dir, agent_id) == {"seen": [1]}


def test_a_workspace_stays_empty_until_used_and_then_bounded(repo):
    repo.write("a.py", F)
    repo.apply()
    state_dir, agent_id = repo.project.state_dir, repo.ids()["a.py::f"]
    path = get_agent_workspace_path(state_dir, agent_id)
    agentfs.record_turn(state_dir, agent_id, "idle", None, [])
    assert (agentfs.read_store(state_dir, agent_id), path.stat().st_size) == ({}, 0)
    call = {"name": "read", "arguments": {}, "result": "x" * 50_000, "started_at": 1, "completed_at": 2}
    agentfs.record_turn(state_dir, agent_id, "busy", None, [call] * 250)
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("SELECT count(*), max(length(result)) < 9000 FROM tool_calls").fetchone() == (200, 1)


def test_a_damaged_workspace_is_explained_and_stops_no_proposal(repo):
    repo.write("a.py", F)
    repo.apply()
    state_dir, agent_id = repo.project.state_dir, repo.ids()["a.py::f"]
    get_agent_workspace_path(state_dir, agent_id).write_bytes(b"rubbish" * 100)
    with pytest.raises(RemoraError, match="delete it"):
        agentfs.read_store(state_dir, agent_id)
    accept(repo, propose(repo, "a.py::f", NEW_F))
    assert text(repo) == NEW_F


@pytest.mark.parametrize(
    "saved",
    [
        lambda source: source.encode(),
        lambda source: source.rstrip().encode(),
        lambda source: source.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda source: source.replace("\n", "\r").encode(),
        lambda source: source.replace(":\n", ":\r\n").encode(),
        lambda source: ("# coding: latin-1\n\f\n" + source).replace("\n", "\r\n").rstrip().encode("latin-1"),
        lambda source: source.replace("    ", "\t").encode(),
    ],
)
@pytest.mark.parametrize("path", ["a b.py", "é.py"])
def test_accept_and_git_apply_change_only_the_agents_lines(repo, saved, path):
    new = NEW_F + "    print('é')\n"
    file = repo.write(path, saved(G + F))
    file.chmod(0o751)
    proposal = stored(repo, propose(repo, f"{path}::f", new))
    patch = proposal.diff.encode(proposal.encoding)
    subprocess.run(["git", "apply"], input=patch, cwd=repo.root, check=True, capture_output=True)
    assert file.read_bytes() == saved(G + new)
    file.write_bytes(saved(G + F))
    file.chmod(0o751)
    accept(repo, proposal.proposal_id)
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (saved(G + new), 0o751)
    assert set(os.listdir(repo.root)) <= {path, ".git", ".remora"}
    with closing(sqlite3.connect(get_agent_workspace_path(repo.project.state_dir, proposal.agent_id))) as db:
        assert db.execute("SELECT * FROM fs_dentry").fetchall() == []
    with pytest.raises(RemoraError, match="already been accepted"):
        accept(repo, proposal.proposal_id)


@pytest.mark.parametrize("old", ["", "x = 1", F])
def test_a_file_agent_rewrites_its_whole_file(repo, old):
    repo.write("a.py", old.encode())
    accept(repo, propose(repo, "a.py", G))
    assert text(repo) == (G.rstrip() if old == "x = 1" else G)


@pytest.mark.parametrize(
    "moved",
    [
        lambda f: {"a.py": "import os\n\n" + NEW_G + f + "# The end.\n"},
        lambda f: {"a.py": G, "pkg/b.py": f},
        lambda f: {"a.py": G + f.replace("def f", "def price")},
        lambda f: {"a.py": G + "class C:\n" + indented(f)},
        lambda f: {"a.py": G + "if True:\n" + indented(f).replace("    ", "\t")},
    ],
)
def test_accept_follows_the_code(repo, moved):
    repo.write("a.py", F + G)
    proposal_id = propose(repo, "a.py::f", NEW_F)
    for path, source in moved(F).items():
        repo.write(path, source)
    accept(repo, proposal_id[:5])
    assert {path: text(repo, path) for path in moved(F)} == moved(NEW_F)


def test_a_rename_reaches_the_proposals_recursion(repo):
    old = "def walk(node):\n    'walk(x)'\n    return [walk(child) for child in node.walk()]\n"
    repo.write("a.py", old)
    proposal_id = propose(repo, "a.py::walk", old.replace("]", "] or walk(None)"))
    repo.write("a.py", old.replace("def walk", "def visit").replace("[walk", "[visit"))
    accept(repo, proposal_id)
    assert text(repo).endswith("    'walk(x)'\n    return [visit(child) for child in node.walk()] or visit(None)\n")


@pytest.mark.parametrize(
    "edit", [("price", "cost"), ("Keep", "Mind"), ("class C", "class C(B)"), (indented(F), "    x\n")]
)
def test_changed_code_is_refused_until_it_comes_back(repo, edit):
    old = "class C:\n" + indented(F)
    repo.write("a.py", old)
    proposal_id = propose(repo, "a.py::C", old + "    x = 1\n")
    repo.write("a.py", old.replace(*edit))
    with pytest.raises(RemoraError, match="outdated"):
        accept(repo, proposal_id)
    assert (text(repo), stored(repo, proposal_id).status) == (old.replace(*edit), "outdated")
    repo.write("a.py", old)
    accept(repo, proposal_id)
    assert text(repo) == old + "    x = 1\n"


def link(file):
    file.rename(file.with_suffix(".txt"))
    file.symlink_to("a.txt")


@pytest.mark.parametrize(
    ("spoil", "why"),
    [
        (lambda file: file.write_text(F + "def ("), "does not parse now"),
        (lambda file: file.chmod(0o444), "read-only"),
        (lambda file: file.write_text("# coding: ascii\n" + F), r"cannot hold '\\u20ac'"),
        (lambda file: file.write_text(G), "outdated.*removed"),
        (link, "symbolic link"),
    ],
)
def test_a_file_that_cannot_take_it_is_left_alone(repo, spoil, why):
    file = repo.write("a.py", F)
    proposal_id = propose(repo, "a.py::f", F.replace("Keep", "€"))
    spoil(file)
    before = text(repo)
    with pytest.raises(RemoraError, match=why):
        accept(repo, proposal_id)
    assert text(repo) == before


def test_two_proposals_in_one_file_both_apply_with_their_cause_and_depth(repo):
    repo.write("a.py", F + G)
    repo.write("b.py", "from a import f\ndef user():\n    f([])\n")
    longer = NEW_F.replace("(items)", "(\n    items, tax=0\n)")
    first, second = propose(repo, "a.py::f", longer, depth=2), propose(repo, "a.py::g", NEW_G)
    repo.write("a.py", "import os\n" + F + G)
    accept(repo, first)
    accept(repo, second)
    repo.write("a.py", longer + NEW_G)
    repo.apply()
    with repo.registry() as db:
        logged = [(event["type"][0], event["cause"], event["depth"]) for event in events.read_events(db)]
    assert logged == [
        ("C", "save", 0),
        ("C", "proposal", 3),
        ("D", "proposal", 3),
        ("C", "proposal", 1),
        ("C", "save", 0),
    ]


def test_a_newer_proposal_supersedes_except_in_a_task(repo):
    repo.write("a.py", F)
    options = [{"turn_id": "once"}, {"task_id": "t"}, {}, {"task_id": "t"}]
    made = [propose(repo, "a.py::f", NEW_F, **each) for each in options]
    assert propose(repo, "a.py::f", NEW_F, turn_id="once") == made[0]
    assert [stored(repo, each).status for each in made] == ["superseded", "pending", "pending", "pending"]
    with pytest.raises(RemoraError, match="remora task accept t"):
        accept(repo, made[1])
    with pytest.raises(RemoraError, match="overlap"):
        accept(repo, made[1], made[3])
    assert text(repo) == F


@pytest.fixture
def pair(repo):
    repo.write("a.py", F)
    repo.write("b.py", G)
    return [propose(repo, "a.py::f", NEW_F, task_id="t"), propose(repo, "b.py::g", NEW_G, task_id="t")]


def test_one_outdated_proposal_stops_its_set(repo, pair):
    repo.write("b.py", G + "    pass\n")
    with pytest.raises(RemoraError, match="outdated"):
        accept(repo, *pair)
    assert text(repo) == F


ACCEPT = """
import os, sys
from contextlib import closing
from remora import project
from remora.proposals import proposals
from remora.registry import database

event, count, act, *ids = sys.argv[1:]
seen = []

def interfere(name, arguments):
    if name == event and ".remora-" in str(arguments[0]):
        seen.append(name)
        if len(seen) == int(count):
            exec(act)

sys.addaudithook(interfere)
here = project.open_project()
with closing(database.open_registry(here)) as db:
    proposals.accept(here, db, ids)
"""


def accept_with(repo, ids, event, count, act):
    command = [sys.executable, "-c", ACCEPT, event, str(count), act, *ids]
    return subprocess.run(command, cwd=repo.root, capture_output=True, text=True)


@pytest.mark.parametrize("moment", [("os.utime", 1), ("os.rename", 1), ("os.rename", 2)])
@pytest.mark.parametrize("edited", [None, "a.py", "b.py"])
def test_a_killed_accept_ends_whole_or_not_at_all(repo, pair, moment, edited):
    assert accept_with(repo, pair, *moment, "os.kill(os.getpid(), 9)").returncode
    is_whole = edited is None or (edited, moment) == ("a.py", ("os.rename", 2))
    expected = {"a.py": NEW_F, "b.py": NEW_G} if is_whole else {"a.py": F, "b.py": G}
    if edited:
        repo.write(edited, text(repo, edited) + "x = 1\n")
        expected[edited] += "x = 1\n"
    causes = {event["path"]: event["cause"] for event in repo.apply(cause="start-up").events}
    assert {name: text(repo, name) for name in os.listdir(repo.root) if name not in (".git", ".remora")} == expected
    assert {stored(repo, each).status for each in pair} == {"accepted" if is_whole else "pending"}
    assert causes == dict.fromkeys(expected if is_whole else (), "proposal") | ({edited: "start-up"} if edited else {})


def test_a_save_at_the_last_moment_wins(repo, pair):
    done = accept_with(repo, pair, "os.rename", 1, "open('b.py', 'a').write('x = 1')")
    assert "b.py was changed meanwhile. Nothing was changed" in done.stderr
    assert (text(repo), text(repo, "b.py")) == (F, G + "x = 1")
    assert not list(repo.root.glob("*.tmp"))


def test_open_proposals_are_memory_and_follow_aliases(repo):
    repo.write("a.py", F + G)
    proposal_id = propose(repo, "a.py::f", NEW_F)
    young, elder = repo.ids()["a.py::f"], repo.ids()["a.py::g"]
    with repo.registry() as db:
        assert "1 open proposal" in forget.memory_of(db, repo.project.state_dir, [young])[young]
        with transaction(db):
            merging.merge(db, young, elder)
        assert [each.proposal_id for each in proposal_store.select(db, agent_id=elder, status="pending")] == [
            proposal_id
        ]
