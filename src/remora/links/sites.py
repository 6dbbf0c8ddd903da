"""The lines on which an agent is used.

Links are stored without lines, so that code which only shifts rewrites none. The files that have a link are therefore
resolved again, which tells two methods of one name apart, and finds a call under an alias.
"""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

from remora import languages
from remora.base import fqns
from remora.links import possible
from remora.links.index import FamilyIndex, LinkIndex
from remora.registry.tables import link_store, sources
from remora.registry.tables.agents import Agent

POSSIBLE = "?"


class Use(NamedTuple):
    path: str
    line: int
    scope: str
    kind: str
    """That of its link, or `POSSIBLE` for an unresolved call of the name."""


def uses(db: sqlite3.Connection, agent: Agent) -> list[Use]:
    """By file and line. An orphan has none."""
    if agent.status != "active" or agent.language == languages.TEXT.name:
        return []
    language, index = languages.named(agent.language), LinkIndex(db)
    name = possible.called_as(agent)[1]
    found: set[Use] = set()
    with closing(language.linking.start(FamilyIndex(index, language.family), {}, {})) as linker:
        for path in {fqns.path_of(source) for _, source, _ in link_store.incoming(db, [agent.fqn])}:
            lines = linker.lines(path, index.uses(path), agent.fqn)
            found.update(Use(path, line, scope, kind) for scope, line, kind in lines if kind != "n")
        for path in set(map(fqns.path_of, possible.callers_of_any(db, [agent]))):
            by_scope = linker.link(path, index.uses(path), ()).unresolved.get(name, {})
            found.update(Use(path, line, scope, POSSIBLE) for scope, lines in by_scope.items() for line in lines)
    return sorted(found)


def spelled(db: sqlite3.Connection, name: str, family: str) -> Iterator[tuple[str, int]]:
    """The file and number of each line in a family of languages that has the name as a word, as `grep -w` would say."""
    word = re.compile(rf"(?<![\w$]){re.escape(name)}(?![\w$])")
    for path, text in sources.of_all_files(db, lambda path: languages.of(path).family == family):
        if name in text:
            lines = enumerate(text.split("\n"), 1)
            yield from ((path, number) for number, line in lines if name in line and word.search(line))
