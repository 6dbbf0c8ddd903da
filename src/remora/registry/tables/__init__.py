"""One module for each group of tables. It owns them: it holds their SQL, and no other module writes to them.

An owner lists its tables in `TABLES`, and `registry.catalogue` lists the owners. Four things can happen to an agent,
and a table that has an `agent_id` must say what each does to its rows. Functions here that write do so within the
caller's transaction, unless they say otherwise.
"""

from enum import Enum, auto
from typing import NamedTuple


class Merge(Enum):
    """An agent turns out to be another, and becomes its alias. See `registry.merging`."""

    LENT = auto()
    """The rows go to the other agent, and come back if the merge is undone."""
    MOVED = auto()
    """The rows go to the other agent for good."""
    DROPPED = auto()
    """The rows are deleted with the alias's own, by their foreign key."""
    KEPT = auto()
    """The rows stay under the alias's id."""
    COMBINED = auto()
    """`registry.merging` names the table, and has its owner make one row of the two."""


class Rekey(Enum):
    """An agent takes the id that its team uses. See `registry.rekeying`."""

    WITH_CODE = auto()
    """The rows describe the code, and go to the id that the code gets."""
    WITH_MEMORY = auto()
    """The rows are the agent's memory, and go to the new id unless the old one lives on as an orphan."""
    DROPPED = auto()
    """The old id's rows are deleted, since they are made again or no longer hold."""
    COMBINED = auto()
    """`registry.rekeying` names the table, and has its owner make one row of the two."""


class Forget(Enum):
    """An agent is deleted for good. See `registry.forgetting`."""

    DELETED = auto()
    """By their foreign key."""
    KEPT = auto()


class Backup(Enum):
    """A backup holds the whole registry. This is what restoring it does. See `registry.backups`."""

    REPLACED = auto()
    ADDED = auto()
    """The present rows stay, and the backup's fill the gaps."""


class Holding(NamedTuple):
    """A kind of memory that no pass could make again. Commands count it, and warn before they delete it."""

    noun: str
    query: str
    """Gives one row for each item: its agent's id, then the columns that identify it."""
    outlasts_restore: bool = False


class Table(NamedTuple):
    name: str
    merge: Merge | None = None
    rekey: Rekey | None = None
    forget: Forget | None = None
    backup: Backup | None = None
    key: str = ""
    """With `Merge.LENT`, the column by which the rows that were lent are remembered."""
    lent_where: str = "1"
    """With `Merge.LENT`, the SQL condition for the rows that are lent. The others are dropped."""
    mentions: tuple[str, ...] = ()
    """Columns whose text may hold agents' ids, which a re-keying rewrites."""
    holdings: tuple[Holding, ...] = ()
