"""Reading what a checker printed. The form of a line decides, not the tool's name, so a wrapper makes no difference."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_PATH = r"(?P<path>(?:[A-Za-z]:[\\/])?[^\s:|][^:|]*?)"
_ON_ONE_LINE = (
    # tsc
    re.compile(_PATH + r"\((?P<line>\d+),\d+\): (?P<message>.+)"),
    # pyright, and tsc --pretty
    re.compile(rf"(?:  )?{_PATH}:(?P<line>\d+):\d+ - (?P<message>.+)"),
    # mypy, go vet and most others
    re.compile(rf"(?:vet(?:\.exe)?: )?{_PATH}:(?:cell \d+:)?(?P<line>\d+)(?::\d+)*:? +(?P<message>.+)"),
    # mypy, about a whole file
    re.compile(r"(?P<path>\S+\.\w+): (?P<line>)(?P<message>error: .+)"),
)
# ruff, ty and cargo put the place below the message.
_ARROW = re.compile(rf" *--> {_PATH}:(?:cell \d+:)?(?P<line>\d+):\d+")
# eslint puts a file's errors below its path.
_ROW = re.compile(r" +(?P<line>\d+):\d+ +(?P<level>error|warning) +(?P<message>.+)")
_LEVEL = re.compile(r"(?P<level>error|warning|note|help|hint|info|information)(?:: |(?=\[)| (?=TS\d))", re.IGNORECASE)
_CRASH = re.compile(
    r"Traceback \(most recent call last\)|(\S+ )?error: INTERNAL ERROR|panic: |thread '.*panicked at|ruff failed"
    r"|Oops! Something went wrong|.*\(errors prevented further checking\)$|E902 |warning: Failed to lint "
)
_PLACELESS = re.compile(r"(\w+: )?(error|fatal)(\[[\w-]+\]| TS\d+)?: (?!could not compile|aborting due to|script \")")
# With one of these, tsc does not go on to check types.
_TSC_SYNTAX = re.compile(r"TS(100[235]|1109|1110|112[6-8]|113[14-8]|116[01]|138[12]|143[4-6]|1700[28]):")


class Diagnostic(NamedTuple):
    path: str
    line: int
    message: str
    is_warning: bool


class Reading(NamedTuple):
    diagnostics: list[Diagnostic]
    fault: str | None
    """The line which shows that the checker did not finish."""


def read(output: str) -> Reading:
    """Paths are as they were printed. Notes and hints are left out."""
    lines = [line.rstrip() for line in output.split("\n")]
    found = []
    for path, number, text in _placed(lines):
        start = _LEVEL.match(text)
        level = start["level"].lower() if start else "error"
        if level in ("error", "warning"):
            message = " ".join(text[start.end() if start else 0 :].replace(" [*] ", " ", 1).split())
            found.append(Diagnostic(path, max(1, int(number[:9] or 1)), message, level == "warning"))
    return Reading(found, _fault(lines, found))


def _placed(lines: list[str]) -> Iterator[tuple[str, str, str]]:
    """Each path, line number and message."""
    heading = ""
    for above, line in zip(["", *lines], lines, strict=False):
        if found := _ARROW.fullmatch(line):
            if above[:1].strip():
                yield found["path"], found["line"], above
        elif found := _ROW.fullmatch(line):
            yield heading, found["line"], f"{found['level']}: {found['message']}"
        elif found := next(filter(None, (form.fullmatch(line) for form in _ON_ONE_LINE)), None):
            yield found["path"], found["line"], found["message"]
        elif line[:1].strip():
            heading = line


def _fault(lines: list[str], found: list[Diagnostic]) -> str | None:
    for line, below in zip(lines, [*lines[1:], ""], strict=True):
        if _CRASH.match(line) or (_PLACELESS.match(line) and not _ARROW.fullmatch(below)):
            return line
    stopping = [each for each in found if _TSC_SYNTAX.match(each.message) or each.message.startswith("E902 ")]
    if not stopping and all(each.message.startswith("TS") and each.path.endswith(".json") for each in found):
        stopping = found
    return f"{stopping[0].path}:{stopping[0].line}: {stopping[0].message}" if stopping else None
