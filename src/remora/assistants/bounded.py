"""Answers as compact JSON that fits a budget of characters, and says what it left out."""

import json
from bisect import bisect_left
from collections.abc import Callable, Mapping
from typing import Any

BUDGET, LEAST, MOST = 6000, 2000, 100_000
_LIMITS = ((MOST, 25), (1000, 5), (300, 3), (100, 1), (40, 0))
"""The longest text, and how many items of each list must then fit. They are tried in turn."""
_OMITTED = {"agent_id", "parent_id", "hash", "name", "note_file", "finding_id", "target_path"}
_PAGED = ("commits",)
"""Lists that their tool has fitted already."""
_WEIGHTY = {"guards": 8, "not_followed": 8, "changes": 8, "findings": 4, "test_ids": 2}
"""How many times as long as the others these lists may be."""


def as_json(data: object) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).encode(errors="replace").decode()


def plain(data: Mapping[str, Any]) -> dict[str, Any]:
    """Without what is absent, and the ids that no tool takes."""
    return {name: each for name, each in data.items() if name not in _OMITTED and each is not None}


def most(fits: Callable[[int], bool], least: int, limit: int) -> int:
    """The greatest number up to `limit` that fits, or else `least`. The limit may fit where one less does not, since a
    whole list needs no word on what was left out."""
    if limit <= least or fits(limit):
        return max(least, limit)
    return least + bisect_left(range(least + 1, limit), True, key=lambda number: not fits(number))


def bounded(data: Mapping[str, object], budget: int = BUDGET, advice: str = "Ask with a larger `budget`.") -> str:
    """Long texts give way first, and then the ends of lists. The answer's `cut` names each."""

    def written(items: int, characters: int) -> str:
        cuts: dict[str, list[int]] = {}
        short = _shortened(data, "", items, characters, cuts)
        said = [f"{key}: the first {shown:,} of {total:,}." for key, (shown, total) in cuts.items() if shown < total]
        if "" in cuts:
            said.append(f"Texts stop at {characters:,} characters.")
        if said:
            short["cut"] = " ".join([short.get("cut", ""), *said, advice]).strip()
        return as_json(short)

    characters = next((limit for limit, items in _LIMITS if len(written(items, limit)) <= budget), _LIMITS[-1][0])
    return written(most(lambda items: len(written(items, characters)) <= budget, 0, budget), characters)


def _shortened(value: Any, key: str, items: int, characters: int, cuts: dict[str, list[int]]) -> Any:
    if isinstance(value, dict):
        return {name: _shortened(each, name, items, characters, cuts) for name, each in plain(value).items()}
    if isinstance(value, list):
        kept = value if key in _PAGED or key == "kinds" else value[: items * _WEIGHTY.get(key, 1)]
        shown, total = cuts.get(key, (0, 0))
        cuts[key] = [shown + len(kept), total + len(value)]
        return [_shortened(each, key, items, characters, cuts) for each in kept]
    if isinstance(value, str) and len(value) > characters and key not in ("coverage", "cut"):
        cuts[""] = [0, 0]
        return value[:characters] + "..."
    return value
