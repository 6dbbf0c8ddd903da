"""Code that a project holds but does not write: vendored, minified or bundled. `track_anyway` overrides this.

Python is never left out in this way, since releases have given all of it agents.
"""

import re

from remora import languages
from remora.base import globs
from remora.project.settings import Settings

_ADVICE = "; add it to the setting `track_anyway` to give it agents"
# A Java package may well be called `vendor`, and Java's libraries come as archives.
_VENDORED = re.compile(
    r"(?:^|/)(?:node_modules|bower_components|jspm_packages|\.yarn|_?vendor(?:ed)?|third[-_]?party)(?=/)"
)
_BUILT_NAME = re.compile(r"[.-](?:min|bundle)\.[cm]?js\Z")
_BUNDLER_MARKS = (b"\n//# sourceMappingURL=", b"\n/******/", b"\nvar __commonJS = ", b"\nvar __toCommonJS = ")
_LONG_LINE = 1000
_DENSE = 40
"""How many bytes of minified code there are, at most, to one brace or semicolon. Long strings have fewer of those."""


def is_wanted(settings: Settings, path: str) -> bool:
    return bool(settings.track_anyway) and bool(globs.covering(settings.track_anyway)(path))


def is_reason(reason: str) -> bool:
    """Whether a file that is skipped for this reason is left out on purpose, and so is no gap."""
    return reason.endswith(_ADVICE)


def by_path(settings: Settings, path: str) -> tuple[str, str] | None:
    """If its path shows that a source file is foreign: the file or its folder, and the reason."""
    folder = _VENDORED.search(path)
    if not (folder or _BUILT_NAME.search(path)) or is_wanted(settings, path):
        return None
    if folder:
        is_exempt = languages.of(path).name in ("python", "java")
        return None if is_exempt else (path[: folder.end()], f"vendored code{_ADVICE}")
    return path, f"minified or bundled, by its name{_ADVICE}"


def by_content(settings: Settings, path: str, data: bytes) -> str | None:
    """The reason, if its content shows that a source file is built."""
    if languages.of(path).name != "javascript" or is_wanted(settings, path):
        return None
    if any(mark in data for mark in _BUNDLER_MARKS):
        return f"a compiler's or a bundler's output{_ADVICE}"
    long = b"".join(line for line in data.splitlines() if len(line) > _LONG_LINE)
    is_minified = 2 * len(long) > len(data) and _DENSE * sum(map(long.count, b"{};")) > len(long)
    return f"minified{_ADVICE}" if is_minified else None
