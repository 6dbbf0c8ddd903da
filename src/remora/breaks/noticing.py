"""Recording, within a pass, the names that a change took away and the signatures that it changed.

Nothing is searched here, so that a save stays quick. `breaks.likely` does that when someone asks.
"""

import json
import posixpath
import re
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from remora import languages
from remora.base import fqns
from remora.base.nodes import TOKEN_SEPARATOR, CSTNode, is_on_demand
from remora.breaks.model import Surroundings
from remora.identity import Known
from remora.languages.seam import Interface
from remora.registry.plan import Step
from remora.registry.tables import agents, link_store, noticed
from remora.registry.tables.noticed import Noticed

CHECKOUT = "checkout"
_LARGEST_CHECKOUT = 50
"""When git changes more files than this, it has switched to other work, and brought no edit that is half done."""


def notice(
    db: sqlite3.Connection,
    nodes: Mapping[str, Sequence[CSTNode]],
    steps: Sequence[Step],
    old_text: Callable[[str], str],
    head: str,
) -> None:
    """Call this once the agents are stored, while the links are still the old ones. `head` is `Noticed.head`."""
    if noticed.has_any(db):
        noticed.mark_unsearched(db, nodes)
    if head == CHECKOUT and len(nodes) > _LARGEST_CHECKOUT:
        return
    changed = [
        (old, step.node)
        for step in steps
        if (old := step.old) and old.status == "active" and old.name and not is_on_demand(old.node_type, old.language)
    ]
    # If nothing has moved or gone, code that only shifted says nothing.
    if all(node and node.fqn == old.fqn for old, node in changed):
        changed = [(old, new) for old, new in changed if new and (old.hash, old.signature) != (new.hash, new.signature)]
    change = _Change(db, nodes, changed)
    found = [*change.of_nodes(), *change.of_other_names(old_text)] if changed else []
    found += change.of_abstract(steps) if link_store.has_linked(db) else ()
    if not found:
        return
    users = change.users_of([each.fqn for each in found if not each.signature])
    now = time.time()
    for each in found:
        each.users, each.head, each.noticed_at = users.get(each.fqn, {}), head, now
    noticed.add(db, found)


