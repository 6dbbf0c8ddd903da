"""Which code a place in a buffer is about."""

import re
from typing import NamedTuple

from lsprotocol.types import Position, Range

from remora import languages
from remora.base import fqns
from remora.editor.buffers import Buffer, Overlay
from remora.registry.tables import agents, link_store
from remora.registry.tables.agents import Agent

_WORD = re.compile(r"[\w$#]+")
_MOST_GUESSED = 3


class Named(NamedTuple):
    agents: list[Agent]
    is_guess: bool
    """Only the name speaks for them."""
    span: Range


def named_at(overlay: Overlay, position: Position) -> Named | None:
    """What the word there defines or calls."""
    text, number = overlay.buffer.text, position.line + 1
    line, index = text.line(number), text.index(position)
    word = next((each for each in _WORD.finditer(line) if each.start() <= index < each.end()), None)
    if word is None:
        return None
    span = Range(text.position(number, word.start()), text.position(number, word.end()))
    around, is_member = overlay.around(number), line[: word.start()].rstrip().endswith(".")
    if defined := [each for each in around if not is_member and _is_defined_by(overlay, each, word, number)]:
        return Named(defined[:1], False, span)
    if linked := _linked(overlay, word[0], around):
        return Named([each for each in linked if (each.node_type == "method") == is_member] or linked, False, span)
    family, is_call = languages.of(overlay.buffer.path).family, re.match(r"\s*(?:<[^()]*>)?\(", line[word.end() :])
    namesakes = [
        each
        for each in agents.with_name(overlay.db, word[0])
        if each.status == "active" and languages.named(each.language).family == family
        if each.node_type == "variable" or (is_call and each.node_type != "file")
    ]
    namesakes = [each for each in namesakes if each.file_path == overlay.buffer.path and not is_member] or namesakes
    return Named(namesakes, True, span) if 0 < len(namesakes) <= _MOST_GUESSED else None


def _is_defined_by(overlay: Overlay, agent: Agent, word: re.Match[str], number: int) -> bool:
    """Whether the word stands where its name first did, even if it is being renamed."""
    stored = overlay.stored.split("\n", agent.end_line)[agent.start_line - 1 : agent.end_line]
    for at, line in enumerate(stored if agent.node_type != "file" else (), agent.start_line):
        if agent.name in (words := _WORD.findall(line)) and not re.fullmatch(r"\s*@[\w.]+(?:\(.*)?", line):
            is_there = len(_WORD.findall(word.string[: word.start()])) == words.index(agent.name)
            return overlay.lines.get(at) == number and (word[0] == agent.name or (is_there and word[0] not in words))
    return False


def _linked(overlay: Overlay, word: str, around: list[Agent]) -> list[Agent]:
    """What the nearest scope that links to this name means by it. A call that was just typed goes by its file's."""
    names = {word, *re.findall(rf"([\w$]+)\s+as\s+{re.escape(word)}\b", overlay.stored)}
    links = [each for each in link_store.outgoing(overlay.db, overlay.buffer.path) if fqns.last_name(each[0]) in names]
    for scope in (fqns.scope_of(each.fqn) for each in around):
        if targets := [target for target, sources in links if scope in sources and not fqns.is_file(target)]:
            return agents.active_among(overlay.db, targets)
    return []


def definition_at(buffer: Buffer, overlay: Overlay | None, line: int) -> str | None:
    """The saved fqn of the innermost code that holds the line. None if that code has not been saved yet."""
    holding = [each for each in buffer.nodes if each.start_line <= line <= each.end_line or each.node_type == "file"]
    if holding and holding[-1].node_type in ("file", "class"):
        holding += [each for each in buffer.variables if each.start_line <= line <= each.end_line]
    node = holding[-1] if holding else None
    if overlay is None or (node and (node.node_type == "variable" or node.language == "text")):
        return node.fqn if node else None
    if node is None:
        return next((each.fqn for each in overlay.around(line)), None)
    alike = [each for each in overlay.agents if each.node_type == node.node_type]
    in_place = (
        each for each in alike if each.node_type != "file" and overlay.lines.get(each.start_line) == node.start_line
    )
    return next((each.fqn for each in in_place), node.fqn if any(each.fqn == node.fqn for each in alike) else None)
