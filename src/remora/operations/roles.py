"""Listing, adding, trying and trusting a project's roles."""

import os
import sqlite3
import time
import tomllib
from collections.abc import Callable, Iterable
from difflib import get_close_matches, unified_diff
from importlib import resources
from pathlib import Path
from typing import TypedDict

from remora.base.clock import iso_time
from remora.base.errors import RemoraError
from remora.base.events import Change, Event
from remora.base.passwords import masked
from remora.base.regular_files import read_or_empty
from remora.links import graph
from remora.operations.access import caught_up
from remora.project import Project, trust
from remora.registry import refs
from remora.registry.tables import inbox
from remora.registry.tables.agents import Agent
from remora.turns import roles
from remora.turns.effects import Effects, EffectsJson
from remora.turns.roles import Role, RoleJson
from remora.turns.snapshot import Snapshot

_SHIPPED = resources.files("remora.turns.shipped")


class RoleOverview(TypedDict):
    """All that `remora trust` would allow."""

    trusted: bool
    changed: list[str]
    """What differs since the project was last trusted."""
    roles: list[RoleJson]
    errors: list[str]
    files: list[str]
    settings: dict[str, object]
    has_model: bool


class Revocation(TypedDict):
    trusted: bool
    revoked: bool
    """False if the project was not trusted."""


class ShippedRole(TypedDict):
    name: str
    description: str
    needs_model: bool
    added: bool


class AddedRole(TypedDict):
    name: str
    written: list[str]
    needs_model: bool


class RoleTrial(EffectsJson):
    role: str
    agent_id: str
    fqn: str
    covered: bool
    """Whether the role's `agents` include this one."""
    skipped: str | None
    """Why the role had nothing to do."""
    events: list[Event]
    diff: str | None


def list_roles(project: Project) -> RoleOverview:
    return _overview(project, trust.survey(project.root))


def grant_trust(project: Project, approve: Callable[[RoleOverview], None]) -> RoleOverview:
    """`approve` sees what is to be allowed, and raises to refuse. A change made meanwhile is not trusted."""
    survey = trust.survey(project.root)
    overview = _overview(project, survey)
    approve(overview)
    trust.grant(project.root, survey)
    return {**overview, "trusted": True, "changed": []}


def revoke_trust(project: Project) -> Revocation:
    return {"trusted": False, "revoked": trust.revoke(project.root)}


def shipped_roles(project: Project) -> list[ShippedRole]:
    return [
        {
            "name": name,
            "description": text.partition("\n")[0].removeprefix("#").strip(),
            "needs_model": "prompt" in tomllib.loads(text),
            "added": os.path.lexists(project.root / trust.ROLES / f"{name}.toml"),
        }
        for name, text in _shipped().items()
    ]


def add_role(project: Project, name: str) -> AddedRole:
    """Copy a shipped role's files. One that is there already stays as it is."""
    shipped = _shipped()
    if name not in shipped:
        raise RemoraError(f"No shipped role is called '{name}'. {_choices(name, shipped)}")
    table = tomllib.loads(shipped[name])
    files = {}
    if handler := table.get("python", "").rpartition(":")[0]:
        files[handler] = (_SHIPPED / handler.rpartition("/")[2]).read_bytes()
    files[f"{trust.ROLES}/{name}.toml"] = shipped[name].encode()
    for path, content in files.items():
        target = project.root / path
        if not Path(os.path.realpath(target.parent)).is_relative_to(project.root):
            raise RemoraError(f"{target.parent} is a link out of the project. Make it an ordinary folder.")
        if os.path.lexists(target) and read_or_empty(target).splitlines() != content.splitlines():
            raise RemoraError(f"{path} exists, and differs from the shipped one. Move it away to get a fresh copy.")
    written = [path for path in files if not os.path.lexists(project.root / path)]
    for path in written:
        try:
            (project.root / path).parent.mkdir(parents=True, exist_ok=True)
            with open(project.root / path, "xb") as file:
                file.write(files[path])
        except OSError as error:
            raise RemoraError(f"Cannot write {path}: {error.strerror}. Mend that and try again.") from error
    return {"name": name, "written": written, "needs_model": "prompt" in table}


def try_role(project: Project, name: str, ref: str, message: str | None = None) -> RoleTrial:
    """Run a role once, whatever its `agents` and `on` say, and keep nothing but the count of tokens."""
    from remora.turns import views

    role = trusted_role(project, name)
    with caught_up(project) as db:
        agent = refs.resolve(db, project, ref)
        if agent.status != "active":
            raise RemoraError(f"The code of {agent.fqn} has been removed. Name code that exists.")
        snapshot = views.snapshot_of(project, db, agent, *_occasion(db, role, agent, message))
        return trial(project, db, role, agent, snapshot)


def trial(project: Project, db: sqlite3.Connection, role: Role, agent: Agent, snapshot: Snapshot) -> RoleTrial:
    import anyio

    from remora.proposals import rewrites
    from remora.turns import runners

    if lacks := role.lacks(snapshot.agent):
        effects = Effects()
    elif role.needs_model:
        effects = _try_model(project, db, role, snapshot)
    else:
        effects = anyio.run(runners.run_local, project, role, snapshot)
    diff, is_untested = None, role.runs_tests and not snapshot.agent.has_tests
    if effects.rewrite and not effects.error:
        try:
            new = rewrites.check(snapshot.agent, effects.rewrite["source"])
            lines = (text.removesuffix("\n").split("\n") for text in (snapshot.agent.source, new))
            diff = "\n".join(unified_diff(next(lines), next(lines), agent.fqn, agent.fqn, lineterm=""))
        except RemoraError as error:
            effects.error = f"Its proposal is refused: {error}"
    return {
        **effects.to_json(),
        "role": role.name,
        "agent_id": agent.agent_id,
        "fqn": agent.fqn,
        "covered": role.covers(agent),
        "skipped": lacks and f"it has no {lacks}{', so it is not tested' if is_untested else ''}",
        "events": snapshot.events,
        "diff": diff,
    }


