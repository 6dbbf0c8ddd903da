"""What a function's signature, as `python.signatures` writes it, asks of its callers."""

import json
from typing import Any

from remora.base.wording import counted
from remora.languages.python.linking.arguments import mismatch
from remora.languages.seam import Parsed

_TRANSPARENT = ("staticmethod", "classmethod", "abstractmethod", "override", "final")


def sort_of(code: Parsed) -> str:
    decorators = _decorators(json.loads(code.signature or "{}")) if code.node_type != "class" else []
    if any(name.endswith("fixture") for name in decorators):
        return "fixture"
    return "decorated" if decorators and code.node_type == "function" else code.node_type


def became_async(before: str, after: str) -> bool:
    old, new = json.loads(before), json.loads(after)
    # A decorator that came with the change, such as `async_to_sync`, may hide it from callers.
    is_hidden = not set(_decorators(new)) <= {*_decorators(old), *_TRANSPARENT}
    return "async" in new and "async" not in old and not is_hidden


def least_call(before: str, after: str, is_method: bool) -> str | None:
    old, new = json.loads(before), json.loads(after)
    if old.get("params") == new.get("params") or _decorators(old) != _decorators(new):
        return None
    required = [(name, kind) for name, kind, has_default in new.get("params", ()) if not has_default]
    count = sum(kind in ("pos", "any") for _, kind in required) - _is_bound(new, is_method)
    return " ".join([str(max(count, 0)), *(name for name, kind in required if kind == "kw")])


def only_adds_options(before: str, after: str) -> bool:
    old, new = (json.loads(each).get("params", []) for each in (before, after))
    return new[: len(old)] == old and all(has_default or "*" in kind for _, kind, has_default in new[len(old) :])


def misfit(signature: str, call: str, is_method: bool) -> str | None:
    described = json.loads(signature)
    found = mismatch(_parameters(described), call, _is_bound(described, is_method))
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


def _decorators(described: dict[str, Any]) -> list[str]:
    return [(name or "").rpartition(".")[2] for name in described.get("decorators", ())]


def _is_bound(described: dict[str, Any], is_method: bool) -> bool:
    return is_method and "staticmethod" not in _decorators(described)


def _parameters(described: dict[str, Any]) -> str:
    """In the form that `mismatch` reads."""
    words: dict[str, list[str]] = {"pos": [], "any": [], "*": [], "kw": [], "**": []}
    for name, kind, has_default in described.get("params", ()):
        words[kind].append(f"{name}=" if has_default else name)
    by_position = [*words["pos"], "/", *words["any"]] if words["pos"] else words["any"]
    return " ".join([*by_position, "*args" if words["*"] else "*", *words["kw"], *(["**"] if words["**"] else [])])
