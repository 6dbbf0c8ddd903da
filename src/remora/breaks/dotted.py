"""Strings that name code by its path, such as `"shop.cart.total"`, `"shop.cli:main"` and `scripts/run.py`."""

import re
from pathlib import PurePosixPath

from remora import languages


def last_part(path: str) -> str:
    return languages.module_names(path)[-1]


def before(text: str, name: str) -> list[list[str]]:
    """The names that lead to each `name` in a dotted string: `app.main:app` has two."""
    names = re.split(r"\.|::?", text) if re.fullmatch(r"[\w.:]+", text) else []
    return [names[:at] for at, each in enumerate(names) if each == name]


def is_module(names: list[str], path: str) -> bool:
    """Whether these names may lead to the file. Where imports start is not known, so any folder will do."""
    return bool(names) and languages.module_names(path)[-len(names) :] == names


def spelled(text: str, path: str) -> str | None:
    """The end of the file's path that the string names it by, if it does."""
    if "/" in text or text.endswith(PurePosixPath(path).name):
        written = text.partition(":")[0].removeprefix("./")
        return written if f"/{path}".endswith(f"/{written}") and PurePosixPath(written).suffix else None
    name = last_part(path)
    # One name alone could be anything, unless a colon shows it to be an entry point's module.
    is_clear = text.startswith(f"{name}:") or (len(languages.module_names(path)) == 1 and text.startswith(f"{name}."))
    found = [[*names, name] for names in before(text, name) if (names or is_clear) and path.endswith(".py")]
    return next(("/".join(names) for names in reversed(found) if is_module(names, path)), None)
