"""Whether a file or class is plainly its heir, by what it holds. Building its features would cost far more."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from remora.identity.units import New, Old, descendants


class Steadiness:
    def __init__(self, old: Sequence[Old], new: Sequence[New]) -> None:
        self._sides = old, new

    def holds(self, old: Old, new: New) -> bool:
        """Whether most of what was nested in the agent is in the node: unchanged, or under names that only it has."""
        before, after = ({(each.name, each.hash) for each in descendants(unit)} for unit in (old, new))
        if len(before & after) > 0.7 * len(before):
            return True
        had, has = ({name for name, _ in side} for side in (before, after))
        return old.kind != "function" and 2 * len((had & has) - self._shared) > max(len(had), len(has), 2)

    @cached_property
    def _shared(self) -> set[str]:
        """The names that several agents hold, or several nodes."""
        counts = (
            Counter(name for unit in side for name in {each.name for each in descendants(unit)}) for side in self._sides
        )
        return {name for side in counts for name, count in side.items() if count > 1}
