"""Adding a table to a TOML text and taking it out again, so that all the rest stays byte for byte."""

import json
import tomllib
from collections.abc import Mapping
from typing import Any


def load(text: str) -> dict[str, Any]:
    """Raises ValueError."""
    return tomllib.loads(text.removeprefix("\ufeff"))


def add(text: str, name: str, table: Mapping[str, Any]) -> str:
    """Raises ValueError if the text cannot take it, as when its parent is an inline table."""
    result = text + (_newline(text) if text else "") + _written(text, name, table)
    load(result)
    return result


def remove(text: str, name: str, table: Mapping[str, Any]) -> str:
    """A table that is no longer spelled as `add` wrote it stays."""
    before, found, after = text.partition(_written(text, name, table))
    if not found or before[-1:] not in ("", "\n"):
        return text
    shorter = before.removesuffix(_newline(text))
    return (shorter if not after or shorter.endswith("\n") else before) + after


def _written(text: str, name: str, table: Mapping[str, Any]) -> str:
    """JSON's strings and arrays are TOML's too, but for its escapes of surrogate pairs."""
    lines = [f"[{name}]", *(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in table.items())]
    return "".join(line + _newline(text) for line in lines)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
