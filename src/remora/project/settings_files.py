"""Reading and checking the settings that the user's file, the project's files and the environment ask for.

They are checked by hand because every command loads them, and importing a validator would cost more than the command.
"""

import codecs
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from remora.base.errors import RemoraError
from remora.base.regular_files import Unreadable, read_regular
from remora.languages import NAMES

_MAX_BYTES = 2**20
_SWITCHES = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(("0", "false", "no", "off"), False)


class _Kind(NamedTuple):
    expected: str
    accepts: Callable[[Any], bool]
    from_text: Callable[[str], Any]
    convert: Callable[[Any], Any]


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and value != "" and "\0" not in value


def is_glob(value: Any) -> bool:
    return _is_text(value) and len(value) <= 1024 and not value.startswith("!") and ".." not in value.split("/")


def _whole(least: int, most: int = 2**63 - 1) -> _Kind:
    return _Kind(
        f"a whole number, {least} or more" if most == 2**63 - 1 else f"a whole number from {least} to {most}",
        lambda value: type(value) is int and least <= value <= most,
        lambda text: int(text) if re.fullmatch(r"[0-9]{1,19}", text) else None,
        int,
    )


def _seconds(least: float) -> _Kind:
    return _Kind(
        f"a number of seconds from {least:g} to 86400",
        lambda value: type(value) in (int, float) and least <= value <= 86_400,
        lambda text: float(text) if re.fullmatch(r"[0-9]{0,19}\.?[0-9]{1,19}", text) else None,
        float,
    )


def _words(text: str) -> list[str] | None:
    import shlex

    try:
        return shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError:
        return None


_GLOBS = _Kind(
    'a list of globs inside the project, such as ["src", "*_pb2.py"], each without "!" and up to 1024 characters long',
    lambda value: isinstance(value, list) and all(map(is_glob, value)),
    lambda text: [part.strip() for part in text.split(",") if part.strip()],
    tuple,
)
_LANGUAGES = _Kind(
    f"a list of one or more of {', '.join(NAMES)}",
    lambda value: isinstance(value, list) and bool(value) and all(name in NAMES for name in value),
    _GLOBS.from_text,
    tuple,
)
_SWITCH = _Kind("true or false", lambda value: type(value) is bool, lambda text: _SWITCHES.get(text.lower()), bool)
_PATH = _Kind("a path", _is_text, str, lambda text: Path(os.path.expanduser(text)))
_NAME = _Kind(
    'a name, such as "openai:gpt-4o-mini"', lambda value: _is_text(value) and not value.isspace(), str, str.strip
)
_URL = _Kind(
    'an address, such as "http://localhost:11434/v1"',
    lambda value: _is_text(value) and re.fullmatch(r"(?i)https?://[^\s/]\S*", value.strip()) is not None,
    str,
    str.strip,
)
_POSTGRES = _Kind(
    'a Postgres address, such as "postgresql://user@host/database", with any "@" or "/" in a password percent-encoded',
    lambda value: _is_text(value) and re.fullmatch(r"postgres(ql)?://([^\s@/]*@)?[^\s@]*", value.strip()) is not None,
    str,
    str.strip,
)
_SECRET = _Kind(
    "one line of ASCII text",
    lambda value: isinstance(value, str) and re.fullmatch("[ -~]+", value.strip()) is not None,
    str,
    str.strip,
)
_BACKEND = _Kind(
    'an address, such as "json:agents.json" or "postgresql://user@host/database"',
    lambda value: _is_text(value) and not value.isspace(),
    str,
    str.strip,
)
_COMMAND = _Kind(
    'a command and its arguments, such as ["pytest", "-q"]',
    lambda value: isinstance(value, list) and all(map(_is_text, value)),
    _words,
    tuple,
)
_COMMAND_LINES = _Kind(
    'a list of commands, such as ["mypy .", "ruff check"]',
    lambda value: isinstance(value, list) and all(_is_text(each) and _words(each) for each in value),
    lambda text: [line for line in text.splitlines() if line.strip()],
    tuple,
)
_KEYS = {
    "include": _GLOBS,
    "exclude": _GLOBS,
    "poll": _SWITCH,
    "read_history": _SWITCH,
    "event_retention": _whole(1),
    "port": _whole(0, 65_535),
    "state_dir": _PATH,
    "model": _NAME,
    "base_url": _URL,
    "api_key": _SECRET,
    "context_tokens": _whole(2_048, 100_000_000),
    "daily_tokens": _whole(0),
    "quiet_seconds": _seconds(0),
    "turn_seconds": _seconds(0.1),
    "parallel_turns": _whole(1, 256),
    "turns_url": _POSTGRES,
    "test_command": _COMMAND,
    "checkers": _COMMAND_LINES,
    "checker_seconds": _seconds(0.1),
    "backend": _BACKEND,
    "languages": _LANGUAGES,
    "track_anyway": _GLOBS,
}
HARMLESS = frozenset({"include", "exclude", "poll", "read_history", "event_retention", "languages", "track_anyway"})
"""What a project, which may be a stranger's, can set for itself."""
USERS_OWN = frozenset({"state_dir", "api_key"})
"""What even a trusted project cannot set."""


