"""Likely breaks: the lines that a noticed change probably does not survive.

They are judged anew from the kept mentions whenever someone asks, so that one clears as soon as it is mended.
"""

import json
import sqlite3
import time
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from remora import languages
from remora.base import fqns
from remora.base.sqlite import joined_transaction
from remora.breaks import members, overrides, search, top_level, unlinked
from remora.breaks.lost import Lost
from remora.breaks.model import Surroundings, Verdict
from remora.breaks.modules import Modules
from remora.breaks.signatures import SignatureChange
from remora.project import Project, git
from remora.registry.tables import agents, noticed
from remora.registry.tables.noticed import Noticed

_QUIET_SECONDS = 24 * 3600
_QUIET_KEPT = 200
"""For how long, and how many, changes with no use left are kept, so that an undo or a merge is still caught."""


class LikelyBreak(NamedTuple):
    key: str
    """The same after the user shifts, moves or is renamed."""
    agent_id: str | None
    fqn: str
    file_path: str
    line: int
    message: str
    target_path: str
    """The file that changed."""


def current(project: Project, db: sqlite3.Connection) -> list[LikelyBreak]:
    """One for each changed name and each agent that uses it. A file that has no agents counts as one."""
    around = Surroundings(db)
    found: dict[tuple[str, str], LikelyBreak] = {}
    for change, verdict in _verdicts(project, around).items():
        for path, line, words in sorted(verdict.sightings):
            user = around.enclosing(path, line)
            agent_id, fqn = (user.agent_id, user.fqn) if user else (None, path)
            key = f"likely {agent_id or path} {search.name_of(change)}"
            place = (agent_id, fqn, path, line)
            each = LikelyBreak(key, *place, f"{fqns.label(fqn)} {words}", fqns.path_of(change.successor or change.fqn))
            found.setdefault((fqn, key), each)
    # One string may name both a file and what was in it.
    return list(
        {(each.file_path, each.line, each.message.partition(", but")[0]): each for each in found.values()}.values()
    )


def not_looked_for(project: Project, db: sqlite3.Connection) -> list[str]:
    """The names, such as `Cart.get`, that are gone since the last commit and whose uses look like those of others."""
    heads = ("", git.head(project.root))
    verdicts = _verdicts(project, Surroundings(db))
    return sorted(
        {fqns.label(each.fqn) for each, verdict in verdicts.items() if verdict.is_unsure and each.head in heads}
    )


def take_over(db: sqlite3.Connection, replayed: sqlite3.Connection, head: str) -> None:
    """Add the changes since `head` that a replay has noticed, and that a first scan came too late to see."""
    changes = noticed.load(replayed)
    known = {each.agent_id for each in agents.with_ids(db, {each.agent_id for each in changes if each.agent_id})}
    noticed.add(db, [replace(each, head=head) for each in changes if each.agent_id is None or each.agent_id in known])


def _verdicts(project: Project, around: Surroundings) -> dict[Noticed, Verdict]:
    db = around.db
    changes = noticed.load(db)
    if not changes:
        return {}
    kept = {each: json.dumps(each.files) for each in changes}
    unsearched = noticed.unsearched(db)
    ids = {each.agent_id for each in changes if each.agent_id}
    subjects = {each.agent_id: each for each in agents.with_ids(db, ids) if each.status == "active"}
    functions: dict[Noticed, SignatureChange] = {}
    abstract: dict[Noticed, Verdict] = {}
    owners = {each: fqns.path_of(each.fqn) for each in changes if each.agent_id is None}
    for each in changes:
        if subject := subjects.get(each.agent_id or ""):
            if each.sort == "abstract":
                abstract[each] = Verdict(list(overrides.lacking(subject, around)))
            elif each.signature:
                functions[each] = SignatureChange(subject, each.signature, around)
            else:
                owners[each] = subject.fqn
    search.extend(project, db, list(owners), unsearched)
    wanted = {each: function.files_to_read() for each, function in functions.items()}
    wanted |= {each: _files_of(each, owner, around) for each, owner in owners.items()}
    found = search.mentions(project, db, wanted)
    verdicts = abstract | {each: function.judge(found[each]) for each, function in functions.items()}
    modules = Modules(project, db)
    verdicts |= {each: _judge(Lost(each, owner, found[each], around), modules) for each, owner in owners.items()}
    outdated = [each for each in verdicts if json.dumps(each.files) != kept[each]]
    _store(db, outdated, _settled(changes, verdicts), max(unsearched.values(), default=0))
    return verdicts


def _files_of(change: Noticed, owner: str, around: Surroundings) -> set[str]:
    named = change.files if change.files and len(change.files) <= search.MOST_FILES else ()
    homes = [] if change.sort == "file" else [owner, *around.ancestors(owner)]
    return {*named, *map(fqns.path_of, [*change.users, *homes])}


def _judge(lost: Lost, modules: Modules) -> Verdict:
    if lost.change.sort == "file":
        verdict = top_level.judge_file(lost)
        verdict.sightings += unlinked.module_uses(lost, modules)
        return verdict
    if lost.change.sort == "fixture":
        return top_level.judge_fixture(lost)
    if not fqns.is_file(fqns.parent(lost.change.fqn)):
        return members.judge(lost)
    return top_level.judge_global(lost) if languages.of(lost.home).has_links else unlinked.judge_global(lost, modules)


def _settled(changes: list[Noticed], verdicts: dict[Noticed, Verdict]) -> list[Noticed]:
    """The changes that need not be kept."""
    quiet = [each for each in changes if each not in verdicts or not verdicts[each].sightings]
    # Those that `not_looked_for` names go last.
    quiet.sort(key=lambda each: each not in verdicts or not verdicts[each].is_unsure)
    oldest = time.time() - _QUIET_SECONDS
    return [
        each
        for at, each in enumerate(quiet)
        if at >= _QUIET_KEPT or each.noticed_at < oldest or (each in verdicts and verdicts[each].is_undone)
    ]


def _store(db: sqlite3.Connection, outdated: list[Noticed], settled: list[Noticed], searched: int) -> None:
    if outdated or settled or searched:
        # It only saves work, so a registry that is busy or read-only is no reason to fail.
        with suppress(sqlite3.OperationalError), joined_transaction(db):
            noticed.store_files(db, outdated)
            noticed.remove(db, settled)
            noticed.mark_searched(db, searched)
