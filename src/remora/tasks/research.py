"""The part of a project that bears on a task, as text of a bounded size."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest

from remora import languages
from remora.base.wording import shortened
from remora.links import graph
from remora.memory import notes
from remora.memory.search import search
from remora.registry.tables import agents, link_store, sources
from remora.registry.tables.agents import Agent

MAX_LENGTH = 16_000
_MAX_TERMS = 12
_MAX_HITS = 60
_MAX_CALLERS = 8
_SMALL_PROJECT = 100
_COMMON = re.compile(
    "add|all|and|any|are|but|can|change|class(es)?|code|each|every|files?|for|from|functions?|has|have|into|its"
    "|make|methods?|must|new|not|should|take|that|the|their|them|then|this|use|when|where|which|with"
)


def survey(db: sqlite3.Connection, description: str, keywords: Iterable[str] = ()) -> str:
    """The agents whose names or notes match, best first, each with its callers. A small project is shown whole."""
    words = re.findall(r"\w[\w./]+\w", description)
    terms = [term[:200] for term in dict.fromkeys([*keywords, *words]) if not _COMMON.fullmatch(term.lower())]
    terms = terms[:_MAX_TERMS]
    queries = [" ".join(terms)[:1000], *terms]
    answers = [search(db, query, _MAX_HITS) for query in queries]
    # A description's words are prose, and seldom misspelt names.
    lists = [[hit for hit in each.first + each.last if hit["match"] != "near"] for each in answers]
    # In turns, so that one common word cannot crowd out the others.
    ranked = chain.from_iterable(zip_longest(*lists))
    ids = list(dict.fromkeys(hit["agent_id"] for hit in ranked if hit and hit["agent_id"]))
    found = [each for agent_id in ids if (each := agents.get_agent(db, agent_id)) and each.status == "active"]
    found.sort(key=graph.is_test)
    total = agents.counts(db)["active"]
    if total <= _SMALL_PROJECT:
        found += [each for each in agents.list_agents(db, "active") if each.agent_id not in ids]
    entries: list[str] = []
    room = MAX_LENGTH
    for agent in found:
        entry = "\n".join(_described(db, agent))
        if (room := room - len(entry) - 1) < 0:
            break
        entries.append(entry)
    return "\n".join([f"{len(entries):,} of the project's {total:,} agents:", *entries])


def _described(db: sqlite3.Connection, agent: Agent) -> Iterator[str]:
    yield f"- {agent.fqn} ({agent.node_type}, {agent.end_line - agent.start_line + 1} lines)"
    if agent.node_type != "file":
        source = sources.of_agent(db, agent.agent_id)[:4000]
        if header := languages.of(agent.file_path).editor.header(source):
            yield "  " + shortened(" ".join(header.split()), 200)
    callers = sorted({source for _, source, kinds in link_store.incoming(db, [agent.fqn]) if "c" in kinds})
    if callers:
        more = f", and {len(callers) - _MAX_CALLERS:,} more" if len(callers) > _MAX_CALLERS else ""
        yield f"  called by: {', '.join(callers[:_MAX_CALLERS])}{more}"
    for note in notes.select(db, agent_ids=[agent.agent_id])[:3]:
        yield f"  {note.kind}: {shortened(' '.join(note.text.split()), 200)}"
