"""Notes and guards on constants, fields and text files."""

import json
import shutil

import pytest

from remora.assistants.hook import answer_to
from remora.core import RemoraError
from remora.operations import agents, notes
from remora.operations.check import check
from support import Repo

CONFIG = """ALGORITHM = "HS256"
RETRIES = 3
WORKERS = 3

class User:
    email: str = ""

    def greet(self):
        return self.email
"""
DEPLOY = "service: shop\nreplicas: 3\nimage: shop/web\nregion: north\nport: 8080\n"
WEB = "export const LIMIT = 20;\nexport class Cart {\n  currency = 'EUR';\n  total() { return LIMIT; }\n}\n"
FILES = {"config.py": CONFIG, "deploy/prod.yaml": DEPLOY, "Dockerfile": "FROM scratch\nCOPY . /app\n", "cart.ts": WEB}


@pytest.fixture
def shop(repo):
    for path, text in FILES.items():
        repo.write(path, text)
    repo.write("deploy/dev.yaml", DEPLOY.replace("north", "south"))
    repo.commit()
    repo.apply()
    return repo


def change(repo, files):
    for path, text in files.items():
        (repo.root / path).unlink() if text is None else repo.write(path, text)


def clone_of(repo):
    repo.commit()
    repo.git("clone", "-q", ".", str(repo.root.with_name("clone")))
    return Repo(repo.root.with_name("clone"))


def active(repo):
    return {agent["fqn"]: agent for agent in agents.list_agents(repo.project)}


def state(repo):
    (note,) = notes.list_notes(repo.project)
    return "removed" if note["removed"] else note["fqn"] + (" edited" if note["stale"] else "")


@pytest.mark.parametrize(
    ("ref", "fqn", "node_type", "language"),
    [
        ("ALGORITHM", "config.py::ALGORITHM", "variable", "python"),
        ("config.py::RETRIES", "config.py::RETRIES", "variable", "python"),
        ("User.email", "config.py::User.email", "variable", "python"),
        ("cart.ts::Cart.currency", "cart.ts::Cart.currency", "variable", "typescript"),
        ("deploy/prod.yaml", "deploy/prod.yaml", "file", "text"),
        ("Dockerfile:2", "Dockerfile", "file", "text"),
    ],
)
def test_it_has_an_agent_only_while_something_is_pinned(shop, ref, fqn, node_type, language):
    before = active(shop)
    assert fqn not in before and notes.list_notes(shop.project, ref) == []
    note = notes.add(shop.project, ref, "Why.")
    agent = active(shop)[fqn]
    assert (agent["agent_id"], agent["node_type"], agent["language"]) == (note["agent_id"], node_type, language)
    assert shop.apply().actions == []
    notes.remove(shop.project, note["note_id"])
    shop.apply()
    assert active(shop) == before
    assert notes.add(shop.project, ref, "Again.")["agent_id"] == agent["agent_id"]


