"""What `check` says that it covered."""

import pytest

from remora.cli.check import github_lines
from remora.operations.check import examine
from remora.operations.coverage import sentences
from support import Repo

CHANNEL = "class Channel:\n    def notify(self, text):\n        return print(text)\n"
ALERTS = "def alert(channels):\n    for each in channels:\n        each.notify('down')\n"


def test_one_line_when_all_is_well(repo):
    repo.write("a.py", CHANNEL)
    repo.write("b.py", ALERTS)
    repo.commit()
    assert repo.run("check").stderr == "Nothing found. Checked 2 files.\n"
    repo.write("main.go", "package main\n")
    repo.write("jquery.min.js", "")
    done = repo.run("check", "--json")
    assert done.stdout == "[]\n"
    (line,) = done.stderr.splitlines()
    assert line.endswith("Checked 3 files (not 1 vendored or built path). Remora itself checks no calls in Go.")
    repo.write("vendor/lib.js", "")
    reach = repo.run("impact", "a.py")
    assert "vendor" not in reach.stdout + reach.stderr
    repo.write("a.pyi", "")
    assert "(not 1 .pyi file, 2 vendored or built paths)" in repo.run("check").stderr


@pytest.mark.parametrize("options", [{}, {"base": "HEAD"}, {"staged": True}])
def test_every_gap_is_named(repo, options):
    repo.write("a.py", CHANNEL)
    repo.write("b.py", ALERTS)
    repo.write("old.py", "def f(): pass\nf(1)\n")
    repo.write("template.py", "def {{ name }}(:\n")
    repo.write("page.html", "<p>\n")
    repo.commit()
    repo.apply()
    repo.git("mv", "page.html", "index.html")
    repo.write("a.py", CHANNEL.replace("print", "len"))
    repo.git("add", "a.py")
    repo.write("untracked.txt", "")
    coverage = examine(repo.project, **options)["coverage"]
    assert coverage["unresolved"] == [{"fqn": "a.py::Channel.notify", "possible_callers": ["b.py::alert"]}]
    checked, skipped, unresolved, removed = sentences(coverage)
    assert checked.startswith("Checked 3 files. Hidden: 1 broken call in the baseline. Remora itself checks no types")
    assert removed.endswith(": page.html.")
    assert f"template.py ({coverage['skipped'][0]['reason']})" in skipped
    assert "a.py::Channel.notify (1 possible caller)" in unresolved


def test_a_renamed_definition_is_looked_up_by_its_old_name(repo):
    repo.write("a.py", CHANNEL + "\n\nclass Pager:\n    def notify(self):\n        return 1\n")
    repo.write("b.py", ALERTS)
    repo.commit()
    repo.apply()
    repo.write("a.py", (repo.root / "a.py").read_text().replace("notify", "send", 1))
    coverage = examine(repo.project)["coverage"]
    assert [each["fqn"] for each in coverage["unresolved"]] == ["a.py::Channel.notify"]
    assert coverage["not_looked_for"] == ["Channel.notify"]
    assert "Channel.notify" in sentences(coverage)[-1]


SEND = "def send(text):\n    return print(text)\n"
PAGER = CHANNEL + "class Pager(Channel):\n    def notify(self, page):\n        return len(page) + self.pages\n"
MODEL = "from pydantic import BaseModel\nclass User(BaseModel):\n    email: str\n"


@pytest.mark.parametrize(
    ("code", "old", "new", "use", "unchecked"),
    [
        (SEND, "(text):", "(text, to):", "map(a.send, x)", "a.py::send"),
        (SEND, "(text):", "(text, to):", "a.send.delay(x)", "a.py::send"),
        (SEND, "(text):", "(text, to):", "a.send(**x)", "a.py::send"),
        (SEND, "(text):", "(text, to):", "a.send(x, x).real", None),
        (SEND, "(text):", "(text, to=None):", "map(a.send, x)", None),
        (PAGER, "page):", "page, to):", "x.notify(1)", "a.py::Pager.notify"),
        (PAGER, "notify(self, page", "call(self, page", "x.notify(1)", "a.py::Pager.call"),
        (PAGER, "(self, ", "(self, to, ", "x.notify(1, 2)", None),
        (MODEL, "email: str", "email: str\n    age: int", "a.User(email=x)", "a.py::User"),
        (MODEL, "email: str", "email: bytes", "a.User(email=x)", None),
    ],
)
def test_linked_uses_that_cannot_be_compared_are_named(repo, code, old, new, use, unchecked):
    repo.write("a.py", code)
    repo.write("b.py", f"import a\ndef f(x{': a.Channel' if code == PAGER else ''}):\n    return {use}\n")
    repo.commit()
    repo.write("a.py", code.replace(old, new))
    for base in (None, "HEAD"):
        coverage = examine(repo.project, base)["coverage"]
        assert coverage["unchecked"] == ([{"fqn": unchecked, "users": ["b.py::f"]}] if unchecked else [])
        assert (f"{unchecked} (in b.py::f)" in " ".join(sentences(coverage))) == bool(unchecked)


