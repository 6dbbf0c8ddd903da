"""`check --with` and the `checkers` setting, with the real mypy and ruff."""

import os
import shlex
import subprocess
import sys
import tempfile

import pytest

from remora.operations.check import examine
from remora.operations.coverage import sentences
from support import Repo

PYTHON = shlex.quote(sys.executable)
RUFF = f"{PYTHON} -m ruff check --select F"
OLD = "def total(items):\n    count = len(items)\n    return sum(item.price for item in items) * rate\n"
# Reports each line that holds BAD, and notes where it ran.
SCRIPT = """
import os, pathlib, sys
with open(sys.argv[1], "a") as log:
    print(os.getcwd(), file=log)
for file in sorted(pathlib.Path(*sys.argv[2:3]).rglob("*.*")):
    if file.suffix in (".py", ".sql"):
        for number, line in enumerate(file.read_text().splitlines(), 1):
            if "BAD" in line:
                print(f"{file}:{number}:1: it is bad")
"""


@pytest.fixture
def lint(tmp_path):
    return f"{PYTHON} {Repo(tmp_path).write('lint.py', SCRIPT)} {tmp_path / 'log'}"


def new(repo, command, **options):
    checked = examine(repo.project, checkers=[command], **options)
    assert checked["coverage"]["checkers"][0]["failure"] is None
    return [(each["fqn"], each["line"]) for each in checked["findings"] if each["kind"] == "checker"]


def failure(repo, command):
    return examine(repo.project, checkers=[command])["coverage"]["checkers"][0]["failure"]


def python(code):
    return f"{PYTHON} -c {shlex.quote(code)}"


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if ".remora" not in path.parts}


def test_mypy_is_quiet_through_a_rename_and_a_move_and_leaves_nothing(repo, tmp_path, monkeypatch):
    cart = "class Cart:\n    def total(self, tax: int) -> int:\n        return self.missing + tax\n"
    use = "def pay(cart: Cart) -> None:\n    cart.total('a')\n    x = 1\n    x: int = 2\n"
    repo.write("shop.py", f"{cart}\n\n{use}")
    repo.commit()
    repo.write("models.py", cart.replace("Cart", "Basket").replace("total", "gross"))
    use = use.replace("Cart", "Basket").replace("total", "gross")
    repo.write(
        "shop.py", "from models import Basket\n\n\n" + use.replace("    cart.", "    cart.gross('b')\n    cart.")
    )
    monkeypatch.setenv("TMPDIR", str(Repo(tmp_path / "scratch").root))
    before = stamps(repo.root)
    done = repo.run("check", "--with", f"{PYTHON} -m mypy .", status=1)
    (line,) = done.stdout.splitlines()
    assert line.startswith("shop.py:5: ") and 'Argument 1 to "gross" of "Basket"' in line and "[checker " in line
    assert "3 old errors" in done.stderr
    assert stamps(repo.root) == before and not os.listdir(tmp_path / "scratch")
    repo.write("bad.py", "def (\n")
    done = repo.run("check", "--json", "--with", f"{PYTHON} -m mypy .", status=1)
    assert "stopped before" in done.stderr and "bad.py:1" in done.stderr and "Nothing found" not in done.stderr
    assert done.stdout == ""


def test_an_editable_install_does_not_lead_the_base_to_the_work_tree(repo):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.root / ".venv"], check=True)
    (next(repo.root.glob(".venv/lib/*/site-packages")) / "shop.pth").write_text(f"{repo.root / 'src'}\n")
    repo.write("src/shop.py", "IS_BAD = False\n")
    repo.write("use.py", "import shop\n")
    repo.git("add", "src", "use.py")
    repo.git("commit", "-m", "The environment is not even ignored")
    repo.write("src/shop.py", "IS_BAD = True\n")
    assert new(repo, """.venv/bin/python -c 'import shop; shop.IS_BAD and print("use.py:1: bad")'""") == [("use.py", 1)]


def test_an_absolute_path_in_settings_does_not_lead_the_base_to_the_work_tree(repo):
    repo.write("lint.ini", str(repo.root / "a.py"))
    repo.write("a.py", "OLD = 1")
    repo.commit()
    repo.write("a.py", "NEW = 1")
    assert new(repo, python("print('a.py:1:', open(open('lint.ini').read().strip()).read())")) == [("a.py", 1)]
    assert (repo.root / "lint.ini").read_text().strip() == str(repo.root / "a.py")


