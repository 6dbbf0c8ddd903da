"""An agent's `state.jsonl`, as an object."""

import os
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from remora.base.errors import RemoraError
from remora.folders import state_file
from remora.registry.tables.subscriptions import SubscriptionPattern


@dataclass
class AgentState:
    agent_id: str
    node_type: str
    file_path: str
    parent_id: str | None = None
    range: tuple[int, int] = (1, 1)
    connections: dict[str, str] = field(default_factory=dict)
    chat_history: list[dict[str, Any]] = field(default_factory=list)
    custom_subscriptions: list[SubscriptionPattern] = field(default_factory=list)
    last_updated: float = field(default_factory=time.time)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "AgentState":
        """The last good snapshot in the file. Damaged lines after it give a warning."""
        snapshot = state_file.last(Path(path).read_bytes(), path)
        if snapshot is None:
            raise RemoraError(f"{path} holds no readable snapshot. Delete it and run `remora apply` to rebuild it.")
        try:
            return _VALIDATOR.validate_python(snapshot)
        except ValidationError as error:
            problem = error.errors()[0]
            raise RemoraError(f"{path} has a wrong `{problem['loc'][0]}`: {problem['msg']}. Mend it.") from error

    def save(self, path: str | os.PathLike[str]) -> None:
        """Add this state as the file's last snapshot."""
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        snapshot = asdict(self) | {"file_path": os.fspath(self.file_path)}
        state_file.append(path, state_file.read(path), state_file.encode(snapshot), os.urandom(6).hex())


_VALIDATOR = TypeAdapter(AgentState)