MOVED = CONFIG.replace('ALGORITHM = "HS256"\n', "")
CASES = [
    ("ALGORITHM", {"config.py": "# Settings\n\n" + CONFIG.replace('"HS256"', "'HS256'")}, "config.py::ALGORITHM"),
    ("ALGORITHM", {"config.py": CONFIG.replace("HS256", "none")}, "config.py::ALGORITHM edited"),
    ("ALGORITHM", {"config.py": CONFIG + 'ALGORITHM = "none"\n'}, "config.py::ALGORITHM edited"),
    ("ALGORITHM", {"config.py": CONFIG.replace("ALGORITHM", "JWT_ALG")}, "config.py::JWT_ALG"),
    ("ALGORITHM", {"config.py": MOVED, "auth.py": 'ALGORITHM = "HS256"\n'}, "auth.py::ALGORITHM"),
    ("ALGORITHM", {"config.py": None, "app/settings.py": CONFIG}, "app/settings.py::ALGORITHM"),
    ("ALGORITHM", {"config.py": MOVED}, "removed"),
    ("ALGORITHM", {"config.py": MOVED, "auth.ts": 'const ALGORITHM = "HS256"\n'}, "removed"),
    ("RETRIES", {"config.py": CONFIG.replace("RETRIES = 3\n", "")}, "removed"),
    ("RETRIES", {"config.py": CONFIG.replace("RETRIES", "ATTEMPTS")}, "config.py::ATTEMPTS"),
    ("RETRIES", {"config.py": CONFIG.replace("RETRIES = 3\n", ""), "other.py": "SIDES = 3\n"}, "removed"),
    ("User.email", {"config.py": CONFIG.replace("User", "Account")}, "config.py::Account.email"),
    ("LIMIT", {"cart.ts": WEB.replace("LIMIT", "PAGE_SIZE")}, "cart.ts::PAGE_SIZE"),
    ("LIMIT", {"cart.ts": WEB.replace("20", "21")}, "cart.ts::LIMIT edited"),
    ("deploy/prod.yaml", {"deploy/prod.yaml": DEPLOY.replace("\n", "\r\n")}, "deploy/prod.yaml"),
    ("deploy/prod.yaml", {"deploy/prod.yaml": DEPLOY.replace("3", "1")}, "deploy/prod.yaml edited"),
    ("deploy/prod.yaml", {"deploy/prod.yaml": None, "ops/live.yml": DEPLOY}, "ops/live.yml"),
    ("deploy/prod.yaml", {"deploy/prod.yaml": None, "ops/prod.yaml": DEPLOY + "tls: on\n"}, "ops/prod.yaml edited"),
    ("deploy/prod.yaml", {"deploy/prod.yaml": None}, "removed"),
    ("Dockerfile", {"Dockerfile": None, "web/Dockerfile": FILES["Dockerfile"]}, "web/Dockerfile"),
]


@pytest.mark.parametrize(("ref", "files", "expected"), CASES)
def test_a_guard_follows_its_code_here_and_on_a_fresh_clone(shop, ref, files, expected):
    agent_id = notes.guard(shop.project, ref, "Audited", share=True)["agent_id"]
    shop.commit()
    shop.git("branch", "base")
    change(shop, files)
    kinds = ["guard"] if expected.endswith(("edited", "removed")) else []
    assert state(shop) == expected
    assert notes.list_notes(shop.project)[0]["agent_id"] == agent_id
    assert [each["kind"] for each in check(shop.project, "base")] == kinds
    clone = clone_of(shop)
    assert [each["kind"] for each in check(clone.project, "origin/base")] == kinds
    assert state(clone) == expected


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("ref", "steps", "expected"),
    [
        ("ALGORITHM", [{"config.py": MOVED}, {"auth.py": 'ALGORITHM = "HS256"\n'}], "auth.py::ALGORITHM"),
        ("deploy/prod.yaml", [{"deploy/prod.yaml": None}, {"live.yaml": DEPLOY, "new.py": ""}], "live.yaml"),
    ],
)
def test_a_move_in_two_saves_keeps_the_agent(shop, ref, steps, expected, order):
    agent_id = notes.add(shop.project, ref, "Why.")["agent_id"]
    for files in steps[::order]:
        change(shop, files)
        found = state(shop)
    assert (found, active(shop)[expected]["agent_id"]) == (expected, agent_id)


@pytest.mark.parametrize("ref", ["ALGORITHM", "deploy/prod.yaml"])
def test_what_is_deleted_and_put_back_keeps_its_agent(shop, ref):
    note = notes.guard(shop.project, ref, "Audited")
    change(shop, {"config.py": MOVED, "deploy/prod.yaml": None})
    assert state(shop) == "removed"
    shop.git("checkout", ".")
    assert notes.list_notes(shop.project) == [note | {"diff": ""}]


def test_pinning_a_field_disturbs_no_guard_on_its_class(shop):
    notes.guard(shop.project, "User", "Audited")
    notes.add(shop.project, "User.email", "Why.")
    assert check(shop.project) == []


def test_a_rename_and_an_edit_at_once_is_followed_and_trips_the_guard(shop):
    notes.guard(shop.project, "ALGORITHM", "Audited")
    shop.write("config.py", CONFIG.replace('ALGORITHM = "HS256"', 'JWT_ALGORITHM = "HS512"'))
    assert state(shop) == "config.py::JWT_ALGORITHM edited"


