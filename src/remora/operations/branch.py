"""What a branch did, by definition: the registry at the merge base, compared with the present one."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from remora.links import gaps
from remora.project import Project, git, unread_code
from remora.registry.plan import Action
from remora.registry.tables import agents, files, sources
from remora.registry.tables.agents import Agent

COSMETIC = ["cosmetic"]
_FORWARD = {"created": ["removed"], "restored": ["removed"], "removed": ["created"]}
"""What happened, by what the way back to the base had to do."""
_NOTES = "swarm/notes/"


class Change(NamedTuple):
    agent: Agent
    """As it is now, or as it was if it is removed."""
    old: Agent | None
    kinds: list[str]

    @property
    def old_fqn(self) -> str | None:
        return self.old.fqn if self.old and self.old.fqn != self.agent.fqn else None


def changes(db: sqlite3.Connection, earlier: sqlite3.Connection, actions: Sequence[Action]) -> list[Change]:
    """By file and line. `actions` are those that took `earlier` back to the base."""
    backward = {action.agent_id: action.kinds for action in actions if action.kinds not in ([], ["shifted"])}
    before, now = ({agent.agent_id: agent for agent in agents.with_ids(each, backward)} for each in (earlier, db))
    unreadable = files.skipped(db)
    found = []
    for agent_id, undone in backward.items():
        kinds = _FORWARD.get(undone[0], undone)
        if kinds == ["created"]:
            found.append(Change(now[agent_id], None, kinds))
        elif kinds != ["removed"]:
            found.append(Change(now[agent_id], before[agent_id], kinds))
        # A fresh clone has no agents for a file that does not parse, which does not mean that its code is gone.
        elif not files.is_within(before[agent_id].file_path, unreadable):
            found.append(Change(before[agent_id], before[agent_id], kinds))
    return sorted(found, key=place)


def place(change: Change) -> tuple[str, int, int]:
    return change.agent.file_path, change.agent.start_line, len(change.agent.fqn)


def cosmetic(db: sqlite3.Connection, earlier: sqlite3.Connection, real: Sequence[Change]) -> Iterator[Change]:
    """The agents of which only comments or layout changed. A file stands for the order of its definitions too."""
    changed = {change.agent.agent_id for change in real}
    touched = {each.file_path for change in real for each in (change.agent, change.old) if each}
    records = files.load(earlier, None)
    for path, record in files.load(db, None).items():
        if path not in records or records[path].source_digest == record.source_digest:
            continue
        before, now = _own_lines(earlier, path), _own_lines(db, path)
        kept = [agent_id for agent_id in now if agent_id in before and agent_id not in changed]
        differing = [agent_id for agent_id in kept if before[agent_id][1] != now[agent_id][1]]
        for agent_id in differing or (kept[:1] if path not in touched else ()):
            yield Change(now[agent_id][0], before[agent_id][0], COSMETIC)


def _own_lines(db: sqlite3.Connection, path: str) -> dict[str, tuple[Agent, list[str]]]:
    """Each agent of a file, by id, with its lines that belong to nothing nested in it."""
    lines, present = sources.of_file(db, path).split("\n"), agents.active_in(db, path)
    owners = {row: each.agent_id for each in present for row in range(each.start_line - 1, each.end_line)}
    holders = {each.parent_id for each in present} | {each.agent_id for each in present if each.node_type == "file"}
    found: dict[str, tuple[Agent, list[str]]] = {each.agent_id: (each, []) for each in present}
    for row, line in enumerate(lines):
        # The blank lines between definitions come and go with those.
        if row in owners and (line.strip() or owners[row] not in holders):
            found[owners[row]][1].append(line)
    return found


def changed_paths(project: Project, commit: str) -> list[str]:
    """The files that git tracks, now or at the commit, and whose content differs."""
    # With --name-only, git would also list a file that was merely touched.
    listed = git.run(project.root, "diff-index", "--numstat", "--relative", "--no-renames", "-z", commit)
    return [entry.split("\t", 2)[2] for entry in os.fsdecode(listed).split("\0") if entry]


def unread(project: Project, db: sqlite3.Connection, earlier: sqlite3.Connection, commit: str | None) -> list[str]:
    """Sentences on the changed files whose changes Remora cannot tell by definition."""
    paths = [path for path in changed_paths(project, commit) if not path.startswith(_NOTES)] if commit else []
    paths += unread_code.untracked(project, unread_code.paths(project)) if commit else []
    skipped, old_records = files.skipped(db), files.load(earlier, None)
    broken = {path for path in paths if files.is_within(path, skipped)}
    broken |= {path for path in paths if path in old_records and old_records[path].error}
    read = agents.ids_at(db, paths).keys() | agents.ids_at(earlier, paths).keys()
    found = []
    if broken:
        found.append(f"These changed, but are skipped now or at the base: {gaps.some(sorted(broken))}.")
    if others := [path for path in paths if path not in read and path not in broken]:
        found.append(f"These changed too, but have no agents: {gaps.some(others)}.")
    return found
