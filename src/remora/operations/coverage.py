"""What a check looked at, and what it could not."""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypedDict

from remora import languages
from remora.base import fqns
from remora.base.nodes import Skipped
from remora.base.wording import counted
from remora.breaks import likely
from remora.links import broken_calls, gaps, possible, unchecked
from remora.memory.findings import FindingJson
from remora.operations import branch
from remora.project import Project, foreign_code, git, has_shared_notes, unread_code
from remora.registry.plan import Action
from remora.registry.tables import agents, files
from remora.registry.tables.agents import Agent

_PROSE = (".md", ".rst")


class Unresolved(TypedDict):
    fqn: str
    """Of a changed definition, as it was before the change."""
    possible_callers: list[str]


class Unchecked(TypedDict):
    fqn: str
    """Of a definition that is now called in another way, as it is now."""
    users: list[str]


class OldCall(TypedDict):
    fqn: str
    file_path: str
    line: int
    message: str


class CheckerRun(TypedDict):
    command: str
    old_errors: int
    warnings: int
    failure: str | None
    """Why it gave no answer."""


class Coverage(TypedDict):
    files: int
    """How many source files were read."""
    unread: dict[str, int]
    """By suffix, how many files hold code in a language that is not read."""
    unread_changed: list[str]
    skipped: list[Skipped]
    baseline: int
    """How many broken calls are hidden as old."""
    baseline_calls: list[OldCall]
    dismissed: int
    unresolved: list[Unresolved]
    unchecked: list[Unchecked]
    cut_short: list[str]
    """Files whose linking used up its budget of work."""
    not_looked_for: list[str]
    """Renamed or removed names that are too common to look for."""
    removed_files: list[str]
    """Templates, data, and code that has no linker, that were moved or deleted."""
    other_projects: list[str]
    """Folders below the root that have shared notes and guards of their own."""
    changed_languages: list[str]
    without_links: list[str]
    """The project's languages in which no call is checked."""
    checkers: list[CheckerRun]
    checkers_left_out: str | None
    """Why the `checkers` setting was not followed."""


class Changes(NamedTuple):
    agents: list[Agent]
    """As they were, since it is the old name that a forgotten caller uses."""
    noticeable: list[Agent]
    """Those of them whose change may matter to a caller who knows only the name."""
    unchecked: list[Unchecked]


def changes_between(earlier: sqlite3.Connection, now: sqlite3.Connection, actions: Sequence[Action]) -> Changes:
    """`actions` are those that took the registry back to `earlier`."""
    touched = [each.agent_id for each in actions if each.action != "delete" and each.kinds not in ([], ["shifted"])]
    changed = agents.with_ids(earlier, touched)
    users = unchecked.users(earlier, now, changed)
    present = {agent.agent_id: agent for agent in agents.with_ids(now, touched)}
    noticeable = [
        old
        for old in possible.without_local(earlier, changed)
        if not (old.agent_id in present and possible.only_went_along(old, present[old.agent_id]))
    ]
    return Changes(changed, noticeable, [{"fqn": fqn, "users": users[fqn]} for fqn in users])


def of(project: Project, db: sqlite3.Connection, commit: str | None, changes: Changes, dismissed: int) -> Coverage:
    changed = changes.agents
    skipped = files.skipped(db)
    read = Counter(languages.of(path).name for path in files.load(db, None) if not files.is_within(path, skipped))
    del read[languages.TEXT.name]
    callers = possible.callers_of_each(db, changes.noticeable)
    unread, old_calls = unread_code.paths(project), broken_calls.baseline(db)
    return {
        "files": read.total(),
        "unread": unread_code.by_suffix(unread),
        "unread_changed": _changed_among(project, commit, unread) if commit and unread else [],
        "skipped": [{"path": path, "reason": reason} for path, reason in skipped.items()],
        "baseline": len(old_calls),
        "baseline_calls": [
            {"fqn": call.fqn, "file_path": call.file_path, "line": call.line, "message": call.message}
            for call in sorted(old_calls, key=lambda each: (each.file_path, each.line))
        ],
        "dismissed": dismissed,
        "unresolved": [
            {"fqn": agent.fqn, "possible_callers": callers[agent.agent_id]}
            for agent in sorted(changed, key=lambda each: each.fqn)
            if agent.agent_id in callers
        ],
        "unchecked": changes.unchecked,
        "cut_short": possible.cut_short(db),
        "not_looked_for": likely.not_looked_for(project, db),
        "removed_files": _removed_files(project, commit) if commit else [],
        "other_projects": _other_projects(project),
        "changed_languages": sorted({agent.language for agent in changed} - {languages.TEXT.name}),
        "without_links": sorted(name for name in read if not languages.named(name).has_links),
        "checkers": [],
        "checkers_left_out": _why_left_out(project),
    }


def leave_out_reported(coverage: Coverage, findings: Iterable[FindingJson]) -> None:
    """A possible caller that has a finding about that very name needs no second mention."""
    words: dict[str, set[str]] = {}
    for finding in findings:
        if finding["kind"] in ("broken-call", "likely-break", "checker"):
            message = finding["message"].removeprefix(f"{fqns.label(finding['fqn'])} ")
            words.setdefault(finding["fqn"], set()).update(re.findall(r"[\w$]+", message))
    for each in coverage["unresolved"]:
        names = possible.spellings(each["fqn"])
        each["possible_callers"] = [fqn for fqn in each["possible_callers"] if words.get(fqn, set()).isdisjoint(names)]
    coverage["unresolved"] = [each for each in coverage["unresolved"] if each["possible_callers"]]


