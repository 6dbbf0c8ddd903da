"""Working out what an edit changed, in the terms that say which files must be linked again.

A resolution records inputs, which start with a slash, and words. An input is a module's place or a top-level name
that was searched for, and a word is any name that was looked up. An edit matters to a file that has both one of its
inputs and one of its words.
"""

from collections.abc import Mapping
from functools import cache, lru_cache

from remora.base.caches import emptied_when_idle
from remora.languages.python.linking.model import short_name
from remora.languages.seam import EVERYTHING, Interface, Workspace

HIERARCHY = "(classes)"
"""Among the changed words when a class may have other bases or subclasses than before."""
MADE_MEMBERS = "(made members)"
"""Among them when a member that a class's body makes by a call has changed."""
ANY_CHANGE = "//(any)"
SEARCH_PATH = "//(search path)"
"""What settings files, `setup.py` and `conftest.py` say about where imports lead."""
_SWEEPING = ("stars", "open", "lazy", "hosts", "searches")


@emptied_when_idle
@lru_cache(maxsize=4096)
def place_of(path: str) -> str:
    """`a/b` for `a/b.py` and for `a/b/__init__.py`. A script or notebook gets a place that no import can name."""
    if not path.endswith(".py"):
        return path + ".main"
    return path[:-12] if ("/" + path).endswith("/__init__.py") else path.removesuffix(".py")


def top_level_input(name: str) -> str:
    return "//" + name


def patch_input(name: str) -> str:
    """Recorded by a file that sets this attribute on a module or class, so that such files can be found."""
    return "//=" + name


def home_input(name: str) -> str:
    """Recorded by a file that has this name in its place, so that modules can be found by their names."""
    return "//@" + name


def star_input(key: str) -> str:
    """Recorded by a file for each module that it imports * from. Those who look through the file record none."""
    return "//*" + key


def star_search_input(key: str) -> str:
    """Recorded by a file for each input that decides which modules those are."""
    return "//?" + key


def is_settings(path: str) -> bool:
    return path.endswith((".toml", ".ini", ".cfg"))


def modules_below(workspace: Workspace, folder: str, count: int) -> list[str]:
    """At least so many of the files of code below a folder, or all of them."""
    paths = workspace.below(folder, count)
    return (
        [each for each in workspace.below(folder) if not is_settings(each)] if any(map(is_settings, paths)) else paths
    )


def changed_inputs(workspace: Workspace, before: Mapping[str, Interface | None]) -> dict[str, set[str]]:
    """The words that changed in each input."""
    changes: dict[str, set[str]] = {}

    def note(key: str, *words: str) -> None:
        changes.setdefault(key, set()).update(words)

    arrived = {path for path, old in before.items() if old is None}

    @cache
    def came_or_went(folder: str) -> bool:
        return arrived.issuperset(modules_below(workspace, folder, len(arrived) + 1))

    for path, old in before.items():
        new, place = workspace.interface(path), place_of(path)
        if is_settings(path):
            if old != new:
                note(SEARCH_PATH, EVERYTHING)
            continue
        if path.endswith("conftest.py") and (old or {}).get("searches") != (new or {}).get("searches"):
            note(SEARCH_PATH, EVERYTHING)
        if path.rpartition("/")[2] == "setup.py" and (old is None or new is None):
            note(SEARCH_PATH, EVERYTHING)
        if old is not None and new is not None:
            if old != new:
                note("/" + place, *changed_words(old, new))
        elif old is not new:
            if place and path.endswith("/__init__.py"):
                # Whether a folder is a package decides where the files below it look for their imports.
                for each in workspace.below(place):
                    note("/" + place_of(each), EVERYTHING)
                    note(top_level_input(place_of(each)[len(place) + 1 :].partition("/")[0]), EVERYTHING)
            while True:
                folder, _, name = place.rpartition("/")
                note("/" + place, EVERYTHING, HIERARCHY)
                note("/" + folder, name)
                note(top_level_input(name), EVERYTHING)
                if not folder or not came_or_went(folder):
                    break
                place = folder
    if changes:
        _pass_through_stars(workspace, changes)
        changes[ANY_CHANGE] = {EVERYTHING}
    return changes


def _pass_through_stars(workspace: Workspace, changes: dict[str, set[str]]) -> None:
    """What changes in a module also changes in those that import * from it."""
    for key, words in list(changes.items()):
        for path in workspace.readers({star_search_input(key): {EVERYTHING}}):
            stars = (workspace.interface(path) or {}).get("stars", ())
            if EVERYTHING in words or any(name in words for chain in stars for name in chain[1:].split(".")):
                changes["/" + place_of(path)] = {EVERYTHING, HIERARCHY}
    waiting = dict(changes)
    while waiting:
        # Oldest first, so that a package's words are passed on once for all of its changed modules.
        words = waiting.pop(key := next(iter(waiting)))
        for path in workspace.readers({star_input(key): {EVERYTHING}}):
            known = changes.setdefault(own := "/" + place_of(path), set())
            if EVERYTHING not in known and (fresh := words - known):
                known |= fresh
                waiting.setdefault(own, set()).update(fresh)


def changed_words(old: Interface, new: Interface) -> set[str]:
    if any(old.get(key) != new.get(key) for key in _SWEEPING) or ("all" in old) != ("all" in new):
        return {EVERYTHING, HIERARCHY}
    words = _differing(old, new, "names")
    if old.get("all") != new.get("all"):
        if "?" in (old["all"], new["all"]):
            return {EVERYTHING, HIERARCHY}
        words |= set(old["all"]) ^ set(new["all"])
    if words:
        words.add(HIERARCHY)
    words |= set(old.get("patches", ())) ^ set(new.get("patches", ()))
    words.update(map(short_name, _differing(old, new, "functions")))
    for name in _differing(old, new, "classes"):
        before, after = old.get("classes", {}).get(name), new.get("classes", {}).get(name)
        if before is None or after is None or _header(before) != _header(after):
            words |= {short_name(name), HIERARCHY}
        before, after = before or {}, after or {}
        members = _differing(before, after, "members")
        words |= members | _differing(before, after, "attributes")
        if any(
            each.get("members", {}).get(member, "").endswith("()") for each in (before, after) for member in members
        ):
            words.add(MADE_MEMBERS)
    return words


def _header(described: Interface) -> Interface:
    return {key: value for key, value in described.items() if key not in ("members", "attributes")}


def _differing(old: Interface, new: Interface, key: str) -> set[str]:
    before, after = old.get(key, {}), new.get(key, {})
    return {name for name in before.keys() | after.keys() if before.get(name, 0) != after.get(name, 0)}
