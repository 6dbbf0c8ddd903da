"""What the daemon says on stderr: readable lines on a terminal, and JSON lines anywhere else."""

import logging
import os
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import groupby

from remora.base.wording import counted, describe, describe_event, printable
from remora.memory import findings
from remora.memory.findings import Finding
from remora.project import Project
from remora.registry.plan import ActionJson, Report
from remora.registry.tables import verdicts
from remora.registry.tables.events import oldest_seq, read_events

_log = logging.getLogger("remora")

_WARNINGS_AT_ONCE = 10
_DEPENDENCIES_AT_ONCE = 3
_BAR_WIDTH = 24
_COLOURS = {logging.WARNING: "33", logging.ERROR: "31"}


class _Stderr(logging.Handler):
    """Writes records, and on a terminal keeps a progress bar out of their way."""

    def __init__(self) -> None:
        super().__init__()
        self.terminal = sys.stderr is not None and sys.stderr.isatty()
        self._colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self._bar = ""
        self._drawn = 0.0
        if not self.terminal:
            self.setFormatter(_json_formatter())

    def emit(self, record: logging.LogRecord) -> None:
        if not self.terminal:
            self._write(self.format(record) + "\n")
            return
        self.draw("")
        clock = self._painted(time.strftime("%H:%M:%S"), "2")
        text = self._painted(printable(record.getMessage()), _COLOURS.get(record.levelno))
        trace = logging.Formatter().formatException(record.exc_info) + "\n" if record.exc_info else ""
        self._write(f"{clock} {text}\n{trace}")

    def progress(self, stage: str, done: int, total: int) -> None:
        if self.terminal and total and (done >= total or time.monotonic() - self._drawn > 0.05):
            self._drawn = time.monotonic()
            filled = "#" * (_BAR_WIDTH * done // total)
            self.draw(f"[{filled:-<{_BAR_WIDTH}}] {stage} {done:,}/{total:,}")

    def draw(self, bar: str) -> None:
        if bar or self._bar:
            with suppress(OSError):  # A line that wraps cannot be drawn over.
                bar = bar[: (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1]
            self._write(f"\r{bar:<{len(self._bar)}}\r")
            self._bar = bar

    def _painted(self, text: str, code: str | None) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if code and self._colour else text

    def _write(self, text: str) -> None:
        # The daemon outlives a reader that has gone. Unbuffered, so that nothing is left to fail again at exit.
        with suppress(OSError, AttributeError):
            data = text.encode(sys.stderr.encoding, "backslashreplace")
            while data:
                data = data[os.write(sys.stderr.fileno(), data) :]


def _json_formatter() -> logging.Formatter:
    import structlog

    return structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=[
            structlog.stdlib.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.stdlib.ExtraAdder(),
            structlog.processors.format_exc_info,
        ],
        processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, structlog.processors.JSONRenderer()],
    )


class Output:
    """Logs events, findings, skipped files and failures, and remembers them so that each is logged once."""

    def __init__(self, stderr: _Stderr) -> None:
        self.progress = stderr.progress
        self.seq = 0
        self._is_terminal = stderr.terminal
        self._skipped: set[str] = set()
        self._failures: set[tuple[str, str | None]] = set()
        self._findings: dict[str, Finding] = {}
        self._findings_at: tuple[int, str | None] | None = None

    def show_events(self, db: sqlite3.Connection) -> None:
        """Show what was logged since the last call, by this process or any other."""
        while events := read_events(db, self.seq):
            if (missed := oldest_seq(db) - self.seq - 1) > 0:
                _log.warning("%s left the log before they could be shown.", counted(missed, "event"))
            for is_to_dependents, group in groupby(events, lambda event: event["type"] == "DependencyChangedEvent"):
                run = list(group)
                if is_to_dependents and self._is_terminal and len(run) > _DEPENDENCIES_AT_ONCE:
                    _log.info("told the dependents of %s. See `remora events`.", counted(len(run), "change"))
                    continue
                for event in run:
                    _log.info("%s", describe_event(event), extra={"detail": event})
            self.seq = events[-1]["seq"]

    def show_findings(self, project: Project, db: sqlite3.Connection) -> None:
        """Show the findings that roles and the events shown so far have raised or cleared."""
        if self._findings_at == (now := (self.seq, verdicts.stamp(db))):
            return
        before, self._findings = self._findings, {each.finding_id: each for each in findings.current(project, db)}
        self._findings_at = now
        raised = [finding for key, finding in self._findings.items() if key not in before]
        for finding in raised[:_WARNINGS_AT_ONCE]:
            gist = finding.message.partition("\n")[0]
            _log.warning("%s:%d: %s", finding.file_path, finding.line, gist, extra={"finding": finding.to_json()})
        if len(raised) > _WARNINGS_AT_ONCE:
            _log.warning("And %d more. See `remora check`.", len(raised) - _WARNINGS_AT_ONCE)
        if cleared := list(dict.fromkeys(each.fqn for key, each in before.items() if key not in self._findings)):
            _log.info("Cleared: %s%s", cleared[0], f" and {len(cleared) - 1:,} more" if len(cleared) > 1 else "")

    def show_skips_and_failures(self, report: Report) -> None:
        """A file is named when it becomes skipped, and not again for each new typo in it."""
        lines = [
            (f"Skipped {path}: {report.skipped[path]}", {"path": path})
            for path in sorted(report.skipped.keys() - self._skipped)
        ]
        self._skipped = set(report.skipped)
        for action in report.actions:
            if action.error and (action.agent_id, action.error) not in self._failures:
                self._failures.add((action.agent_id, action.error))
                change: ActionJson = {
                    "action": action.action,
                    "agent_id": action.agent_id,
                    "fqn": action.fqn,
                    "old_fqn": None,
                    "kinds": action.kinds,
                    "node_type": action.node_type,
                    "error": action.error,
                }
                lines.append((describe(change), {"agent_id": action.agent_id}))
        for text, fields in lines[:_WARNINGS_AT_ONCE]:
            _log.warning("%s", text, extra=fields)
        if len(lines) > _WARNINGS_AT_ONCE:
            _log.warning("And %d more. See `remora status`.", len(lines) - _WARNINGS_AT_ONCE)


@contextmanager
def open_output() -> Iterator[Output]:
    """Send all that the "remora" logger is told to stderr."""
    stderr = _Stderr()
    handlers, propagate, level = _log.handlers, _log.propagate, _log.level
    _log.handlers, _log.propagate = [stderr], False
    _log.setLevel(logging.INFO)
    try:
        yield Output(stderr)
    finally:
        stderr.draw("")
        _log.handlers, _log.propagate = handlers, propagate
        _log.setLevel(level)
