"""Keeping what a checker said of a commit, in the state folder."""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from remora.base.whole_files import write_whole
from remora.checkers import in_copy, running
from remora.checkers.running import Error, Run
from remora.project import Project, git

_FORMAT = 1
_MOST_KEPT = 20
_SCRIPTS_AND_SETTINGS = (".py", ".sh", ".js", ".mjs", ".cjs", ".toml", ".ini", ".cfg", ".json", ".yaml", ".yml")


def result(project: Project, words: Sequence[str], commit: str, run: Callable[[], Run]) -> Run:
    """The kept result for this command, commit and tool, or else that of `run`."""
    key = json.dumps([_FORMAT, words, commit, str(project.root), _tools(project, words)])
    file = project.state_dir / "checkers" / f"{sha256(key.encode()).hexdigest()[:32]}.json"
    with suppress(OSError, ValueError, TypeError):
        status, errors = json.loads(file.read_bytes())
        file.touch()
        return Run(status, [Error(*each) for each in errors])
    found = run()
    file.parent.mkdir(exist_ok=True)
    write_whole(file, file.with_suffix(f".{os.getpid()}"), json.dumps(found).encode(), flush=False)
    for old in sorted(file.parent.glob("*.json"), key=_stamp)[:-_MOST_KEPT]:
        old.unlink(missing_ok=True)
    return found


def _tools(project: Project, words: Sequence[str]) -> list[object]:
    """What changes when the checker, its untracked script or settings, or the installed packages do."""
    root, env = project.root, running.environment(project)
    tracked = git.tracked(root, ("",))
    programs = [in_copy.program(word, root, env) for word in words]
    files = [*filter(None, programs), *(root / word for word in words if word.endswith(_SCRIPTS_AND_SETTINGS))]
    files = [file for file in files if Path(os.path.relpath(file, root)).as_posix() not in tracked]
    signs: list[object] = [(str(file), _stamp(file)) for file in files]
    # A Python package's version is in the name of its dist-info folder, and npm, pnpm and Yarn each keep a record.
    signs += [sorted(each.name for each in site.glob("*-info")) for site in in_copy.site_packages(words, root, env)]
    records = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")
    signs += [_stamp(folder / "node_modules" / name) for folder in (root, *root.parents) for name in records]
    signs += [env.get(name) for name in in_copy.SEARCH_PATHS]
    # Behind `uvx`, rustup, Go's toolchains or pyenv's shims, a tool changes although no program on PATH does.
    at = running.tool_at(words)
    if at is not None and (at or words[0] in ("go", "cargo") or "shims" in str(programs[0])):
        question = [*words[: at + 1], "version" if words[at] == "go" else "--version"]
        signs.append(running.output_of(project, question, root, env | {"UV_NO_SYNC": "1"}))
    return signs


def _stamp(file: Path) -> tuple[int, int]:
    try:
        status = file.stat()
    except OSError:
        return 0, 0
    return status.st_mtime_ns, status.st_size
