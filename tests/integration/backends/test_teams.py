"""Clones that share a backend come to the same ids."""

import json
import os
import random
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from models import scripted_model
from remora.backends import open_backend, sharing
from remora.core import AgentState, get_agent_dir, get_agent_state_path
from remora.folders import agentfs
from remora.operations import reconciling
from remora.registry.tables import agents, memories, subscriptions
from support import Repo

BODIES = [
    "    total = 0\n    for item in items:\n        total += item.price * item.count\n    return round(total, 2)\n",
    "    with open(items) as file:\n        lines = file.read().splitlines()\n    return [x.strip() for x in lines]\n",
    "    if not items:\n        raise ValueError('empty')\n    while items.busy():\n        yield items.pop().x()\n",
]


def code(edit="", **functions):
    return "".join(f"def {name}(items):\n{edit}{BODIES[body]}\n" for name, body in functions.items())


class Clone(Repo):
    def __init__(self, root, file, text):
        super().__init__(root)
        self.address = f"json:{file}"
        self.write("a.py", text)

    def share(self, text=None):
        if text is not None:
            self.write("a.py", text)
        report = reconciling.apply(self.project, backend=self.address)
        with self.registry() as db:
            assert not db.execute("PRAGMA foreign_key_check").fetchall()
            active = {agent.agent_id: agent for agent in agents.list_agents(db, "active")}
        for agent in active.values():
            assert agent.parent_id is None or agent.fqn.startswith(active[agent.parent_id].fqn)
            state = get_agent_state_path(self.project.state_dir, agent.agent_id).read_text()
            assert json.loads(state.splitlines()[-1])["agent_id"] == agent.agent_id
        return report

    def id(self, name):
        return self.ids()[f"a.py::{name}"]

    def remember(self, name, text):
        with self.registry() as db:
            memories.add_chat(db, self.id(name), [{"role": "user", "content": text}])
        agentfs.record_turn(self.project.state_dir, self.id(name), text, {"said": text}, [])

    def memory(self, agent_id):
        with self.registry() as db:
            chat = [said["content"] for said in memories.recall(db, agent_id)["chat_history"]]
        return chat, agentfs.read_store(self.project.state_dir, agent_id).get("said")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "ids.json"


@pytest.fixture
def clone(tmp_path, file):
    return lambda name, text: Clone(tmp_path / name, file, text)


def live(file):
    return {entry["fqn"]: entry["agent_id"] for entry in json.loads(file.read_bytes())}


def test_a_later_clone_plans_and_adopts_the_ids_of_renamed_code_and_changes_no_byte(clone, file):
    a = clone("a", code(f=0))
    a.share()
    first = a.id("f")
    a.share(code(g=0))
    a.share(code("    print(1)\n", g=0))
    saved = file.read_bytes()
    b = clone("b", code("    print(1)\n", g=0))
    planned = b.json("plan", "--backend", b.address)
    assert os.listdir(b.root) == ["a.py"]
    assert b.json("apply", "--backend", b.address) == planned
    assert {action["fqn"]: action["agent_id"] for action in planned["actions"]} == b.ids() == a.ids() == live(file)
    assert b.id("g") == first
    assert (a.share()["actions"], b.share()["actions"], file.read_bytes()) == ([], [], saved)


@pytest.mark.parametrize("edit", ["", "    print(1)\n"])
def test_a_stale_clone_adopts_the_id_and_does_not_revert_the_rename(clone, file, edit):
    a = clone("a", code(e=0))
    for name in "efg":
        a.share(code(**{name: 0}))
    b = clone("b", code(edit, f=0))
    b.share()
    b.share(code("    print(2)\n", f=0))
    assert b.id("f") == a.id("g") and live(file) == a.ids()
    a.share(code(f=0))
    assert live(file) == a.ids()


def test_what_was_never_shared_is_known_by_its_code(clone):
    a = clone("a", code(f=0, g=1) + "class K:\n    def m(self): pass\n")
    a.share()
    b = clone("b", "")
    (b.root / "a.py").unlink()
    b.write("pkg/z.py", code(renamed=0) + code("    print(1)\n", g=1) + "class K:\n    def m(self): pass\n")
    b.share()
    assert b.ids() == {
        fqn.replace("a.py", "pkg/z.py").replace("::f", "::renamed"): each for fqn, each in a.ids().items()
    }


@pytest.mark.parametrize("is_shared", [True, False])
def test_a_reused_name_does_not_take_the_old_id_and_memory_follows_its_code(clone, is_shared):
    a = clone("a", code(f=0))
    a.share()
    a.share(code(g=0))
    b = clone("b", code(g=0, f=1))
    b.apply()
    b.remember("f", "about f")
    b.remember("g", "about g")
    if is_shared:
        a.share(code(g=0, f=1))
    b.share()
    a.share(code(g=0, f=1))
    assert a.ids() == b.ids()
    assert [b.memory(b.id(name)) for name in "fg"] == [(["about f"], "about f"), (["about g"], "about g")]