@pytest.mark.parametrize(
    ("ref", "message"),
    [
        ("logo.png", "binary content"),
        (".env", "ignored"),
        ("SAME", "matches 2 variables"),
        ("NOPE", "No agent matches"),
    ],
)
def test_what_cannot_be_pinned_says_why(shop, ref, message):
    change(shop, {"logo.png": "\0PNG", ".gitignore": ".env", ".env": "KEY=1", "a.py": "SAME = 1", "b.py": "SAME = 2"})
    with pytest.raises(RemoraError, match=message):
        notes.add(shop.project, ref, "Why.")


def test_a_note_written_by_hand_may_name_only_the_place(shop):
    shop.write("swarm/notes/one.md", "---\ncode: config.py::RETRIES\n---\nWhy.\n")
    shop.write("swarm/notes/two.md", "---\ncode: Dockerfile\n---\nWhy.\n")
    assert [(note["fqn"], note["removed"]) for note in notes.list_notes(shop.project)] == [
        ("Dockerfile", False),
        ("config.py::RETRIES", False),
    ]


@pytest.mark.parametrize(
    ("ref", "path", "old", "is_asked"),
    [
        ("ALGORITHM", "config.py", "HS256", True),
        ("ALGORITHM", "config.py", "WORKERS", False),
        ("deploy/prod.yaml", "deploy/prod.yaml", "north", True),
        ("deploy/prod.yaml", "deploy/dev.yaml", "south", False),
    ],
)
def test_the_hook_asks_before_an_edit_of_what_is_guarded(shop, ref, path, old, is_asked):
    notes.guard(shop.project, ref, "Audited")
    call = {"file_path": str(shop.root / path), "old_string": old, "new_string": "other"}
    event = {"hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": call, "cwd": str(shop.root)}
    assert ("Audited" in str(answer_to(event | {"session_id": "s"}))) == is_asked


def test_the_hook_asks_before_an_edit_of_a_guarded_function_in_a_notebook(shop):
    cell = {"cell_type": "code", "metadata": {}, "source": ["def rate():\n", "    return 0.2\n"]}
    path = shop.write("study.ipynb", json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4}, indent=1))
    notes.guard(shop.project, "rate", "Audited")
    call = {"file_path": str(path), "old_string": "0.2", "new_string": "0.3"}
    event = {"hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": call, "cwd": str(shop.root)}
    assert "Audited" in str(answer_to(event | {"session_id": "s"}))


LONG = "".join(f"key{number}: value{number}\n" for number in range(200))


@pytest.mark.parametrize(
    ("text", "steps", "expected"),
    [
        # Its note's file holds a copy, and so does an editor's backup.
        (LONG, [{"a.yaml": None}], "removed"),
        (LONG, [{"a.yaml": None, "b.yaml": LONG + "more: 1\n"}], "b.yaml edited"),
        (LONG, [{"a.yaml": None, "a.yaml~": LONG}, {"a.yaml": LONG + "more: 1\n"}], "a.yaml edited"),
        (LONG, [{"a.yaml": None}, {"b.yaml": LONG}], "b.yaml"),
        (LONG, [{"a.yaml": "\0"}], "removed"),
        (LONG, [{"a.yaml": "\0"}, {"a.yaml": LONG}], "a.yaml"),
        (LONG, [{"a.yaml": LONG * 2000}], "removed"),
        (LONG * 300, [{"a.yaml": None, "b.yaml": LONG * 300}], "b.yaml"),
    ],
    ids=["deleted", "moved", "backup", "two saves", "binary", "text again", "too large", "too large to copy"],
)
def test_a_guard_on_a_text_file_is_not_misled(repo, text, steps, expected):
    repo.write("a.yaml", text)
    notes.guard(repo.project, "a.yaml", "Audited", share=True)
    for files in steps:
        change(repo, files)
        found = state(repo)
    assert found == state(repo) == state(clone_of(repo)) == expected


