"""Uses that are linked to a changed definition, and that nothing has compared with its new form."""

import json
import sqlite3
from collections.abc import Sequence
from functools import cache

from remora import languages
from remora.base import fqns
from remora.links import gaps
from remora.registry.tables import agents, link_store, sources
from remora.registry.tables.agents import Agent


def users(earlier: sqlite3.Connection, now: sqlite3.Connection, changed: Sequence[Agent]) -> dict[str, list[str]]:
    """Their users' fqns, by the definition's present fqn. `changed` has the agents as they are in `earlier`."""
    present = {each.agent_id: each for each in agents.with_ids(now, [each.agent_id for each in changed])}
    pairs = [(old, new) for old in changed if (new := present.get(old.agent_id)) and new.status == "active"]

    @cache
    def fields_in(db: sqlite3.Connection, path: str) -> dict[str, set[str]]:
        interface = json.loads(link_store.interface(db, path) or "{}")
        found: dict[str, set[str]] = {}
        for scope, name, sort in languages.of(path).mentions.other_names(path, interface, str, ()):
            if sort == "field":
                found.setdefault(fqns.join(path, scope), set()).add(name)
        return found

    def asks_more(old: Agent, new: Agent) -> bool:
        if not languages.named(new.language).has_links or old.node_type in ("file", "variable"):
            return False
        if "class" in (old.node_type, new.node_type):
            before = fields_in(earlier, old.file_path).get(old.fqn, set())
            return not before.issuperset(fields_in(now, new.file_path).get(new.fqn, ()))
        was, signature = sources.signature_of(earlier, old.agent_id), sources.signature_of(now, new.agent_id)
        return was != signature and languages.named(new.language).mentions.may_break_uses(was, signature)

    stricter = {new.fqn for old, new in pairs if asks_more(old, new)}
    found: dict[str, set[str]] = {}
    for target, source, kinds in link_store.incoming(now, stricter):
        if "n" in kinds:
            found.setdefault(target, set()).add(source)
    # A call of a base's method is compared with that method alone, which is no help if only the override changed.
    overrides = {
        fqns.child(fqns.parent(new.fqn), old.name): new.fqn
        for old, new in pairs
        if gaps.may_override(old) and (new.fqn in stricter or new.name != old.name)
    }
    for place, bases in gaps.called_bases(now, overrides).items():
        for base in bases.keys() - stricter:
            found.setdefault(overrides[place], set()).update(bases[base])
    return {fqn: sorted(found[fqn]) for fqn in sorted(found)}
