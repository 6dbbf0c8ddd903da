"""Claude Code's hook protocol: one event in, at most one answer out.

Most events need no answer, so the registry's code is not imported until one might.
"""

import gc
import json
import os
import re
import sys
import threading
from contextlib import suppress
from typing import Any

_MAX_BYTES = 64 * 1024 * 1024
_MAX_SECONDS = 5
_EDITS = ("Edit", "MultiEdit", "Write")
_MAY_LIFT_A_GUARD = re.compile(r"\b(rm|mv|unlink|confirm|dismiss)\b")


def main() -> int:
    """Whatever goes wrong, the assistant must carry on undisturbed: a status of 2 would even block its tool."""
    gc.disable()  # The process is too short-lived to gain from it.
    event: dict[str, Any] = {}
    deadline = threading.Timer(_MAX_SECONDS, _give_up, [event])
    deadline.daemon = True
    deadline.start()
    with suppress(BaseException):
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        event |= json.loads(sys.stdin.buffer.read(_MAX_BYTES).decode("utf-8-sig", "replace"))
        _send(answer_to(event))
    deadline.cancel()
    return 0


def _give_up(event: dict[str, Any]) -> None:
    """A pass that is cut short is completed by the next."""
    with suppress(BaseException):
        _send(_unchecked(event, f"That took over {_MAX_SECONDS} s. Run `remora check`."))
    os._exit(0)


def _send(answer: dict[str, object] | None) -> None:
    if answer:
        with open(1, "w", closefd=False) as stream:
            stream.write(json.dumps(answer) + "\n")


def answer_to(event: dict[str, Any]) -> dict[str, object] | None:
    name, tool, call = event["hook_event_name"], event.get("tool_name"), event.get("tool_input") or {}
    # Any file may have something pinned to it.
    has_file = "file_path" in call
    if name == "PreToolUse":
        is_risky_command = tool == "Bash" and bool(_MAY_LIFT_A_GUARD.search(call["command"]))
        is_relevant = is_risky_command or (tool in _EDITS and has_file)
    elif name == "PostToolUse":
        is_relevant = has_file and tool in ("Read", *_EDITS)
    else:
        # Once a stop has been put off, the next one always goes through.
        is_relevant = name == "SessionStart" or (name == "Stop" and not event.get("stop_hook_active"))
    if not is_relevant:
        return None
    from remora.base.errors import OlderDaemon, RemoraError

    try:
        return _reaction(event, name, tool)
    except OlderDaemon as error:
        # Silence would look as if nothing were guarded.
        return {"systemMessage": f"Remora's guards are not checked. {error}"}
    except (RemoraError, OSError) as error:
        return _unchecked(event, str(error))


def _unchecked(event: dict[str, Any], why: str) -> dict[str, object] | None:
    """Tell the user, if there are guards and this is a moment at which one could have been needed."""
    if event["hook_event_name"] not in ("PreToolUse", "Stop"):
        return None
    from remora.assistants.reactions import may_have_guards

    return {"systemMessage": f"Remora's guards are not checked. {why}"} if may_have_guards(event) else None


def _reaction(event: dict[str, Any], name: str, tool: str | None) -> dict[str, object] | None:
    from remora.assistants import reactions

    if name == "SessionStart":
        reactions.at_start(event)
    elif name == "Stop":
        if text := reactions.at_stop(event):
            return {"decision": "block", "reason": text}
    elif name == "PreToolUse":
        if text := (reactions.before_command if tool == "Bash" else reactions.before_edit)(event):
            return _specific(name, permissionDecision="ask", permissionDecisionReason=text)
    elif text := (reactions.after_read if tool == "Read" else reactions.after_edit)(event):
        return _specific(name, additionalContext=text)
    return None


def _specific(name: str, **fields: str) -> dict[str, object]:
    return {"hookSpecificOutput": {"hookEventName": name, **fields}}
