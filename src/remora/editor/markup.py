"""Text from a repository, as Markdown that shows it and does nothing else."""

import re

from remora.base.wording import fence_for, printable

_PLAIN = re.compile(r"[^\W\d_](?:[^\W_]|[ ,;?!'\"%=+-]|\.(?![^\s\"'])|:(?= )|(?<=\d)\.(?=\d)|\((?=\w)|(?<=\w)\))*")
"""One line with nothing that any editor would take for markup or a link."""


def quoted(text: str) -> str:
    """Escapes would show as backslashes in some editors, so all but plain prose stands in a fence."""
    if _PLAIN.fullmatch(text):
        return text
    text = "\n".join(map(printable, text.expandtabs(4).split("\n")))
    fence = fence_for(text, 3)
    return f"{fence}text\n{text}\n{fence}"


def code(text: str) -> str:
    text = printable(text)
    fence = fence_for(text, 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def inert(message: str) -> str:
    """For a notification, in which VS Code makes `[words](command:...)` a link."""
    return "\n".join(map(printable, message.split("\n"))).replace("](", "] (")
