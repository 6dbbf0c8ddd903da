"""The finding `likely-break`."""

import pytest

from likely_cases import CASES, NEW_USER, RENAME_ATTRIBUTE, REPLY, RETRY, USER
from likely_steps import edit, start, warnings
from remora.breaks import likely, search
from remora.registry.tables import noticed


def warned(repo):
    return sorted(each.fqn for each in warnings(repo))


@pytest.fixture
def renamed(repo):
    start(repo, {"reply.py": REPLY, "retry.py": RETRY})
    edit(repo, RENAME_ATTRIBUTE)
    return repo


@pytest.mark.parametrize(("files", "edits", "expected"), CASES.values(), ids=CASES)
def test_a_change_is_reported_until_it_is_undone(repo, files, edits, expected):
    start(repo, files)
    edit(repo, *edits)
    assert warned(repo) == warned(repo) == sorted(expected)
    repo.git("add", "-A")
    repo.git("reset", "-q", "--hard")
    assert warned(repo) == []


def test_it_warns_and_fails_only_when_strict(renamed):
    line = (
        "retry.py:2: should_retry uses `status_code`, but Reply.status_code of reply.py is now `Reply.status` [likely-"
    )
    assert renamed.run("check").stdout.startswith(line)
    assert [each["kind"] for each in renamed.json("check", "--strict", status=1)] == ["likely-break"]


@pytest.mark.parametrize("args", [(), ("--base", "HEAD")])
def test_a_change_before_the_first_scan_is_seen(repo, args):
    repo.write("reply.py", REPLY)
    repo.write("retry.py", RETRY)
    repo.commit()
    edit(repo, RENAME_ATTRIBUTE)
    assert [each["fqn"] for each in repo.json("check", *args)] == ["retry.py::should_retry"]


def test_a_base_hides_what_was_left_behind_before_it(renamed):
    assert warned(renamed)
    renamed.commit()
    assert renamed.json("check", "--base", "HEAD") == []
    assert len(renamed.json("check", "--base", "HEAD~")) == 1


def test_it_clears_when_mended_and_returns_with_a_new_use(renamed):
    assert warned(renamed) == ["retry.py::should_retry"]
    edit(renamed, ("retry.py", "status_code", "status"))
    assert warned(renamed) == []
    renamed.write("late.py", RETRY)
    assert warned(renamed) == ["late.py::should_retry"]


def test_it_keeps_its_key_and_follows_a_second_rename(renamed):
    (first,) = warnings(renamed)
    edit(renamed, ("retry.py", "def should_retry", "import os\n\ndef may_retry"), ("reply.py", "status", "outcome"))
    (second,) = warnings(renamed)
    assert (second.key, second.line) == (first.key, 4)
    assert second.message.endswith("is now `Reply.outcome`")


def test_a_mended_template_clears_without_a_pass(renamed):
    renamed.write("templates/page.html", b"\n{{ reply.status_code }}")
    assert [(each.agent_id, each.line) for each in warnings(renamed) if each.fqn.endswith("html")] == [(None, 2)]
    renamed.write("templates/page.html", "{{ reply.status }}")
    with renamed.registry() as db:
        assert [each.file_path for each in likely.current(renamed.project, db)] == ["retry.py"]


def test_a_file_is_read_again_only_when_it_changes(renamed, monkeypatch):
    warned(renamed)
    read, find = [], search._find
    monkeypatch.setattr(search, "_find", lambda *args: read.append(args[2]) or find(*args))
    renamed.write("other.py", "x = 1\n")
    renamed.write("retry.py", RETRY + "y = 2\n")
    assert warned(renamed) == warned(renamed) == ["retry.py::should_retry"]
    assert read == ["retry.py"]


def test_a_common_name_is_named_as_not_looked_for_until_the_commit(repo):
    start(repo, {"reply.py": REPLY.replace("status_code", "name"), "retry.py": RETRY.replace("status_code", "name")})
    edit(repo, ("reply.py", "name", "title_text"))
    assert warned(repo) == []
    with repo.registry() as db:
        assert likely.not_looked_for(repo.project, db) == ["Reply.name"]
        repo.commit()
        assert likely.not_looked_for(repo.project, db) == []


def test_only_a_change_with_no_use_left_is_forgotten(renamed, monkeypatch):
    monkeypatch.setattr(likely, "_QUIET_SECONDS", 0)
    assert warned(renamed) == warned(renamed) == ["retry.py::should_retry"]
    edit(renamed, ("retry.py", "status_code", "status"))
    assert warned(renamed) == []
    with renamed.registry() as db:
        assert not noticed.has_any(db)


def test_a_name_that_one_language_gave_up_is_free_for_another(repo):
    types = "export interface User {\n  is_superuser: boolean\n}\n"
    start(repo, {"users.py": USER + NEW_USER, "types.ts": types})
    for old, new in (("is_superuser", "is_admin"), ("is_admin", "is_superuser")):
        for path in ("types.ts", "users.py"):
            edit(repo, (path, old, new))
            warnings(repo)
    edit(repo, ("users.py", "is_superuser", "is_admin"))
    assert warned(repo) == ["types.ts::User"]
