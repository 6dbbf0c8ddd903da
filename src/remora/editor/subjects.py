"""Which code a place in a buffer is about."""

import re
from typing import NamedTuple

from lsprotocol.types import Position, Range

from remora import languages
from remora.base import fqns
from remora.base.nodes import CSTNode
from remora.editor.buffers import Buffer, Overlay
from remora.editor.text import Text
from remora.identity.features import name_parts
from remora.registry.tables import agents, link_store
from remora.registry.tables.agents import Agent

_WORD = re.compile(r"[\w$#]+")
_STRING = re.compile(r"""(?:"(?:[^"\\]|\\.)*")|'(?:[^'\\]|\\.)*'|`[^`]*`|[&<]'\w+|\bf["'][^"'{]*\{|`[^`$]*\$\{""")
"""A whole string, a Rust lifetime, or a template's text up to the code in it."""
_SELVES = ("self", "cls", "this")
_HEAD = 20_000
"""Characters, within which a file's imports lie."""
_MOST_GUESSED = 3


class Named(NamedTuple):
    agents: list[Agent]
    is_guess: bool
    """Only the name speaks for them."""
    span: Range


def named_at(overlay: Overlay, position: Position) -> Named | None:
    """What the word there defines or calls."""
    text, number = overlay.buffer.text, position.line + 1
    if (word := word_at(text, position)) is None:
        return None
    before, after = word.string[: word.start()], word.string[word.end() :]
    if re.search(r"""["'`]|(?:^|\s)(?:#(?!\w)|//)|^\s*/?\*""", _STRING.sub("", before)):
        return None  # It stands in a string or a comment.
    span, around = Range(text.position(number, word.start()), text.position(number, word.end())), overlay.around(number)
    receiver = found[1] if (found := re.search(r"([\w$]*)\??\s*\.\s*$", before)) else None
    if receiver is None and (defined := [each for each in around if _is_defined_by(overlay, each, word, number)]):
        return Named(defined[:1], False, span)
    is_call = bool(re.match(r"\s*(?:<[^()]*>)?\(", after))
    is_module = receiver is not None and _is_module(overlay, receiver)

    def fits(agent: Agent) -> bool:
        """Before a member stands an object, and before anything else its module."""
        is_member = len(fqns.names_of(agent.fqn)) > 1
        return receiver is None or is_member != is_module

    # Prose in a docstring has lower-case words that no bracket follows.
    if is_call or receiver is not None or not word[0].islower() or re.search(r"[@=(,]\s*$|\bimport\b", before):
        linked = [each for each in _linked(overlay, word[0], around) if fits(each)]
        linked = [each for each in linked if receiver is not None or each.node_type != "method"]
        if linked:
            is_sure = receiver in (None, *_SELVES) or is_module or not _has_unresolved(overlay, word[0], around)
            return Named(linked, not is_sure or len(linked) > 1, span)
    language = languages.of(overlay.buffer.path)
    # Where links exist, an unresolved `x.items()` is mostly a library's.
    if language.has_links and receiver not in (None, *_SELVES) and not is_module and len(name_parts(word[0])) < 2:
        return None
    namesakes = [
        each
        for each in agents.with_name(overlay.db, word[0])
        if each.status == "active" and languages.named(each.language).family == language.family and fits(each)
        if each.node_type == "variable" or (is_call and each.node_type != "file")
        if not is_module or receiver in re.split(r"[/.]", each.file_path)
    ]
    namesakes = [each for each in namesakes if each.file_path == overlay.buffer.path and receiver is None] or namesakes
    return Named(namesakes, True, span) if 0 < len(namesakes) <= _MOST_GUESSED else None


def word_at(text: Text, position: Position) -> re.Match[str] | None:
    index = text.index(position)
    return next(
        (each for each in _WORD.finditer(text.line(position.line + 1)) if each.start() <= index < each.end()), None
    )


def _is_module(overlay: Overlay, name: str) -> bool:
    """Whether the file imports it: by `import`, or in Go by a path in quotes on a line of its own."""
    word = re.escape(name)
    pattern = rf"""(?m)^\s*(?:(?:from \S+ )?import\b.*\b{word}\b|"(?:\S*/)?{word}"$)"""
    return name.islower() and re.search(pattern, overlay.stored[:_HEAD]) is not None


def _has_unresolved(overlay: Overlay, name: str, around: list[Agent]) -> bool:
    place = (overlay.buffer.path, fqns.scope_of(around[0].fqn))
    return any(each[1:] == place for each in link_store.unresolved(overlay.db, {name}))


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


def definition_at(buffer: Buffer, overlay: Overlay | None, line: int, word: str = "") -> str | None:
    """The saved fqn of the innermost code that holds the line. None if that code has not been saved yet."""
    holding = [each for each in buffer.nodes if each.start_line <= line <= each.end_line or each.node_type == "file"]
    if holding and holding[-1].node_type in ("file", "class"):
        holding += [each for each in buffer.variables if each.start_line <= line <= each.end_line]
    # Of several on one line, the cursor chooses.
    node = next(
        (each for each in holding if (each.name, each.start_line) == (word, line)), holding[-1] if holding else None
    )
    if overlay is None or (node and node.language == "text"):
        return node.fqn if node else None
    if node is None:
        return next((each.fqn for each in overlay.around(line)), None)
    if node.node_type == "variable":
        return node.fqn if node.name in _WORD.findall(overlay.stored) else None
    if any(each.fqn == node.fqn for each in overlay.agents):
        return node.fqn
    return next((each.fqn for each in overlay.agents if _is_renamed_to(overlay, each, node)), None)


def _is_renamed_to(overlay: Overlay, agent: Agent, node: CSTNode) -> bool:
    is_in_place = agent.node_type == node.node_type and overlay.lines.get(agent.start_line) == node.start_line
    kept = sum(at in overlay.lines for at in range(agent.start_line + 1, agent.end_line + 1)) if is_in_place else 0
    return is_in_place and (agent.hash == node.hash or 2 * kept > agent.end_line - agent.start_line)