def test_an_error_mended_in_one_function_does_not_excuse_one_in_another(repo):
    repo.write("a.py", "def f():\n    return rate\n\n\nclass C:\n    def g(self):\n        return 2\n")
    repo.commit()
    repo.write("a.py", "def f():\n    return 1\n\n\nclass C:\n    def g(self):\n        return rate\n")
    assert new(repo, RUFF) == [("a.py::C.g", 7)]
    repo.commit()
    assert new(repo, RUFF) == []
    assert new(repo, RUFF, base="HEAD~") == [("a.py::C.g", 7)]


def test_paths_in_the_command_of_a_project_in_a_subfolder(repo):
    api = Repo(repo.root / "api")
    api.write("old/prices.py", OLD)
    repo.commit()
    assert new(api, f"{RUFF} {api.root}") == []
    repo.git("mv", "api/old", "api/new")
    api.write("added.py", "import os\n")
    for arguments in (api.root, "new added.py", "new/prices.py added.py"):
        assert new(api, f"{RUFF} {arguments}") == [("added.py", 1)]
    shown = repo.run("check", "--project", "api", "--with", RUFF, "--format", "github", status=1).stdout
    assert shown.startswith("::error file=api/added.py,line=1,title=checker::")


def test_ruff_with_new_settings_that_ask_for_another_form(repo):
    repo.write("a.py", OLD)
    repo.commit()
    repo.write("lint.toml", 'output-format = "grouped"\n')
    repo.write("b.py", "import os\n")
    assert new(repo, f"{RUFF} --config=lint.toml") == [("b.py", 1)]


@pytest.mark.parametrize("command", [RUFF, f"{RUFF} --fix --no-fix", f"sh -c {shlex.quote(f'cd . && {RUFF} --fix')}"])
def test_ruff_never_fixes(repo, command, monkeypatch):
    monkeypatch.setenv("RUFF_OUTPUT_FILE", "report.txt")
    repo.write("ruff.toml", "fix = true\nfix-only = true\n")
    repo.write("a.py", "import os\n")
    repo.commit()
    repo.write("b.py", "import sys\n")
    assert new(repo, command) == [("b.py", 1)]
    assert repo.git("status", "--porcelain") == "?? b.py\n"


@pytest.mark.parametrize(("word", "then"), [("new", "old"), ("./new/...", "./old/..."), ("--in=new", "--in=old")])
def test_a_moved_folder_is_named_as_it_was(repo, word, then):
    repo.write("old/prices.py", OLD)
    repo.write("a.py", "")
    repo.commit()
    repo.git("mv", "old", "new")
    code = f"import sys; assert sys.argv[1] in {(word, then)}; print('a.py:1: bad', sys.argv[1] == {then!r})"
    assert new(repo, f"{python(code)} {word}") == [("a.py", 1)]


def test_the_base_has_what_is_ignored_and_cannot_write_to_it(repo):
    repo.write(".gitignore", "node_modules\nout\n")
    repo.write("lib/index.js", "old")
    repo.commit()
    repo.write("lib/index.js", "new")
    repo.write("node_modules/tool/version", "1")
    repo.write("out/built", "generated")
    (repo.root / "node_modules/@shop").mkdir()
    (repo.root / "node_modules/@shop/lib").symlink_to("../../lib")
    code = """
from pathlib import Path
Path("node_modules/tool/version").read_text(), Path("out/built").read_text()
Path("out/built").write_text(lib := Path("node_modules/@shop/lib/index.js").read_text())
print("lib/index.js:1: always")
print("lib/index.js:2: " + lib)
"""
    assert new(repo, python(code)) == [("lib/index.js", 2)]
    assert (repo.root / "out/built").read_text() == "new"


def test_the_bases_result_is_kept_until_the_commit_or_the_tool_changes(repo, lint, tmp_path, monkeypatch):
    def runs_at_base():
        assert new(repo, lint) == []
        return sum(line != str(repo.root) for line in (tmp_path / "log").read_text().splitlines())

    monkeypatch.setattr("remora.checkers.kept._MOST_KEPT", 2)
    repo.write("a.py", "BAD = 1\n")
    repo.commit()
    assert (runs_at_base(), runs_at_base()) == (1, 1)
    repo.commit()
    assert runs_at_base() == 2
    (tmp_path / "lint.py").write_text(SCRIPT + "# Version 2\n")
    assert runs_at_base() == 3
    kept = list(repo.root.glob(".remora/checkers/*.json"))
    assert len(kept) == 2
    for file in kept:
        file.write_text("[")
    assert runs_at_base() == 4