def config_home() -> Path:
    folder = os.environ.get("XDG_CONFIG_HOME", "")
    return Path(folder if os.path.isabs(folder) else os.path.expanduser("~/.config"))


def project_slug(root: Path) -> str:
    """A short name for a project that is safe in any file name, and differs between projects."""
    import hashlib

    name = re.sub(r"[^A-Za-z0-9]+", "-", root.name)[:40].strip("-") or "project"
    return f"{name}-{hashlib.sha256(os.fsencode(root)).hexdigest()[:8]}"


def settings_files(root: Path) -> list[Path]:
    """Every file that settings may come from, strongest first, existing or not."""
    return [root / "remora.toml", root / "pyproject.toml", config_home() / "remora" / "config.toml"]


def asked_by_user() -> dict[str, Any]:
    path = settings_files(Path())[-1]
    return dict(_checked(_toml(path, _read(path)), str(path)))


def needing_trust(root: Path) -> dict[str, Any]:
    """The project's own settings that apply only while it is trusted."""
    return restricted(asked_by_project(root))


def asked_by_project(root: Path) -> dict[str, Any]:
    own, pyproject, _ = settings_files(root)
    asked = dict(_checked(_tool_table(pyproject), f"{pyproject} [tool.remora]"))
    return asked | dict(_checked(_toml(own, _read(own)), str(own)))


def restricted(asked: dict[str, Any]) -> dict[str, Any]:
    """Those of a project's settings that need trust."""
    return {key: value for key, value in asked.items() if key not in HARMLESS and key not in USERS_OWN}


def _refused(kind: _Kind, value: Any) -> str:
    """The end of an error message that quotes the bad value. It is empty for a key, or an address that may hold one."""
    return "" if kind in (_SECRET, _BACKEND, _POSTGRES, _URL) else f", not {value!r:.80}"


def from_environment() -> Iterator[tuple[str, Any]]:
    for key, kind in _KEYS.items():
        name = f"REMORA_{key.upper()}"
        if text := os.environ.get(name):
            value = kind.from_text(text)
            if not kind.accepts(value):
                expected = "globs inside the project, separated by commas" if kind is _GLOBS else kind.expected
                raise RemoraError(f"{name} must be {expected}{_refused(kind, text)}. Correct or unset it.")
            yield key, kind.convert(value)


def _checked(table: dict[str, Any], where: str) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        kind = _KEYS.get(key)
        if kind is None:
            raise RemoraError(f"{where}: unknown setting {key!r:.80}. {_advice(key, value)}")
        if "\ufffd" in str(value):
            raise RemoraError(f"{where}: {key!r} is not valid UTF-8. Save the file as UTF-8.")
        if not kind.accepts(value):
            raise RemoraError(f"{where}: {key!r} must be {kind.expected}{_refused(kind, value)}. Correct or remove it.")
        yield key, kind.convert(value)


def _advice(key: str, value: Any) -> str:
    from difflib import get_close_matches

    if key in ("tool", "remora") and isinstance(value, dict):
        return "Settings stand at the top of this file: remove the table header."
    nearest = get_close_matches(key[:80].lower(), _KEYS, n=1)
    guess = f"Did you mean {nearest[0]!r}? " if nearest else ""
    return f"{guess}The settings are {', '.join(_KEYS)}."


def _tool_table(path: Path) -> dict[str, Any]:
    """The `[tool.remora]` table of a `pyproject.toml`.

    The file belongs to other tools too, so an error in it is raised only if it seems to hold that table.
    """
    try:
        text = _read(path)
    except RemoraError:
        return {}
    if "remora" not in text:
        return {}
    try:
        tool = _toml(path, text).get("tool")
    except RemoraError:
        if re.search(r"""(?m)^[ \t\["']*+tool[ \t"'.]++remora(?![\w-])|^\[tool\]""", text):
            raise
        return {}
    table = tool.get("remora", {}) if isinstance(tool, dict) else {}
    if not isinstance(table, dict):
        raise RemoraError(f"{path}: 'tool.remora' must be a table. Put the settings under a [tool.remora] line.")
    return table


def _read(path: Path) -> str:
    try:
        data = read_regular(path, _MAX_BYTES)[0]
    except FileNotFoundError:
        return ""
    except Unreadable as error:
        raise RemoraError(f"{path}: {error.reason}. Mend or remove this settings file.") from error
    return decoded(data)


def decoded(data: bytes) -> str:
    """The text of a TOML file, however it was saved."""
    # Windows PowerShell writes UTF-16 when output is redirected to a file.
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # A stray byte in a comment does no harm. One in a setting is refused when the setting is checked.
    text = data.decode("utf-16" if wide else "utf-8-sig", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _toml(path: Path, text: str) -> dict[str, Any]:
    if not text:
        return {}
    import tomllib

    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise RemoraError(f"{path} is not valid TOML: {error}. Correct it and try again.") from error
