"""Checking a role's file."""

import os
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, field_validator
from pydantic_core import ErrorDetails

from remora.base.errors import RemoraError
from remora.languages import NAMES
from remora.project import trust
from remora.project.settings_files import decoded, is_glob

_Kind = Literal["created", "edited", "renamed", "moved", "removed", "restored", "dependency_changed", "message"]
_Condition = Literal["docstring", "stale-note", "broken-call", "tests"]
_CHOICES = {"on": get_args(_Kind), "when": get_args(_Condition)}
_WAYS = ("prompt", "run", "python")
_Prompt = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=16_000)]


class _RoleFile(BaseModel):
    """A field's description completes the sentence "It must be"."""

    model_config = ConfigDict(extra="forbid", strict=True)

    agents: list[str] = Field(
        default=["**"], min_length=1, description='a list of globs inside the project, such as ["src/**", "*::Cart.*"]'
    )
    languages: list[str] = Field(default=["python"], min_length=1, description='a list such as ["python", "go"]')
    on: list[_Kind] = Field(default=["edited"], min_length=1, description='a list of kinds, such as ["edited"]')
    when: _Condition | None = Field(default=None, description='a condition, such as "docstring"')
    prompt: _Prompt | None = Field(default=None, description="text of up to 16,000 characters")
    run: list[str] | None = Field(
        default=None, min_length=1, description='a list of a program and its arguments, such as ["pytest", "-q"]'
    )
    python: str | None = Field(
        default=None, description='a file inside the project and a function, such as "swarm/agents/review.py:handle"'
    )
    timeout: float | None = Field(default=None, gt=0, le=86_400, description="a number of seconds, up to 86400")

    @field_validator("languages")
    @classmethod
    def _languages(cls, names: list[str]) -> list[str]:
        if not set(names) <= set(NAMES):
            raise ValueError(f"must be a list of {', '.join(NAMES)}")
        return names

    @field_validator("agents")
    @classmethod
    def _globs(cls, patterns: list[str]) -> list[str]:
        if not all(map(is_glob, patterns)):
            raise ValueError
        return patterns

    @field_validator("run")
    @classmethod
    def _command(cls, words: list[str]) -> list[str]:
        if not words[0].strip() or any("\0" in word for word in words):
            raise ValueError
        if words[0] in ("{tests}", "{file}", "{fqn}", "{name}"):
            raise ValueError(f"must start with a program, not with {words[0]}")
        for several in ("{tests}", "{test_command}"):
            if any(several in word and word != several for word in words):
                raise ValueError(f"must have {several} as a whole argument, since it stands for several")
        return words

    @field_validator("python")
    @classmethod
    def _handler(cls, text: str) -> str:
        file, _, function = (f"{text}:handle" if text.endswith(".py") else text).rpartition(":")
        path = trust.inside(file)
        if not (path and path.endswith(".py") and function.isidentifier()):
            raise ValueError
        return f"{path}:{function}"


def read(root: Path, path: str, survey: trust.Survey) -> dict[str, Any]:
    """The role's keys and values."""
    if path not in survey.files:
        raise RemoraError(f"{path}: {survey.unreadable.get(path, 'a link to nothing')}. Mend or remove this role.")
    try:
        table = tomllib.loads(decoded(survey.files[path]))
    except (ValueError, RecursionError) as error:
        raise RemoraError(f"{path} is not valid TOML: {error}. Correct it and try again.") from error
    if "\ufffd" in str(table):
        raise RemoraError(f"{path} is not valid UTF-8. Save the file as UTF-8.")
    try:
        role = _RoleFile.model_validate(table)
    except ValidationError as error:
        faults = dict.fromkeys(_explained(fault, table) for fault in error.errors()[:5])
        raise RemoraError(f"{path}: {' '.join(faults)}") from error
    if len(ways := [way for way in _WAYS if way in table]) != 1:
        raise RemoraError(
            f"{path}: a role needs exactly one of 'prompt', 'run' and 'python', "
            f"and this one has {' and '.join(map(repr, ways)) or 'none'}."
        )
    if role.python:
        file = role.python.rpartition(":")[0]
        if not Path(os.path.realpath(root / file)).is_relative_to(os.path.realpath(root)):
            raise RemoraError(f"{path}: 'python' names {file}, a link out of the project. Put the file itself there.")
        if file not in survey.files:
            reason = survey.unreadable.get(file, "no such file")
            raise RemoraError(f"{path}: 'python' names {file}: {reason}. Give its path from the project's root.")
    return {key: tuple(value) if isinstance(value, list) else value for key, value in role}


def _explained(fault: ErrorDetails, table: dict[str, Any]) -> str:
    key, keys = str(fault["loc"][0]), tuple(_RoleFile.model_fields)
    if key not in keys:
        if isinstance(table[key], dict):
            return f"unknown table [{key:.80}]. A role's keys stand at the top of its file: remove the header."
        return f"unknown key {key!r:.80}. {_guess(key, keys)}The keys are {', '.join(keys)}."
    if fault["type"] == "literal_error":
        value, choices = fault["input"], _CHOICES[key]
        return f"{key!r} cannot be {value!r:.80}. {_guess(str(value), choices)}The choices are {', '.join(choices)}."
    if complaint := str(fault.get("ctx", {}).get("error", "")):
        return f"{key!r} {complaint}."
    return f"{key!r} must be {_RoleFile.model_fields[key].description}, not {table[key]!r:.80}."


def _guess(word: str, choices: tuple[str, ...]) -> str:
    nearest = get_close_matches(word[:80].lower(), choices, n=1, cutoff=0.5)
    return f"Did you mean {nearest[0]!r}? " if nearest else ""
