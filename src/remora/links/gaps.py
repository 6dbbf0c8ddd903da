"""What links cannot show, as sentences, so that a short list of callers or tests does not pass for a whole one."""

import json
import sqlite3
from collections.abc import Collection, Sequence
from functools import cache

from remora import languages
from remora.base import fqns
from remora.base.wording import counted
from remora.links import possible
from remora.project import Project, foreign_code, unread_code
from remora.registry.tables import files, link_store, sources
from remora.registry.tables.agents import Agent

INDIRECT_TESTS = "Tests that reach code through fixtures, clients or dispatch may be missing."
INDIRECT_USES = (
    "Calls by a framework or by dispatch, and tests that reach code through fixtures or clients, may be missing."
)
_MAX_NAMED = 3
_PROPERTIES = ("property", ".setter", ".deleter")


def around(db: sqlite3.Connection, subjects: Collection[Agent]) -> list[str]:
    """Why code may use these agents without a link to show it, apart from their possible callers."""
    found = sorted({reason for agent in subjects if (reason := _why_unlinked(agent))})
    families = {languages.named(agent.language).family for agent in subjects} - {languages.TEXT.family}
    # A folder that cannot be read is skipped too, and may hold any language.
    skipped = [
        path
        for path, reason in (files.skipped(db).items() if families else ())
        if not foreign_code.is_reason(reason)
        and (not languages.is_source(path) or languages.of(path).family in families)
    ]
    if skipped:
        found.append(f"Uses in skipped files are missing or out of date: {some(skipped)}.")
    if cut_short := [path for path in possible.cut_short(db) if languages.of(path).family in families]:
        found.append(f"Linking reached its limit of work, and left uses unresolved, in: {some(cut_short)}.")
    methods = list(filter(may_override, subjects))
    if special := [each.fqn for each in methods if each.language == "python" and _is_special(each)]:
        found.append(f"Python itself calls special methods, which leaves no link: {some(special)}.")
    if properties := [each.fqn for each in methods if _is_property(db, each)]:
        found.append(f"Uses of a property through an object of unknown type are not listed: {some(properties)}.")
    own = {method.fqn for method in methods}
    if overridden := sorted({base for bases in called_bases(db, own).values() for base in bases} - own):
        found.append(f"A call of a base's method may reach an override, and is linked to the base: {some(overridden)}.")
    return found


def in_unread_code(project: Project, subjects: Collection[Agent]) -> list[str]:
    paths = unread_code.paths(project, {languages.named(agent.language).family for agent in subjects})
    counts = ", ".join(unread_code.in_words(unread_code.by_suffix(paths)))
    return [f"Uses in code that Remora does not read are missing: {counts}."] if paths else []


def uncalled(db: sqlite3.Connection, agent: Agent) -> list[str]:
    """Whoever passes a function on, as in `Depends(get_db)`, is linked to it and is no caller."""
    links = link_store.incoming(db, [agent.fqn]) if agent.status == "active" and agent.node_type != "file" else ()
    users = sorted(source for _, source, kinds in links if "u" in kinds and {"c", "b"}.isdisjoint(kinds))
    return [f"It is passed on or named without a call, which `impact` follows, in: {some(users)}."] if users else []


def some(items: Sequence[str]) -> str:
    """The first few, and how many more there are."""
    rest = len(items) - _MAX_NAMED
    return ", ".join(items[:_MAX_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def of_reach(
    db: sqlite3.Connection, possible_callers: Collection[str], reached: Collection[Agent], *, has_all_tests: bool
) -> list[str]:
    """Why more code and tests may be reached than these."""
    found = []
    if possible_callers:
        found.append(
            f"The changed code has {counted(len(possible_callers), 'possible caller')}, by name alone. "
            + (
                "What they reach is not listed."
                if has_all_tests
                else "What they reach, and their tests, are not listed."
            )
        )
    if called := possible.callers_of_each(db, reached):
        names = [agent.fqn for agent in reached if agent.agent_id in called]
        found.append(f"The possible callers of what is reached are not followed: {some(names)}.")
    return found


def _why_unlinked(agent: Agent) -> str | None:
    if agent.node_type == "variable" and agent.language == "python" and len(fqns.names_of(agent.fqn)) == 1:
        return "The readers of a constant are not listed as callers, though `impact` follows them."
    if agent.node_type == "variable":
        return "Remora does not follow the uses of constants and fields, so what depends on one is unknown."
    if agent.language == "text":
        return "Remora does not follow the uses of text files, so what depends on one is unknown."
    if not languages.named(agent.language).has_links:
        return (
            f"Remora does not resolve links in {agent.language.title()}, "
            "so it knows callers by name alone, and no tests."
        )
    return None


def _is_special(method: Agent) -> bool:
    return languages.named(method.language).features.is_special(method.name)


def _is_property(db: sqlite3.Connection, method: Agent) -> bool:
    described = json.loads(sources.signature_of(db, method.agent_id) or "{}")
    is_decorated = any(str(name).lower().endswith(_PROPERTIES) for name in described.get("decorators", ()))
    return is_decorated or not {"%get", "%set"}.isdisjoint(described.get("header", "").split())


def may_override(agent: Agent) -> bool:
    return agent.node_type == "method" and not possible.is_constructor(agent)


def called_bases(db: sqlite3.Connection, methods: Collection[str]) -> dict[str, dict[str, list[str]]]:
    """For each of these fqns, the methods that it overrides and that have callers, with those callers."""

    @cache
    def bases_in(path: str) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for base, kinds_by_scope in link_store.outgoing(db, path):
            for scope in (scope for scope, kinds in kinds_by_scope.items() if "b" in kinds):
                found.setdefault(fqns.join(path, scope), []).append(base)
        return found

    # Each place is visited once, so that the methods of a deep hierarchy do not each walk to its top.
    overridden: dict[str, list[str]] = {}
    waiting = list(methods)
    for method in waiting:
        if method not in overridden:
            bases = bases_in(fqns.path_of(method)).get(fqns.parent(method), ())
            overridden[method] = [fqns.child(base, fqns.last_name(method)) for base in bases]
            waiting += overridden[method]
    callers: dict[str, list[str]] = {}
    for target, source, kinds in link_store.incoming(db, overridden):
        # A call from an override, as by `super()`, goes to the base for certain.
        if "c" in kinds and fqns.last_name(source) != fqns.last_name(target):
            callers.setdefault(target, []).append(source)
    overriders: dict[str, list[str]] = {}
    for method, places in overridden.items():
        for place in places:
            overriders.setdefault(place, []).append(method)
    found: dict[str, dict[str, list[str]]] = {}
    for base, its_callers in callers.items():
        below = list(overriders.get(base, ()))
        for method in below:
            if base not in found.setdefault(method, {}):
                found[method][base] = its_callers
                below += overriders.get(method, ())
    return {method: found[method] for method in methods if method in found}
