"""One module for each assistant's hook protocol. Each turns its JSON into an `Event`, and an `Answer` into its JSON."""

import os
import re
from typing import Protocol

from remora.assistants.events import Answer, Command, Event, Json, Moment


class Dialect(Protocol):
    def event_of(self, data: Json) -> Event | None:
        """None for an event that does not concern Remora."""

    def reply(self, event: Event, answer: Answer) -> Json: ...


def plain_event(moment: Moment, data: Json) -> Event:
    """From the fields that all the assistants name alike."""
    return Event(
        moment,
        str(data.get("session_id")),
        data.get("cwd") or ".",
        subagent=str(data.get("agent_id") or ""),
        is_context_lost=data.get("source") in ("compact", "clear"),
    )


def stop_event(data: Json) -> Event | None:
    """Once a stop has been put off, the next one always goes through."""
    return None if data.get("stop_hook_active") else plain_event("stop", data)


def command_in_any_shell(text: str, folder: str = "") -> Command:
    """For a tool that does not say which shell it uses."""
    return Command(text, os.name == "nt" or bool(re.search(r"(?i)\b(remove|move|rename)-item\b", text)), folder)


def specific(name: str, **fields: str) -> Json:
    return {"hookSpecificOutput": {"hookEventName": name, **fields}}
