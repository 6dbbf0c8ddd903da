"""Changes and events as short phrases that are safe to show on a terminal."""

import re
from typing import TYPE_CHECKING, NotRequired, TypedDict

from remora.base import fqns

if TYPE_CHECKING:  # Every command imports this module, and so does the parser's process.
    from typing_extensions import ReadOnly

    from remora.base.events import Change, Event

    class _AnyChange(TypedDict):
        """What an event's change, a plan's action and a history entry have in common."""

        fqn: str
        old_fqn: str | None
        kinds: list[str]
        confidence: ReadOnly[NotRequired[float | None]]


_CHANGES_PER_LINE = 4
_SHORT_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}
# Persian, Indic scripts and emoji need these to be spelled rightly, and they cannot move or hide text.
_JOINERS = "\u200c\u200d"


def printable(text: str) -> str:
    """Escape whatever could move the cursor, reorder a line or fail to encode. Other text stays as it is."""
    return text if text.isprintable() else "".join(map(_escaped, text))


def _escaped(character: str) -> str:
    import unicodedata

    if character in _JOINERS or unicodedata.category(character) not in ("Cc", "Cf", "Cs", "Zl", "Zp"):
        return character
    code = ord(character)
    if 0xDC80 <= code <= 0xDCFF:  # How Python carries a byte of a file name that it could not decode.
        code -= 0xDC00
    return _SHORT_ESCAPES.get(character) or (
        f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"
    )


def counted(number: int, noun: str) -> str:
    """`1 file`, `2,818 files`, `3 classes`."""
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def shortened(text: str, limit: int) -> str:
    """The text, or its start and an ellipsis. Either can be stored as UTF-8."""
    return (text if len(text) <= limit else text[:limit] + "...").encode(errors="backslashreplace").decode()


def fence_for(text: str, least: int) -> str:
    """Backticks that the text cannot close: at least 1 for a span of Markdown, or 3 for a block."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def describe(change: "_AnyChange") -> str:
    """`renamed a.py::f -> a.py::g (97% sure)`. A plan's action may add its `action`, `reason` and `error`."""
    kinds = [kind for kind in change.get("kinds") or () if kind != "shifted"] or change.get("kinds")
    fqn, old_fqn = change["fqn"], change.get("old_fqn")
    text = f"{' and '.join(kinds)} " if kinds else f"{change.get('action', 'change')}d "
    text += f"{old_fqn} -> {fqn}" if old_fqn and old_fqn != fqn else fqn
    if (confidence := change.get("confidence")) is not None and confidence < 1:
        text += f" ({min(confidence, 0.99):.0%} sure)"
    if reason := change.get("reason"):
        text += f" ({reason})"
    if error := change.get("error"):
        text += f": failed: {error}"
    return printable(text)


def describe_event(event: "Event") -> str:
    """An event on one line, without its number and time. Lines that merely moved are counted, not named."""
    if event["type"] == "DependencyChangedEvent":
        dependency = event["dependency"]
        kinds = ["changed the signature of" if kind == "signature" else kind for kind in dependency["kinds"][::-1]]
        reworded: Change = {**dependency, "kinds": kinds}
        return f"told {counted(len(event['agents']), 'dependent')}: {describe(reworded)}"
    if event["type"] == "AgentMessageEvent" and "text" in event:
        sender = f"task {event['from_task']}" if "from_task" in event else event.get("from_fqn") or "you"
        ends = f"{sender} to {event.get('to_fqn') or event.get('to_agent')}"
        return printable(f"message from {ends}: {shortened(event['text'], 200)}")
    if event["type"] != "ContentChangedEvent":
        details = (f"{key}={value}" for key, value in event.items() if key not in ("seq", "type", "time", "depth"))
        return printable(" ".join([event["type"], *details]))
    changes = event["changes"]
    named = [change for change in changes if list(change["kinds"]) != ["shifted"]]
    phrases = _phrases(named, event["path"])
    parts = phrases[:_CHANGES_PER_LINE]
    if len(phrases) > _CHANGES_PER_LINE:
        parts.append(f"{len(phrases) - _CHANGES_PER_LINE:,} more")
    if not named:
        error = event.get("error")
        parts.append(f"{event['path']}: " + (f"cannot be parsed, {error}" if error else "no code changed"))
    if len(changes) > len(named):
        parts.append(f"{len(changes) - len(named):,} shifted")
    return printable(", ".join(parts))


def _phrases(changes: "list[Change]", path: str) -> list[str]:
    """Definitions that only came, went or moved with their file are counted. The path is given once."""
    file = next((change for change in changes if change["fqn"] == path and change["kinds"] != ["edited"]), None)
    phrases = []
    if file:
        along = ["moved"] if file.get("old_fqn") else file["kinds"][:1]
        rest = [change for change in changes if change is not file and change["kinds"] != along]
        carried = len(changes) - len(rest) - 1
        phrases.append(describe(file) + (f" with {counted(carried, 'definition')}" if carried else ""))
        changes = rest
    for change in changes:
        phrases.append(describe(change).replace(f" {fqns.prefix(path)}", " ") if phrases else describe(change))
    return phrases
