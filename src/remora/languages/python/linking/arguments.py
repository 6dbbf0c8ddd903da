"""Whether a call fits a signature, as Python would bind it."""

from functools import lru_cache
from typing import NamedTuple

from remora.base.caches import emptied_when_idle


class Mismatch(NamedTuple):
    kind: str
    """`unknown`, `positional-only`, `twice`, `surplus` or `missing`."""
    names: tuple[str, ...] = ()
    given: int = 0
    taken: int = 0


@emptied_when_idle
@lru_cache(maxsize=4096)
def mismatch(parameters: str, call: str, is_bound: bool) -> Mismatch | None:
    """Why the call does not fit, or None if it does.

    `parameters` is as `python.interface` writes it, and `call` is a `how` of `python.references`.
    """
    count, *keywords = call.split(" ")
    given = int(count) + (1 if is_bound else 0)
    words = parameters.split()
    star = next((i for i, word in enumerate(words) if word[0] == "*"), len(words))
    only = words.index("/") if "/" in words else 0
    positional = [word.rstrip("=") for word in words[:star] if word != "/"]
    by_name = positional[only:] + [word.rstrip("=") for word in words[star:] if word[0] != "*"]
    if "**" not in words and (unknown := [name for name in keywords if name not in by_name]):
        if all(name in positional for name in unknown):
            return Mismatch("positional-only", tuple(unknown))
        return Mismatch("unknown", tuple(name for name in unknown if name not in positional))
    if given > len(positional) and "*args" not in words:
        hidden = 1 if is_bound and positional else 0
        return Mismatch("surplus", (), given - hidden, len(positional) - hidden)
    if twice := [name for name in keywords if name in positional[only:given]]:
        return Mismatch("twice", tuple(twice))
    filled = {*positional[:given], *(name for name in keywords if name in by_name)}
    missing = [word for word in words if word[0] not in "*/" and word[-1] != "=" and word not in filled]
    return Mismatch("missing", tuple(missing)) if missing else None
