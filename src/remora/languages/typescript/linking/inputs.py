"""What a resolution consulted, and what an edit changed, in the same terms.

An input is a module's place, whatever its suffix, or a configuration file. A word is an export's step or a thing's
root. An edit matters to a file that has both one of its inputs and one of its words.

A file that imports from a barrel does not record all that lies behind its `export *`, or a barrel of many files with
many importers would cost their product. The barrel records that, and a change behind it counts as a change to it.
"""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar, cast

from remora.languages.moved_imports import RELATIVE
from remora.languages.seam import EVERYTHING, Interface, Workspace
from remora.languages.typescript.linking import paths

PACKAGES = "/ts:/packages"
"""The input that stands for the names and places of all packages."""
_MAX_WORDS = 100
_T = TypeVar("_T")


def input_of(path: str) -> str:
    return "/ts:" + paths.stem(path).removesuffix("/index")


def starred(key: str) -> str:
    """What a barrel records for an input that one of its `export *` depends on."""
    return "/ts*" + key


def augment_input(name: str) -> str:
    """Recorded by a file that may add this name to another module."""
    return "/ts=" + name


class Inputs:
    """Reads the workspace, and notes in `consulted` what was read."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.consulted: set[str] = set()
        self._known: dict[Hashable, tuple[Any, set[str]]] = {}

    def read(self, path: str) -> Interface | None:
        self.consulted.add(input_of(path))
        return self.workspace.interface(path)

    def apart(self, work: Callable[[], _T]) -> tuple[_T, set[str]]:
        """Its result and what it consulted, which is not noted."""
        outer, self.consulted = self.consulted, set()
        result = work()
        inner, self.consulted = self.consulted, outer
        return result, inner

    def once(self, key: Hashable, work: Callable[[], _T]) -> _T:
        """Do the work for the first file that needs it, and note its inputs for every such file."""
        if key not in self._known:
            self._known[key] = self.apart(work)
        result, consulted = self._known[key]
        self.consulted |= consulted
        return cast(_T, result)


def changed_inputs(workspace: Workspace, before: Mapping[str, Interface | None]) -> dict[str, set[str]]:
    """The words that changed in each input."""
    changes: dict[str, set[str]] = {}
    left = []
    for path, old in before.items():
        if old != (new := workspace.interface(path)):
            left.append((input_of(path), {EVERYTHING} if old is None or new is None else _changed_words(old, new)))
            if (old or {}).get("name") != (new or {}).get("name"):
                left.append((PACKAGES, {EVERYTHING}))
    while left:
        key, words = left.pop()
        known = changes.setdefault(key, set())
        if EVERYTHING not in known and not known >= words:
            # The cap bounds how often one barrel is passed.
            words = {EVERYTHING} if len(known) + len(words) > _MAX_WORDS else words
            known |= words
            left += [(input_of(barrel), words) for barrel in workspace.readers({starred(key): {EVERYTHING}})]
    return changes


def _changed_words(old: Interface, new: Interface) -> set[str]:
    words = set()
    for key in old.keys() | new.keys():
        if key in ("exports", "things"):
            before, after = old.get(key, {}), new.get(key, {})
            words |= {word for word in before.keys() | after.keys() if before.get(word, 0) != after.get(word, 0)}
        elif key == "augments":
            words |= set(old.get(key, ())) ^ set(new.get(key, ()))
        elif key != RELATIVE and old.get(key) != new.get(key):
            return {EVERYTHING}
    return words
