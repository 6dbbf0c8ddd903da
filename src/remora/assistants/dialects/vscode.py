"""The hooks of VS Code's agent. It loads Claude Code's settings, ignores their matchers, and has tools of its own."""

from functools import partial

from remora.assistants import edits, patches
from remora.assistants.dialects import command_in_any_shell, plain_event, specific, stop_event
from remora.assistants.events import Answer, Edit, Event, Json, Read

_LINES_PER_READ = 2000


def is_sender(data: Json) -> bool:
    """It runs the same command as Claude Code, so only the event can tell them apart."""
    return "timestamp" in data and "permission_mode" not in data


def event_of(data: Json) -> Event | None:
    call = data.get("tool_input") or {}
    match data["hook_event_name"], data.get("tool_name"):
        case "SessionStart", _:
            return plain_event("start", data)
        case "Stop", _:
            return stop_event(data)
        case "PreToolUse", "run_in_terminal":
            return plain_event("before", data)._replace(command=command_in_any_shell(call["command"]))
        case "PostToolUse", "read_file":
            return plain_event("read", data)._replace(read=_shown(call))
        case ("PreToolUse" | "PostToolUse") as name, str(tool):
            return plain_event("before" if name == "PreToolUse" else "after", data)._replace(edits=_edits(tool, call))
    return None


def reply(event: Event, answer: Answer) -> Json:
    if event.moment == "before":
        return specific("PreToolUse", permissionDecision="ask", permissionDecisionReason=answer.text)
    if event.moment == "stop":
        return specific("Stop", decision="block", reason=answer.text)
    return specific("PostToolUse", additionalContext=answer.text)


def _shown(call: Json) -> Read:
    """The tool has two forms, which different models are offered."""
    if "startLine" in call:
        first, last = sorted(max(int(call[key]), 1) for key in ("startLine", "endLine"))
    else:
        first = max(int(call.get("offset") or 1), 1)
        last = first - 1 + min(int(call.get("limit") or _LINES_PER_READ), _LINES_PER_READ)
    return Read(call["filePath"], first, last)


def _edits(tool: str, call: Json) -> tuple[Edit, ...]:
    match tool:
        case "create_file":
            return (Edit(call["filePath"], partial(edits.written, call.get("content") or "")),)
        case "replace_string_in_file" | "multi_replace_string_in_file":
            return tuple(Edit(each["filePath"], partial(_replaced, each)) for each in call.get("replacements", [call]))
        case "apply_patch":
            return patches.edits_of(call["input"])
        case "insert_edit_into_file" | "edit_notebook_file":
            # A second model places the first one's code, and a cell's id is known only to the editor.
            return (Edit(call["filePath"], edits.unforeseen),)
    return ()


def _replaced(call: Json, text: str) -> str | None:
    """Where the old text is not found, VS Code looks for something like it."""
    return edits.replaced(text, call["oldString"], call["newString"])