def test_a_turn_lands_on_its_code_when_other_code_adopts_its_id_meanwhile(clone, monkeypatch):
    a = clone("a", code(f=0))
    a.share()
    a.share(code(g=0))
    b = clone("b", code(g=0, f=1))
    with scripted_model(lambda _: b.share() and "Done.") as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        b.run("ask", "a.py::f", "hello")
    assert [b.memory(b.id(name))[0][-1:] for name in "fg"] == [["Done."], []]


def test_unrelated_code_under_a_deleted_name_is_new(clone):
    a = clone("a", code(f=0))
    a.share()
    first = a.id("f")
    a.share("")
    b, old = clone("b", code(f=1)), clone("old", code(f=0))
    b.share()
    old.share()
    assert b.id("f") != first == old.id("f")


@pytest.mark.parametrize("is_committed", [False, True])
def test_deleted_code_leaves_the_array_and_an_older_clone_still_adopts_its_id(clone, file, is_committed):
    a = clone("a", code(e=0, h=1))
    a.git("init", "-qb", "main")
    a.commit()
    a.share()
    a.share(code(f=0, h=1))
    first = a.ids()
    a.write("a.py", code(h=1))
    if is_committed:
        a.commit()
    a.share()
    assert live(file) == a.ids() and {entry["status"] for entry in json.loads(file.read_bytes())} == {"applied"}
    old = clone("old", code(f=0, h=1))
    old.share()
    assert old.ids() == first and live(file) == a.ids()


def test_a_commit_after_a_checkout_removes_nothing(clone, file):
    a = clone("a", code(f=0))
    a.git("init", "-qb", "main")
    a.commit()
    a.git("checkout", "-qb", "feature")
    a.share(code(f=0, mine=1))
    a.commit()
    a.git("checkout", "-q", "main")
    a.write("b.py", "")
    a.commit()
    a.share()
    assert "a.py::mine" in live(file)


def test_a_backup_holds_both_workspaces_when_an_orphan_adopts_code(clone, tmp_path):
    a, b = clone("a", code(f=0)), clone("b", code(f=0))
    a.share()
    b.share()
    b.remember("f", "older")
    a.share(code(g=0))
    a.share(code(g=1))
    b.write("a.py", code(g=1))
    b.apply()
    b.remember("g", "younger")
    b.share()
    b.run("backup", str(tmp_path / "saved.zip"))
    with zipfile.ZipFile(tmp_path / "saved.zip") as saved:
        ids = [name.split("/")[2] for name in saved.namelist() if name.endswith("workspace.db")]
    b.run("restore", str(tmp_path / "saved.zip"), "--yes")
    with b.registry() as db:
        assert {agents.get_agent(db, each).agent_id for each in ids} == {a.id("g")}
    assert sorted(agentfs.read_store(b.project.state_dir, each)["said"] for each in ids) == ["older", "younger"]


def test_an_adopted_id_keeps_all_that_the_local_one_held(clone):
    inner = "    def inner(): pass\n"
    a = clone("a", code(inner, f=0))
    a.share()
    a.share(code(inner, g=0))
    b = clone("b", code(inner, g=0))
    b.apply()
    local = b.id("g")
    b.remember("g", "hello")
    b.run("note", "add", "a.py::g", "Prices are net.")
    b.run("send", "a.py::g", "ping")
    b.write("a.py", code(inner + "    print(1)\n", g=0))
    b.apply()
    with b.registry() as db:
        subscriptions.add(db, local, subscriptions.SubscriptionPattern(path_glob="docs/*"))
        columns = "turn_id, agent_id, status, origin, cause, chain, depth, created_at"
        db.execute(f"INSERT INTO turns ({columns}) VALUES ('t', ?, 'done', 'ask', 'ask', 0, 0, 0)", (local,))
        db.execute(
            "INSERT INTO proposals VALUES (1, 'p', ?, 't', NULL, 0, 'rejected', '', '', '', '', '', '', '', 0)",
            (local,),
        )
        tables = ("subscriptions", "inbox", "history", "notes", "bindings", "turns", "proposals")

        def held(agent_id):
            return [
                db.execute(f"SELECT count(*) FROM {t} WHERE agent_id = ?", (agent_id,)).fetchone()[0] for t in tables
            ]

        before = held(local)
        assert [action["agent_id"] for action in b.share()["actions"]] == [a.id("g"), a.id("g.inner")]
        assert all(before) and held(a.id("g")) == before
        assert agents.get_agent(db, local).agent_id == b.id("g") == a.id("g")
    assert b.memory(b.id("g")) == (["hello"], "hello")
    assert "Prices are net." in b.run("show", local).stdout
    assert AgentState.load(get_agent_state_path(b.project.state_dir, b.id("g"))).custom_subscriptions


