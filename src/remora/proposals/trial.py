"""Running the project's tests on a scratch copy in which some files differ."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import anyio

from remora import languages
from remora.base.regular_files import read_or_empty
from remora.project import STATE_DIR_NAME, Project, git, processes
from remora.project.gitignore import Rules, inherited_rules
from remora.runs import report, running
from remora.runs.choice import Choice
from remora.runs.report import Report


def run(
    project: Project, argv: list[str], changed: Mapping[str, bytes], seconds: float, choice: Choice | None = None
) -> tuple[processes.Finished, Report]:
    """With a `choice`, the recorder skips the other tests and reports what ran."""
    with tempfile.TemporaryDirectory(prefix="remora-test-", ignore_cleanup_errors=True) as scratch:
        outer = Path(scratch).resolve()
        copy = outer / (project.root.name or "project")
        _copy(project, copy)
        for path, data in changed.items():
            (copy / path).parent.mkdir(parents=True, exist_ok=True)
            (copy / path).touch()
            (copy / path).chmod((copy / path).stat().st_mode | stat.S_IWUSR)
            (copy / path).write_bytes(data)
        env = processes.environment(project)
        in_copy = partial(_in_copy, root=project.root, copy=copy)
        env |= languages.test_runner().environment_for_copy(copy, changed, env, in_copy)
        env |= {"PWD": str(copy), "TOX_ENV_DIR": str(outer)}
        recording = outer / f"{copy.name}-recording"
        if choice:
            env |= running.prepare(recording, copy, choice, env)
        program, *arguments = map(in_copy, argv)
        # Such as .venv/bin/pytest, which is not copied.
        if os.path.dirname(program) and not (copy / program).exists():
            program = str(project.root / program)
        status, output = anyio.run(partial(processes.run, [program, *arguments], cwd=copy, env=env, seconds=seconds))
        seen = report.read(recording / "out") if choice else Report()
    return processes.Finished(status, processes.without_keys(project, output).replace(f"{copy}{os.sep}", "")), seen


def _copy(project: Project, copy: Path) -> None:
    copy.mkdir()
    tracked = git.tracked(project.root, ("",))
    for path, entry in _walk(project, "", inherited_rules(project.root), tracked):
        if entry.is_symlink():
            target = os.path.normpath(os.path.join(os.path.dirname(entry), os.readlink(entry)))
            inside = Path(target).is_relative_to(project.root)
            (copy / path).symlink_to(copy / os.path.relpath(target, project.root) if inside else target)
        elif entry.is_dir():
            (copy / path).mkdir()
        elif entry.is_file():
            shutil.copy(entry, copy / path)


def _walk(
    project: Project, prefix: str, rules: Rules | None, tracked: frozenset[str]
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """What git tracks or would offer to add, parents first. The rules are None inside an ignored folder."""
    with os.scandir(project.root / prefix) as scan:
        entries = list(scan)
    rules = rules and rules.extended(prefix, read_or_empty(project.root / prefix / ".gitignore", follow=False))
    for entry in entries:
        path, is_folder = prefix + entry.name, entry.is_dir(follow_symlinks=False)
        is_ignored = rules is None or rules.ignores(path, is_folder)
        if (is_ignored and path not in tracked) or _is_left_out(project, Path(entry)):
            continue
        yield path, entry
        if is_folder:
            yield from _walk(project, path + "/", None if is_ignored else rules, tracked)


def _is_left_out(project: Project, path: Path) -> bool:
    # A temporary folder inside the project would otherwise be copied into itself.
    is_state = path == project.state_dir or path.name.startswith("remora-test-")
    return is_state or path.name in (".git", STATE_DIR_NAME, "__pycache__") or os.path.exists(path / "pyvenv.cfg")


def _in_copy(word: str, root: Path, copy: Path) -> str:
    """An absolute path into the project leads to the copy instead, if the copy has it."""
    if word.startswith(str(root)) and Path(word).is_relative_to(root):
        twin = copy / Path(word).relative_to(root)
        return str(twin) if twin.exists() else word
    return word