def _changed_among(project: Project, commit: str, paths: list[str]) -> list[str]:
    changed = {*branch.changed_paths(project, commit), *unread_code.untracked(project, paths)}
    return [path for path in paths if path in changed]


def _removed_files(project: Project, commit: str) -> list[str]:
    options = ("--name-only", "--relative", "--no-renames", "--diff-filter=D", "-z")
    paths = git.run(project.root, "diff-index", *options, commit).decode(errors="replace").split("\0")[:-1]
    followed = {path for path in paths if languages.is_source(path) and languages.of(path).has_links}
    return [path for path in paths if path not in followed and not path.endswith(_PROSE)]


def _other_projects(project: Project) -> list[str]:
    above = (
        path.removesuffix("/swarm/notes")
        for path in git.tracked(project.root, (".md",))
        if path.endswith("/swarm/notes")
    )
    return sorted(path for path in above if has_shared_notes(project.root / path))


def _why_left_out(project: Project) -> str | None:
    if "checkers" in project.settings.withheld:
        return "The project's `checkers` were not run, since it is not trusted. Run `remora trust`."
    return (
        "The `checkers` were not run. Only `remora check` in a terminal runs them."
        if project.settings.checkers
        else None
    )


def sentences(coverage: Coverage, most: int | None = 5) -> list[str]:
    """The first says what was checked, and each of the others names a gap. A list stops after `most` entries."""

    def listed(entries: Iterable[str]) -> str:
        every = list(entries)
        rest = len(every) - len(every[:most])
        return "; ".join(every[:most]) + (f"; and {rest:,} more" if rest else "")

    skipped = [each for each in coverage["skipped"] if most is None or not foreign_code.is_reason(each["reason"])]
    said = [
        " ".join([_checked(coverage, len(coverage["skipped"]) - len(skipped)), *_hidden(coverage), *_limits(coverage)])
    ]
    if most is None:
        said += [
            f"In the baseline: {each['file_path']}:{each['line']}: {each['message']}."
            for each in coverage["baseline_calls"]
        ]
    if names := listed(coverage["unread_changed"]):
        said.append(f"Changed, in a language that is not read: {names}.")
    if skipped:
        places = listed(f"{each['path']} ({each['reason']})" for each in skipped)
        said.append(f"Skipped {counted(len(skipped), 'path')}: {places}.")
    if coverage["dismissed"]:
        said.append(f"Not shown: {counted(coverage['dismissed'], 'dismissed finding')}.")
    if unresolved := coverage["unresolved"]:
        names = listed(
            f"{each['fqn']} ({counted(len(each['possible_callers']), 'possible caller')})" for each in unresolved
        )
        said.append(f"Changed, with unresolved callers that were not checked: {names}.")
    if names := listed(f"{each['fqn']} (in {gaps.some(each['users'])})" for each in coverage["unchecked"]):
        said.append(f"Now called in another way, and has uses that could not be compared with it: {names}.")
    if names := listed(coverage["not_looked_for"]):
        said.append(
            f"Renamed or removed, and may have more uses, since the name is common or defined elsewhere: {names}."
        )
    if coverage["removed_files"]:
        said.append(f"Moved or deleted, and may have uses that were not found: {listed(coverage['removed_files'])}.")
    if names := listed(coverage["other_projects"]):
        said.append(f"Projects of their own, whose guards are checked only with `--project`: {names}.")
    if coverage["cut_short"]:
        said.append(f"Linked only in part, since the work budget ran out: {listed(coverage['cut_short'])}.")
    if coverage["checkers_left_out"]:
        said.append(coverage["checkers_left_out"])
    return said


def _checked(coverage: Coverage, foreign: int) -> str:
    ran = ", ".join(f"`{run['command']}`" for run in coverage["checkers"] if not run["failure"])
    others = unread_code.in_words(coverage["unread"]) + (
        [counted(foreign, "vendored or built path")] if foreign else []
    )
    left_out = f" (not {', '.join(others)})" if others else ""
    return f"Checked {counted(coverage['files'], 'file')}{left_out}{f', and ran {ran}' if ran else ''}."


def _hidden(coverage: Coverage) -> list[str]:
    hidden = [f"{counted(coverage['baseline'], 'broken call')} in the baseline"] if coverage["baseline"] else []
    for run in coverage["checkers"]:
        left_out = {"old error": run["old_errors"], "warning": run["warnings"]}
        hidden += [f"{counted(number, noun)} of `{run['command']}`" for noun, number in left_out.items() if number]
    return [f"Hidden: {'; '.join(hidden)}."] if hidden else []


def _limits(coverage: Coverage) -> list[str]:
    limits = [f"calls in {', '.join(map(str.title, coverage['without_links']))}"] if coverage["without_links"] else []
    if coverage["checkers"] or not coverage["changed_languages"]:
        return [f"Remora itself checks no {limits[0]}."] if limits else []
    if not {"typescript", "javascript"}.isdisjoint(coverage["changed_languages"]):
        limits.append("arguments in TypeScript or JavaScript")
    return [f"Remora itself checks no {', no '.join(['types or results', *limits])}; `check --with` runs a checker."]