def _overview(project: Project, survey: trust.Survey) -> RoleOverview:
    found = roles.load(project, survey)
    return {
        "trusted": found.trusted,
        "changed": trust.changed(project.root, survey),
        "roles": [role.to_json() for role in found.roles],
        "errors": found.errors,
        "files": sorted(survey.files.keys() - {*survey.roles}),
        "settings": {key: masked(each) if isinstance(each, str) else each for key, each in survey.settings.items()},
        "has_model": project.settings.has_model or bool(survey.settings.keys() & {"model", "turns_url"}),
    }


def _shipped() -> dict[str, str]:
    files = sorted((file for file in _SHIPPED.iterdir() if file.name.endswith(".toml")), key=lambda file: file.name)
    return {file.name.removesuffix(".toml"): file.read_text(encoding="utf-8") for file in files}


def _choices(name: str, names: Iterable[str]) -> str:
    if not (names := list(names)):
        return "See `remora roles add`."
    nearest = get_close_matches(name[:80], names, n=1)
    return (f"Did you mean '{nearest[0]}'? " if nearest else "") + f"The choices are {', '.join(names)}."


def trusted_role(project: Project, name: str) -> Role:
    name = name.removeprefix(f"{trust.ROLES}/").removesuffix(".toml")
    found = roles.load(project)
    by_name = {role.name: role for role in found.roles}
    if name not in by_name:
        if fault := next((error for error in found.errors if error.startswith(f"{trust.ROLES}/{name}.toml")), None):
            raise RemoraError(fault)
        advice = f"Add it with `remora roles add {name}`." if name in _shipped() else _choices(name, by_name)
        raise RemoraError(f"This project has no role called '{name}'. {advice}")
    if not found.trusted:
        changed = trust.changed(project.root, trust.survey(project.root))
        cause = f"Trust has lapsed, since {changed[0]} changed" if changed else "This project's roles are not trusted"
        raise RemoraError(f"{cause}. Run `remora trust` first.")
    return by_name[name]


def _occasion(db: sqlite3.Connection, role: Role, agent: Agent, message: str | None) -> tuple[list[Event], str | None]:
    """The waiting events that the role would answer, with the old source. Without any, an event is made up."""
    waiting = [(each.event, each.old_source) for each in inbox.of_agent(db, agent.agent_id)]
    if message is None and (real := [each for each in waiting if role.applies(agent, [each[0]])]):
        return [event for event, _ in real], next((old for _, old in real if old), None)
    kind = "message" if message is not None else role.on[0]
    return [_made_up_event(db, agent, kind, message)], None


def _made_up_event(db: sqlite3.Connection, agent: Agent, kind: str, message: str | None) -> Event:
    now = iso_time(time.time())
    if kind == "message":
        return {
            "seq": 0,
            "time": now,
            "cause": "save",
            "depth": 0,
            "type": "AgentMessageEvent",
            "from_agent": None,
            "from_fqn": None,
            "to_agent": agent.agent_id,
            "text": message or "This is a trial.",
            "tags": [],
        }
    if kind == "dependency_changed":
        linked = graph.of_agent(db, agent.agent_id)
        other = next(iter(linked["callees"] + linked["bases"]), agent)
        dependency = Change(agent_id=other.agent_id, fqn=other.fqn, old_fqn=None, kinds=["signature"])
        return {
            "seq": 0,
            "time": now,
            "cause": "save",
            "depth": 0,
            "type": "DependencyChangedEvent",
            "path": other.file_path,
            "dependency": dependency,
            "agents": [agent.agent_id],
        }
    return change_event(agent, [kind])


def change_event(agent: Agent, kinds: list[str], old_fqn: str | None = None) -> Event:
    """An event that is in no log."""
    return {
        "seq": 0,
        "time": iso_time(time.time()),
        "cause": "save",
        "depth": 0,
        "type": "ContentChangedEvent",
        "path": agent.file_path,
        "changes": [Change(agent_id=agent.agent_id, fqn=agent.fqn, old_fqn=old_fqn, kinds=kinds)],
    }


def _try_model(project: Project, db: sqlite3.Connection, role: Role, snapshot: Snapshot) -> Effects:
    import anyio

    from remora.turns import budget, views
    from remora.turns.model.runner import ModelSettings, run_model

    model = ModelSettings.of(project.settings, role.timeout)
    if model is None:
        raise RemoraError(f"The role {role.name} needs a model. Name one in REMORA_MODEL, as provider:name.")
    if (limit := budget.remaining(project, db)) <= 0:
        raise RemoraError(budget.refusal(project))
    around = views.LocalSurroundings(project)
    with budget.metered(db) as meter:
        told = around.with_reasons(snapshot)
        return anyio.run(lambda: run_model(model, told, around, prompt=role.prompt, token_limit=limit, meter=meter))
