"""Gemini CLI's hooks. Its undocumented `ask` hangs a run without a terminal, so an objection is a denial."""

import os
import re
from functools import partial

from remora.assistants import edits
from remora.assistants.dialects import command_in_any_shell, plain_event, specific, stop_event, waivers
from remora.assistants.events import Answer, Edit, Event, Json, Read

_LINES_PER_READ = 2000
_PAGE = r"\s*IMPORTANT: .*\nStatus: Showing lines (\d+)-(\d+) "


def event_of(data: Json) -> Event | None:
    call = data.get("tool_input") or {}
    match data["hook_event_name"], data.get("tool_name"):
        case "SessionStart", _:
            return plain_event("start", data)
        case "BeforeAgent", _:
            return waivers.prompt_event(data)
        case "AfterAgent", _:
            return stop_event(data)
        case "BeforeTool", "run_shell_command":
            command = command_in_any_shell(call["command"], call.get("dir_path") or "")
            return plain_event("before", data)._replace(command=command)
        case "AfterTool", "read_file":
            return plain_event("read", data)._replace(read=_shown(_file(data), call, data.get("tool_response") or {}))
        case ("BeforeTool" | "AfterTool") as name, ("replace" | "write_file") as tool:
            outcome = partial(_replaced, call) if tool == "replace" else partial(edits.written, call["content"])
            edit = Edit(_file(data), outcome, is_sought=bool(call.get("old_string")))
            return plain_event("before" if name == "BeforeTool" else "after", data)._replace(edits=(edit,))
    return None


def reply(event: Event, answer: Answer) -> Json:
    if event.moment == "before":
        return {"decision": "deny", "reason": waivers.denial(answer)}
    if event.moment == "stop":
        return {"decision": "deny", "reason": answer.text}
    return specific("AfterTool", additionalContext=answer.text)


def _file(data: Json) -> str:
    """The tools take a path as the user would write it in a prompt, too."""
    name: str = data["tool_input"]["file_path"]
    is_literal = not name.startswith("@") or os.path.exists(os.path.join(data.get("cwd") or ".", name.split("/")[0]))
    return name if is_literal else name[1:].lstrip("/\\")


def _shown(file: str, call: Json, response: Json) -> Read | None:
    if response.get("error"):
        return None
    if page := re.match(_PAGE, str(response.get("llmContent"))):
        return Read(file, int(page[1]), int(page[2]))
    first = int(call.get("start_line") or 1)
    return Read(file, first, int(call.get("end_line") or first - 1 + _LINES_PER_READ))


def _replaced(call: Json, text: str) -> str | None:
    """Where the old text is not found, Gemini CLI looks for something like it."""
    return edits.replaced(text, call["old_string"], call["new_string"], everywhere=call.get("allow_multiple"))
