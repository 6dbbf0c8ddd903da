"""The daily token budget. A day is the local one."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager

from remora.base.sqlite import transaction
from remora.project import Project
from remora.registry.tables import turn_queue
from remora.turns.effects import OUT_OF_BUDGET, Effects

_LARGEST_GRANT = 100_000
_SMALLEST_GRANT = 20_000
_ADVICE = "Wait until tomorrow, or raise `daily_tokens` (REMORA_DAILY_TOKENS)."


def spent(db: sqlite3.Connection) -> int:
    return turn_queue.spent_on(db, _today())


def remaining(project: Project, db: sqlite3.Connection) -> int:
    return max(0, project.settings.daily_tokens - spent(db))


def spend(db: sqlite3.Connection, input_tokens: int, output_tokens: int) -> None:
    """Count tokens against today, within the caller's transaction."""
    turn_queue.spend_on(db, _today(), max(0, input_tokens), max(0, output_tokens))


@contextmanager
def metered(db: sqlite3.Connection) -> Iterator[Effects]:
    """For requests outside any turn. The tokens in the meter are spent however the block ends."""
    meter = Effects()
    try:
        yield meter
    finally:
        with transaction(db):
            spend(db, meter.input_tokens, meter.output_tokens)


def grant(project: Project, db: sqlite3.Connection) -> int:
    """How many tokens a turn that starts now may use. Zero while the running turns might use all that is left."""
    left = remaining(project, db)
    reserved = turn_queue.reserved_tokens(db)
    share = min(left, _LARGEST_GRANT, max(_SMALLEST_GRANT, left // project.settings.parallel_turns))
    return share if share + reserved <= left else 0


def refusal(project: Project) -> str:
    return f"Today's budget of {project.settings.daily_tokens:,} tokens is spent. {_ADVICE}"


def is_cause_of(error: str) -> bool:
    """Whether this error says that the budget kept a turn from starting, or cut it short."""
    return error.endswith((_ADVICE, OUT_OF_BUDGET))


def _today() -> str:
    return time.strftime("%Y-%m-%d")
