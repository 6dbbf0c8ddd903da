"""Codex's hooks. It treats `ask` as a failed hook and runs the tool, so an objection is a denial."""

import os
import re

from remora.assistants import patches
from remora.assistants.dialects import command_in_any_shell, plain_event, specific, stop_event, waivers
from remora.assistants.events import Answer, Edit, Event, Json

_PATCH_IN_SHELL = r"(?m)(?:^|[;&|(])[ \t]*apply_?patch\b"
_CD = r"""(?m)(?:^|[;&(])[ \t]*cd[ \t]+(['"]?)(.+?)\1[ \t]*(?=&&|;|$)"""


def event_of(data: Json) -> Event | None:
    call = data.get("tool_input") or {}
    match data["hook_event_name"], data.get("tool_name"):
        case "SessionStart", _:
            return plain_event("start", data)
        case "Stop", _:
            return stop_event(data)
        case "UserPromptSubmit", _:
            return waivers.prompt_event(data)
        case "PreToolUse", "Bash":
            text = call["command"]
            return plain_event("before", data)._replace(command=command_in_any_shell(text), edits=_patched_by(text))
        case ("PreToolUse" | "PostToolUse") as name, "apply_patch":
            edits = patches.edits_of(call["command"])
            return plain_event("before" if name == "PreToolUse" else "after", data)._replace(edits=edits)
    return None


def reply(event: Event, answer: Answer) -> Json:
    if event.moment == "before":
        return specific("PreToolUse", permissionDecision="deny", permissionDecisionReason=waivers.denial(answer))
    if event.moment == "stop":
        return {"decision": "block", "reason": answer.text}
    return specific("PostToolUse", additionalContext=answer.text)


def _patched_by(command: str) -> tuple[Edit, ...]:
    """Codex also takes a patch as a shell command's here-document."""
    before, begin, _ = command.partition("*** Begin Patch")
    if not (begin and re.search(_PATCH_IN_SHELL, command)):
        return ()
    return patches.edits_of(command, os.path.join("", *(folder for _, folder in re.findall(_CD, before))))
