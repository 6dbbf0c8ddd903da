"""What `pyproject.toml`, `setup.cfg` and pytest's settings files say about where imports lead.

    pythonpath  pytest's                        packages  the folders that hold the project's packages
    members     a workspace's, as patterns      local     the folders of the projects that it depends on by path
    requires    the names of its dependencies, as modules would spell them

Folders are given from the root of the repository. A file that does not parse says nothing.
"""

import configparser
import json
import posixpath
import re
import shlex
import tomllib
from collections.abc import Iterator
from typing import Any

_FOLDERS = {
    "packages": (
        "tool.setuptools.package-dir.",
        "tool.setuptools.packages.find.where",
        "tool.poetry.packages.from",
        "tool.hatch.build.sources",
        "tool.hatch.build.targets.wheel.sources",
        "tool.pdm.build.package-dir",
        "tool.maturin.python-source",
        "tool.uv.build-backend.module-root",
    ),
    "members": ("tool.uv.workspace.members", "tool.rye.workspace.members", "tool.hatch.envs.*.workspace.members"),
    "local": (
        "tool.uv.sources.*.path",
        "tool.poetry.dependencies.*.path",
        "tool.poetry.dev-dependencies.*.path",
        "tool.poetry.group.*.dependencies.*.path",
    ),
}
_HATCH_PACKAGES = ("tool.hatch.build.packages", "tool.hatch.build.targets.wheel.packages")
_REQUIREMENTS = (
    "project.dependencies",
    "project.optional-dependencies.*",
    "dependency-groups.*",
    "tool.pdm.dev-dependencies.*",
)
_LOCAL_REQUIREMENT = re.compile(r"(?:file:/*\$\{PROJECT_ROOT\}/|\{root:uri\}/|file:(?=\.))([^\s#;]+)")


def references(path: str, text: str) -> str:
    try:
        found = _toml(text) if path.endswith(".toml") else _ini(text)
    except (ValueError, RecursionError, configparser.Error):
        found = {}
    folder = posixpath.dirname(path)
    for key in found.keys() - {"requires"}:
        places = (posixpath.normpath(posixpath.join(folder, each)) for each in found[key])
        found[key] = ["" if each == "." else each for each in places]
    return json.dumps({key: value for key, value in found.items() if value}) + "\n{}"


def _toml(text: str) -> dict[str, list[str]]:
    table = tomllib.loads(text)

    def strings(*places: str) -> list[str]:
        return [each for place in places for each in _strings(table, place.split("."))]

    found = {key: strings(*places) for key, places in _FOLDERS.items()}
    found["packages"] += [posixpath.dirname(each.rstrip("/")) for each in strings(*_HATCH_PACKAGES)]
    entries = strings("pytest.pythonpath", "tool.pytest.pythonpath", "tool.pytest.ini_options.pythonpath")
    found["pythonpath"] = entries + shlex.split(entries[0]) if len(entries) == 1 and " " in entries[0] else entries
    requirements = strings(*_REQUIREMENTS)
    found["local"] += [place for each in requirements for place in _LOCAL_REQUIREMENT.findall(each)]
    names = (re.split(r"[^\w.-]", each)[0] for each in requirements)
    found["requires"] = sorted({name.lower().replace("-", "_") for name in names})
    return found


def _strings(value: Any, keys: list[str]) -> Iterator[str]:
    """The strings below these keys, through any lists. The key `*` stands for every key."""
    if isinstance(value, list):
        for each in value:
            yield from _strings(each, keys)
    elif isinstance(value, dict) and keys:
        for each in value.values() if keys[0] == "*" else [value.get(keys[0])]:
            yield from _strings(each, keys[1:])
    elif isinstance(value, str) and not keys:
        yield value


def _ini(text: str) -> dict[str, list[str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    entries = (parser.get(section, "pythonpath", fallback="") for section in ("pytest", "tool:pytest"))
    folders = parser.get("options", "package_dir", fallback="")
    return {"pythonpath": shlex.split(" ".join(entries)), "packages": re.findall(r"(?m)^\s*=\s*(\S+)", folders)}
