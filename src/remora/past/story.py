"""A definition's commits, as they are shown."""

import re
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from typing import NotRequired, TypedDict

from remora.base.errors import RemoraError
from remora.base.wording import shortened
from remora.past.history import History, NoHistory, consult
from remora.past.model import COSMETIC, Missing, OutOfTime
from remora.past.today import Today
from remora.past.walk import Backward, Entry, Remark
from remora.project import Project
from remora.registry.tables.agents import Agent

_TRAILER = re.compile(r"[\w-]+-(?:by|id): ", re.IGNORECASE)
_REASON_LENGTH = 300


class Changed(TypedDict):
    fqn: str
    """Its place afterwards. One that was outside the project starts with `../`."""
    old_fqn: str | None
    kinds: list[str]
    remark: Remark | None
    """The code was taken away, brought back, or made of lines of `old_fqn`; or `git blame` ignores the commit."""
    diff: NotRequired[str]


class Commit(Changed):
    commit: str
    author: str
    email: str
    time: str
    subject: str
    body: str


def entries(history: History, walk: Backward, limit: int | None = None) -> list[Entry]:
    """One for each commit, the newest first. `limit` counts those that are more than cosmetic."""
    found: dict[str, Entry] = {}
    ignored, count = history.repository.ignored, 0
    for entry in walk:
        if entry.change.commit.startswith(ignored) and "edited" in entry.kinds and not entry.remark:
            entry = entry._replace(kinds=entry.kinds[:-1] or COSMETIC, remark="ignored")
        count += found.setdefault(entry.change.commit, entry) is entry and entry.kinds != COSMETIC
        if count == limit:
            break
    return sorted(found.values(), key=lambda each: -each.change.rank)


def commits(today: Today, found: Sequence[Entry], *, with_diff: bool) -> list[Commit]:
    messages = today.history.repository.messages([each.change.commit for each in found])
    return [
        {
            "commit": message.commit,
            "author": message.author,
            "email": message.email,
            "time": message.time,
            "subject": message.subject,
            "body": message.body,
            **changed(today, entry, with_diff=with_diff),
        }
        for entry, message in zip(found, messages, strict=True)
    ]


def changed(today: Today, entry: Entry, *, with_diff: bool) -> Changed:
    fqn, old_fqn = today.fqn(entry.place), today.fqn(entry.old) if entry.old else None
    shown: Changed = {
        "fqn": fqn,
        "old_fqn": old_fqn if old_fqn != fqn else None,
        "kinds": entry.kinds,
        "remark": entry.remark,
    }
    if with_diff:
        with suppress(Missing):
            shown["diff"] = diff(today.history, entry)
    return shown


def diff(history: History, entry: Entry) -> str:
    """Of this code alone, with the lines of its files. Code that moved to another depth is compared without margins."""
    from difflib import unified_diff
    from textwrap import dedent

    old = None if entry.remark == "extracted" else entry.old
    sides = [(each and history.reader.text(each)) or "" for each in (old, entry.place)]
    starts = [
        history.reader.first_line(each) - 1 if each and text else 0
        for each, text in zip((old, entry.place), sides, strict=True)
    ]
    if "moved" in entry.kinds and len({len(text) - len(text.lstrip()) for text in sides}) > 1:
        sides = list(map(dedent, sides))

    def shifted(header: re.Match[str]) -> str:
        return f"@@ -{int(header[1]) + starts[0]}{header[2]} +{int(header[3]) + starts[1]}"

    before, after = (text.split("\n") if text else [] for text in sides)
    lines = list(unified_diff(before, after, lineterm=""))[2:]
    return "\n".join(re.sub(r"^@@ -(\d+)(\S*) \+(\d+)", shifted, line) for line in lines)


def reasons(
    project: Project, db: sqlite3.Connection, agent: Agent, *, is_brief: bool = False, seconds: float = 1.0
) -> list[str]:
    """Its latest commits and any gaps, a line each, for an answer that has other things to say and must not wait."""

    def question(history: History) -> list[str]:
        today = Today(history, db)
        walk = today.start(agent).walk
        found = [each for each in entries(history, walk, 3 if is_brief else 5) if each.kinds != COSMETIC]
        return [*(_line(each, is_brief) for each in commits(today, found, with_diff=False)), *walk.gaps.values()]

    try:
        return consult(project, question, of=agent, seconds=seconds)
    except NoHistory:
        return []
    except OutOfTime:
        return ["Its commits have not been read yet. `why` reads them."]
    except (RemoraError, OSError) as error:
        return [f"Its commits could not be read. {error}"]


def prose(body: str) -> list[str]:
    """A message's lines, without the blank ones and the trailers that tools add."""
    return [line for line in body.split("\n") if line.strip() and not _TRAILER.match(line)]


def _line(commit: Commit, is_brief: bool) -> str:
    body = "" if is_brief else " ".join(prose(commit["body"]))
    said = " ".join(f"{commit['subject']} | {body}".removesuffix(" | ").split())
    head = f"{commit['time'][:10]} {commit['commit'][:10]} {shortened(commit['author'], 60)}"
    return f"{head} ({commit['remark'] or ', '.join(commit['kinds'])}): {shortened(said, _REASON_LENGTH)}"
