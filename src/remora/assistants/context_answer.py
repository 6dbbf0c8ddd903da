"""Spending the budget of a `context` answer on what matters most.

The answer is made of sections, each a list of which a first part is shown. So one number says what was left out of
each, and is the offset at which the rest begins.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, get_args

from remora import languages
from remora.assistants.bounded import BUDGET, as_json, most, plain
from remora.base.errors import RemoraError
from remora.base.wording import counted, shortened
from remora.links.tests import is_test_code
from remora.operations.context import Context, Line

_Lines = Literal["call_sites", "possible_call_sites", "other_uses", "callee_signatures", "mentions"]
_Links = Literal[
    "callers", "seen_callers", "possible_callers", "callees", "bases", "subclasses", "importers", "tests",
    "not_followed",
]  # fmt: skip
Section = Literal["notes", "findings", "source", "outline", _Lines, _Links, "test_files", "reasons"]

_LINES, _LINKS = get_args(_Lines), get_args(_Links)
_ALWAYS = ("notes", "findings", "reasons", *_LINKS)
"""Given even when they are empty."""
_PLACE = ("fqn", "node_type", "file_path", "start_line", "end_line", "status", "language", "kind")
_FEW = 3
_MOST_SOURCE = 0.6
"""A class or a file that would take more of the budget is outlined."""


class _Step(NamedTuple):
    """Show more of a section, as far as the budget allows."""

    section: str
    items: int | None = None
    """Up to so many, where None is all but those in test code."""
    share: float = 1
    """The most of the budget that this step may spend."""
    is_all_or_none: bool = False


_STEPS = (
    _Step("notes", share=0.6),
    _Step("not_followed", share=0.2),
    _Step("findings", share=0.2),
    _Step("source", share=0.3),
    _Step("outline", share=0.4),
    _Step("call_sites", share=0.25),
    _Step("possible_call_sites", share=0.1),
    _Step("possible_call_sites", _FEW),
    *(_Step(name, 1) for name in ("callers", "bases", "tests", "test_files", "reasons")),
    _Step("source", is_all_or_none=True),
    *(_Step(name, _FEW) for name in ("call_sites", "callers", "seen_callers", "other_uses", "callee_signatures")),
    *(_Step(name, _FEW) for name in ("subclasses", "tests", "test_files")),
    *map(_Step, ("notes", "not_followed", "findings", "call_sites", "outline")),
    *(_Step(name, share=0.15) for name in ("possible_call_sites", "other_uses", "callee_signatures")),
    *(_Step(name, _FEW) for name in ("reasons", "mentions", "possible_callers", "callees", "importers")),
    *map(_Step, ("source", "callers", "seen_callers", "bases", "subclasses", "other_uses", "callee_signatures")),
    *map(_Step, ("possible_call_sites", "callees", "importers", "possible_callers")),
)
_FOR_UNLINKED = (_Step("mentions"),)
"""Where links do not show all uses, mentions are more than a safety net."""


def whole(found: Context, budget: int) -> str:
    sections = _sections(found)
    is_outlined = found["node_type"] in ("class", "file") and len(as_json(found["source"])) > budget * _MOST_SOURCE
    if not (is_outlined := is_outlined and bool(found["outline"])):
        sections["outline"] = []
    sections["notes"], clipped = _clipped(sections["notes"], budget // 2)
    head = {key: value for key, value in found.items() if key in _PLACE}
    language = languages.named(found["language"])
    # No link leads to a constant, and a count of none would read as "untested".
    if language.has_links and found["node_type"] != "variable":
        count, listed = ("test_count", "tests") if language is languages.PYTHON else ("test_file_count", "test_files")
        head[count] = len(sections[listed])
    if found["source_line"] != found["start_line"]:
        head["source_line"] = found["source_line"]

    def written(counts: Mapping[str, int]) -> str:
        shown = {name: items[: counts[name]] for name, items in sections.items() if counts[name] or name in _ALWAYS}
        said = _left_out(sections, counts) + clipped
        return as_json(head | _laid_out(shown) | ({"cut": " ".join(said)} if said else {}))

    counts = dict.fromkeys(sections, 0)

    def take(step: _Step) -> None:
        name, items = step.section, sections[step.section]
        limit = min(budget, len(items), _outside_tests(name, items) if step.items is None else step.items)
        room = min(budget, len(written(counts)) + budget * step.share)
        least = max(counts[name], limit - 1) if step.is_all_or_none else counts[name]
        number = most(lambda count: len(written(counts | {name: count})) <= room, least, limit)
        if number == limit or not step.is_all_or_none:
            counts[name] = number

    # Who asks for more than the default wants the tests too. Otherwise room that is left over stays unspent.
    rest = [_Step(name, len(items)) for name, items in sections.items() if budget > BUDGET or _is_one_more(items)]
    steps = [*_STEPS, *(() if language.has_links and found["node_type"] != "variable" else _FOR_UNLINKED), *rest]
    if is_outlined:  # Its start has its bases, docs and fields, or its imports.
        opening = _Step("source", found["outline"][0]["start_line"] - found["source_line"], 0.1)
        steps = [step for step in steps if step.section != "source"]
        steps.insert(steps.index(_Step("outline", share=0.4)), opening)
    for step in steps:
        take(step)
    return written(counts)


def part(found: Context, section: Section, offset: int, budget: int) -> str:
    """As much of one section as fits, from its item `offset` on."""
    items = _sections(found)[section]
    if offset and offset >= len(items):
        raise RemoraError(f"`{section}` has {counted(len(items), 'item')}, so there is none at offset {offset:,}.")
    head: dict[str, object] = {"fqn": found["fqn"]}
    if section == "source":
        head["source_line"] = found["source_line"] + offset
    guards = sum(note["kind"] == "guard" for note in found["notes"]) if section != "notes" else 0

    def written(shown: list[Any], *said: str) -> str:
        if (end := offset + len(shown)) < len(items):
            said += (f"{len(items) - end:,} more follow: ask with offset={end}.",)
        if guards:
            said += (f"It has {counted(guards, 'guard')}: see section=notes.",)
        return as_json(head | _laid_out({section: shown}) | ({"cut": " ".join(said)} if said else {}))

    rest = items[offset:]
    if (count := most(lambda count: len(written(rest[:count])) <= budget, 0, min(len(rest), budget))) or not rest:
        return written(rest[:count])
    said = f"This item takes {len(written(rest[:1])):,} characters, and is shortened: ask with a larger `budget`."
    length = most(lambda length: len(written([_short(rest[0], length)], said)) <= budget, 0, budget)
    return written([_short(rest[0], length)], said)


def _sections(found: Context) -> dict[str, list[Any]]:
    return {
        "notes": list(map(plain, found["notes"])),
        "findings": list(map(plain, found["findings"])),
        "source": found["source"],
        "outline": [
            f"{'  ' * each['depth']}{each['start_line']}-{each['end_line']} {shortened(each['text'], 100)}"
            for each in found["outline"]
        ],
        "call_sites": found["call_sites"],
        "possible_call_sites": found["possible_call_sites"],
        "other_uses": found["other_uses"],
        "callee_signatures": found["callee_signatures"],
        "mentions": found["mentions"],
        **found["links"],
        "test_files": found["test_files"],
        "reasons": found["reasons"],
    }


def _is_one_more(items: list[Any]) -> bool:
    """Whether so little is held back that saying so would take as long."""
    return len(items) <= _FEW + 1


def _outside_tests(name: str, items: list[Any]) -> int:
    if name in _LINES:
        return sum(not each["in_test"] for each in items)
    return sum(not is_test_code(each) for each in items) if name in _LINKS and name != "not_followed" else len(items)


def _laid_out(shown: Mapping[str, list[Any]]) -> dict[str, Any]:
    answer: dict[str, Any] = {}
    for name, items in shown.items():
        if name in _LINKS:
            answer.setdefault("links", {})[name] = items
        else:
            answer[name] = "\n".join(items) if name == "source" else _by_file(items) if name in _LINES else items
    return answer


def _by_file(lines: Iterable[Line]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for each in lines:
        found.setdefault(each["file_path"], []).append(f"{each['line']}: {each['text']}")
    return found


def _left_out(sections: Mapping[str, list[Any]], counts: Mapping[str, int]) -> list[str]:
    parts = []
    for name, items in sections.items():
        if (count := counts[name]) < len(items):
            remark = " lines" if name == "source" else ""
            if name == "notes" and (guards := sum(note["kind"] == "guard" for note in items[count:])):
                remark = f" ({counted(guards, 'guard')} left out)"
            elif name != "tests" and count >= _outside_tests(name, items):
                remark = " (rest in tests)"
            parts.append(f"{name} {count} of {len(items)}{remark}")
    how = "For more, give `section`, with the number shown as `offset`, or a larger `budget`."
    return [f"Shown: {', '.join(parts)}.", how] if parts else []


def _clipped(notes: list[Any], room: int) -> tuple[list[Any], list[str]]:
    """The start of every note is worth more than the whole of a few."""
    if len(as_json(notes)) <= room:
        return notes, []
    length = most(lambda length: len(as_json([_short(each, length) for each in notes])) <= room, 200, room)
    said = f"Texts stop at {length:,} characters: section=notes has them whole."
    return [_short(each, length) for each in notes], [said] if any(len(each["text"]) > length for each in notes) else []


def _short(item: Any, length: int) -> Any:
    if isinstance(item, str):
        return shortened(item, length)
    return {key: shortened(each, length) if key in ("text", "message") else each for key, each in item.items()}
