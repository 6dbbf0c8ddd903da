"""`remora hook`: one event in, at most one answer out, both in the dialect of the assistant that runs it.

Most events need no answer, so the registry's code is not imported until one might.
"""

import gc
import json
import os
import re
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from remora.assistants.dialects import Dialect, claude, codex, gemini, vscode
from remora.assistants.events import Event, Json

DIALECTS: dict[str, Dialect] = {"claude": claude, "vscode": vscode, "codex": codex, "gemini": gemini}
_MAX_BYTES = 64 * 1024 * 1024
_MAX_SECONDS = 5
_MAY_LIFT_A_GUARD = r"\b(rm|mv|unlink|confirm|dismiss)\b"
_MAY_IN_POWERSHELL = r"(?i)\b(rm|mv|confirm|dismiss|remove-item|ri|del|erase|rd|rmdir|move|mi|rename-item|rni|ren)\b"


def main(argv: Sequence[str] = ()) -> int:
    """Whatever goes wrong, the assistant must carry on undisturbed: a status of 2 would even block its tool."""
    gc.disable()  # The process is too short-lived to gain from it.
    named = re.search(r"--client[ =](\w+)", " ".join(argv))
    client = named[1] if named else None
    data: dict[str, Any] = {}
    deadline = threading.Timer(_MAX_SECONDS, _give_up, [data, client])
    deadline.daemon = True
    deadline.start()
    with suppress(BaseException):
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        data |= json.loads(sys.stdin.buffer.read(_MAX_BYTES).decode("utf-8-sig", "replace"))
        _send(answer_to(data, client))
    deadline.cancel()
    return 0


def _give_up(data: Json, client: str | None) -> None:
    """A pass that is cut short is completed by the next."""
    with suppress(BaseException):
        if event := _dialect(data, client).event_of(data):
            _send(_unchecked(event, f"That took over {_MAX_SECONDS} s. Run `remora check`."))
    os._exit(0)


def _send(answer: Json | None) -> None:
    if answer:
        with open(1, "w", closefd=False) as stream:
            stream.write(json.dumps(answer) + "\n")


def answer_to(data: Json, client: str | None = None) -> Json | None:
    dialect = _dialect(data, client)
    event = dialect.event_of(data)
    if not event or not _is_relevant(event):
        return None
    from remora.assistants import reactions
    from remora.base.errors import OlderDaemon, RemoraError

    try:
        answer = reactions.to(event)
    except OlderDaemon as error:
        # Silence would look as if nothing were guarded.
        return {"systemMessage": f"Remora's guards are not checked. {error}"}
    except (RemoraError, OSError) as error:
        return _unchecked(event, str(error))
    return dialect.reply(event, answer) if answer.text else None


def _dialect(data: Json, client: str | None) -> Dialect:
    return DIALECTS[client or ("vscode" if vscode.is_sender(data) else "claude")]


def _is_relevant(event: Event) -> bool:
    """Any file may have something pinned to it."""
    if event.moment in ("start", "prompt", "stop") or event.read or event.edits:
        return True
    command = event.command
    return bool(command and re.search(_MAY_IN_POWERSHELL if command.is_powershell else _MAY_LIFT_A_GUARD, command.text))


def _unchecked(event: Event, why: str) -> Json | None:
    """Tell the user, if there are guards and this is a moment at which one could have been needed."""
    if event.moment not in ("before", "stop"):
        return None
    from remora.assistants.reactions import may_have_guards

    return {"systemMessage": f"Remora's guards are not checked. {why}"} if may_have_guards(event) else None
