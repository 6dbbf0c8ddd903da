"""The names that a file declares, read from its interface and its classes' signatures."""

import json
from collections.abc import Callable, Collection, Iterator

from remora.languages.seam import Interface

_WITHOUT_MEMBERS = ("object", "ABC", "Generic", "Protocol")


def other_names(
    path: str, before: Interface, source: Callable[[], str], words: Collection[str]
) -> Iterator[tuple[str, str, str]]:
    classes = before.get("classes", {})
    nodes = classes.keys() | before.get("functions", {}).keys()
    for name, chain in before.get("names", {}).items():
        if name not in nodes:
            yield "", name, "import" if chain.startswith("@") and "()" not in chain else "variable"
    for scope, described in classes.items():
        members = described.get("members", {})
        # A constructor of its own may well keep the old name for its parameter.
        sort = "attribute" if "__init__" in members else "field"
        for name in members.keys() | described.get("attributes", {}).keys():
            if f"{scope}.{name}" not in nodes:
                yield scope, name, sort if name in members else "attribute"


def may_have(interface: Interface, scope: str, name: str) -> bool:
    if not scope:
        return name in interface.get("names", ())
    described = interface.get("classes", {}).get(scope, {})
    return name in described.get("members", ()) or name in described.get("attributes", ())


def is_open(interface: Interface, scope: str) -> bool:
    if not scope:
        return "open" in interface
    is_patched = not {f"+{scope}", f"*{scope}"}.isdisjoint(interface.get("patches", ()))
    return is_patched or "open" in interface.get("classes", {}).get(scope, ())


def count_bases(signature: str) -> int:
    bases = json.loads(signature or "{}").get("bases", ())
    return sum(each.partition("[")[0].rpartition(".")[2] not in _WITHOUT_MEMBERS for each in bases)
