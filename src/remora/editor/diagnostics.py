"""Findings as diagnostics, and the warning that an unsaved edit changes guarded code."""

import sqlite3
from collections.abc import Iterator, Sequence

from lsprotocol.types import Diagnostic, DiagnosticSeverity

from remora.base import fqns
from remora.base.wording import printable
from remora.editor.buffers import Buffer, Overlay
from remora.editor.text import Text, line_map, near
from remora.memory import note_findings, notes
from remora.memory.disturbed import disturbed
from remora.memory.findings import WARNINGS, Finding


def on_disk(text: Text, stored: str, found: Sequence[Finding]) -> list[Diagnostic]:
    """The disk's text is ahead of the stored one while it does not parse."""
    lines = line_map(stored.split("\n"), text.lines)
    return [_diagnostic(text, each, near(lines, each.line)) for each in found]


def in_buffer(db: sqlite3.Connection, buffer: Buffer, found: Sequence[Finding]) -> list[Diagnostic]:
    overlay = Overlay(db, buffer)
    shown = [_diagnostic(buffer.text, each, line) for each, line in placed(overlay, found)]
    return shown + list(_unsaved_guards(overlay, {each.note_id for each in found}))


def placed(overlay: Overlay, found: Sequence[Finding]) -> Iterator[tuple[Finding, int]]:
    """Each with its line in the buffer. A call whose line has been deleted is no longer shown."""
    for each in found:
        if each.line in overlay.lines or each.note_id:
            yield each, near(overlay.lines, each.line)


def _diagnostic(text: Text, finding: Finding, line: int) -> Diagnostic:
    severity = DiagnosticSeverity.Warning if finding.kind in WARNINGS else DiagnosticSeverity.Error
    return Diagnostic(text.span(line), printable(finding.message), severity, finding.kind, source="remora")


def _unsaved_guards(overlay: Overlay, failing: set[str | None]) -> Iterator[Diagnostic]:
    buffer = overlay.buffer
    if buffer.text.source == overlay.stored:
        return
    guards = notes.select(overlay.db, path=buffer.path, kind="guard")
    guards = [each for each in guards if not each.removed and each.note_id not in failing]
    for guard in disturbed(overlay.db, guards, buffer.path, overlay.stored, buffer.text.source):
        reason = note_findings.quoted(guard)
        message = printable(f"{fqns.label(guard.fqn)} is guarded ({reason}), and this unsaved edit changes it.")
        span = buffer.text.span(near(overlay.lines, guard.line))
        yield Diagnostic(span, message, DiagnosticSeverity.Warning, "guard", source="remora")
