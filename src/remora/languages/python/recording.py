"""Python's `Recording`: putting the recorder into a run of pytest, and what bears on all of its tests."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from remora.languages.python.outline import of as outline

__all__ = ["ROOT_SETTINGS", "SETTINGS", "arguments", "id_of", "install", "outline", "parts_of"]

SETTINGS: tuple[str, ...] = (
    *("conftest.py", "pyproject.toml", "pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "tox.ini"),
    *("setup.cfg", "setup.py", ".python-version", "uv.lock", "poetry.lock", "pdm.lock", "pixi.lock", "Pipfile.lock"),
    "pylock.toml",
)
ROOT_SETTINGS: tuple[str, ...] = ("requirements*.txt", "requirements/*.txt", "*-requirements.txt", "constraints*.txt")

_CHOOSES = re.compile(
    r"-[qvxsl]*[km].*|@.+|--(?:lf|last-failed|sw|stepwise.*|deselect|ignore.*|pyargs|co|collect-?only)"
)
_CHANGES_NO_RESULT = re.compile(
    r"-[qvxslh]+|-[qvxsl]*[rnp].*|--(?:verbos|quiet|exitfirst|maxfail|capture|show|no-|tb|full-trace|color|code-highlight|durations"
    r"|junit|report|json-report|html|cov|pdb|trace|ff|failed-first|nf|new-first|numprocesses|maxprocesses|dist|basetemp"
    r"|cache-clear|log-|disable-|setup-show|continue-on|timeout|reuse-db|create-db).*"
)
_TAKES_A_VALUE = re.compile(
    r"-[qvxsl]*[kmrnp]|--(?:deselect|ignore.*|maxfail|capture|tb|color|durations|junit.*|report-log|html|cov(?:-report|-config)?"
    r"|numprocesses|dist|basetemp|timeout|log-.*)"
)


def install(folder: Path, env: Mapping[str, str]) -> dict[str, str]:
    for module in Path(__file__).with_name("recorder").glob("[!_]*.py"):
        shutil.copy(module, folder)
    plugins = dict.fromkeys(filter(None, [*env.get("PYTEST_PLUGINS", "").split(","), "remora_recorder"]))
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(folder), env.get("PYTHONPATH")])),
        "PYTEST_PLUGINS": ",".join(plugins),
        "REMORA_RECORDING": str(folder),
    }


def arguments(root: Path, given: Sequence[str], env: Mapping[str, str]) -> tuple[bool, list[str]]:
    is_narrowed, bearing = False, []
    words = [*shlex.split(env.get("PYTEST_ADDOPTS", "")), *given]
    for before, word in zip(["", *words], words, strict=False):
        option, path = word.partition("=")[0], word.partition("::")[0]
        if not word.startswith("-") and _TAKES_A_VALUE.fullmatch(before):
            continue
        if _CHOOSES.fullmatch(option) or os.path.exists(root / path) or (word[:1] != "-" and path.endswith(".py")):
            is_narrowed = True
        elif not _CHANGES_NO_RESULT.fullmatch(option):
            bearing.append(word)
    return is_narrowed, bearing


def parts_of(test_id: str) -> list[str]:
    path, _, names = test_id.partition("::")
    return [path, *filter(None, names.partition("[")[0].split("::"))]


def id_of(parts: Sequence[str]) -> str:
    return "::".join(parts)
