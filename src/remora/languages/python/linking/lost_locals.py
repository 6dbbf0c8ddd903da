"""The names that a change has turned from local variables into globals that their file does not define."""

from collections.abc import Mapping
from typing import Any

from remora.base import fqns
from remora.base.nodes import TOKEN_SEPARATOR
from remora.languages.seam import Interface, Parsed


class LostLocals:
    def __init__(self, before: Mapping[str, Interface | None], old_code: Mapping[str, Parsed]) -> None:
        self._before, self._old = before, old_code

    def of_file(self, path: str, interface: Interface, used: dict[str, Any]) -> set[str]:
        """A name that any other code of the file reads too may be one that a tool injects, and is left out."""
        # `_` is both a throwaway variable and what `gettext.install` adds to the builtins.
        lost = set(interface.get("free", ())) - {"_"} if self._old else set()
        for chain, hows in used["uses"].items() if lost else ():
            if (name := chain.partition(" ")[0]) in lost:
                readers = {used["scopes"][number] for sites in hows.values() for number in sites[::2]}
                if not all(self._was_local(fqns.join(path, scope), name) for scope in readers):
                    lost.remove(name)
        return lost

    def _was_local(self, fqn: str, name: str) -> bool:
        """Whether this code, or the code around it, had a variable of that name which was no global."""
        while (old := self._old.get(fqn)) is None or name not in old.fingerprint.split(TOKEN_SEPARATOR):
            if fqns.is_file(fqn):
                return False
            fqn = fqns.parent(fqn)
        interface = self._before.get(old.file_path)
        return interface is not None and not any(name in interface.get(key, ()) for key in ("names", "free"))
