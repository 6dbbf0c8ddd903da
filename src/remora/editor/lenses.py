"""A line above each definition of which there is something to say: its notes, its callers and its tests."""

from collections.abc import Iterator

from lsprotocol.types import CodeLens, Command

from remora import languages
from remora.base.wording import counted, printable, shortened
from remora.editor import commands
from remora.editor.buffers import Overlay
from remora.editor.hover import label
from remora.links import graph, possible
from remora.memory import notes
from remora.memory.notes import Note
from remora.project import Project
from remora.registry.tables import agents, link_store
from remora.runs.linked import ForTurns

_NOTE_LENGTH = 60


def of(project: Project, overlay: Overlay) -> list[CodeLens]:
    """The tests are those that call it, or ran it while recorded. Following all links would be too slow here."""
    db, root = overlay.db, str(project.root)
    pinned: dict[str | None, list[Note]] = {}
    for note in notes.select(db, path=overlay.buffer.path):
        pinned.setdefault(note.agent_id, []).append(note)
    callers: dict[str, set[str]] = {}
    for target, source, kinds in link_store.incoming(db, [each.fqn for each in overlay.agents]):
        if "c" in kinds and source != target:
            callers.setdefault(target, set()).add(source)
    # Where links exist, a name alone would speak up on every `get` and `close`.
    guessed = possible.callers_of_each(
        db, [each for each in overlay.agents if not languages.named(each.language).has_links]
    )
    everyone = agents.active_among(db, set[str]().union(*callers.values(), *guessed.values()))
    tests, record = {each.fqn for each in graph.tests_among(db, everyone)}, ForTurns(project, db)
    found = []
    for agent in overlay.agents:
        sure, unsure = callers.get(agent.fqn, set()), set(guessed.get(agent.agent_id, ()))
        tested = (sure & tests | record.recorded_tests(agent)) - {agent.fqn} if agent.node_type != "file" else set()
        titles = list(_titles(pinned.get(agent.agent_id, []), len(sure - tests), len(unsure), len(tested)))
        if titles and (span := overlay.span(agent)):
            place = overlay.buffer.text.span(span[0])
            found += [CodeLens(place, Command(title, name, arguments=[root, agent.agent_id])) for title, name in titles]
    return found


def _titles(pinned: list[Note], callers: int, possible_callers: int, tests: int) -> Iterator[tuple[str, str]]:
    if pinned:
        first = min(pinned, key=lambda each: (each.kind != "guard", not each.stale))
        more = f" (and {len(pinned) - 1} more)" if len(pinned) > 1 else ""
        said = printable(shortened(" ".join(first.text.split()), _NOTE_LENGTH)).replace("$(", "$ (")  # VS Code's icons.
        yield f"{label(first)}: {said}{more}", commands.OPEN_STORY
    if callers or possible_callers:
        yield counted(callers, "caller") if callers else counted(possible_callers, "possible caller"), commands.CALLERS
    if tests:
        yield counted(tests, "test"), commands.RUN_TESTS
