"""The calls and overrides that a function's new signature has left behind."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from remora import languages
from remora.base import fqns
from remora.breaks.common import is_common
from remora.breaks.model import Sighting, Surroundings, Verdict
from remora.breaks.search import Found
from remora.languages.seam import Mention, Mentions
from remora.links import possible
from remora.registry.tables import agents, link_store, sources
from remora.registry.tables.agents import Agent


@dataclass
class Resigned:
    """A function, and the signature that it had."""

    function: Agent
    before: str
    around: Surroundings

    def files_to_read(self) -> set[str]:
        """None for the usual change, a new optional parameter of a function that nothing overrides."""
        may_misfit = self._least_call is not None and not self._only_adds_options
        if not (self._became_async or may_misfit or (self._least_call and self._overrides)):
            return set()
        paths = set(map(fqns.path_of, self._callers | self._possible_callers))
        return {path for path in paths if not self.around.is_proven(path, self.function.name) or self._became_async}

    def judge(self, found: Found) -> Verdict:
        if self._now == self.before:
            return Verdict(is_undone=True)
        calls = [
            (path, each) for path, mentions in sorted(found.items()) for each in mentions if self._means_it(path, each)
        ]
        label = fqns.label(self.function.fqn)
        sightings = list(self._of_overrides([each.call for _, each in calls if each.call]))
        for path, each in calls:
            if self._became_async and each.needs_result:
                sightings.append(Sighting(path, each.line, f"does not await {label}, which is now async"))
            elif self._least_call and each.call and (why := self._new_misfit(each.call)):
                sightings.append(Sighting(path, each.line, f"calls `{each.name}` as before, but {label} now {why}"))
        return Verdict(sightings)

    def _of_overrides(self, calls: list[str]) -> Iterator[Sighting]:
        base = fqns.label(self.function.fqn)
        for override in self._overrides:
            signature, place = self._signature_of(override), (override.file_path, override.start_line)
            if self._became_async and self._language.became_async(signature, self._now):
                yield Sighting(*place, f"is not async, but overrides {base}, which now is")
            for call in [self._least_call, *calls] if self._least_call else ():
                is_new = self._misfit(self.before, call) and not self._misfit(self._now, call)
                if is_new and (why := self._misfit(signature, call)):
                    yield Sighting(*place, f"{why}, unlike {base}, which it overrides")

    def _means_it(self, path: str, mention: Mention) -> bool:
        is_call = mention.role in ("member", "inherited") or (mention.role == "name" and not self._is_method)
        user = self.around.enclosing(path, mention.line) if is_call else None
        if user is None or (mention.package and mention.package not in self.around.packages):
            return False
        if user.fqn in self._callers:
            # It may call a namesake too, and which call is which is not stored.
            has_others = self.around.links_to(user, mention.name) != [self.function.fqn]
            return not has_others and (user.fqn not in self._unresolved or user.fqn in self._possible_callers)
        return user.fqn in self._possible_callers and mention.role == "member"

    def _new_misfit(self, call: str) -> str | None:
        """A call that an override still takes may be meant for that."""
        others = [self._signature_of(each) for each in self._namesakes]
        if self._misfit(self.before, call) or not all(self._misfit(signature, call) for signature in others):
            return None
        return self._misfit(self._now, call)

    def _misfit(self, signature: str, call: str) -> str | None:
        return self._language.misfit(signature, call, self._is_method)

    def _signature_of(self, agent: Agent) -> str:
        return sources.signature_of(self.around.db, agent.agent_id)

    @property
    def _is_method(self) -> bool:
        return self.function.node_type == "method"

    @property
    def _language(self) -> Mentions:
        return languages.named(self.function.language).mentions

    @cached_property
    def _now(self) -> str:
        return self._signature_of(self.function)

    @cached_property
    def _became_async(self) -> bool:
        return self._language.became_async(self.before, self._now)

    @cached_property
    def _least_call(self) -> str | None:
        return self._language.least_call(self.before, self._now, self._is_method)

    @property
    def _only_adds_options(self) -> bool:
        return self._language.only_adds_options(self.before, self._now)

    @cached_property
    def _callers(self) -> set[str]:
        return {source for _, source, kinds in link_store.incoming(self.around.db, [self.function.fqn]) if "c" in kinds}

    @cached_property
    def _unresolved(self) -> set[str]:
        return set(possible.callers_of_each(self.around.db, [self.function]).get(self.function.agent_id, ()))

    @cached_property
    def _possible_callers(self) -> set[str]:
        """Only where the name can hardly mean anything else."""
        owner = fqns.parent(self.function.fqn)
        family = self.around.descendants(owner) | self.around.ancestors(owner) if self._is_method else set()
        has_strangers = any(fqns.parent(each.fqn) not in family for each in self._namesakes)
        return set() if has_strangers or is_common(self.function.name) else self._unresolved

    @cached_property
    def _namesakes(self) -> list[Agent]:
        family = languages.named(self.function.language).family
        return (
            [
                each
                for each in agents.with_name(self.around.db, self.function.name)
                if each.status == "active" and each.agent_id != self.function.agent_id
                if languages.named(each.language).family == family
            ]
            if not is_common(self.function.name)
            else self._overrides
        )

    @cached_property
    def _overrides(self) -> list[Agent]:
        """A constructor need not take what its base's does."""
        name = self.function.name
        if not self._is_method or name in ("__init__", "__new__", "constructor"):
            return []
        subclasses = self.around.descendants(fqns.parent(self.function.fqn))
        return agents.active_among(self.around.db, [fqns.child(each, name) for each in subclasses])
