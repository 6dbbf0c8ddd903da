"""What a file's text would be after an edit, worked out before it is made. None is for what cannot be foreseen."""

from collections.abc import Iterable

from remora.assistants.events import Edit

# Claude Code's Edit also finds its text where the file has curly quotes and the call has straight ones.
_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


def outcome(text: str, edits: Iterable[Edit]) -> str | None:
    for edit in edits:
        if (after := edit.outcome(text)) is None:
            return None
        text = after
    return text


def replaced(text: str, old: str, new: str, *, everywhere: bool | None = False) -> str | None:
    """None if `old` is not there."""
    old, new = with_line_feeds(old), with_line_feeds(new)
    if old not in text:
        start = text.translate(_STRAIGHT).find(old.translate(_STRAIGHT))
        if start < 0:
            return None
        old = text[start : start + len(old)]
    return text.replace(old, new, -1 if everywhere else 1) if old else new


def written(content: str, _text: str) -> str:
    return with_line_feeds(content)


def unforeseen(_text: str) -> None:
    return None


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n")
