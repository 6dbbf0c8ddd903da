"""Older checkpoints, brought up to the present schema as they load."""

import re
from itertools import pairwise
from typing import Any

from remora.tasks.state import SCHEMA_VERSION


class NewerSchema(ValueError):
    pass


def migrated(data: dict[str, Any]) -> dict[str, Any]:
    # The first version's fields were all optional, and so was its number.
    version = data.get("schema_version", SCHEMA_VERSION if "parallel_batches" in data else "1.0.0")
    if version == SCHEMA_VERSION:
        return data
    if version == "1.0.0":
        return _from_v1(data)
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9}){2}", str(version)) and _parts(version) > _parts(SCHEMA_VERSION):
        raise NewerSchema(version)
    raise ValueError("schema_version is not a known version")


def _from_v1(data: dict[str, Any]) -> dict[str, Any]:
    """Version 1 has no dependencies, so the only safe order is one step at a time, as listed."""
    try:
        ids = [step["id"] for step in data.get("tasks", [])]
        dependencies = {later: [earlier] for earlier, later in pairwise(ids)}
    except (TypeError, KeyError):
        raise ValueError("tasks must be a list of steps, each with an id") from None
    order = {"task_dependencies": dependencies, "parallel_batches": [[each] for each in ids]}
    return order | data | {"schema_version": SCHEMA_VERSION}


def _parts(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
