"""The files that a path in an import may mean, and the patterns of paths in configuration files."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

_SUFFIX = re.compile(r"(?:\.d)?\.(?:[cm]?[jt]s|[jt]sx)\Z")
_IMPLIED = (".ts", ".tsx", ".js", ".jsx", ".d.ts", ".mjs", ".mts", ".cjs", ".cts")
_SOURCES = {
    ".js": (".ts", ".tsx", ".js", ".jsx", ".d.ts"),
    ".jsx": (".tsx", ".ts", ".jsx", ".d.ts"),
    ".mjs": (".mts", ".mjs", ".d.mts"),
    ".cjs": (".cts", ".cjs", ".d.cts"),
}
_BUILT = frozenset(("dist", "build", "lib", "out", "esm", "cjs", "es", "commonjs", "types"))


def is_declarations(path: str) -> bool:
    return path.endswith((".d.ts", ".d.mts", ".d.cts"))


def stem(path: str) -> str:
    return _SUFFIX.sub("", path)


def join(folder: str, path: str) -> str:
    """Normalised, and empty for the project's root. What lies outside it starts with `..` or a slash."""
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined


def folders_above(path: str) -> Iterator[str]:
    """The nearest first."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def files_for(path: str, *, is_from_javascript: bool) -> list[str]:
    """In the order of preference. The compiler takes `x.js` for `x.ts`, and Node takes it as written."""
    start, suffix = posixpath.splitext(path)
    if suffix in _SOURCES:
        return [*([path] if is_from_javascript else []), *(start + each for each in _SOURCES[suffix])]
    if _SUFFIX.search(path):
        return [path]
    return [path + each for each in ((".js", ".jsx", *_IMPLIED) if is_from_javascript else _IMPLIED)]


def sources_for(built: str) -> list[str]:
    """Where in its package the source of a file such as `dist/esm/x.js` usually is."""
    parts = stem(join("", built)).split("/")
    if "src" in parts[1:]:
        return ["/".join(parts[parts.index("src", 1) :])]
    rests = []
    while len(parts) > 1 and parts[0] in _BUILT:
        parts = parts[1:]
        rests.append("/".join(parts))
    return [f"src/{rest}" for rest in rests or ["/".join(parts)]] + rests


def mapped(table: Sequence[Sequence[Any]], name: str) -> list[str] | None:
    """What `paths`, `exports` or `imports` make of a name: its own entry, or that of the longest start before a `*`."""
    best: tuple[int, list[str]] | None = None
    for key, targets in table:
        start, star, end = key.partition("*")
        if key == name and not star:
            return list(targets)
        fits = star and len(name) >= len(start + end) and name.startswith(start) and name.endswith(end)
        if fits and (best is None or len(start) > best[0]):
            best = len(start), [each.replace("*", name[len(start) : len(name) - len(end)]) for each in targets]
    return best[1] if best else None


def matches(pattern: str, path: str, *, or_below: bool = False) -> bool:
    """Whether a glob, in which `**` is any number of folders, gives this path."""
    names = path.split("/")
    reached = {0}
    for part in pattern.split("/") if pattern else ():
        if part == "**":
            reached = set(range(min(reached, default=len(names) + 1), len(names) + 1))
        else:
            plain = part.replace("[", "[[]")
            reached = {at + 1 for at in reached if at < len(names) and fnmatchcase(names[at], plain)}
    return bool(reached) if or_below else len(names) in reached