def test_without_git_a_change_is_one_since_the_first_scan(tmp_path):
    plain = Repo(tmp_path / "plain")
    plain.write("a.py", CHANNEL)
    plain.write("b.py", ALERTS)
    assert examine(plain.project)["coverage"]["unresolved"] == []
    plain.write("a.py", CHANNEL.replace("print", "len"))
    assert [each["fqn"] for each in examine(plain.project)["coverage"]["unresolved"]] == ["a.py::Channel.notify"]


def test_long_lists_are_whole_only_on_request(repo):
    for number in range(7):
        repo.write(f"t{number}.py", "def (\n")
    assert "and 2 more" in repo.run("check").stderr
    assert "t6.py" in repo.run("check", "--coverage").stderr
    checked = repo.json("check", "--coverage")
    assert checked["findings"] == [] and len(checked["coverage"]["skipped"]) == 7


def test_annotations_compare_no_finding_with_another(repo):
    class Finding(dict):
        def __eq__(self, other):
            raise AssertionError("that takes quadratic time")

    found = [Finding(kind=kind, file_path="a.py", line=1, message="m") for kind in ("guard", "likely-break")]
    lines = github_lines(repo.project, found, ["likely-break"])
    assert [line.split()[0] for line in lines] == ["::error", "::warning"]


@pytest.mark.parametrize("options", [{}, {"base": "HEAD"}, {"staged": True}])
def test_code_that_is_not_read_is_counted(repo, options):
    for path in ("a.py", "A.vue", "B.vue", "main.go", "vendor/lib.c", "build/out.c", "old/x.rb", "data.csv"):
        repo.write(path, "")
    repo.write(".gitignore", "build\n")
    repo.write("remora.toml", 'languages = ["python"]\nexclude = ["old"]\n')
    repo.commit()
    assert sentences(examine(repo.project, **options)["coverage"]) == ["Checked 1 file (not 2 .vue files, 1 .go file)."]
    repo.write("A.vue", "<p/>\n")
    repo.git("add", "A.vue")
    repo.write("New.kt", "")
    coverage = examine(repo.project, **options)["coverage"]
    assert coverage["unread_changed"] == (["A.vue"] if "staged" in options else ["A.vue", "New.kt"])
    assert "not read: A.vue" in sentences(coverage)[1]


def test_the_baseline_is_listed_on_request(repo):
    repo.write("old.py", "def f(): pass\nf(1)\n")
    repo.commit()
    coverage = examine(repo.project)["coverage"]
    assert len(sentences(coverage)) == 1
    assert sentences(coverage, None)[1] == f"In the baseline: old.py:2: {coverage['baseline_calls'][0]['message']}."


def test_unresolved_callers_are_named_only_where_they_may_need_a_look(repo):
    def unresolved():
        return {each["fqn"]: each["possible_callers"] for each in examine(repo.project)["coverage"]["unresolved"]}

    code = CHANNEL.replace("notify", "notify_all") + "def outer():\n    def generate():\n        return 1\n"
    repo.write("a.py", code)
    repo.write("b.py", "def alert(each):\n    each.notify_all('down')\n    each.generate()\n")
    repo.commit()
    repo.apply()
    repo.git("mv", "a.py", "c.py")
    assert unresolved() == {}
    repo.write("c.py", code.replace("return 1", "return 2").replace("print", "len"))
    assert unresolved() == {"a.py::Channel.notify_all": ["b.py::alert"]}
    repo.write("c.py", code.replace("notify_all", "send_all"))
    assert [each["fqn"] for each in examine(repo.project)["findings"]] == ["b.py::alert"] and unresolved() == {}
