"""One finding, whatever its kind. `findings` gathers them."""

import sqlite3
from dataclasses import dataclass
from hashlib import sha256
from typing import TypedDict

from remora.memory import notes


class FindingJson(TypedDict):
    finding_id: str
    kind: str
    agent_id: str | None
    fqn: str
    file_path: str
    line: int
    message: str
    target_path: str | None
    note_id: str | None
    role: str | None
    cause: str | None
    """Why a guard cannot be checked."""


@dataclass(frozen=True)
class Finding:
    finding_id: str
    kind: str
    agent_id: str | None
    fqn: str
    file_path: str
    line: int
    message: str
    target_path: str | None = None
    """For a broken call, the file of what is called."""
    note_id: str | None = None
    role: str | None = None
    cause: str | None = None
    state: str = ""
    """What it is about besides its agent's code, as a text that changes when that does."""

    def to_json(self) -> FindingJson:
        return {
            "finding_id": self.finding_id,
            "kind": self.kind,
            "agent_id": self.agent_id,
            "fqn": self.fqn,
            "file_path": self.file_path,
            "line": self.line,
            "message": self.message,
            "target_path": self.target_path,
            "note_id": self.note_id,
            "role": self.role,
            "cause": self.cause,
        }


def digest(db: sqlite3.Connection, finding: Finding) -> str:
    """Changes when the code that the finding is about does."""
    return notes.code_digest(db, finding.agent_id, "guard" if finding.kind == "guard" else "note") + finding.state


def in_order(finding: Finding) -> tuple[str, int, str, str]:
    return finding.file_path, finding.line, finding.kind, finding.message


def short_id(key: object) -> str:
    return sha256(str(key).encode()).hexdigest()[:8]
