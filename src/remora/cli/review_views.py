"""A review for a terminal, and as GitHub's Markdown."""

import re
from collections.abc import Iterator

from remora.base.wording import fence_for, printable, shortened
from remora.cli.output import Line
from remora.cli.review_sections import Item, Quoted, Section, sections, summary
from remora.operations.review import Review

_PRIVATE = "(private)"
_MAX_LISTED = 50
_MAX_UNFOLDED = 12
_MAX_QUOTED = 600
_MAX_ITEM_BYTES = 60_000
"""Of all items together. GitHub refuses a comment of over 65,536 characters, and the headings need the rest."""


def text(review: Review) -> Iterator[Line]:
    for title, items, _ in sections(review):
        yield [("bold", title), ("dim", f" ({len(items):,})")]
        yield from ("  " + "".join(map(_on_one_line, item)) for item in items[:_MAX_LISTED])
        if len(items) > _MAX_LISTED:
            yield f"  and {len(items) - _MAX_LISTED:,} more; --json lists all"
    yield summary(review)


def markdown(review: Review) -> Iterator[Line]:
    yield from ("## Remora's review", "", summary(review))
    found = sections(_without_private_texts(review))
    for section, lines in zip(found, _fitted(found), strict=True):
        heading = f"{section.title} ({len(section.items):,})"
        if left_out := len(section.items) - len(lines):
            lines.append(f"- and {left_out:,} more; `--format json` lists all")
        if section.is_minor or len(lines) > _MAX_UNFOLDED:
            yield from ("", "<details>", f"<summary>{heading}</summary>", "", *lines, "", "</details>")
        else:
            yield from ("", f"### {heading}", "", *lines)


def _without_private_texts(review: Review) -> Review:
    """Markdown is written to be posted, and what a private note says must not leave its clone."""
    private = set(review["private"])
    return {
        **review,
        "guards": [each if each["shared"] else {**each, "text": _PRIVATE} for each in review["guards"]],
        "notes": [each if each["shared"] else {**each, "text": _PRIVATE} for each in review["notes"]],
        "findings": [
            {**each, "message": _PRIVATE} if each["note_id"] in private else each for each in review["findings"]
        ],
    }


def _fitted(found: list[Section]) -> list[list[str]]:
    """The lines of each section that fit. All get an equal share, and a short one leaves its rest to the longer."""
    every = [[_bullet(item) for item in section.items] for section in found]
    room = _MAX_ITEM_BYTES
    for done, lines in enumerate(sorted(every, key=lambda lines: sum(map(_size, lines)))):
        share, used, count = room // (len(every) - done), 0, 0
        while count < len(lines) and used + _size(lines[count]) <= share:
            used += _size(lines[count])
            count += 1
        del lines[count:]
        room -= used
    return every


def _size(line: str) -> int:
    return len(line.encode()) + 1


def _bullet(item: Item) -> str:
    return "- " + "".join(_code(part) if isinstance(part, Quoted) else part for part in item)


def _code(quoted: Quoted) -> str:
    """A code span is the one place where GitHub leaves HTML, links, @mentions and #references as they are."""
    inner = printable(_on_one_line(quoted)) or " "
    # GitHub's parser takes no run of over 80 backticks for the start of a span.
    inner = re.sub(r"`{20}(?=`)", r"\g<0> ", inner)
    fence = fence_for(inner, 1)
    return f"{fence} {inner} {fence}" if "`" in inner else f"{fence}{inner}{fence}"


def _on_one_line(part: str) -> str:
    return shortened(" ".join(part.split()), _MAX_QUOTED) if isinstance(part, Quoted) else part
