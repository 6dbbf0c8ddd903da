"""Which of a file's scopes use other things than before. The links of the rest still hold."""

from collections.abc import Collection
from typing import Any

_Site = tuple[int, str, str, bool, frozenset[str] | None]
"""All that linking reads of a use: its scope, chain and manner, whether it can fail, and the errors expected there."""
_BY_NAME = ("unknown", "unbound")


def scopes(before: dict[str, Any], used: dict[str, Any]) -> set[str] | None:
    """None if the difference may bear on other scopes too, as an import or a patch does."""
    if "scopes" not in used or any(before.get(key) != used[key] for key in ("scopes", "patched")):
        return None
    old, new = _sites(before), _sites(used)
    changed = {site[0] for site in old ^ new}
    # Whether a use of an import is broken depends on the file's other imports.
    if any(number in changed and chain[:1] == "@" for number, chain, *_ in old | new):
        return None
    return {used["scopes"][number] for number in changed}


def narrowed(used: dict[str, Any], names: Collection[str]) -> dict[str, Any]:
    """The uses of these scopes alone."""
    numbers = {number for number, name in enumerate(used["scopes"]) if name in names}

    def within(table: dict[str, list[int]]) -> dict[str, list[int]]:
        return {
            key: [each for at in range(0, len(sites), 2) if sites[at] in numbers for each in sites[at : at + 2]]
            for key, sites in table.items()
            if not numbers.isdisjoint(sites[::2])
        }

    chains = {chain: found for chain, hows in used["uses"].items() if (found := within(hows))}
    return used | {"uses": chains} | {key: within(used[key]) for key in _BY_NAME}


def _sites(used: dict[str, Any]) -> set[_Site]:
    expected: dict[int, frozenset[str]] = {}
    done: dict[str, int] = {}
    for first, last, error in sorted(used["guards"]):
        for line in range(max(first, done.get(error, 0) + 1), last + 1):
            expected[line], done[error] = expected.get(line, frozenset()) | {error}, line
    tables = [*used["uses"].items(), *((f"({key})", used.get(key, {})) for key in _BY_NAME)]
    return {
        (sites[at], chain, how, sites[at + 1] > 0, expected.get(sites[at + 1]))
        for chain, hows in tables
        for how, sites in hows.items()
        for at in range(0, len(sites), 2)
    }