def test_files_without_agents_and_projects_without_a_commit(repo, lint, tmp_path):
    plain = Repo(tmp_path / "plain")
    for project in (repo, plain):
        project.write("a.sql", "BAD\n")
        assert new(project, lint) == [("a.sql", 1)]
    repo.commit()
    (repo.root / "a.sql").unlink()
    repo.write("b.sql", "-- moved\nBAD\nBAD too\n")
    assert new(repo, lint) == [("b.sql", 3)]


def test_more_output_than_a_pipe_holds(repo):
    repo.write("a.py", "")
    repo.commit()
    repo.write("flag", "")
    code = "import os; os.path.exists('flag') and print('a.py:1: new'); print('a.py:2: old and long\\n' * 10000)"
    assert new(repo, python(code)) == [("a.py", 1)]


def test_warnings_count_only_where_they_fail_the_checker(repo):
    repo.write("a.py", "")
    assert new(repo, python("print('a.py:1: warning: hm')")) == []
    assert new(repo, python("print('a.py:1: warning: hm'); exit(1)")) == [("a.py", 1)]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("no-such-checker .", "not found"),
        ("", "empty"),
        ("mypy 'a", "quotation"),
        ("mypy . && ruff check", "No shell"),
        ("ruff format", "would rewrite"),
        ("ruff check --add-noqa", "would rewrite"),
        (python("open('a.py', 'w').write('fixed = 1')"), "a.py changed while it ran"),
        (f"{RUFF} typo.py", "No such file"),
        (f"{RUFF} --no-such-flag", "--no-such-flag"),
        (python("""print('[{"file": "a.py", "message": "wrong"}]')"""), "understood no"),
        (python("print('all wrong'); exit(1)"), "all wrong"),
        (python("print('a.py:1: old', flush=True); 1 / 0"), "ZeroDivisionError"),
        (python("import os; print('a.py:1: old', flush=True); os.kill(os.getpid(), 9)"), "signal 9"),
        (python("print('a.py:1: old'); open('flag')"), "in a copy of"),
        (python("import os; print('a.py:1: old'); exit(os.path.exists('flag'))"), "fails now"),
    ],
)
def test_a_checker_that_gives_no_answer_is_an_error(repo, command, cause):
    repo.write("a.py", "")
    repo.commit()
    repo.write("flag", "")
    assert cause in failure(repo, command)


def test_a_checker_has_a_time_limit(repo, monkeypatch):
    monkeypatch.setenv("REMORA_CHECKER_SECONDS", "0.1")
    assert "checker_seconds" in failure(repo, python("import signal; signal.pause()"))


def test_the_setting_needs_trust_and_its_findings_can_be_dismissed(repo, lint, tmp_path):
    repo.write("remora.toml", f'checkers = ["{lint}"]\n')
    repo.commit()
    repo.write("a.py", "def f():\n    return 'BAD'\n")
    assert "`remora trust`" in repo.run("check", "--strict", status=1).stderr
    repo.run("trust")
    assert "were not run" in sentences(examine(repo.project)["coverage"])[-1]
    assert not (tmp_path / "log").exists()
    (finding,) = repo.json("check", status=1)
    assert (finding["kind"], finding["fqn"]) == ("checker", "a.py::f")
    repo.run("dismiss", finding["finding_id"])
    assert "1 dismissed finding" in repo.run("check").stderr


def test_a_checker_sees_what_is_staged(repo, lint, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(Repo(repo.root / "tmp").root))
    repo.write(".gitignore", "tmp\n")
    repo.write("a.py", "OLD = 'BAD'\n")
    repo.commit()
    repo.write("b.py", "STAGED = 'BAD'\n")
    repo.git("add", "b.py")
    repo.write("b.py", "")
    repo.write("c.py", "UNSTAGED = 'BAD'\n")
    assert new(repo, lint, staged=True) == [("b.py", 1)]
