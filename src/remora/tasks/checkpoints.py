"""A task on disk: `tasks/NNN-slug.json` in the state folder, and a lock beside it."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from remora.base.errors import RemoraError
from remora.base.locks import Busy, locked
from remora.base.regular_files import Unreadable, read_regular
from remora.base.whole_files import write_whole
from remora.base.wording import printable, shortened
from remora.tasks.migrations import NewerSchema
from remora.tasks.state import SCHEMA_VERSION, TaskState
from remora.tasks.validation import TaskModel

_MAX_BYTES = 64 * 2**20
_NAME = re.compile(r"[0-9]{3,9}-.*\.json")


def save_checkpoint(state: TaskState, path: Path) -> None:
    """Validate the state, and replace the file whole. Raises ValueError for a state that cannot be."""
    data = TaskModel.model_validate(state).model_dump_json(indent=2).encode()
    try:
        write_whole(path, path.with_suffix(".tmp"), data + b"\n")
    except OSError as error:
        raise RemoraError(f"Cannot write {path}: {error.strerror}. Mend that, and run the command again.") from error


def load_checkpoint(path: Path) -> TaskState:
    try:
        data = read_regular(path, _MAX_BYTES)[0]
        return TaskModel.model_validate_json(data.removeprefix(b"\xef\xbb\xbf")).to_state()
    except Unreadable as error:
        fault = error.reason
    except ValidationError as error:
        first = error.errors()[0]
        if isinstance(newer := first.get("ctx", {}).get("error"), NewerSchema):
            raise RemoraError(
                f"{path} has schema version {newer}, and this Remora reads up to {SCHEMA_VERSION}. Upgrade Remora."
            ) from None
        fault = ": ".join([*map(str, first["loc"]), first["msg"].removeprefix("Value error, ")])
    raise RemoraError(
        f"{path} is not a valid checkpoint ({printable(shortened(fault, 200))}). "
        "It is left as it is: mend it, or delete it and start the task again."
    )


def id_of(path: Path) -> str:
    return path.name.partition("-")[0]


def paths(state_dir: Path) -> list[Path]:
    found = (path for path in (state_dir / "tasks").glob("*.json") if _NAME.fullmatch(path.name))
    return sorted(found, key=lambda path: (int(id_of(path)), path.name))


def find(state_dir: Path, name: str) -> Path:
    """The task with this number, with or without its zeros and its slug."""
    for path in paths(state_dir):
        if name.lstrip("0") in (id_of(path).lstrip("0"), path.stem.lstrip("0"), path.name.lstrip("0")):
            return path
    raise RemoraError(f"There is no task '{printable(shortened(name, 80))}'. `remora task list` shows them all.")


def create(state_dir: Path, state: TaskState, used_ids: Iterable[str]) -> Path:
    """Save a new task under the next number. A lock file outlives a deleted checkpoint, and keeps its number taken."""
    folder = state_dir / "tasks"
    folder.mkdir(parents=True, exist_ok=True)
    slug = "-".join(re.findall("[a-z0-9]+", state["feature_description"].lower())[:6])[:48].rstrip("-") or "task"
    with locked(folder / "new.lock"):
        numbers = (re.match("[0-9]{1,9}", name) for name in (*os.listdir(folder), *used_ids))
        path = folder / f"{max((int(each[0]) for each in numbers if each), default=0) + 1:03}-{slug}.json"
        save_checkpoint(state, path)
    return path


@contextmanager
def claimed(path: Path) -> Iterator[TaskState]:
    """The task's state, for the one process that may change it."""
    with ExitStack() as stack:
        # `is_claimed` holds the lock for an instant.
        for _ in range(20):
            with suppress(Busy):
                stack.enter_context(locked(_lock_of(path), wait=False))
                break
            time.sleep(0.01)
        else:
            raise RemoraError(f"Task {id_of(path)} is running in another process. Wait for that, or stop it.")
        yield load_checkpoint(path)


def is_claimed(path: Path) -> bool:
    if not _lock_of(path).exists():
        return False
    try:
        with locked(_lock_of(path), wait=False):
            return False
    except Busy:
        return True


def _lock_of(path: Path) -> Path:
    return path.with_name(f"{id_of(path)}.lock")
