"""Storing what linkers find broken, under keys that last, and asking them what other files put in doubt."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

from remora.base import fqns
from remora.languages.seam import BrokenUse, Linker
from remora.registry.tables import agents, broken_call_store
from remora.registry.tables.broken_call_store import Row, key_of


def record(db: sqlite3.Connection, found: Mapping[str, Sequence[BrokenUse]], *, forgives: bool) -> set[str]:
    """Replace these files' broken calls, and return their keys. With `forgives`, a mended one leaves the baseline."""
    earlier = broken_call_store.pop(db, found)
    worked = {key for key, once_worked, _ in earlier if once_worked}
    rows = [row for path, broken in found.items() if broken for row in _rows(db, path, broken, worked)]
    broken_call_store.store(db, rows)
    fresh = {row.key for row in rows}
    if forgives:
        broken_call_store.forgive(db, ((key, agent_id) for key, _, agent_id in earlier if key not in fresh))
    return fresh


def weigh_doubts(db: sqlite3.Connection, linker_of: Callable[[str], Linker], fresh: set[str], words: set[str]) -> None:
    """Decide which broken calls another file may make work: the `fresh` ones, and any that these words bear on."""
    verdicts: dict[tuple[Linker, str], bool] = {}
    for key, path, doubts in broken_call_store.doubts(db) if words or fresh else ():
        linker = linker_of(path)
        if key in fresh or linker.may_change_doubts(doubts, words):
            if (linker, doubts) not in verdicts:
                verdicts[linker, doubts] = linker.is_doubted(doubts)
            broken_call_store.set_doubted(db, key, verdicts[linker, doubts])


def _rows(db: sqlite3.Connection, path: str, broken: Sequence[BrokenUse], worked: set[str]) -> Iterator[Row]:
    ids = agents.ids_at(db, {fqn for use in broken for fqn in (fqns.join(path, use.scope), use.target)})
    repeats: Counter[str] = Counter()
    seen = set()
    for use in broken:
        agent_id = ids.get(fqns.join(path, use.scope))
        what = f"{ids.get(use.target)} {use.detail}" if use.has_wrong_arguments else use.detail
        # A missing name counts once for each agent that uses it, and a wrong call once for each line.
        site = (use.scope, what, use.line if use.has_wrong_arguments else None)
        if agent_id is None or site in seen:
            continue
        seen.add(site)
        repeats[agent_id + what] += 1
        basis = f"{agent_id} {what} {repeats[agent_id + what]}"
        key = key_of(basis)
        once_worked = key in worked or use.once_worked
        message = use.message_if_once_worked if once_worked else use.message
        place = (path, use.line, message, fqns.path_of(use.target))
        yield Row(key, agent_id, *place, use.name, once_worked, use.former_id, use.place, use.doubts, basis)
