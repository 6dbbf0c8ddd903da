"""Planning and making the changes to a project's files that connect its assistants, or disconnect them.

A server that cannot start shows as an error, so its entry goes only into files that git will not commit.
"""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from remora.assistants.clients import FILES, HookFile, ServerFile
from remora.base.errors import RemoraError, how_to_install
from remora.base.regular_files import Unreadable, read_regular
from remora.base.whole_files import write_whole
from remora.project import git

NO_SDK = f"The MCP server needs the `mcp` extra. {how_to_install('mcp')}"
_MAX_BYTES = 1024 * 1024
_NEXT_STEPS = {
    "codex": "Codex uses these once you trust the project and approve the hooks in its `/hooks`.",
    "gemini": "Gemini CLI uses these only in a folder that you trust.",
}


@dataclass(frozen=True)
class Change:
    """None stands for a file that does not exist."""

    path: Path
    before: str | None
    after: str | None
    summary: tuple[str, ...] = ()
    """What connecting adds to the file, in words."""


@dataclass
class Plan:
    changes: list[Change] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def usual_clients(root: Path) -> list[str]:
    """Codex and Gemini CLI are among them only for someone who has them, or has connected them here."""

    def is_used(client: str) -> bool:
        if shutil.which(client) or os.path.isdir(os.path.expanduser(f"~/.{client}")):
            return True
        with suppress(Unreadable, OSError):
            return any("remora" in (_read(root / path) or "") for path in _by_path([client]))
        return False

    return ["claude", "cursor", "vscode", *filter(is_used, ("codex", "gemini"))]


def connecting(root: Path, clients: Collection[str], *, share: bool = False) -> Plan:
    """With `share`, the servers' entries are meant to be committed."""
    plan, hidden, shared = Plan(), [], []
    has_git = git.git_dir(root) is not None
    changed = set()
    for file_path, parts in _by_path(clients).items():
        with _explained(root / file_path):
            path = _inside(root, file_path)
            name = path.relative_to(root).as_posix()
            if os.path.lexists(path.parent) and not path.parent.is_dir():
                raise Unreadable(f"{path.parent.name} is not a folder")
            before = _read(path)
            text = start = before if before and before.strip("\ufeff \t\r\n") else parts[0].blank
            is_shared = share and any(isinstance(part, ServerFile) for part in parts)
            is_committed = git.tracks(root, name) or _is_unignored(root, name)
            is_private = has_git and not is_shared and not is_committed
            program, summary = _program() if is_private else ["remora"], []
            for part in parts:
                if not isinstance(part, ServerFile) or share or not is_committed:
                    if (added := part.adding(text, program)) != text:
                        summary.append(part.summary(program))
                    text = added
                elif not part.has_entry(text):
                    plan.notices.append(_left_alone(part))
        if text != start:
            plan.changes.append(Change(path, before, text, tuple(summary)))
            changed.add(parts[0].client)
        if is_shared:
            shared.append(name)
        elif is_private and _ignore_rule(root, name) is None:
            hidden.append(name)
    # First, so that a run that is cut short leaves nothing for git to pick up.
    plan.changes[:0] = _exclusions(root, add=hidden, drop=shared)
    if hidden:
        plan.notices.append(f"Kept out of commits through git's info/exclude: {', '.join(hidden)}.")
    if plan.changes and (share or not has_git):
        plan.notices.append("Whoever gets the server entries needs `remora` on PATH, or sees a server that fails.")
    plan.notices += [step for client, step in _NEXT_STEPS.items() if client in changed]
    if not find_spec("mcp"):
        plan.notices.append(NO_SDK)
    return plan


def disconnecting(root: Path) -> Plan:
    """Entries that were changed by hand or committed stay."""
    plan, freed, kept = Plan(), [], []
    for file_path, parts in _by_path({file.client for file in FILES}).items():
        try:
            with _explained(root / file_path):
                path = _inside(root, file_path)
                name = path.relative_to(root).as_posix()
                before = _read(path)
                after = before or ""
                for part in parts:
                    if "remora" in after and (without := part.removing(after)) != after:
                        committed = _at_head(root, name)
                        if "remora" not in committed or part.removing(committed) == committed:
                            after = without
                        elif (notice := f"Remora's entry in {name} is committed, so it stays.") not in plan.notices:
                            plan.notices.append(notice)
                is_empty = "".join(after.split()) == parts[0].blank.strip()
                if before and after != before:
                    plan.changes.append(
                        Change(path, before, None if is_empty and not git.tracks(root, name) else after)
                    )
                if after and not is_empty:
                    kept.append(name)
            freed.append(name)
        except git.Failed:
            raise
        except RemoraError as fault:
            plan.notices.append(f"Any entry for Remora stays in one file. {fault}")
    plan.changes += _exclusions(root, add=[], drop=freed)
    if shown := [name for name in kept if _exclusions(root, add=[], drop=[name]) and not _ignore_rule(root, name)]:
        plan.notices.append(f"These stay with your own settings, and git no longer ignores them: {', '.join(shown)}.")
    return plan