def test_a_problem_from_before_the_first_scan_stays_hidden_under_an_adopted_id(clone):
    broken = "    h(1)\n"
    a = clone("a", code(broken, f=0) + "def h(): pass\n")
    a.share()
    a.share(text := code(broken, g=0) + "def h(): pass\n")
    b = clone("b", text)
    b.share()
    b.share(text + "def other(): pass\n")
    with b.registry() as db:
        assert [row[0] for row in db.execute("SELECT agent_id FROM problems JOIN baseline USING (key)")] == [a.id("g")]


def test_a_folder_follows_after_a_crash(clone):
    a = clone("a", code(f=0))
    a.share()
    a.share(code(g=0))
    b = clone("b", code(g=0))
    b.apply()
    b.remember("g", "hello")
    local = b.id("g")
    with b.registry() as db, sharing.transaction(db):
        sharing.adopt(db, sharing.match(sharing.Clone(db, b.root), open_backend(b.address, b.root).load())[1])
    b.apply()
    b.share()
    assert b.memory(a.id("g")) == (["hello"], "hello") and not get_agent_dir(b.project.state_dir, local).exists()


def test_a_change_that_a_teammate_saw_in_steps_is_followed_as_they_saw_it(clone):
    a, b = clone("a", code(f=0)), clone("b", code(f=0))
    a.share()
    b.share()
    b.remember("f", "hello")
    for text in (code(g=0), code(g=1), code(g=1, f=2)):
        a.share(text)
    b.share(code(g=1, f=2))
    assert a.ids() == b.ids()
    assert [b.memory(b.id(name)) for name in "gf"] == [(["hello"], "hello"), ([], None)]


def test_a_rename_that_is_shared_late_still_has_one_id(clone, file):
    a = clone("a", code(f=0))
    a.share()
    first = a.id("f")
    for text in (code(g=0), code(g=1)):
        a.write("a.py", text)
        a.apply()
    b = clone("b", code(g=1))
    b.share()
    second = b.id("g")
    b.remember("g", "hello")
    a.share()
    b.share()
    assert first != second and a.ids() == b.ids() == live(file) and b.id("g") == first
    assert b.memory(first) == (["hello"], "hello")


def test_branches_do_not_undo_each_other(clone, file):
    a, b = clone("a", code(f=0)), clone("b", code(f=0, theirs=2))
    a.git("init", "-qb", "main")
    a.commit()
    a.git("checkout", "-qb", "feature")
    a.share(code(g=0, mine=1))
    a.commit()
    b.share()
    saved = live(file)
    a.git("checkout", "-q", "main")
    a.share()
    b.share()
    assert live(file) == saved and {"a.py::mine", "a.py::theirs"} <= saved.keys()


def test_clones_that_race_agree_and_stay_so(clone, file):
    clones = []
    for name in "efgh":
        each = clone(name, code(**{name: 0}))
        each.apply()
        each.write("a.py", code(z=0))
        each.apply()
        each.write("a.py", code(z=0, e=1))
        clones.append(each)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda each: each.run("apply", "--backend", each.address), clones))
    saved = file.read_bytes()
    assert all(each.ids() == live(file) for each in clones)
    assert not any(each.share()["actions"] for each in clones) and file.read_bytes() == saved
    assert [path.name for path in file.parent.glob("*ids*")] == ["ids.json"]


@pytest.mark.parametrize("seed", [0, 1, 2, 4, 18])
def test_any_history_settles(clone, file, seed):
    chance = random.Random(seed)

    def version():
        bodies = chance.sample(range(3), chance.randint(1, 3))
        return code(chance.choice(["", "    print(1)\n"]), **dict(zip(chance.sample("efgh", 3), bodies, strict=False)))

    clones = [clone(name, version()) for name in "abc"]
    for _ in range(10):
        each = chance.choice(clones)
        each.write("a.py", version())
        chance.choice([each.share, each.share, each.apply])()
    for each in clones * 2:
        each.share()
    saved = file.read_bytes()
    assert not any(each.share()["actions"] for each in clones) and file.read_bytes() == saved
    last = version()
    for each in clones * 3:
        each.share(last)
    saved = file.read_bytes()
    assert not any(each.share()["actions"] for each in clones) and file.read_bytes() == saved
    assert clones[0].ids() == clones[1].ids() == clones[2].ids()