class _Change:
    def __init__(
        self,
        db: sqlite3.Connection,
        nodes: Mapping[str, Sequence[CSTNode]],
        changed: Sequence[tuple[Known, CSTNode | None]],
    ) -> None:
        self._db, self._nodes, self._changed = db, nodes, changed
        self._places = {old.fqn: node.fqn if node else None for old, node in changed}
        self._unlinked_files = {
            old.fqn for old, _ in changed if old.node_type == "file" and not languages.named(old.language).has_links
        }
        self._with_new_base = {
            node.fqn
            for old, node in changed
            if node and old.node_type == "class" and _words(node.signature) - _words(old.signature)
        }
        self._interfaces: dict[str, Interface] = {}

    def now(self, fqn: str) -> str | None:
        """Where what was at this place is now. None if it was removed."""
        return self._places.get(fqn, fqn)

    def _has_left(self, place: str) -> bool:
        """Whether it is a file that took its names along, where no linker tells who had imported them.

        In Go and Java they are the folder's. Those of a Rust file that moves are still in its module.
        """
        if place not in self._unlinked_files:
            return False
        language, now = languages.of(place), self.now(place)
        return now is None or (language.name != "rust" and posixpath.dirname(now) != posixpath.dirname(place))

    def users_of(self, places: list[str]) -> dict[str, dict[str, str]]:
        links = [(target, source) for target, source, _ in link_store.incoming(self._db, places)]
        hashes = {each.fqn: each.hash for each in agents.active_among(self._db, {source for _, source in links})}
        hashes |= {old.fqn: old.hash for old, _ in self._changed}
        found: dict[str, dict[str, str]] = {}
        for target, source in links:
            if (now := self.now(source)) and source in hashes:
                found.setdefault(target, {})[now] = hashes[source]
        return found

    def of_nodes(self) -> Iterator[Noticed]:
        for old, node in self._changed:
            language = languages.named(old.language)
            if old.node_type == "file":
                if node is None or node.fqn != old.fqn:
                    yield Noticed(None, "file", old.fqn, successor=self.now(old.fqn))
            elif (
                node is None
                or (node.name, fqns.parent(node.fqn)) != (old.name, self.now(fqns.parent(old.fqn)))
                or self._has_left(fqns.parent(old.fqn))
            ):
                code = old.fingerprint if old.node_type == "method" else ""
                # Its base class still has a method that called `super()`.
                if not (node is None and "super" in _words(code)) and not language.testing.is_test(old):
                    sort = "wrapper" if uses_member(code, old.name) else language.mentions.sort_of(old)
                    yield from self._lost(old.fqn, sort, self.now(old.fqn))
            if node and old.node_type == "class" and _words(old.signature) - _words(node.signature):
                yield from self._once_inherited(old, node)
            if node and old.node_type in ("function", "method") and old.signature not in ("", node.signature):
                before, after, mentions = old.signature, node.signature, language.mentions
                if mentions.may_break_uses(before, after) or mentions.may_break_overrides(before, after):
                    yield Noticed(old.agent_id, "signature", old.fqn, before)

    def of_abstract(self, steps: Sequence[Step]) -> Iterator[Noticed]:
        """The methods that are newly abstract, in classes that already had subclasses."""
        for step in steps:
            node = step.node
            if not node or node.node_type != "method" or (step.old and step.old.signature == node.signature):
                continue
            is_abstract = languages.of(node.file_path).mentions.is_abstract
            is_new = is_abstract(node.signature) and not (step.old and is_abstract(step.old.signature))
            if is_new and any(link_store.incoming(self._db, [fqns.parent(node.fqn)])):
                yield Noticed(step.action.agent_id, "abstract", node.fqn, node.signature)

    def of_other_names(self, old_text: Callable[[str], str]) -> Iterator[Noticed]:
        """Fields, attributes, variables and imports."""
        words: dict[str, set[str]] = {}
        for old, node in self._changed:
            if self._has_left(old.fqn):
                words.setdefault(old.file_path, set()).update(_words(old.fingerprint))
            elif node and old.node_type == "file" and not languages.named(old.language).has_links:
                # One constant may still use another that is gone.
                fewer = _counted(old.fingerprint) - _counted(node.fingerprint)
                words.setdefault(old.file_path, set()).update(fewer)
            elif node and node.hash != old.hash:
                declared = _words if old.node_type in ("class", "file") else _set_on_this
                words.setdefault(old.file_path, set()).update(declared(old.fingerprint) - declared(node.fingerprint))
            elif node is None and self.now(old.file_path):
                words.setdefault(old.file_path, set())
        for path, gone in words.items():
            mentions = languages.of(path).mentions
            before = json.loads(link_store.interface(self._db, path) or "{}")
            if not gone and before == self._interface(path):
                continue
            had: dict[str, dict[str, str]] = {}
            for scope, name, sort in mentions.other_names(path, before, partial(old_text, path), gone):
                # What has an agent is noticed as a node.
                if scope or languages.of(path).has_links or fqns.child(path, name) not in self._places:
                    had.setdefault(scope, {})[name] = sort
            for scope, sorts in had.items():
                owner = fqns.join(path, scope)
                lost = [
                    each for name, sort in sorts.items() for each in self._lost(fqns.child(owner, name), sort, None)
                ]
                if len(lost) == 1 and scope:
                    lost[0].successor = self._only_new_name(self.now(owner) or owner, set(sorts))
                yield from lost

    def _once_inherited(self, old: Known, node: CSTNode) -> Iterator[Noticed]:
        """The members that a class got from a base that it has dropped."""
        around, kept = Surroundings(self._db), _words(node.signature)
        dropped = {each for each in around.bases(old.fqn) if fqns.last_name(self.now(each) or each) not in kept}
        places = filter(None, map(self.now, dropped.union(*map(around.ancestors, dropped))))
        sorts: dict[str, str] = {}
        for base in agents.active_among(self._db, places):
            path, scope = fqns.split(base.fqn)
            stored = self._interface(path) or around.interface(path)
            declared = languages.of(path).mentions.other_names(path, stored, str, ())
            sorts |= {name: sort for place, name, sort in declared if place == scope}
            sorts |= {each.name: "method" for each in agents.children_of(self._db, base)}
        for name, sort in sorts.items():
            yield from self._lost(fqns.child(old.fqn, name), sort, None, was_own=False)

    def _lost(self, fqn: str, sort: str, successor: str | None, *, was_own: bool = True) -> Iterator[Noticed]:
        name, owner = fqns.last_name(fqn), self.now(fqns.parent(fqn))
        language = languages.of(fqns.path_of(fqn))
        if not name.isidentifier() or language.features.is_special(name):
            return
        home, parent = fqns.path_of(fqn), fqns.parent(fqn)
        # A method leaves with its file too, unless its type is in there.
        if self._has_left(home) and (parent == home or parent not in self._places):
            moved = self.now(home) if sort == "variable" else None
            yield Noticed(None, sort, fqn, successor=fqns.child(moved, name) if moved else successor)
            return
        if owner is None:
            return
        path, scope = fqns.split(owner)
        if language.mentions.may_have(self._interface(path), scope, name):
            return
        # In Go and Rust, a method's type may be declared in another file.
        holder = agents.active_at(self._db, owner) or agents.active_at(self._db, path)
        if holder and holder.node_type in ("class", "file"):
            is_superseded = was_own and successor is None and owner in self._with_new_base
            yield Noticed(holder.agent_id, "superseded" if is_superseded else sort, fqn, successor=successor)

    def _only_new_name(self, owner: str, old_names: set[str]) -> str | None:
        """A class that loses one field and gains one has most likely renamed it."""
        path, scope = fqns.split(owner)
        declared = languages.of(path).mentions.other_names(path, self._interface(path), str, ())
        new = {name for place, name, _ in declared if place == scope} - old_names
        return fqns.child(owner, new.pop()) if len(new) == 1 else None

    def _interface(self, path: str) -> Interface:
        if path not in self._interfaces:
            references = self._nodes[path][0].references if path in self._nodes else ""
            self._interfaces[path] = json.loads(references.partition("\n")[0] or "{}")
        return self._interfaces[path]


def uses_member(fingerprint: str, name: str) -> bool:
    """Whether the code has `x.name`. A definition's calls of itself are not in its fingerprint."""
    return re.search(rf"\.{TOKEN_SEPARATOR}?{re.escape(name)}\b", fingerprint) is not None


def _words(fingerprint: str) -> set[str]:
    return set(re.findall(r"\w+", fingerprint))


def _counted(fingerprint: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", fingerprint))


def _set_on_this(fingerprint: str) -> set[str]:
    return set(re.findall(r"\bthis\.(\w+)=(?!=)", fingerprint.replace(TOKEN_SEPARATOR, "")))