def carry_out(plan: Plan) -> None:
    for change in plan.changes:
        with _explained(change.path):
            if _read(change.path) != change.before:
                raise RemoraError(f"{change.path} changed meanwhile, so nothing was written. Run the command again.")
    for change in plan.changes:
        if change.after is not None:
            _write(change.path, change.after)
            continue
        change.path.unlink()
        if change.path.parent.name in {Path(file.path).parent.name for file in FILES}:
            with suppress(OSError):
                change.path.parent.rmdir()


def _by_path(clients: Collection[str]) -> dict[str, list[ServerFile | HookFile]]:
    """Gemini CLI keeps its servers and its hooks in one file."""
    found: dict[str, list[ServerFile | HookFile]] = {}
    for file in FILES:
        if file.client in clients:
            found.setdefault(file.path, []).append(file)
    return found


def _program() -> list[str]:
    """An editor is seldom started from the shell in which a virtual environment is active."""
    found, environment = shutil.which("remora"), os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    if found and not (environment and Path(found).is_relative_to(environment)):
        return ["remora"]
    return [Path(sys.executable).as_posix(), "-P", "-m", "remora"]


def _left_alone(file: ServerFile) -> str:
    entry = f'"remora": {json.dumps(file.entry(_program()))}'
    step = file.elsewhere.format(command=shlex.join([*_program(), "mcp"]), entry=entry)
    return (
        f"{file.path} is shared through git and gets no server, since a teammate without Remora would see a server "
        f"that fails. For yourself, {step}. For the whole team, run `remora connect {file.client} --share`."
    )


def _exclusions(root: Path, *, add: list[str], drop: list[str]) -> list[Change]:
    """All worktrees read one info/exclude, so each marks its own lines."""
    top, own, common = git.top_level(root), git.git_dir(root), git.common_dir(root)
    if not (top and own and common and add + drop):
        return []
    path = Path(os.path.realpath(common / "info" / "exclude"))
    mark = "# remora connect" + ("" if own == common else f" in worktree {own.name}")

    def lines(name: str) -> str:
        pattern = re.sub(r"[\\*?\[]", r"\\\g<0>", (root / name).relative_to(top).as_posix())
        return f"{mark}\n/{pattern}\n"

    with _explained(path):
        before = _read(path)
    after = before or ""
    summary = [f"git no longer ignores {name}" for name in drop if lines(name) in after]
    for name in drop:
        after = after.replace(lines(name), "")
    for name in add:
        if lines(name) not in after:
            after += ("\n" if after and not after.endswith("\n") else "") + lines(name)
    return [] if after == (before or "") else [Change(path, before, after, tuple(summary))]


def _ignore_rule(root: Path, name: str) -> str | None:
    """The pattern that decides on this file, unless it is in info/exclude, where it may be another worktree's."""
    question = os.fsencode(name) + b"\0"
    answer = git.git_dir(root) and git.ask(root, "check-ignore", "-vz", "--no-index", "--stdin", stdin=question)
    if not answer:
        return None
    source, _, pattern, *_ = os.fsdecode(answer).split("\0")
    return None if source.endswith("info/exclude") else pattern


def _is_unignored(root: Path, name: str) -> bool:
    """A `!` rule in a .gitignore outranks info/exclude."""
    return (_ignore_rule(root, name) or "").startswith("!")


def _at_head(root: Path, name: str) -> str:
    blob = git.git_dir(root) and git.ask(root, "rev-parse", "--verify", "--quiet", f"HEAD:./{name}")
    return git.run(root, "cat-file", "blob", blob.decode().strip()).decode(errors="replace") if blob else ""


def _inside(root: Path, name: str) -> Path:
    path = Path(os.path.realpath(root / name))
    if not path.is_relative_to(root) or (path != root / name and path.suffix != Path(name).suffix):
        raise Unreadable("a symbolic link leads it out of the project's settings")
    return path


def _read(path: Path) -> str | None:
    try:
        return read_regular(path, _MAX_BYTES)[0].decode(errors="surrogateescape")
    except FileNotFoundError:
        return None


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, path.with_name(f".{path.name}.{os.getpid()}"), text.encode(errors="surrogateescape"))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (Unreadable, ValueError, RecursionError) as fault:
        raise RemoraError(f"{path} cannot be edited ({fault}), and is unchanged. Mend it and try again.") from fault
