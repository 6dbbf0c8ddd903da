"""Taking fqns apart and putting them together. Above `languages`, no other module knows their form.

A file's fqn is its path. A definition's is `path::Outer.inner`, where the part after `::` is its scope. The second
definition of a name in one place has an ordinal: `path::Outer.inner#2`.
"""

import re

SOURCE_SUFFIXES = (".cjs", ".cts", ".go", ".ipynb", ".java", ".js", ".jsx", ".mjs", ".mts", ".py", ".rs", ".ts", ".tsx")
"""Only a file with one of these, or a script with no suffix, has definitions."""


def split(fqn: str) -> tuple[str, str]:
    """The path and the scope, which is empty for a file. The name of a folder or a file may hold `::`."""
    path, _, scope = fqn.rpartition("::")
    is_script = path.rfind(".") <= path.rfind("/")
    is_file_name = scope.endswith(".py") if is_script else "." in scope and not path.endswith(SOURCE_SUFFIXES)
    return (path, scope) if path and not is_file_name and "/" not in scope else (fqn, "")


def split_typed(text: str) -> tuple[str, str | None]:
    """What someone typed as `path::names`, where either part may be loose or a glob. Without `::`, names is None."""
    path, separator, names = text.partition("::")
    return path, names if separator else None


def join(path: str, scope: str | None) -> str:
    return f"{path}::{scope}" if scope else path


def path_of(fqn: str) -> str:
    return split(fqn)[0]


def scope_of(fqn: str) -> str:
    return split(fqn)[1]


def is_file(fqn: str) -> bool:
    return not scope_of(fqn)


def names_of(fqn: str) -> list[str]:
    """`["Outer", "inner#2"]`. A file has none."""
    return scope.split(".") if (scope := scope_of(fqn)) else []


def label(fqn: str) -> str:
    """What to call it where its file is known: the scope, or a file's path."""
    return scope_of(fqn) or fqn


def parent(fqn: str) -> str:
    """The fqn of what encloses it. A file has none."""
    path, scope = split(fqn)
    return join(path, scope.rpartition(".")[0]) if scope else ""


def child(fqn: str, name: str) -> str:
    return prefix(fqn) + name


def prefix(fqn: str, node_type: str | None = None) -> str:
    """How the fqns of all that is nested in it start.

    Give the `node_type` where it is known: the fqn alone cannot tell the file `a.py::odd.py` from a definition.
    """
    is_whole_file = node_type == "file" if node_type else is_file(fqn)
    return fqn + ("::" if is_whole_file else ".")


def suffix(outer: str, inner: str) -> str:
    """What `inner` adds to `outer`, with its separator, so that it can be put after another fqn of the same type."""
    return inner.removeprefix(outer)


def contains(outer: str, inner: str, outer_type: str | None = None) -> bool:
    """Whether `inner` is nested in `outer`, at any depth."""
    return inner.startswith(outer) and inner.startswith(prefix(outer, outer_type))


def ends_with(fqn: str, names: str) -> bool:
    """Whether its scope ends in these whole names, such as `inner` or `Outer.inner`."""
    return fqn.endswith((f"::{names}", f".{names}"))


def is_named_by(fqn: str, tail: str) -> bool:
    """As `ends_with`, but the tail may also start at a folder or a file: `mod.py::Outer`."""
    return ends_with(fqn, tail) or f"/{fqn}".endswith(f"/{tail}")


def last_name(text: str) -> str:
    """`inner` for `path::Outer.inner#2` and for `Outer.inner`."""
    return re.sub(r"#\d*$", "", text.rpartition("::")[2].rpartition(".")[2])


def as_name(text: str) -> str:
    """Any text, such as a quoted key, as one name of a scope. What would mean something there is percent-encoded."""
    return re.sub(r"[./:\x00-\x1f]|#(?=\d|$)", lambda found: f"%{ord(found[0]):02X}", text)


def movable_tail(fqn: str) -> str:
    """The end that a move of its parent would leave: `::Class.method`, `/file.py::function` or `/file.py`."""
    path, scope = split(fqn)
    return f"::{scope}" if "." in scope else "/" + join(path.rpartition("/")[2], scope)


def without_ordinals(fqn: str) -> str:
    """`a.py::C.x#2.f` as `a.py::C.x.f`."""
    if "#" not in fqn:
        return fqn
    path, separator, names = fqn.rpartition("::")
    return path + separator + re.sub(r"#\d+", "", names) if separator else fqn
