"""From the way a person names an agent (a REF) to that agent."""

import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path

from remora import languages
from remora.base import fqns
from remora.base.errors import RemoraError
from remora.base.wording import counted, printable
from remora.project import Project
from remora.project.sparse import NOT_CHECKED_OUT
from remora.registry.tables import agents, files
from remora.registry.tables.agents import Agent

_FORMS = "an id, an fqn such as pkg/mod.py::Class.method, path:line, or a name"
_MAX_LENGTH = 8192
_MAX_CANDIDATES = 20
_MAX_NEAR_NAMES = 5


class NoMatch(RemoraError):
    """No agent answers to a REF."""


def resolve(db: sqlite3.Connection, project: Project, ref: str) -> Agent:
    """The one agent that `ref` names. Otherwise a RemoraError that lists the candidates."""
    if not ref.strip() or len(ref) > _MAX_LENGTH or "\0" in ref:
        raise RemoraError(f"That is not a REF. Give {_FORMS}, in at most {_MAX_LENGTH:,} characters.")
    ref = ref.encode(errors="backslashreplace").decode()  # SQLite refuses lone surrogates.
    if agent := agents.get_agent(db, ref):
        return agent
    for found in _readings(db, project, ref):
        if len(found) == 1:
            return found[0]
        if found:
            raise RemoraError(
                f"'{printable(ref)}' matches {len(found):,} agents. Name one by its fqn or id:{_listed(found)}"
            )
    skipped = files.skipped(db)
    typed = fqns.split_typed(without_line(ref))[0]
    for path in [*project_paths(project, typed), *ending_in(project, typed, skipped)]:
        if path in skipped and skipped[path] != NOT_CHECKED_OUT:
            raise RemoraError(
                printable(f"No agent matches '{ref}': {path} is skipped ({skipped[path]}). Mend it first.")
            )
        if files.is_within(path, files.not_checked_out(db)):
            raise RemoraError(printable(f"No agent matches '{ref}': {path} is {NOT_CHECKED_OUT}. Check it out first."))
    if near := _near_misses(db, ref):
        raise NoMatch(f"No agent matches '{printable(ref)}'. Did you mean one of these?{_listed(near)}")
    raise NoMatch(f"No agent matches '{printable(ref)}'. Give {_FORMS}; `remora agents` lists them all.")


def project_paths(project: Project, typed: str) -> list[str]:
    """What a typed path may mean, as POSIX paths from the root ("." for the root), the likeliest first.

    Remora prints paths from the root, so that reading comes first, unless the path starts with `./` or `../`.
    """
    try:
        here = Path.cwd()
    except FileNotFoundError:
        here = project.root
    explicit = typed.replace(os.sep, "/").partition("/")[0] in (".", "..")
    paths = []
    for base in (here, project.root) if explicit else (project.root, here):
        path = Path(os.path.normpath(base / typed))
        if not path.is_relative_to(project.root):
            path = Path(os.path.realpath(path))
        if path.is_relative_to(project.root):
            paths.append(path.relative_to(project.root).as_posix())
    return list(dict.fromkeys(paths))


def ending_in(project: Project, typed: str, paths: Iterable[str]) -> list[str]:
    """Those of `paths` whose last whole parts are `typed`. None are, if it names a file as it stands."""
    if any(os.path.isfile(project.root / path) for path in project_paths(project, typed)):
        return []
    tail = "/" + typed.replace(os.sep, "/")
    return sorted({path for path in paths if path.endswith(tail)})


def typed_fqns(project: Project, ref: str, longer: Iterable[str] = ()) -> list[str]:
    """The fqns that `ref` may spell out, one for each reading of its path, which may be the end of a `longer` one."""
    path = fqns.split_typed(ref)[0]
    paths = project_paths(project, path) + (ending_in(project, path, longer) if longer else [])
    return [each + ref.removeprefix(path) for each in paths]


def _readings(db: sqlite3.Connection, project: Project, ref: str) -> Iterator[list[Agent]]:
    """The agents that each reading of `ref` gives, the strongest reading first."""
    by_fqn = [agents.with_fqn(db, fqn) for fqn in typed_fqns(project, ref)]
    yield from (_with_status(found, "active") for found in by_fqn)
    yield _at_line(db, project, ref)
    by_name = _named(db, ref)
    yield _with_status(by_name, "active")
    path, names = fqns.split_typed(ref)
    yield _in_file(db, project_paths(project, path)[:1], names)
    yield from by_fqn
    # A path that lacks its first folders.
    longer = _longer_paths(db, project, path)
    by_tail = [agent for each in longer for agent in agents.with_fqn(db, each + ref.removeprefix(path))]
    yield _with_status(by_tail, "active")
    yield _in_file(db, longer, names)
    yield by_tail
    yield by_name
    if not languages.is_source(path):
        yield _qualified(db, ref)
    elif names and "::" in names:
        yield from _readings(db, project, fqns.join(path, names.replace("::", ".")))
    # Last, because words such as `facade` are hex too.
    if re.fullmatch("[0-9a-f]{6,}", ref):
        yield agents.with_id_prefix(db, ref)


