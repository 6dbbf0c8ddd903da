"""What links cannot show, as sentences, so that a short list of callers or tests does not pass for a whole one."""

import sqlite3
from collections.abc import Collection, Iterator, Sequence
from functools import cache, partial

from remora import languages
from remora.base import fqns
from remora.base.wording import counted
from remora.links import possible
from remora.registry.tables import agents, files, link_store
from remora.registry.tables.agents import Agent

_MAX_NAMED = 3


def around(db: sqlite3.Connection, subjects: Collection[Agent]) -> list[str]:
    """Why code may use these agents without a link to show it, apart from their possible callers."""
    found = sorted({reason for agent in subjects if (reason := _why_unlinked(agent))})
    families = {languages.named(agent.language).family for agent in subjects} - {languages.TEXT.family}
    # A folder that cannot be read is skipped too, and may hold any language.
    skipped = [
        path
        for path in (files.skipped(db) if families else ())
        if not languages.is_source(path) or languages.of(path).family in families
    ]
    if skipped:
        found.append(f"Uses in skipped files are missing or out of date: {some(skipped)}.")
    if cut_short := [path for path in possible.cut_short(db) if languages.of(path).family in families]:
        found.append(f"Linking reached its limit of work, and left uses unresolved, in: {some(cut_short)}.")
    methods = [agent for agent in subjects if agent.node_type == "method" and not possible.is_constructor(agent)]
    if special := [each.fqn for each in methods if each.language == "python" and _is_special(each)]:
        found.append(f"Python itself calls special methods, which leaves no link: {some(special)}.")
    if overridden := sorted(set(_overridden_with_callers(db, methods))):
        found.append(f"A call of a base's method may reach an override, and is linked to the base: {some(overridden)}.")
    return found


def some(items: Sequence[str]) -> str:
    """The first few, and how many more there are."""
    rest = len(items) - _MAX_NAMED
    return ", ".join(items[:_MAX_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def of_reach(db: sqlite3.Connection, possible_callers: Collection[str], reached: Collection[Agent]) -> list[str]:
    """Why more code and tests may be reached than these."""
    found = []
    if possible_callers:
        found.append(
            f"The changed code has {counted(len(possible_callers), 'possible caller')}, by name alone. "
            "What they reach, and their tests, are not listed."
        )
    if called := possible.callers_of_each(db, reached):
        names = [agent.fqn for agent in reached if agent.agent_id in called]
        found.append(f"The possible callers of what is reached are not followed: {some(names)}.")
    return found


def _why_unlinked(agent: Agent) -> str | None:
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


def _overridden_with_callers(db: sqlite3.Connection, methods: Collection[Agent]) -> Iterator[str]:
    outgoing = cache(partial(link_store.outgoing, db))

    @cache
    def ancestors(owner: str) -> list[str]:
        found = [owner]
        for each in found:
            path, scope = fqns.split(each)
            found += [base for base, kinds in outgoing(path) if "b" in kinds.get(scope, "") and base not in found]
        return found[1:]

    own = {method.fqn for method in methods}
    places = {fqns.child(base, each.name) for each in methods for base in ancestors(fqns.parent(each.fqn))}
    for target, source, kinds in link_store.incoming(db, agents.ids_at(db, places - own)):
        # A call from an override, as by `super()`, goes to the base for certain.
        if "c" in kinds and fqns.last_name(source) != fqns.last_name(target):
            yield target
