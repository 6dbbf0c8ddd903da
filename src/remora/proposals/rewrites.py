"""From what a model or a handler wrote to source that can take an agent's place. There is no I/O here."""

from typing import Protocol, TypedDict

from remora import languages
from remora.base.errors import RemoraError
from remora.languages import MAX_BYTES
from remora.languages.seam import Written


class Rewrite(TypedDict):
    source: str
    """The whole of the agent's new source, at any indentation."""
    reason: str


class Seen(Written, Protocol):
    """An agent, with its source as its turn saw it."""

    @property
    def agent_id(self) -> str: ...


def check(agent: Written, source: str) -> str:
    """The source as it would stand in the agent's place. A refusal says what to send instead."""
    if len(source) > MAX_BYTES:
        raise RemoraError(f"The new source is larger than the limit of {MAX_BYTES >> 20} MiB. Send less.")
    if agent.node_type == "variable":
        raise RemoraError("A constant or a field cannot be rewritten by itself. Ask the agent of its file or class.")
    editor = languages.named(agent.language).editor
    source = editor.fit(agent, source.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
    if source.strip() == agent.source.strip():
        hint = editor.unchanged_hint(agent)
        raise RemoraError(
            f"The new source is the same as the old, so it is unchanged.{hint} Change it, or leave it be."
        )
    return source
