"""Turning the linker's faults into stored problems: their keys, their words, and the doubts that other files raise."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256

from remora.base.wording import counted
from remora.languages.python import linking
from remora.languages.python.linking import EVERYTHING, HIERARCHY, Fault, Interface, Resolver
from remora.links import graph
from remora.links.index import LinkIndex
from remora.registry.plan import Step


def aimed_at(db: sqlite3.Connection, paths: Iterable[str]) -> set[str]:
    """The files with a problem whose target is in one of these."""
    query = "SELECT path FROM problems WHERE target_path IN (SELECT value FROM json_each(?))"
    return {path for (path,) in db.execute(query, (json.dumps(list(paths)),))}


def key_of(basis: str) -> str:
    return sha256(basis.encode()).hexdigest()[:16]


class Recorder:
    """The problems of one change. With `forgives`, a problem that is mended leaves the baseline."""

    def __init__(
        self,
        db: sqlite3.Connection,
        resolver: Resolver,
        steps: Sequence[Step],
        before: Mapping[str, Interface | None],
        *,
        forgives: bool,
    ) -> None:
        self._db, self._resolver, self._before, self._forgives = db, resolver, before, forgives
        self._old = {step.node.fqn: step.old for step in steps if step.node and step.old}
        self._found: dict[str, list[tuple[str, int, str, Fault]]] = {}

    def once_bound(self, path: str) -> set[str]:
        """The file's globals before this change, and those already known to be lost."""
        old = self._old.get(path)
        query = "SELECT name FROM problems WHERE path = ?1 AND target_path = ?1 AND once_worked"
        path = old.file_path if old else path
        lost = {name for (name,) in self._db.execute(query, (path,))}
        return lost.union((self._before.get(path) or {}).get("names", ()))

    def replace(self, path: str, found: list[tuple[str, int, str, Fault]]) -> None:
        self._found[path] = found

    def finish(self, index: LinkIndex, words: set[str]) -> None:
        """Store the problems, now that all links are in place. `words` are those that changed anywhere."""
        db = self._db
        query = (
            "DELETE FROM problems WHERE path IN (SELECT value FROM json_each(?)) RETURNING key, once_worked, agent_id"
        )
        earlier = {row[0]: row for row in db.execute(query, (json.dumps(list(self._found)),)).fetchall()}
        worked = {key for key, row in earlier.items() if row[1]}
        rows = [row for path, found in self._found.items() if found for row in self._rows(path, found, worked)]
        db.executemany("INSERT OR REPLACE INTO problems VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, ?)", rows)
        fresh = {row[0] for row in rows}
        if self._forgives:
            db.executemany(
                "DELETE FROM baseline WHERE key = ? AND (SELECT status FROM agents WHERE agent_id = ?) = 'active'",
                ((key, row[2]) for key, row in earlier.items() if key not in fresh),
            )
        is_reshaped = EVERYTHING in words or HIERARCHY in words
        verdicts: dict[str, bool] = {}
        for key, doubts in db.execute("SELECT key, doubts FROM problems").fetchall() if words or fresh else ():
            names, lookups = json.loads(doubts)
            if key in fresh or is_reshaped or words.intersection(names + [name.lstrip("^") for _, name in lookups]):
                if doubts not in verdicts:
                    patchers = index.readers({linking.patch_input(name): {EVERYTHING} for name in names})
                    verdicts[doubts] = bool(patchers) or any(self._is_overridden(*each) for each in lookups)
                db.execute("UPDATE problems SET is_doubted = ? WHERE key = ?", (verdicts[doubts], key))

    def _is_overridden(self, owner: str, member: str) -> bool:
        seen, frontier = {owner}, {owner}
        while frontier:
            frontier = {source for _, source, kinds in graph.incoming(self._db, frontier) if "b" in kinds} - seen
            try:
                if any(linking.is_overridden(self._resolver, owner, member, each) for each in frontier):
                    return True
            except RecursionError:
                return True
            seen |= frontier
        return False

    def _rows(self, path: str, found: list[tuple[str, int, str, Fault]], worked: set[str]) -> list[tuple[object, ...]]:
        ids = graph.ids_at(self._db, {fqn for each in found for fqn in (graph.join(path, each[0]), each[3].target)})
        rows: list[tuple[object, ...]] = []
        repeats: Counter[str] = Counter()
        seen = set()
        for scope, line, how, fault in sorted(found, key=lambda each: (each[1], each[2], each[3].target)):
            agent_id = ids.get(graph.join(path, scope))
            wrong = fault.mismatch
            what = f"{ids.get(fault.target)} {wrong.kind} {wrong.names}" if wrong else fault.name
            what += " module" * (fault.kind == "module")
            # A missing name is one problem for each agent that uses it, and a wrong call is one for each line.
            if agent_id is None or (site := (scope, what, wrong and line)) in seen:
                continue
            seen.add(site)
            repeats[agent_id + what] += 1
            basis = f"{agent_id} {what} {repeats[agent_id + what]}"
            key = key_of(basis)
            target_path, target = graph.split(fault.target)
            once_worked = key in worked or self._once_worked(fault)
            message = _message(scope or path.rpartition("/")[2], how, fault, once_worked)
            owner = target.rpartition(".")[0].rpartition(".")[2] or linking.place_of(target_path).rpartition("/")[2]
            doubts = json.dumps([[fault.name, "*" + owner], fault.overridable])
            place = (path, line, message, target_path)
            rows.append((key, agent_id, *place, fault.name, once_worked, fault.former_id, fault.place, doubts, basis))
        return rows

    def _once_worked(self, fault: Fault) -> bool:
        """Whether the target is known to have had what it now lacks, or to have lacked what it now needs."""
        if fault.mismatch is None:
            old_names = (self._before.get(graph.split(fault.target)[0]) or {}).get("names", ())
            return fault.kind != "export" or fault.former_id is not None or fault.name in old_names
        old = self._old.get(fault.target)
        if old is None or not old.signature or old.node_type == "class":
            return False
        parameters = json.loads(old.signature).get("params", [])
        if fault.mismatch.kind == "missing":
            return not any(name in fault.mismatch.names and not has_default for name, _, has_default in parameters)
        named = {name for name, kind, _ in parameters if kind in ("any", "kw")}
        return fault.mismatch.kind == "unknown" and named.issuperset(fault.mismatch.names)


