"""The principles under which a project's tasks run.

It needs no trust. Like the source that the model also reads, it runs nothing and can only steer what is proposed.
"""

import os
import re
from pathlib import Path

from remora.base.errors import RemoraError
from remora.base.regular_files import SYMLINK, Unreadable, read_regular
from remora.project.settings_files import decoded

CONSTITUTION = "swarm/constitution.md"
DEFAULT = """\
1. Make the smallest change that does the job, in the style of the code around it.
2. Keep existing callers and tests working, unless the task says otherwise.
3. Add no dependency that the task does not name.
4. Respect the notes and guards on the code.
"""
_MAX_LENGTH = 8_000


def governing(root: Path) -> str:
    """The project's constitution, or the default. Raises a RemoraError if it is not fit to govern."""
    path = root / CONSTITUTION
    try:
        data = read_regular(path, 2**20, follow=False)[0]
        # Its text goes to the model, so a link must not pass off a private file as it.
        if Path(os.path.realpath(path.parent)) != path.parent:
            raise Unreadable(f"its folder is {SYMLINK}")
        text = decoded(data)
    except FileNotFoundError:
        return DEFAULT
    except Unreadable as error:
        fault = error.reason
    else:
        if not (fault := _fault_in(text)):
            return text
    raise RemoraError(f"{CONSTITUTION} cannot govern a task ({fault}). Mend it, or delete it to use the default.")


def _fault_in(text: str) -> str:
    if len(text) > _MAX_LENGTH:
        return f"longer than the limit of {_MAX_LENGTH:,} characters"
    if re.search("^(<{7}|>{7}) ", text, re.MULTILINE):
        return "it has an unresolved merge conflict"
    return "" if text.strip() else "it is empty"
