"""All that reaches the terminal. Results go to stdout, and the rest to stderr.

A view is a function from an operation's data to lines. `show` escapes every line, so a view cannot forget to: colour is
therefore carried beside the text, as (style, text) pairs, and never inside it.
"""

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Literal, TextIO, TypeAlias, TypeVar

from remora.base.errors import RemoraError
from remora.base.wording import printable

Style: TypeAlias = Literal["", "bold", "dim", "red", "green", "yellow"]
Parts: TypeAlias = list[str | tuple[Style, str]]
Line: TypeAlias = str | Parts

_Data = TypeVar("_Data")
_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33}


def prepare_streams() -> None:
    """Make any text writable, whatever the locale, and even if a stream was closed at the start."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper):
            # ASCII is what a locale says when nobody chose one.
            unchosen = stream.encoding.lower() in ("ascii", "us-ascii", "ansi_x3.4-1968")
            stream.reconfigure(encoding="utf-8" if unchosen else stream.encoding, errors="backslashreplace")


def show(as_json: bool, data: _Data, view: Callable[[_Data], Iterable[Line]]) -> None:
    """Print a command's result. A reader that has gone away does not change the exit status."""
    with suppress(BrokenPipeError):
        write(json_line(data) if as_json else rendered(view(data), sys.stdout))


def write(text: str) -> None:
    """Print text as it is, at once."""
    sys.stdout.write(text)
    sys.stdout.flush()


def flush() -> None:
    try:
        sys.stdout.flush()
    except OSError as fault:
        # Python flushes again as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(fault, BrokenPipeError):
            raise


def json_line(data: Any) -> str:
    """JSON in ASCII, which is safe in every locale and on every terminal."""
    import json

    return json.dumps(data) + "\n"


def rendered(lines: Iterable[Line], stream: TextIO) -> str:
    colour = _is_capable(stream) and not os.environ.get("NO_COLOR")

    def piece(part: str | tuple[Style, str]) -> str:
        style, text = ("", part) if isinstance(part, str) else part
        return f"\x1b[{_CODES[style]}m{printable(text)}\x1b[0m" if colour and style else printable(text)

    return "".join((piece(line) if isinstance(line, str) else "".join(map(piece, line))) + "\n" for line in lines)


def note(*lines: Line) -> None:
    """Tell the user something that is not the result."""
    with suppress(OSError):
        sys.stderr.write(("\r\x1b[K" if _is_capable(sys.stderr) else "") + rendered(lines, sys.stderr))
        sys.stderr.flush()


def error(message: str) -> None:
    first, *rest = message.split("\n")
    note([("red", "error: "), first], *rest)


def show_warnings() -> None:
    import logging

    class Warnings(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            note([("yellow", "warning: "), record.getMessage()])

    logging.getLogger("remora").handlers = [Warnings(logging.WARNING)]


def confirm(question: str, *, yes: bool) -> None:
    """Return if the user agrees to lose something, or has said so with `--yes`."""
    if yes:
        return
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        raise RemoraError("Nothing was changed, since there is no terminal to ask on. Add --yes to go ahead.")
    print(f"{printable(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.buffer.readline().strip().lower() not in (b"y", b"yes"):
        raise RemoraError("Nothing was changed. Answer `y` to go ahead.")


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None] | None]:
    """On a terminal, a function that draws a bar for (stage, done, total). The bar is wiped at the end."""
    if not _is_capable(sys.stderr):
        yield None
        return
    drawn = None

    def draw(stage: str, done: int, total: int) -> None:
        nonlocal drawn
        filled = 24 * done // max(total, 1)
        if total >= 100 and drawn != (drawn := (stage, filled)):
            print(f"\r{stage} [{'#' * filled:<24}] {done:,}/{total:,}\x1b[K", end="", file=sys.stderr, flush=True)

    try:
        yield draw
    finally:
        if drawn:
            note()


def wait_while_read(seconds: float) -> None:
    """Sleep, but raise BrokenPipeError as soon as stdout is a pipe that nobody reads, as after `| head -1`."""
    import select
    import time

    if sys.platform == "linux":
        poller = select.poll()
        poller.register(sys.stdout, select.POLLERR)
        if poller.poll(seconds * 1000):
            raise BrokenPipeError
    else:
        time.sleep(seconds)


def _is_capable(stream: TextIO) -> bool:
    """Whether the stream is a terminal that understands escape codes."""
    if sys.platform == "win32" and not ("WT_SESSION" in os.environ or "TERM" in os.environ):
        return False
    return stream.isatty() and os.environ.get("TERM") != "dumb"
