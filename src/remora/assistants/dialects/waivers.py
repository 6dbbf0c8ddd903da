"""Guards for an assistant whose hooks cannot ask the user.

The tool is denied, with a code for each objection. The user waives those with a line in their next prompt, which the
model does not write, as it does commands and files.
"""

import re

from remora.assistants.dialects import plain_event
from remora.assistants.events import Answer, Event, Json

_WAIVER = r"(?mi)^[ \t`]*remora allow((?: [0-9a-f]{6})+)[ \t\r`.]*$"
_ATTACHED = "--- Content from referenced files ---"
"""After this, Gemini CLI's prompt has the files that the user named with `@`. The model may have written them."""


def denial(answer: Answer) -> str:
    return (
        f"{answer.text}\nNothing was changed. Do not work round the guard. If the change is needed, ask the user, "
        f"who can allow it for one turn by sending you this on a line of its own: remora allow {' '.join(answer.codes)}"
    )


def prompt_event(data: Json) -> Event | None:
    if data.get("agent_id"):  # A subagent's prompt is a model's.
        return None
    codes = " ".join(re.findall(_WAIVER, data["prompt"].partition(_ATTACHED)[0])).lower().split()
    return plain_event("prompt", data)._replace(allowed=tuple(codes))