def test_deleting_a_guarded_file_that_had_moved_before_the_base_is_found(shop):
    notes.guard(shop.project, "deploy/prod.yaml", "Audited", share=True)
    change(shop, {"deploy/prod.yaml": None, "live.yaml": DEPLOY})
    shop.commit()
    shop.git("branch", "base")
    assert state(shop) == "live.yaml"
    change(shop, {"live.yaml": None})
    assert [each["kind"] for each in check(shop.project, "base")] == ["guard"]
    assert [each["kind"] for each in check(clone_of(shop).project, "origin/base")] == ["guard"]


def test_a_text_file_of_another_branch_is_found_although_no_agent_changes(shop):
    shop.git("checkout", "-qb", "feature")
    shop.write("a.yaml", LONG)
    shop.commit()
    notes.guard(shop.project, "a.yaml", "Audited")
    shop.git("checkout", "-q", "-")
    shutil.rmtree(shop.project.state_dir)
    assert check(shop.project) == []
    shop.git("checkout", "-q", "feature")
    call = {"file_path": str(shop.root / "a.yaml"), "old_string": "key199", "new_string": "other"}
    event = {"hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": call, "cwd": str(shop.root)}
    assert "Audited" in str(answer_to(event | {"session_id": "s"}))


def test_a_file_that_is_tracked_although_ignored_can_be_pinned(shop):
    change(shop, {".gitignore": ".env*", ".env.example": "KEY=1"})
    shop.git("add", "-f", ".env.example")
    notes.guard(shop.project, ".env.example", "Audited")
    shop.write(".env.example", "KEY=2")
    assert state(shop) == ".env.example edited"


def test_a_guarded_file_of_constants_that_does_not_parse_fails(repo):
    repo.write("a.py", "A = 1\n")
    notes.guard(repo.project, "a.py", "Audited")
    repo.write("a.py", "A = 2\n(")
    (finding,) = check(repo.project)
    assert finding["kind"] == "guard" and "line 2" in finding["message"]


def test_pinning_a_type_names_the_constant_that_shares_its_name(repo, caplog):
    repo.write("a.ts", "export const User = z.object({});\nexport type User = z.infer<typeof User>;\n")
    notes.guard(repo.project, "User", "Audited")
    assert "a.ts::User#2" in caplog.text
    notes.guard(repo.project, "a.ts::User#2", "Audited")
    assert active(repo)["a.ts::User#2"]["node_type"] == "variable"


def test_a_rebuilt_registry_keeps_the_agent_of_a_text_file(shop):
    agent_id = notes.guard(shop.project, "deploy/prod.yaml", "Audited")["agent_id"]
    for path in shop.project.state_dir.glob("swarm_state.db*"):
        path.unlink()
    shop.apply()
    assert active(shop)["deploy/prod.yaml"]["agent_id"] == agent_id


@pytest.mark.parametrize(
    ("group", "expected"),
    [
        ("Low = iota // First.\nHigh\nTop", "a.go::High"),
        ("Low = iota\nUpper", "a.go::Upper"),
        ("Low = iota\nMiddle\nHigh", "a.go::High edited"),
        ("Low = iota + 1\nHigh", "a.go::High edited"),
    ],
)
def test_a_go_constant_is_edited_when_its_group_gives_it_another_value(repo, group, expected):
    repo.write("a.go", "package a\nconst (\nLow = iota\nHigh\n)\n")
    notes.guard(repo.project, "High", "Stored as a number", share=True)
    repo.write("a.go", f"package a\nconst (\n{group}\n)\n")
    assert state(repo) == state(clone_of(repo)) == expected


@pytest.mark.parametrize(("ref", "path"), [("ALGORITHM", "config.py"), ("Dockerfile", "Dockerfile")])
def test_a_guard_whose_file_comes_back_finds_its_code_again(shop, ref, path):
    file = notes.guard(shop.project, ref, "audited", share=True)["note_file"]
    shop.commit()
    edited = FILES[path].replace("HS256", "none").replace("scratch", "alpine")
    for is_undone in (True, False):
        shop.git("rm", "-q", file)
        shop.write(path, edited)
        assert check(shop.project) == []
        shop.git("checkout", "HEAD", "--", "." if is_undone else "swarm")
        assert ["was edited" in each["message"] for each in check(shop.project)] == ([] if is_undone else [True])