def _message(user: str, how: str, fault: Fault, once_worked: bool) -> str:
    path, target = graph.split(fault.target)
    verb = {"import": "imports", "use": "uses", "base": "extends"}.get(how, "calls")
    if fault.mismatch is None:
        if fault.kind == "module":
            return f"{user} {'imports' if how == 'import' else 'uses'} `{fault.name}`, but {path} no longer exists"
        if fault.kind == "member":
            return f"{user} {verb} `{fault.name}`, which {target.rpartition('.')[0]} no longer has"
        if fault.kind == "name":
            return f"{user} {verb} `{fault.name}`, which is no longer defined"
        return f"{user} {verb} `{fault.name}`, which {path} {'no longer defines' if once_worked else 'does not define'}"
    kind, names, given, taken = fault.mismatch
    target = target.removesuffix(".__init__")
    listed = " and ".join(
        filter(None, (", ".join(f"`{name}`" for name in names[:-1]), *(f"`{n}`" for n in names[-1:])))
    )
    return {
        "unknown": f"{user} passes {listed}, which {target} {'no longer takes' if once_worked else 'does not take'}",
        "missing": f"{user} does not pass {listed}, which {target} {'now ' * once_worked}requires",
        "positional-only": f"{user} passes {listed} by name, which {target} takes only by position",
        "twice": f"{user} passes {listed} to {target} both by position and by name",
        "surplus": f"{user} passes {counted(given, 'positional argument')}, but {target} takes {taken or 'none'}",
    }[kind]
