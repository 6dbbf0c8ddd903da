"""What can be done at a place in a buffer."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from lsprotocol.types import (
    CodeAction,
    CodeActionKind,
    Command,
    OptionalVersionedTextDocumentIdentifier,
    Position,
    Range,
    TextDocumentEdit,
    TextEdit,
    WorkspaceEdit,
)

from remora import languages
from remora.base import fqns
from remora.base.wording import printable, shortened
from remora.editor import commands, diagnostics, subjects
from remora.editor.buffers import Buffer, Overlay
from remora.editor.text import Text
from remora.memory import notes
from remora.project import git
from remora.registry.tables import proposal_store, sources
from remora.registry.tables.agents import Agent

KIND = "refactor.remora"
"""Not a quick fix, so that an editor shows no light bulb for it on every line."""
_COMMENT = re.compile(r"\s*(?:#|//)\s*(note|guard):\s*(\S.*)", re.IGNORECASE)
_NO_CODE = re.compile(r"\s*(?:$|#(?!\[)|//|/?\*)")
_TITLE_LENGTH = 60


def at(buffer: Buffer, overlay: Overlay | None, span: Range, *, has_versions: bool) -> list[CodeAction]:
    """Without an `overlay` the project has no registry, and only what would start one is offered."""
    line = span.start.line + 1
    found = list(_fixes(overlay, span, has_versions)) if overlay else []
    comment, word = _COMMENT.fullmatch(buffer.text.line(line)), subjects.word_at(buffer.text, span.start)
    # A comment belongs to the code below it.
    below = (at for at in range(line + 1, len(buffer.text.lines) + 1) if not _NO_CODE.match(buffer.text.line(at)))
    fqn = subjects.definition_at(buffer, overlay, next(below, line) if comment else line, word[0] if word else "")
    if fqn is None:
        return found
    name, target = printable(fqns.label(fqn)), [str(buffer.tracker.root), fqn]
    if comment:
        kind, command = ("guard", commands.GUARD) if comment[1].lower() == "guard" else ("note", commands.ADD_NOTE)
        title = f"Remora: pin this comment to {name} as a {kind}"
        pin = Command(title, command, arguments=[*target, comment[2].strip(), buffer.uri, buffer.version, line])
        return [CodeAction(title, CodeActionKind.QuickFix, command=pin), *found]
    offered = {f"add a note to {name}": commands.ADD_NOTE, f"guard {name}": commands.GUARD}
    if overlay or git.top_level(buffer.tracker.root):
        offered[f"open the story of {name}"] = commands.OPEN_STORY
    if overlay and languages.of(buffer.path) is languages.PYTHON and any(each.fqn == fqn for each in overlay.agents):
        offered[f"run the tests of {name}"] = commands.RUN_TESTS
    if (project := buffer.tracker.project) and project.settings.checkers:
        offered["run the project's checkers"] = commands.CHECK
    return found + [_action(title, KIND, command, target) for title, command in offered.items()]


def _action(title: str, kind: str, command: str, arguments: list[str]) -> CodeAction:
    return CodeAction(f"Remora: {title}", kind, command=Command(f"Remora: {title}", command, arguments=arguments))


def _fixes(overlay: Overlay, span: Range, has_versions: bool) -> Iterator[CodeAction]:
    buffer, root = overlay.buffer, str(overlay.buffer.tracker.root)
    around = overlay.around(span.start.line + 1)
    inside = {each.agent_id for each in around if each.node_type != "file" or len(around) == 1}
    found = [each for each in buffer.tracker.findings if each.file_path == buffer.path]
    for finding, line in diagnostics.placed(overlay, found):
        if span.start.line < line <= span.end.line + 1 or (finding.note_id and finding.agent_id in inside):
            for note in notes.select(overlay.db, note_ids=[finding.note_id or ""]):
                if not note.removed and not finding.cause:
                    what = "the change to guarded" if note.kind == "guard" else f'the note "{_brief(note.text)}" on'
                    title = f"confirm {what} {printable(fqns.label(note.fqn))}"
                    yield _action(title, CodeActionKind.QuickFix, commands.CONFIRM, [root, note.note_id])
            title = f"dismiss this {finding.kind.replace('-', ' ')} finding"
            yield _action(title, CodeActionKind.QuickFix, commands.DISMISS, [root, finding.finding_id])
    for agent in around:
        yield from _proposals(overlay, agent, has_versions)


def _proposals(overlay: Overlay, agent: Agent, has_versions: bool) -> Iterator[CodeAction]:
    """As an edit of the buffer, which undo takes back. The proposal counts as accepted once that is saved."""
    buffer = overlay.buffer
    for proposal in proposal_store.open_of(overlay.db, agent.agent_id):
        node = next((each for each in buffer.nodes if each.fqn == agent.fqn), None)
        if node is None or proposal.task_id:
            continue
        now = sources.cut(buffer.text.source.split("\n"), node.start_line, node.end_line)
        editor = languages.named(agent.language).editor
        if source := editor.carry_over(proposal.base, proposal.source, proposal.name, now, node.name, node.node_type):
            edits = list(_edits(buffer.text, node.start_line, now.split("\n")[:-1], source.split("\n")[:-1]))
            title = f"Remora: accept the proposal for {printable(fqns.label(agent.fqn))}: {_brief(proposal.reason)}"
            yield CodeAction(title, CodeActionKind.QuickFix, edit=_edit_of(buffer, edits, has_versions))


def _edit_of(buffer: Buffer, edits: list[TextEdit], has_versions: bool) -> WorkspaceEdit:
    if not has_versions:
        return WorkspaceEdit({buffer.uri: edits})
    document = OptionalVersionedTextDocumentIdentifier(buffer.uri, buffer.version)
    return WorkspaceEdit(document_changes=[TextDocumentEdit(document, list(edits))])


def _edits(text: Text, first: int, old: list[str], new: list[str]) -> Iterator[TextEdit]:
    """Of the lines that differ, so that marks and folds in the others stay."""
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if kind == "equal":
            continue
        lines = "".join(line + text.line_end for line in new[new_start:new_end])
        span = Range(Position(first - 1 + start, 0), Position(first - 1 + end, 0))
        if span.start.line == 0 and text.lines[0].startswith("\ufeff"):
            span.start = text.position(1, 1)
            span.end = max(span.end, span.start)
        if span.end.line >= len(text.lines):  # The last line has no line end.
            span.end = text.position(len(text.lines), len(text.lines[-1]))
            if span.start.line >= len(text.lines):
                span.start, lines = span.end, text.line_end + lines
            lines = lines.removesuffix(text.line_end)
        yield TextEdit(span, lines)


def _brief(text: str) -> str:
    return printable(shortened(" ".join(text.split()), _TITLE_LENGTH))
