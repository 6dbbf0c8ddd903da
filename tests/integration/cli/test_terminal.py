"""What all commands share: options, exit statuses, streams, terminals and a quick start."""

import argparse
import json
import os
import re
import select
import shlex
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from remora.cli.parser import build_parser
from support import REMORA, on_terminal

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX terminal, pipe or file name")


def all_commands(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for child in action.choices.values():
                yield child
                yield from all_commands(child)


def test_shared_options_stand_before_or_after_the_command(repo, tmp_path):
    repo.write("a.py", "x = 1\n")
    project = ["--project", str(repo.root)]
    for args in ([*project, "--json", "show", "a.py"], ["show", "a.py", "--json", *project]):
        assert json.loads(subprocess.check_output([*REMORA, *args], cwd=tmp_path))["fqn"] == "a.py"
    nested = build_parser().parse_args(["subscribe", *project, "--json", "list", "a.py"])
    assert (nested.project, nested.json) == (str(repo.root), True)


def test_wrong_usage_is_2_and_failure_is_1(repo):
    for args in ([], ["state"], ["events", "--since", "-1"], ["events", "--since", "9" * 30], ["plan", "--js"]):
        done = repo.run(*args, status=2)
        assert done.stdout == "" and "--help" in done.stderr
    assert "did you mean 'apply'" in repo.run("aply", status=2).stderr
    assert "does not exist" in repo.run("apply", "--project", "nowhere", status=1).stderr
    assert repo.run("--version").stdout == f"remora {version('remora-swarm')}\n"


def test_every_example_parses_and_every_command_is_in_the_manual():
    root = build_parser()
    manual = (Path(__file__).parents[3] / "docs/commands.md").read_text(encoding="utf-8")
    for parser in all_commands(root):
        for example in parser.format_help().partition("examples:\n")[2].splitlines():
            assert root.parse_args(shlex.split(example.partition(" >")[0])[1:]).handler
        assert f"`{parser.prog.removeprefix('remora ')}" in manual
        assert all(action.option_strings[-1] in manual for action in parser._actions if action.option_strings)


def test_help_lists_each_command_once_and_a_newcomers_first(repo):
    sections = repo.run("--help").stdout.split("\n\n")
    jobs = [names for section in sections if (names := re.findall(r"(?m)^  ([a-z]+) ", section))]
    declared = {parser.prog.split()[1] for parser in all_commands(build_parser())}
    assert sorted(name for names in jobs for name in names) == sorted(declared)
    assert jobs[0][0] == "serve" and len(jobs[0]) < 8 < len(declared)


def test_quick_paths_import_nothing_heavy(repo):
    def imported(*args):
        command = [sys.executable, "-X", "importtime", *REMORA[1:], *args]
        report = subprocess.run(command, cwd=repo.root, capture_output=True, text=True, check=True).stderr
        return {line.rpartition("|")[2].strip() for line in report.splitlines()}

    repo.write("a.py", "def f(): ...\n")
    repo.apply()
    heavy = {"pydantic", "structlog", "anyio", "asyncio", "aiosqlite", "watchfiles", "tree_sitter", "shtab"}
    for args in (["apply"], ["status"], ["show", "f"]):
        modules = imported(*args)
        assert "sqlite3" in modules and not modules & heavy
    assert not imported("--help") & {*heavy, "sqlite3", "logging", "remora.operations", "importlib.metadata"}


@posix
def test_names_survive_any_locale_and_control_characters_do_not(repo, monkeypatch):
    repo.write("a\x1b[2J\n.py", "def größe(): ...\n")
    repo.write("b\x1b[2J.py", "def (:\n")
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    for args in (["apply"], ["agents"], ["show", "größe"], ["state", "rm", "größe"]):
        done = repo.run(*args, status=None)
        shown = done.stdout + done.stderr
        assert "größe" in shown and r"a\x1b[2J\n.py" in shown and "\x1b" not in shown
    assert repo.json("show", "größe")["fqn"] == "a\x1b[2J\n.py::größe"


@posix
def test_a_closed_pipe_is_quiet_and_keeps_the_exit_status(repo):
    repo.write("remora.toml", "state_dir = 'withheld'\n")
    for args, status in ((["--help"], 0), (["plan"], 0), (["state", "export"], 0), (["doctor"], 1)):
        reader, writer = os.pipe()
        os.close(reader)
        done = subprocess.run([*REMORA, *args], cwd=repo.root, stdout=writer, stderr=subprocess.PIPE)
        os.close(writer)
        assert (done.returncode, done.stderr) == (status, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_output_that_cannot_be_written_is_a_failure(repo):
    with open("/dev/full", "w") as full:
        done = subprocess.run([*REMORA, "state", "export"], cwd=repo.root, stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1 and done.stderr.count(b"\n") == 1 and b"No space left" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a closed pipe is noticed at the next event")
@pytest.mark.parametrize("end", [lambda process: process.stdout.close(), lambda p: p.send_signal(signal.SIGINT)])
def test_follow_ends_quietly(repo, end):
    for number in (1, 2):
        repo.write("a.py", f"x = {number}\n")
        repo.apply()
    with subprocess.Popen(
        [*REMORA, "events", "-f"],
        cwd=repo.root,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A shell has its background jobs ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert b"edited a.py" in process.stdout.readline()
        end(process)
        assert (process.wait(), process.stderr.read()) == (0, b"")


@posix
def test_a_terminal_gets_progress_colour_and_a_question(repo):
    for number in range(100):
        repo.write(f"m{number}.py", f"x = {number}\n")
    shown = on_terminal(repo, "apply")[1]
    assert "/100" in shown and "\x1b[32m+" in shown
    assert "\x1b" not in on_terminal(repo, "agents", NO_COLOR="1")[1]
    status, shown = on_terminal(repo, "state", "rm", "m1.py", typed="\n")
    assert status == 1 and "[y/N]" in shown and "m1.py" in repo.ids()
    assert on_terminal(repo, "state", "rm", "m1.py", typed="y\n")[0] == 0 and "m1.py" not in repo.ids()


@posix
def test_bash_completes_commands_and_paths(repo):
    repo.write("cart.py", "")
    script = repo.run("completion", "bash").stdout
    for typed, completed in {"state re": "reset", "show ca": "cart.py"}.items():
        probe = f'COMP_WORDS=(remora {typed}); COMP_CWORD=2; _shtab_remora; echo "${{COMPREPLY[@]}}"'
        assert subprocess.check_output(["bash", "-c", script + probe], cwd=repo.root, text=True) == completed + "\n"


def test_a_missing_command_lists_the_commands(repo):
    assert "doctor" in repo.run(status=2).stderr
    assert "export" in repo.run("state", status=2).stderr


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish", "tcsh"])
def test_each_shell_has_a_completion_script(repo, shell):
    assert "doctor" in repo.json("completion", shell)["script"]


@posix
def test_events_explains_its_silence_on_a_terminal(repo):
    assert "No events yet" in on_terminal(repo, "events")[1]
    screen, terminal = os.openpty()
    with subprocess.Popen([*REMORA, "events", "--follow"], cwd=repo.root, stderr=terminal) as process:
        try:
            assert select.select([screen], [], [], 30)[0]
            assert b"No daemon is running" in os.read(screen, 4096)
        finally:
            process.kill()
            os.close(screen)
            os.close(terminal)
