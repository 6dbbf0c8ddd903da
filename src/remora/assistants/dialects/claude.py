"""Claude Code's hooks."""

import os
from functools import partial

from remora.assistants import edits
from remora.assistants.dialects import plain_event, specific, stop_event
from remora.assistants.events import Answer, Command, Edit, Event, Json, Read

_LINES_PER_READ = 2000


def event_of(data: Json) -> Event | None:
    event = _event_of(data)
    # `cwd` follows the assistant's `cd`.
    return event and event._replace(started_in=os.environ.get("CLAUDE_PROJECT_DIR", ""))


def reply(event: Event, answer: Answer) -> Json:
    if event.moment == "before":
        return specific("PreToolUse", permissionDecision="ask", permissionDecisionReason=answer.text)
    return specific("Stop" if event.moment == "stop" else "PostToolUse", additionalContext=answer.text)


def _event_of(data: Json) -> Event | None:
    call = data.get("tool_input") or {}
    match data["hook_event_name"], data.get("tool_name"):
        case "SessionStart", _:
            return plain_event("start", data)
        case "Stop", _:
            return stop_event(data)
        case "PreToolUse", ("Bash" | "PowerShell") as shell:
            return plain_event("before", data)._replace(command=Command(call["command"], shell == "PowerShell"))
        case "PostToolUse", "Read":
            return plain_event("read", data)._replace(read=_shown(call, data.get("tool_response")))
        case ("PreToolUse" | "PostToolUse") as name, "Edit" | "MultiEdit" | "Write":
            edit = Edit(call["file_path"], partial(_outcome, call))
            return plain_event("before" if name == "PreToolUse" else "after", data)._replace(edits=(edit,))
    return None


def _shown(call: Json, response: object) -> Read | None:
    """A long file is paged by tokens, so only the response knows where the page ends."""
    match response:
        case {"file": {"startLine": int(first), "numLines": int(count)}}:
            first = max(first, 1)
        case {"type": "file_unchanged"}:
            return None
        case _:
            first, count = max(int(call.get("offset") or 1), 1), int(call.get("limit") or _LINES_PER_READ)
    return Read(call["file_path"], first, first + count - 1)


def _outcome(call: Json, text: str) -> str:
    """A call that would fail leaves the text as it is."""
    if "content" in call:
        return edits.with_line_feeds(call["content"])
    result = text
    for edit in call.get("edits", [call]):
        after = edits.replaced(result, edit["old_string"], edit["new_string"], everywhere=edit.get("replace_all"))
        if after is None:
            return text
        result = after
    return result
