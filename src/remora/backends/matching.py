"""Pairing this clone's agents with a backend's entries.

Equal ids prove nothing, since every clone derives its own from names.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from remora.backends.clone import Clone, Local, is_slight, likeness
from remora.backends.entries import Binding, Entry
from remora.backends.news import is_ahead
from remora.base import fqns
from remora.registry.tables.lookup import ids_for

_ALIKE = 0.45


class Move(NamedTuple):
    """The change of an agent's code from one id to another."""

    old_id: str
    new_id: str
    takes_memory: bool
    """Whether the memory goes along. If not, the team knows the old id as another agent, which keeps it."""
    leaves_alias: bool


def match(clone: Clone, entries: Sequence[Entry]) -> tuple[dict[Local, Entry], list[Move]]:
    """The entry of each active agent that has one, and the ids that must change."""
    matching = _Matching(clone, entries)
    matching.keep_confirmed()
    if matching.rest:
        matching.by_bindings()
        matching.by_likeness()
        matching.by_family()
    return matching.pairs, list(matching.moves())


class _Matching:
    def __init__(self, clone: Clone, entries: Sequence[Entry]) -> None:
        self._clone = clone
        self._entries = sorted(entries, key=lambda entry: (not entry.is_live, entry.rank))
        self._by_id = {alias: entry for entry in self._entries for alias in entry.aliases}
        self._by_id |= {entry.agent_id: entry for entry in self._entries}
        self._taken: set[str] = set()
        self._displaced: dict[Local, Entry] = {}
        self.pairs: dict[Local, Entry] = {}

    @property
    def rest(self) -> list[Local]:
        return [agent for agent in self._clone.active if agent not in self.pairs]

    def keep_confirmed(self) -> None:
        """An id that was agreed on stays, unless the team knows this very code as another agent's."""
        owners = {entry.binding: entry for entry in reversed(self._entries)}
        placed = {owners[agent.binding].agent_id for agent in self._clone.active if agent.binding in owners}
        for each in self._entries:
            for binding in each.past if each.agent_id not in placed else ():
                owners.setdefault(binding, each)
        confirmed = [
            (agent, entry)
            for agent in self._clone.active
            if agent.created is not None
            and (entry := self._by_id.get(agent.agent_id))
            and (entry.agent_id != agent.agent_id or entry.created == agent.created)
        ]
        for agent, entry in sorted(confirmed, key=lambda pair: pair[0].agent_id != pair[1].agent_id):
            if owners.get(agent.binding, entry) is not entry and not self._knows_better(agent, entry):
                self._displaced[agent] = entry
            elif entry.agent_id not in self._taken:
                self._pair(agent, entry)

    def by_bindings(self) -> None:
        """Pair agents with entries that share an (fqn, hash) with them, current ones before past ones."""
        now: defaultdict[Binding, list[Entry]] = defaultdict(list)
        ever: defaultdict[Binding, list[Entry]] = defaultdict(list)
        for entry in self._free():
            now[entry.binding].append(entry)
            for binding in entry.bindings:
                ever[binding].append(entry)
        for index, with_past in ((now, False), (ever, False), (ever, True)):
            for agent in (each for each in self.rest if not (with_past and each in self._displaced)):
                bindings = agent.past if with_past else (agent.binding,)
                is_free = agent in self._displaced
                found = (e for b in bindings for e in index.get(b, ()) if is_free or not self._is_ruled_out(e, b))
                self._pair_first_free(agent, found)
        for agent, entry in self._displaced.items():
            if agent not in self.pairs:
                self._pair_first_free(agent, [entry])

    def by_likeness(self) -> None:
        """Pair code whose version was never shared: under a name that the entry has had, then renamed, then moved."""
        by_name: defaultdict[str, list[Entry]] = defaultdict(list)
        for entry in self._free():
            for fqn in {fqn for fqn, _ in entry.bindings}:
                by_name[fqn].append(entry)
        for agent in self.rest:
            self._pair_first_free(
                agent, (entry for entry in by_name.get(agent.fqn, ()) if self._is_alike(agent, entry))
            )
        self._by_unique(lambda each: (each.hash, fqns.is_file(each.fqn)))
        self._by_unique(lambda each: _short_name(each.fqn))

    def by_family(self) -> None:
        """A class or a file follows what it holds, and whatever is left keeps its name under its parent."""
        at = {entry.fqn: entry for entry in reversed(self._free()) if entry.is_live}
        here = {agent.fqn for agent in self._clone.active}
        children: defaultdict[str | None, list[Local]] = defaultdict(list)
        for agent in self._clone.active:
            children[agent.parent_id].append(agent)
        for agent in reversed(self.rest):
            votes = Counter(
                fqns.parent(self.pairs[each].fqn) for each in children[agent.agent_id] if each in self.pairs
            )
            for fqn, count in votes.most_common(1) if agent.is_founder else ():
                is_vacant = fqn not in here and agent.fqn not in at and fqns.is_file(fqn) == fqns.is_file(agent.fqn)
                if is_vacant and fqn in at and 2 * count > len(children[agent.agent_id]):
                    self._pair_first_free(agent, [at[fqn]])
        for agent in self.rest:
            names = [agent.fqn]
            if (parent := self._clone.agents.get(agent.parent_id or "")) and parent in self.pairs:
                names.insert(0, self.pairs[parent].fqn + fqns.suffix(parent.fqn, agent.fqn))
            self._pair_first_free(
                agent, (at[fqn] for fqn in names if fqn in at and not self._is_ruled_out(at[fqn], (fqn, None)))
            )

    def moves(self) -> Iterable[Move]:
        used = {*self._by_id, *self._clone.agents, *self._clone.aliases, *self._clone.retired}
        for agent in self._clone.active:
            entry, old_id = self.pairs.get(agent), agent.agent_id
            if entry is None and old_id in self._by_id:
                new_id = next(each for each in ids_for(agent.fqn) if each not in used)
            elif entry is not None and entry.agent_id != old_id:
                new_id = entry.agent_id
            else:
                continue
            is_vacant = self._by_id.get(old_id, entry) is entry
            yield Move(old_id, new_id, self._displaced.get(agent, entry) is entry, is_vacant)

    def _knows_better(self, agent: Local, entry: Entry) -> bool:
        """Whether the agent keeps `entry`, although the team knows its code as another agent's.

        It does if this clone followed the code from where the entry stands, or if the code is too slight to tell two
        agents apart.
        """
        if is_ahead(agent, entry):
            return agent.was_at(entry.fqn) and (entry.is_live or agent.binding in entry.bindings)
        return agent.binding in entry.bindings and is_slight(self._clone.sketch(agent))

    def _by_unique(self, key: Callable[[Local | Entry], object]) -> None:
        """Pair an agent and an entry that are alike, and are the only free ones with their `key`.

        Code that came after the first scan is left out: had it been another agent's, the pass would have seen that.
        """
        entries, agents = defaultdict(list), defaultdict(list)
        for entry in self._free():
            entries[key(entry)].append(entry)
        for agent in self.rest:
            agents[key(agent)].append(agent)
        for value, (agent, *others) in agents.items():
            if agent.is_founder and not others and len(entries[value]) == 1:
                entry = entries[value][0]
                if entry.is_live and not is_slight(entry.sketch) and self._is_alike(agent, entry):
                    self._pair_first_free(agent, [entry])

    def _is_alike(self, agent: Local, entry: Entry) -> bool:
        if self._is_ruled_out(entry, (agent.fqn, None)):
            return False
        return likeness(self._clone.sketch(agent), entry.sketch) >= _ALIKE

    def _is_ruled_out(self, entry: Entry, place: tuple[str, str | None]) -> bool:
        """Whether a pass or a user has already refused the entry's agent for `place`, an fqn and perhaps a hash.

        So it is if that agent is an orphan here, and has been in this place or is kept apart from it.
        """
        orphan = self._clone.agents.get(entry.agent_id)
        if orphan is None or orphan.is_active:
            return False
        fqn, code_hash = place
        return fqn in orphan.kept_apart or (orphan.was_at(fqn) if code_hash is None else place in orphan.bindings)

    def _free(self) -> list[Entry]:
        return [entry for entry in self._entries if entry.agent_id not in self._taken]

    def _pair_first_free(self, agent: Local, entries: Iterable[Entry]) -> None:
        if entry := next((each for each in entries if each.agent_id not in self._taken), None):
            self._pair(agent, entry)

    def _pair(self, agent: Local, entry: Entry) -> None:
        self.pairs[agent] = entry
        self._taken.add(entry.agent_id)


def _short_name(fqn: str) -> tuple[bool, str]:
    """Whether `fqn` is a file's, and its last name."""
    names = fqns.names_of(fqn)
    return (False, names[-1]) if names else (True, fqn.rpartition("/")[2])