def _longer_paths(db: sqlite3.Connection, project: Project, typed: str) -> list[str]:
    namesakes = agents.with_name(db, re.split(r"[/\\]", typed)[-1])
    return ending_in(project, typed, (agent.file_path for agent in namesakes if agent.node_type == "file"))


def _in_file(db: sqlite3.Connection, paths: list[str], names: str | None) -> list[Agent]:
    """`path::get` for `path::api.get`, where what qualifies the name is no agent, such as an object."""
    in_file = [agent for path in paths for agent in agents.active_in(db, path)] if names else []
    places = {agent.fqn for agent in in_file}
    return [each for each in in_file if fqns.ends_with(each.fqn, names or "") and fqns.parent(each.fqn) not in places]


def _with_status(found: list[Agent], status: str) -> list[Agent]:
    return [agent for agent in found if agent.status == status]


def _at_line(db: sqlite3.Connection, project: Project, ref: str) -> list[Agent]:
    # Compilers and grep add a column or a closing colon.
    if not (match := re.fullmatch(r"(.+?):([0-9]{1,18})(?::[0-9]*)?", ref, re.DOTALL)):
        return []
    line = int(match[2])
    in_files = [found for path in project_paths(project, match[1]) if (found := agents.active_in(db, path))][:1]
    in_files = in_files or [
        found for path in _longer_paths(db, project, match[1]) if (found := agents.active_in(db, path))
    ]
    around = [[agent for agent in found if agent.start_line <= line <= agent.end_line] for found in in_files]
    if in_files and not any(around):
        last = max((agent for found in in_files for agent in found), key=lambda agent: agent.end_line)
        length = counted(last.end_line, "line")
        raise RemoraError(f"{printable(last.file_path)} has {length}, so there is no line {line}. Lines start at 1.")
    return [max(found, key=lambda agent: (agent.start_line, len(agent.fqn))) for found in around if found]


def _named(db: sqlite3.Connection, ref: str) -> list[Agent]:
    """Agents called `name`, or whose fqn ends in `Outer.name`."""
    found = agents.with_name(db, ref)
    if (name := fqns.last_name(ref)) != ref:
        found += [agent for agent in agents.with_name(db, name) if fqns.ends_with(agent.fqn, ref)]
    return found


def _qualified(db: sqlite3.Connection, ref: str) -> list[Agent]:
    """As code spells it: `Cart::total` or `shop.cart.total`. With one dot alone it may be a file, as `config.json`."""
    if "::" not in ref and ref.count(".") < 2:
        return []

    def is_meant(agent: Agent) -> bool:
        path, scope = fqns.split(agent.fqn)
        return ".".join(["", *languages.module_names(path), scope]).endswith("." + ref.replace("::", "."))

    return list(filter(is_meant, _with_status(agents.with_name(db, fqns.last_name(ref)), "active")))


def without_line(ref: str) -> str:
    return re.sub(r":[0-9]{1,18}(:[0-9]{0,18})?$", "", ref)


def _near_misses(db: sqlite3.Connection, ref: str) -> list[Agent]:
    import difflib

    ref = without_line(ref)
    names_file = fqns.split_typed(ref)[1] is None and ("/" in ref or languages.is_source(ref))
    name = ref.rpartition("/")[2] if names_file else fqns.last_name(ref)
    spellings: dict[str, list[str]] = {}
    for known in agents.names_of_about(db, len(name)):
        spellings.setdefault(known.lower(), []).append(known)

    def likeness(agent: Agent) -> float:
        forms = (agent.fqn, fqns.label(agent.fqn))
        return max(difflib.SequenceMatcher(None, ref, each).quick_ratio() for each in forms)

    near = []
    for close in difflib.get_close_matches(name.lower(), spellings, _MAX_NEAR_NAMES, cutoff=0.7):
        for known in spellings[close]:
            found = agents.with_name(db, known)
            near += sorted(found, key=likeness, reverse=True)
    return near


def _listed(found: list[Agent]) -> str:
    lines = [
        f"{agent.agent_id}  {agent.fqn}{'' if agent.status == 'active' else ' (orphaned)'}"
        for agent in found[:_MAX_CANDIDATES]
    ]
    if len(found) > _MAX_CANDIDATES:
        lines.append(f"and {len(found) - _MAX_CANDIDATES:,} more")
    return "".join(f"\n  {printable(line)}" for line in lines)
