"""The `json:PATH` backend: an array of entries, one a line, so that git can diff and merge it.

The array lists code that exists. An orphaned entry, which an older clone still needs, is kept in the `removed` field of
the live entry before it.
"""

import json
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from remora.backends.entries import Entry, merge
from remora.backends.interface import Backend, explained
from remora.base.errors import RemoraError
from remora.base.locks import Busy, locked_folder
from remora.base.regular_files import read_regular
from remora.base.whole_files import flush_folder, write_whole
from remora.project.settings_files import decoded

_MAX_BYTES = 2**29
_LOCK_SECONDS = 20
_MARKER = re.compile(r"(?m)^(<{7}|={7}|>{7})")


class JsonFile(Backend):
    def __init__(self, address: str, root: Path) -> None:
        super().__init__(address, root)
        if not (path := address.partition(":")[2]):
            raise RemoraError("it names no file. Give json:PATH")
        self._path = Path(os.path.realpath(root / os.path.expanduser(path)))
        self._seen: tuple[bytes, list[Entry]] = b"", []

    def load(self) -> list[Entry]:
        with explained(self.address):
            return list(self._read())

    def save(self, entries: Sequence[Entry]) -> None:
        with explained(self.address), self._locked():
            stored = self._read()
            if (merged := merge(stored, entries)) != stored or not self._path.exists():
                self._write(merged)

    def _read(self) -> list[Entry]:
        try:
            content = read_regular(self._path, _MAX_BYTES)[0]
        except FileNotFoundError:
            # One missing folder is made on saving. More look like a share that is not mounted.
            if not self._path.parent.parent.is_dir() or self._path.parent.is_file():
                raise RemoraError(f"there is no folder {self._path.parent}. Mount or create it") from None
            return []
        if content != self._seen[0]:
            self._seen = content, _parsed(decoded(content))
        return self._seen[1]

    def _write(self, entries: list[Entry]) -> None:
        array = _folded(entries)
        content = ("[\n" + ",\n".join(map(json.dumps, array)) + "\n]\n").encode()
        write_whole(self._path, self._path.with_name(f".{self._path.name}.tmp"), content)
        flush_folder(self._path.parent)
        self._seen = content, entries if array else []

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self._path.parent.mkdir(exist_ok=True)
        deadline = time.monotonic() + _LOCK_SECONDS
        with ExitStack() as held:
            while True:
                with suppress(Busy):
                    held.enter_context(locked_folder(self._path.parent))
                    break
                if time.monotonic() > deadline:
                    raise RemoraError("another program keeps its folder locked. Try again")
                time.sleep(0.02)
            yield


def _folded(entries: list[Entry]) -> list[dict[str, Any]]:
    """The file's array: the live entries, with each orphaned one in a neighbour's `removed`."""
    array = [entry.to_json() for entry in entries if entry.is_live]
    at = -1
    for entry in entries if array else ():
        if entry.is_live:
            at += 1
        else:
            removed = {key: value for key, value in entry.to_json().items() if key != "status"}
            array[max(at, 0)].setdefault("removed", []).append(removed)
    return array


def _unfolded(array: list[Any]) -> Iterator[Entry]:
    for data in array:
        yield Entry.from_json(data)
        removed = data.get("removed", [])
        if not isinstance(removed, list) or not all(isinstance(each, dict) for each in removed):
            raise ValueError("an entry's removed is not a list of entries")
        yield from (Entry.from_json(each | {"status": "orphaned"}) for each in removed)


def _parsed(text: str) -> list[Entry]:
    if _MARKER.search(text):
        raise RemoraError("it has conflict markers, and was left as it is. Take either side, and run `remora apply`")
    try:
        array = json.loads(text) if text.strip() else []
        if not isinstance(array, list):
            raise ValueError("it is not an array")
        return merge(_unfolded(array), ())
    except (ValueError, RecursionError) as error:
        raise RemoraError(f"it is not a list of entries ({error}), and was left as it is. Mend or remove it") from None
