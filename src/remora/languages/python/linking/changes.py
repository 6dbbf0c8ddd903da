"""What a resolution consults, and what an edit disturbs.

A resolution records inputs, which start with a slash, and words. An input is a module's place or a top-level name
that was searched for, and a word is any name that was looked up. An edit matters to a file that has both one of its
inputs and one of its words.
"""

from functools import lru_cache

from remora.languages.python.linking.model import Interface, short_name

EVERYTHING = "*"
"""The word that every file counts as having looked up."""
HIERARCHY = "(classes)"
"""Among the changed words when a class may have other bases or subclasses than before."""


@lru_cache(maxsize=4096)
def place_of(path: str) -> str:
    """`a/b` for `a/b.py` and for `a/b/__init__.py`."""
    return path[:-12] if ("/" + path).endswith("/__init__.py") else path.removesuffix(".py")


def top_level_input(name: str) -> str:
    return "//" + name


def patch_input(name: str) -> str:
    """Recorded by a file that sets this attribute on a module or class, so that such files can be found."""
    return "//=" + name


def changed_words(old: Interface, new: Interface) -> set[str]:
    if any(old.get(key) != new.get(key) for key in ("stars", "open", "lazy", "hosts")) or ("all" in old) != (
        "all" in new
    ):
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
        words |= _differing(before or {}, after or {}, "members") | _differing(before or {}, after or {}, "attributes")
    return words


def _header(described: Interface) -> Interface:
    return {key: value for key, value in described.items() if key not in ("members", "attributes")}


def _differing(old: Interface, new: Interface, key: str) -> set[str]:
    before, after = old.get(key, {}), new.get(key, {})
    return {name for name in before.keys() | after.keys() if before.get(name, 0) != after.get(name, 0)}
