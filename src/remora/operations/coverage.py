"""What a check looked at, and what it could not."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypedDict

from remora import languages
from remora.base.nodes import Skipped
from remora.base.wording import counted
from remora.breaks import likely
from remora.links import broken_calls, gaps, possible, unchecked
from remora.project import Project, git, has_shared_notes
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


class CheckerRun(TypedDict):
    command: str
    old_errors: int
    warnings: int
    failure: str | None
    """Why it gave no answer."""


class Coverage(TypedDict):
    files: int
    """How many source files were read."""
    skipped: list[Skipped]
    baseline: int
    """How many broken calls are hidden as old."""
    dismissed: int
    unresolved: list[Unresolved]
    unchecked: list[Unchecked]
    cut_short: list[str]
    """Files whose linking used up its budget of work."""
    not_looked_for: list[str]
    """Renamed or removed names that are too common to look for."""
    removed_files: list[str]
    """Templates, data and other files without agents that were moved or deleted."""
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
    unchecked: list[Unchecked]


def changes_between(earlier: sqlite3.Connection, now: sqlite3.Connection, actions: Sequence[Action]) -> Changes:
    """`actions` are those that took the registry back to `earlier`."""
    touched = [each.agent_id for each in actions if each.action != "delete" and each.kinds not in ([], ["shifted"])]
    changed = agents.with_ids(earlier, touched)
    users = unchecked.users(earlier, now, changed)
    return Changes(changed, [{"fqn": fqn, "users": users[fqn]} for fqn in users])


def of(project: Project, db: sqlite3.Connection, commit: str | None, changes: Changes, dismissed: int) -> Coverage:
    changed = changes.agents
    skipped = files.skipped(db)
    read = Counter(languages.of(path).name for path in files.load(db, None) if not files.is_within(path, skipped))
    del read[languages.TEXT.name]
    callers = possible.callers_of_each(db, changed)
    return {
        "files": read.total(),
        "skipped": [{"path": path, "reason": reason} for path, reason in skipped.items()],
        "baseline": len(broken_calls.baseline(db)),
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


def _removed_files(project: Project, commit: str) -> list[str]:
    options = ("--name-only", "--relative", "--no-renames", "--diff-filter=D", "-z")
    paths = git.run(project.root, "diff-index", *options, commit).decode(errors="replace").split("\0")[:-1]
    return [path for path in paths if not languages.is_source(path) and not path.endswith(_PROSE)]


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

    # What is left out on purpose is no gap, and is listed only on request.
    skipped = [each for each in coverage["skipped"] if most is None or "`track_anyway`" not in each["reason"]]
    said = [
        " ".join([_checked(coverage, len(coverage["skipped"]) - len(skipped)), *_hidden(coverage), *_limits(coverage)])
    ]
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
        said.append(f"Moved or deleted, and Remora does not follow their uses: {listed(coverage['removed_files'])}.")
    if names := listed(coverage["other_projects"]):
        said.append(f"Projects of their own, whose guards are checked only with `--project`: {names}.")
    if coverage["cut_short"]:
        said.append(f"Linked only in part, since the work budget ran out: {listed(coverage['cut_short'])}.")
    if coverage["checkers_left_out"]:
        said.append(coverage["checkers_left_out"])
    return said


def _checked(coverage: Coverage, foreign: int) -> str:
    ran = ", ".join(f"`{run['command']}`" for run in coverage["checkers"] if not run["failure"])
    left_out = f" (not {counted(foreign, 'vendored or built path')})" if foreign else ""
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
