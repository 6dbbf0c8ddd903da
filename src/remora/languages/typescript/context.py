"""What `tsconfig.json`, `package.json` and their like say about where imports lead.

Such a file's interface has only the keys that linking reads, each of the right type. One that does not parse has
`is_broken`, and whatever depends on it is left unresolved.
"""

import json
import re
from typing import Any

from remora.languages.seam import Interface

_STRING = r'"(?:[^"\\\n]|\\.)*"?'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")
_YAML_COMMENT = re.compile(r"(?<!\S)#.*")
_YAML_PACKAGES = re.compile(r"^packages:[ \t]*(\[[^\]]*\]|(?:.*\n(?=[\s#-]))*.*)", re.MULTILINE)
_YAML_ITEM = re.compile(r"""(?:^[ \t]*-|[\[,])\s*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s,\]#]+))""", re.MULTILINE)
_DEPENDENCIES = ("peerDependencies", "optionalDependencies", "devDependencies", "dependencies")
_MAX_NESTING = 10


def references(path: str, text: str) -> str:
    try:
        if path.endswith(".yaml"):
            found = _pnpm_workspace(text)
        else:
            found = (_package if path.rpartition("/")[2] == "package.json" else _tsconfig)(_load(text))
        # Neither a lone surrogate, which fails to encode, nor a NUL could be looked up as a path.
        if rb"\u0000" in json.dumps(found, ensure_ascii=False).encode():
            raise ValueError("a NUL")
    except (ValueError, RecursionError):
        found = {"is_broken": True}
    return json.dumps({key: value for key, value in found.items() if value is not None}) + "\n{}"


def _load(text: str) -> dict[str, Any]:
    for pattern in (_COMMENT, _TRAILING_COMMA):
        text = pattern.sub(lambda found: found[1] or " ", text)
    if not isinstance(loaded := json.loads(text), dict):
        raise ValueError("not an object")
    return loaded


def _tsconfig(config: dict[str, Any]) -> Interface:
    options = _table(config.get("compilerOptions"))
    paths, referenced = options.get("paths"), config.get("references")
    return {
        "extends": _texts(config.get("extends")),
        "baseUrl": _text(options.get("baseUrl")),
        "rootDirs": _texts(options.get("rootDirs")),
        "paths": None if paths is None else [[key, _texts(value) or []] for key, value in _table(paths).items()],
        "references": _texts([_table(each).get("path") for each in referenced] if type(referenced) is list else None),
        **{key: _texts(config.get(key)) for key in ("files", "include", "exclude")},
    }


def _package(package: dict[str, Any]) -> Interface:
    members, exports = package.get("workspaces"), package.get("exports")
    has_subpaths = any(key.startswith(".") for key in _table(exports))
    return {
        "name": _text(package.get("name")),
        "version": _text(package.get("version")),
        "entries": _texts([package.get(key) for key in ("source", "types", "typings", "module", "main")]),
        "subpaths": None if exports is None else _subpaths(exports if has_subpaths else {".": exports}),
        "imports": _subpaths(_table(package.get("imports"))),
        "workspaces": _texts(members.get("packages") if isinstance(members, dict) else members),
        "dependencies": {
            name: str(wanted) for key in _DEPENDENCIES for name, wanted in _table(package.get(key)).items()
        },
    }


def _subpaths(table: dict[str, Any]) -> list[list[Any]]:
    return [[key, _targets(value, 0)] for key, value in table.items()]


def _targets(value: object, depth: int) -> list[str]:
    """The files that an entry names under any condition."""
    if isinstance(value, dict | list) and depth < _MAX_NESTING:
        inner = value.values() if isinstance(value, dict) else value
        return [target for each in inner for target in _targets(each, depth + 1)]
    return [value] if isinstance(value, str) else []


def _pnpm_workspace(text: str) -> Interface:
    listed = _YAML_PACKAGES.search(_YAML_COMMENT.sub("", text))
    return {"workspaces": ["".join(groups) for groups in _YAML_ITEM.findall(listed[1] if listed else "")]}


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None


def _texts(value: object) -> list[str] | None:
    if isinstance(value, list):
        return [each for each in value if isinstance(each, str)]
    return [value] if isinstance(value, str) else None
