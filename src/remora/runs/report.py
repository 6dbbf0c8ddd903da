"""Reading what the recorder wrote during one run. `languages/python/recorder/` describes the lines."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from remora.registry.tables.recorded import Outcome

Code = tuple[str, int, str]
"""A code object's path, first line and name."""


@dataclass
class Context:
    """What one test, fixture, import or cached call did."""

    codes: set[Code] = field(default_factory=set)
    files: set[str] = field(default_factory=set)
    folders: set[str] = field(default_factory=set)
    needs: set[str] = field(default_factory=set)
    is_blind: bool = False


@dataclass
class Report:
    contexts: defaultdict[str, Context] = field(default_factory=lambda: defaultdict(Context))
    calls: set[tuple[Code, Code]] = field(default_factory=set)
    written: set[str] = field(default_factory=set)
    start: dict[str, Any] = field(default_factory=dict)
    """Empty if the recorder never ran."""
    collected: dict[str, dict[str, Code | None]] = field(default_factory=dict)
    """For each file, its tests and their functions."""
    uncollectable: set[str] = field(default_factory=set)
    results: dict[str, Outcome] = field(default_factory=dict)
    has_collected_all: bool = False
    has_ended: bool = False


def read(folder: Path) -> Report:
    report = Report()
    for file in sorted(folder.iterdir()):
        codes: dict[int, Code] = {}
        for line in _lines(file):
            _take(report, codes, line)
    return report


def _lines(file: Path) -> Iterator[list[Any]]:
    with file.open("rb") as lines:
        for line in lines:
            with suppress(ValueError):  # A kill may cut the last one short.
                yield from _storable(json.loads(line)) if rb"\ud" in line else [json.loads(line)]


def _storable(line: list[Any]) -> Iterator[list[Any]]:
    """A name that is not UTF-8 cannot be stored, so the tests that it bears on must run every time."""
    yield (stored := json.loads(json.dumps(line, ensure_ascii=False).encode(errors="replace")))
    if stored != line and line[0] != "written":
        yield ["context", stored[1] if line[0] == "context" else "session", {"blind": True}]


def _take(report: Report, codes: dict[int, Code], line: list[Any]) -> None:
    match line:
        case ["code", number, path, first_line, name]:
            codes[number] = (path, first_line, name)
        case ["context", key, did]:
            context = report.contexts[key]
            context.codes.update(map(codes.__getitem__, did.get("codes", ())))
            context.files.update(did.get("files", ()))
            context.folders.update(did.get("folders", ()))
            context.needs.update(did.get("needs", ()))
            context.is_blind |= did.get("blind", False)
        case ["calls", pairs]:
            report.calls.update((codes[caller], codes[callee]) for caller, callee in pairs)
        case ["written", paths]:
            report.written.update(paths)
        case ["start", facts]:
            report.start = facts
        case ["collected", path, is_ok, tests]:
            report.collected.setdefault(path, {}).update((test_id, codes.get(number)) for test_id, number in tests)
            report.uncollectable.update([] if is_ok else [path])
        case ["result", test_id, outcome] if report.results.get(test_id) != "failed":
            report.results[test_id] = outcome
        case ["collection-ended"]:
            report.has_collected_all = True
        case ["end", _]:
            report.has_ended = True
