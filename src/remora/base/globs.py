"""Glob patterns over relative POSIX paths, as regular expressions that cannot backtrack out of hand.

Between two wildcards, the leftmost place where the fixed part fits is always as good as any later one. So every
wildcard but the last is an atomic group: `*` among the characters of a name, and `**` among the names of a path.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

_NEVER = "(?!)"
_SPECIAL = re.compile(r"[*?\[\\]")
_TOKEN = re.compile(r"\*+|\\.|\[[!^]?+\]?+(?:\[:[a-z]+:\]|\\.|[^\]\\])*+\]|\[.*|.", re.DOTALL)
_MEMBER = re.compile(r"\[:([a-z]+):\]|\\?(.)(?:-\\?(.))?", re.DOTALL)
_NAMED_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t\n\r",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}


def matches(pattern: str, path: str) -> bool:
    """Whether the pattern matches the whole path. A name such as `[slug].py` also matches itself."""
    if pattern == path:
        return True
    return _SPECIAL.search(pattern) is not None and _compiled(pattern).match(path) is not None


def literal_folder(pattern: str) -> str:
    """The pattern's leading folders that are free of glob characters. Whatever it matches is below them."""
    return _SPECIAL.split(pattern, maxsplit=1)[0].rpartition("/")[0]


def anchored(pattern: str) -> str:
    """An `include` or `exclude` pattern as a glob from the root. As in git, a lone name counts at any depth."""
    pattern = pattern.rstrip("/")
    if pattern in ("", "."):
        return "**"
    if "/" not in pattern:
        return "**/" + pattern
    return pattern.removeprefix("./").lstrip("/").removesuffix("/**")


def covering(patterns: Iterable[str]) -> Callable[[str], object]:
    """A test for the paths that one of these `include` or `exclude` patterns matches, and for all below them."""
    return _covering(tuple(patterns))


@lru_cache(maxsize=64)
def _covering(patterns: tuple[str, ...]) -> Callable[[str], object]:
    globs = [glob + below for glob in map(anchored, patterns) for below in ("", "/**")]
    return re.compile("|".join(translate(glob, literal_too=True) for glob in globs) or _NEVER, re.DOTALL).match


def translate(pattern: str, *, literal_too: bool = False) -> str:
    """A regular expression, without capturing groups, for `re.match` with `re.DOTALL`."""
    names = pattern.split("/") if literal_too else _split(pattern)
    names = ["**" if name.startswith("**") and not name.strip("*") else name for name in names]
    if names[-1] == "**":
        names.append("*")
    runs = [""]
    for number, name in enumerate(names, 1):
        end = r"\Z" if number == len(names) else "/"
        if name == "**":
            runs.append("")
        elif literal_too and _SPECIAL.search(name):
            runs[-1] += f"(?>{re.escape(name)}{end}|{_name(name)}{end})"
        else:
            runs[-1] += f"(?>{_name(name)}{end})"
    return _joined(runs, "(?:[^/]*+/)*")


@lru_cache(maxsize=4096)
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(translate(pattern, literal_too=True), re.DOTALL)


def _split(pattern: str) -> list[str]:
    """As git reads slashes: an escaped one still ends a name, and one in a class such as `[^/]` does not."""
    names = [""]
    for token in _TOKEN.findall(pattern):
        if token in ("/", "\\/"):
            names.append("")
        else:
            names[-1] += token
    return names


def _joined(runs: list[str], wildcard: str) -> str:
    if len(runs) == 1:
        return runs[0]
    return runs[0] + "".join(f"(?>{wildcard}?{run})" for run in runs[1:-1]) + wildcard + runs[-1]


def _name(glob: str) -> str:
    runs = [""]
    for token in _TOKEN.findall(glob):
        if token[0] == "*":
            runs.append("")
        elif token == "?":
            runs[-1] += "[^/]"
        elif token[0] == "[":
            runs[-1] += _character_class(token)
        else:
            runs[-1] += _NEVER if token == "\\" else re.escape(token[-1])
    return _joined(runs, "[^/]*")


def _character_class(token: str) -> str:
    negated = token.startswith(("[!", "[^"))
    body = token[1 + negated : -1]
    if not body or token[-1] != "]":
        return _NEVER
    members = ""
    for named, low, high in _MEMBER.findall(body):
        if named and named not in _NAMED_CLASSES:
            return _NEVER
        members += _NAMED_CLASSES[named] if named else re.escape(low) + (f"-{re.escape(high)}" if high > low else "")
    return f"[^/{members}]" if negated else f"(?!/)[{members}]"
