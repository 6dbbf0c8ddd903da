"""The uses and overrides that a function's new signature has left behind."""

from functools import cached_property

from remora import languages
from remora.base import fqns
from remora.breaks.common import is_common
from remora.breaks.model import Sighting, Surroundings, Verdict
from remora.breaks.noticing import uses_member
from remora.breaks.search import MOST_FILES, Found
from remora.languages.seam import Mention
from remora.links import possible
from remora.registry.tables import agents, link_store, sources
from remora.registry.tables.agents import Agent

_CONSTRUCTORS = ("__init__", "__new__", "constructor")
"""These need not take what their bases' do."""


class SignatureChange:
    def __init__(self, function: Agent, before: str, around: Surroundings) -> None:
        self._function, self._before, self._around, self._db = function, before, around, around.db
        self._now = sources.signature_of(self._db, function.agent_id)
        self._mentions = languages.named(function.language).mentions
        self._is_method = function.node_type == "method"

    def files_to_read(self) -> set[str]:
        """None for the usual change, a new optional parameter of a function that nothing overrides."""
        if not (self._mentions.may_break_uses(self._before, self._now) or self._overrides):
            return set()
        paths = sorted(set(map(fqns.path_of, self._users | self._possible_callers)))
        return {path for path in paths[:MOST_FILES] if not self._around.is_proven(path, self._function.name)}

    def judge(self, found: Found) -> Verdict:
        if self._now == self._before:
            return Verdict(is_undone=True)
        uses = [(path, each) for path, mentions in found.items() for each in mentions if self._means_it(path, each)]
        label, sightings = fqns.label(self._function.fqn), []
        for path, each in uses:
            # A use that an override still suits may be meant for that.
            if (why := self._wrong_use(self._now, each)) and not self._may_mean_override(path, each):
                sightings.append(Sighting(path, each.line, f"uses `{each.name}` as before, but {label} {why}"))
        for override, signature in self._overrides:
            if why := self._mentions.wrong_override(self._before, self._now, signature, (each for _, each in uses)):
                words = f"{why}, unlike {label}, which it overrides"
                sightings.append(Sighting(override.file_path, override.start_line, words))
        return Verdict(sightings)

    def _wrong_use(self, signature: str, use: Mention) -> str | None:
        return self._mentions.wrong_use(self._before, signature, use, self._is_method)

    def _may_mean_override(self, path: str, use: Mention) -> bool:
        user = self._around.enclosing(path, use.line)
        is_resolved = user is not None and user.fqn in self._users
        return not is_resolved and not all(self._wrong_use(signature, use) for _, signature in self._overrides)

    def _means_it(self, path: str, mention: Mention) -> bool:
        is_use = mention.role in ("member", "inherited") or (mention.role == "name" and not self._is_method)
        user = self._around.enclosing(path, mention.line) if is_use else None
        if user is None or (mention.package and mention.package not in self._around.packages):
            return False
        if user.fqn in self._users:
            # It may use a namesake too, and which of its uses is which is not stored.
            has_others = self._around.links_to(user, mention.name) != [self._function.fqn]
            return not has_others and (user.fqn not in self._unresolved or user.fqn in self._possible_callers)
        return user.fqn in self._possible_callers and mention.role == "member"

    @cached_property
    def _users(self) -> set[str]:
        return {source for _, source, kinds in link_store.incoming(self._db, [self._function.fqn]) if kinds != "i"}

    @cached_property
    def _unresolved(self) -> set[str]:
        return set(possible.callers_of_each(self._db, [self._function]).get(self._function.agent_id, ()))

    @cached_property
    def _possible_callers(self) -> set[str]:
        """Only where the name can hardly mean anything else."""
        name, family = self._function.name, languages.named(self._function.language).family
        if is_common(name) or uses_member(sources.fingerprint_of(self._db, self._function.agent_id), name):
            return set()
        own = {self._function.fqn, *(override.fqn for override, _ in self._overrides)}
        namesakes = self._around.named(name)
        has_strangers = any(
            each.fqn not in own and languages.named(each.language).family == family for each in namesakes
        )
        return set() if has_strangers else self._unresolved

    @cached_property
    def _overrides(self) -> list[tuple[Agent, str]]:
        """Each with its signature."""
        if not self._is_method or self._function.name in _CONSTRUCTORS:
            return []
        subclasses = self._around.descendants(fqns.parent(self._function.fqn))
        found = agents.active_among(self._db, [fqns.child(each, self._function.name) for each in subclasses])
        return [(each, sources.signature_of(self._db, each.agent_id)) for each in found]
