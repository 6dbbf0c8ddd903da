"""Which recorded tests must run again, and why."""

import os
import sqlite3
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from remora.base.wording import counted
from remora.links.gaps import some
from remora.registry.tables import agents, recorded
from remora.registry.tables.recorded import SUITE, Input, Row, file_of
from remora.runs import bits
from remora.runs.versions import GENERAL, Versions

_NAMES = {"packages": "the installed packages", "program": "the interpreter", "arguments": "the command or its options"}


@dataclass
class Choice:
    reason: str
    """A sentence."""
    is_needed: bool = True
    """False if the runner need not even start."""
    interpreter: str | None = None
    """The version that the tests to skip were run with."""
    chosen: list[str] = field(default_factory=list)
    skip_tests: list[str] = field(default_factory=list)
    skip_files: list[str] = field(default_factory=list)


def choose(
    db: sqlite3.Connection, versions: Versions, also: Collection[int] = (), *, is_narrowed: bool = False
) -> Choice:
    """`also` has the numbers of inputs that count as changed, although the tests have run against them.

    Arguments that narrow the suite may also ask for tests that it usually leaves out, as `-m slow` does.
    """
    rows = recorded.rows(db)
    if not rows:
        return Choice("Running all tests, since there is no record yet.")
    paths = {path for path in {file_of(row.test_id) for row in rows} if os.path.exists(versions.project.root / path)}
    rows = [row for row in rows if file_of(row.test_id) in paths]
    stored = recorded.inputs(db)
    changed = {number: each for number, each in stored.items() if number in also or versions.has_changed(each)}
    mask = bits.of(changed)
    due = [row for row in rows if row.inputs & mask or row.outcome in ("failed", "unrun", "uncollectable")]
    chosen, total = [row for row in due if row.is_test], sum(row.is_test for row in rows)
    is_whole = not is_narrowed and any(row.test_id == SUITE for row in rows)
    if is_whole and not due:
        return Choice(f"No test was chosen: nothing that the {counted(total, 'test')} ran or read has changed.", False)
    due_ids, due_files = {row.test_id for row in due}, {file_of(row.test_id) for row in due}
    used = bits.union(row.inputs for row in rows)
    settled = {row.test_id for row in rows if not row.is_test and row.test_id != SUITE} - due_files
    return Choice(
        _reason(db, chosen, total, changed, is_whole),
        interpreter=" ".join(
            each.subject for at, each in stored.items() if each.sort == "interpreter" and used >> at & 1
        ),
        chosen=[row.test_id for row in chosen],
        skip_tests=[row.test_id for row in rows if row.is_test and row.test_id not in due_ids],
        skip_files=[] if is_narrowed else sorted(settled),
    )


def _reason(db: sqlite3.Connection, chosen: list[Row], total: int, changed: dict[int, Input], is_whole: bool) -> str:
    others = "any that are new" if is_whole else "all that the record lacks"
    if not chosen:
        return f"No recorded test is affected, out of {total:,}. Running {others}."
    general = bits.of([number for number, each in changed.items() if each.sort in GENERAL])
    if len(chosen) == total and all(row.inputs & general for row in chosen):
        return f"Running all tests, since Remora cannot judge a change to {_named(db, chosen, general, changed)}."
    seen = bits.of([number for number, each in changed.items() if each.sort != "blind"])
    affected = [row for row in chosen if row.inputs & seen and row.outcome != "unrun"]
    parts = [f"{len(affected):,} for changes to {_named(db, affected, seen, changed)}"] if affected else []
    rest = Counter(row.outcome for row in chosen if not row.inputs & seen or row.outcome == "unrun")
    counts = {"that failed last time": rest.pop("failed", 0), "that never finished": rest.pop("unrun", 0)}
    counts["that could not be recorded whole"] = rest.total()
    parts += [f"{number:,} {words}" for words, number in counts.items() if number]
    return f"Running {len(chosen):,} of {counted(total, 'recorded test')}, and {others}: {'; '.join(parts)}."


def _named(db: sqlite3.Connection, rows: list[Row], mask: int, changed: dict[int, Input]) -> str:
    inputs = [changed[number] for number in bits.numbers(bits.union(row.inputs for row in rows) & mask)]
    places = {each.fqn for each in agents.with_ids(db, {each.agent_id for each in inputs if each.agent_id})}
    others = {_NAMES.get(each.sort) or each.subject or "." for each in inputs if not each.agent_id}
    return some([*sorted(others), *sorted(places)] or ["code that is gone"])
