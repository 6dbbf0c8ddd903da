"""Relative imports that a move to another folder has left with nothing to find."""

import posixpath
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from remora.languages.moved_imports import MovedImports
from remora.languages.python.linking.changes import place_of, top_level_input
from remora.languages.python.linking.memo import OverBudgetError
from remora.languages.python.linking.model import MISSING, MODULE, Value
from remora.languages.python.linking.resolver import Resolver
from remora.languages.python.linking.uses import Failure, is_excused
from remora.languages.python.references import relative_import


def failures(
    resolver: Resolver, moved: MovedImports, path: str, used: dict[str, Any], lost: Collection[str]
) -> Iterator[tuple[str, int, str, Failure]]:
    """As in `uses.Resolved`. `lost` has the imports that were found stranded before."""
    for chain, hows in used.get("uses", {}).items():
        if not chain.startswith("@.") or "import" not in hows:
            continue
        dotted, name = relative_import(chain)
        origins = moved.origins(path, dotted)
        if name or not (origins or dotted in lost):
            continue
        resolver.memo.start_chain()
        with suppress(OverBudgetError, RecursionError):
            place = _empty_place(resolver, path, dotted, may_be_global=" " in chain)
            if place and (dotted in lost or any(_worked(resolver, moved, each, dotted) for each in origins)):
                failure, sites = Failure("stranded", path, dotted, place=place), hows["import"]
                for number, line in zip(sites[::2], sites[1::2], strict=True):
                    if not is_excused(used, failure, "import", line):
                        yield used["scopes"][number], line, "import", failure


def _worked(resolver: Resolver, moved: MovedImports, origin: str, dotted: str) -> bool:
    if found := resolver.modules.imported(origin, dotted):
        return found.kind != MISSING or moved.existed(found.path)
    name = dotted.lstrip(".")
    package = resolver.modules.imported(origin, dotted.removesuffix(name))
    return bool(
        package and package.path and name in (resolver.workspace.interface(package.path) or {}).get("names", ())
    )


def _empty_place(resolver: Resolver, path: str, dotted: str, *, may_be_global: bool) -> str | None:
    """Where the import looks for a module in vain, unless that is in doubt or is reported for another reason."""
    names = dotted.lstrip(".")
    package = resolver.modules.imported(path, dotted.removesuffix(names))
    if resolver.modules.imported(path, dotted) or (may_be_global and package and package.path):
        return None
    for name in names.split(".") if names else ():
        if package is None or package.kind != MODULE:
            break
        if not (found := resolver.modules.submodule(package, name)):
            return None if _may_gain(resolver, package, name) else posixpath.join(package.name, name)
        package = found
    return None


def _may_gain(resolver: Resolver, package: Value, name: str) -> bool:
    """Whether code adds modules to the package, or it has no `__init__.py` and another of its folders has this one."""
    if package.path:
        return "hosts" in (resolver.workspace.interface(package.path) or {})
    resolver.memo.consulted.add(top_level_input(name))
    tail = f"/{posixpath.basename(package.name)}/{name}/"
    return any(tail in f"/{place_of(each)}/" for each in resolver.workspace.below(""))
