"""What a project adds to Python's search path: by pytest's `pythonpath`, or by code that changes `sys.path`."""

import configparser
import posixpath
import shlex
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from remora.base.regular_files import read_or_empty

_PYTEST_TABLES: dict[str, list[tuple[str, ...]]] = {
    "pytest.toml": [("pytest",)],
    ".pytest.toml": [("pytest",)],
    "pyproject.toml": [("tool", "pytest"), ("tool", "pytest", "ini_options")],
    "pytest.ini": [("pytest",)],
    ".pytest.ini": [("pytest",)],
    "tox.ini": [("pytest",)],
    "setup.cfg": [("tool:pytest",)],
}


def may_search(root: Path, importer: str, folder: str) -> bool:
    """Whether an absolute import in the file `importer` may look in `folder`. Both are paths from `root`."""
    above = [each.as_posix() for each in Path(importer).parents]
    if any(posixpath.normpath(f"{each}/{entry}") == folder for each in above for entry in _pythonpath(root / each)):
        return True
    code = (importer, *(f"{each}/conftest.py" for each in above))
    return any(b"sys.path" in read_or_empty(root / path) for path in code)


def _pythonpath(folder: Path) -> list[str]:
    """The entries in all of pytest's settings files there. A file that pytest could not read has none."""
    entries = []
    for name, places in _PYTEST_TABLES.items():
        text = read_or_empty(folder / name).decode("utf-8-sig", "replace")
        for keys in places if "pythonpath" in text else ():
            with suppress(ValueError, LookupError, TypeError, configparser.Error):
                entries += _setting(name, text, keys)
    return entries


def _setting(name: str, text: str, keys: tuple[str, ...]) -> list[str]:
    if not name.endswith(".toml"):
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(text)
        return shlex.split(parser[keys[0]]["pythonpath"])
    table: Any = tomllib.loads(text)
    for key in keys:
        table = table[key]
    value = table["pythonpath"]
    return shlex.split(value) if isinstance(value, str) else list(value)
