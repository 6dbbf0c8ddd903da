"""Relative imports that a move to another folder has left with nothing to find."""

import json
import posixpath
from collections.abc import Collection, Sequence
from typing import Any

from remora.languages.moved_imports import MovedImports
from remora.languages.seam import BrokenUse
from remora.languages.typescript.linking import paths, tsconfig
from remora.languages.typescript.linking.resolver import Resolver


def find(
    resolver: Resolver, moved: MovedImports, path: str, specifier: str, sites: Sequence[Any], lost: Collection[str]
) -> list[BrokenUse]:
    """`lost` has the imports that were found stranded before."""
    if specifier not in lost and not any(
        _worked(resolver, moved, origin, specifier) for origin in moved.origins(path, specifier)
    ):
        return []
    place, tried = paths.join(posixpath.dirname(path), specifier), resolver.locate(path, specifier).tried
    if not tried or _is_merged(resolver, path, place):
        return []
    broken = []
    for _, scope, line, is_checked in sites:
        user = scope or posixpath.basename(path)
        message = f"{user} imports `{specifier}`, which was written for another folder: there is no {place}"
        use = BrokenUse(
            scope=scope,
            line=line,
            target=path,
            name=specifier,
            has_wrong_arguments=False,
            detail=f"{specifier} module",
            once_worked=True,
            message=message,
            message_if_once_worked=message,
            doubts="",
            former_id=None,
            place=json.dumps([None, tried]),
        )
        broken += [use] if is_checked else []
    return broken


def _worked(resolver: Resolver, moved: MovedImports, origin: str, specifier: str) -> bool:
    found = resolver.locate(origin, specifier)
    return bool(found.path) or any(map(moved.existed, found.tried))


def _is_merged(resolver: Resolver, path: str, place: str) -> bool:
    """Whether `rootDirs` may lead the import to a module in another folder."""
    options = tsconfig.options_for(resolver.inputs, path)
    rests = [place.removeprefix(root + "/") for root in options.root_dirs if not root or place.startswith(root + "/")]
    others = (paths.join(root, rest) for root in options.root_dirs for rest in rests)
    return options.is_broken or any(resolver.locate("index.ts", "./" + each).path for each in others)
