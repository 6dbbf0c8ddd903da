"""What a function's signature, as `python.signatures` writes it, asks of its callers."""

import json
from collections.abc import Iterable

from remora.base.wording import counted
from remora.languages.python.linking.arguments import mismatch
from remora.languages.seam import Mention, Parsed

_TRANSPARENT = ("staticmethod", "classmethod", "abstractmethod", "override", "final")
_OF_PROPERTIES = ("property", "setter", "deleter")


def sort_of(code: Parsed) -> str:
    decorators = _Signature(code.signature).decorators if code.node_type != "class" else ()
    if any(name.endswith("fixture") for name in decorators):
        return "fixture"
    return "decorated" if decorators and code.node_type == "function" else code.node_type


def is_abstract(signature: str) -> bool:
    return "abstractmethod" in signature and "abstractmethod" in _Signature(signature).decorators


def may_break_uses(before: str, after: str) -> bool:
    old, new = _Signature(before), _Signature(after)
    added = new.parameters[len(old.parameters) :]
    only_adds_options = new.parameters[: len(old.parameters)] == old.parameters and all(
        has_default or "*" in kind for _, kind, has_default in added
    )
    return _are_comparable(old, new) and not (only_adds_options and old.manner == new.manner)


def wrong_use(before: str, after: str, use: Mention, is_method: bool) -> str | None:
    old, new = _Signature(before, is_method), _Signature(after, is_method)
    if not _are_comparable(old, new):
        return None
    if new.is_property:
        return "is now a property, and must not be called" if use.call and not old.is_property else None
    if not use.call:
        return "is now a method, and must be called" if old.is_property and use.result else None
    if new.is_async and not old.is_async and use.result == "needed":
        return "is now async, and must be awaited"
    if old.is_async and not new.is_async and use.result == "awaited":
        return "is no longer async, and must not be awaited"
    if old.misfit(use.call):
        return None
    if why := new.misfit(use.call):
        return f"now {why}"
    for given, was, now in zip(use.arguments.split(), old.by_position, new.by_position, strict=False):
        if given == was != now and was in new.by_position:
            return f"now takes `{now}` where it took `{was}`"
    return None


def may_break_overrides(before: str, after: str) -> bool:
    old, new = _Signature(before), _Signature(after)
    return _are_comparable(old, new) and (old.parameters, old.manner) != (new.parameters, new.manner)


def wrong_override(before: str, after: str, override: str, uses: Iterable[Mention]) -> str | None:
    old, new, own = (_Signature(each, is_method=True) for each in (before, after, override))
    if own.is_async == old.is_async != new.is_async:
        return "is async" if own.is_async else "is not async"
    if own.is_property == old.is_property != new.is_property:
        return "is a property" if own.is_property else "is no property"
    calls = [new.least_call, *(each.call for each in uses if each.call)]
    return next(
        (why for call in calls if old.misfit(call) and not new.misfit(call) and (why := own.misfit(call))), None
    )


class _Signature:
    def __init__(self, text: str, is_method: bool = False) -> None:
        described = json.loads(text or "{}")
        self.parameters: list[tuple[str, str, bool]] = described.get("params", [])
        self.decorators = {(name or "").rpartition(".")[2] for name in described.get("decorators", ())}
        self.is_async = "async" in described
        self.is_property = any(name.endswith(_OF_PROPERTIES) for name in self.decorators)
        self.manner = (self.is_async, self.is_property)
        self._is_bound = is_method and "staticmethod" not in self.decorators

    @property
    def by_position(self) -> list[str]:
        return [name for name, kind, _ in self.parameters if kind in ("pos", "any")][self._is_bound :]

    @property
    def least_call(self) -> str:
        required = {name: kind for name, kind, has_default in self.parameters if not has_default}
        count = sum(name in required for name in self.by_position)
        return " ".join([str(count), *(name for name, kind in required.items() if kind == "kw")])

    def misfit(self, call: str) -> str | None:
        found = None if call == "*" else mismatch(self._as_interface(), call, self._is_bound)
        if found is None:
            return None
        names = ", ".join(f"`{name}`" for name in found.names)
        return {
            "unknown": f"does not take {names}",
            "missing": f"requires {names}",
            "positional-only": f"takes {names} only by position",
            "twice": f"would get {names} twice",
            "surplus": f"takes {counted(found.taken, 'positional argument')}, not {found.given}",
        }[found.kind]

    def _as_interface(self) -> str:
        words: dict[str, list[str]] = {"pos": [], "any": [], "*": [], "kw": [], "**": []}
        for name, kind, has_default in self.parameters:
            words[kind].append(f"{name}=" if has_default else name)
        leading = [*words["pos"], "/", *words["any"]] if words["pos"] else words["any"]
        return " ".join([*leading, "*args" if words["*"] else "*", *words["kw"], *(["**"] if words["**"] else [])])


def _are_comparable(old: _Signature, new: _Signature) -> bool:
    """A decorator that came or went with the change, such as `async_to_sync`, may hide it from callers."""
    return all(name in _TRANSPARENT or name.endswith(_OF_PROPERTIES) for name in old.decorators ^ new.decorators)
