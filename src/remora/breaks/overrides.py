"""Subclasses that no longer match their base: a method took a new name on one side, or became abstract."""

from collections.abc import Iterator

from remora import languages
from remora.base import fqns
from remora.breaks.lost import Lost
from remora.breaks.model import Sighting, Surroundings
from remora.breaks.noticing import uses_member
from remora.links import possible
from remora.registry.tables import agents, link_store, sources
from remora.registry.tables.agents import Agent


def left_behind(lost: Lost, descendants: set[str]) -> Iterator[Sighting]:
    """The methods that keep the old name of the one that they overrode, and so are no longer called in its place."""
    if not (lost.is_method and lost.is_renamed and lost.change.successor):
        return
    new_name = fqns.last_name(lost.change.successor)
    for each in lost.namesakes:
        subclass = fqns.parent(each.fqn)
        if subclass not in descendants or agents.active_at(lost.around.db, fqns.child(subclass, new_name)):
            continue
        # One that calls the renamed method knows of it.
        if not uses_member(sources.fingerprint_of(lost.around.db, each.agent_id), new_name):
            yield Sighting(each.file_path, each.start_line, f"no longer overrides anything: {lost.fate}")


def renamed_alone(lost: Lost, ancestors: set[str]) -> Iterator[Sighting]:
    """An override that took a new name without its base, unless that name has a use or overrides something else."""
    db = lost.around.db
    overridden = [each.fqn for each in lost.namesakes if fqns.parent(each.fqn) in ancestors]
    method = agents.active_at(db, lost.change.successor or "") if overridden and lost.is_renamed else None
    if method is None or fqns.parent(method.fqn) != lost.owner:
        return
    overrides_another = any(fqns.parent(each.fqn) in ancestors for each in lost.around.named(method.name))
    if not (overrides_another or any(link_store.incoming(db, [method.fqn])) or possible.callers_of_each(db, [method])):
        words = f"no longer overrides {fqns.label(min(overridden))}, and nothing calls it by its new name"
        yield Sighting(method.file_path, method.start_line, words)


def lacking(method: Agent, around: Surroundings) -> Iterator[Sighting]:
    """The classes that lack an abstract method, and are not meant to be abstract themselves."""
    db, base = around.db, fqns.parent(method.fqn)

    def is_abstract(each: Agent) -> bool:
        return languages.named(each.language).mentions.is_abstract(sources.signature_of(db, each.agent_id))

    # Without `ABC` or its metaclass, Python enforces nothing, and a protocol's subclasses are often protocols.
    lineage = agents.active_among(db, {base, *around.ancestors(base)})
    if not is_abstract(method) or not any("ABC" in sources.fingerprint_of(db, each.agent_id) for each in lineage):
        return
    for subclass in agents.active_among(db, around.descendants(base)):
        others = {subclass.fqn, *around.ancestors(subclass.fqn)} - {base}
        if around.descendants(subclass.fqn) or any(map(is_abstract, agents.children_of(db, subclass))):
            continue
        if not any(around.has_member(each, method.name) or around.has_outside_base(each) for each in others):
            words = f"lacks `{method.name}`, which is now abstract in {fqns.label(base)}"
            yield Sighting(subclass.file_path, subclass.start_line, words)
