"""Where an agent's files are."""

import os
import re
from pathlib import Path

from remora.base.errors import RemoraError

STATE_FILE = "state.jsonl"
WORKSPACE_FILE = "workspace.db"

_SAFE_ID = re.compile(r'(?!\.)[^/\\:*?"<>|\x00-\x1f\ud800-\udfff]{1,200}')


class InvalidAgentId(RemoraError, ValueError):
    pass


def validate_id(agent_id: str) -> str:
    if not _SAFE_ID.fullmatch(agent_id):
        raise InvalidAgentId(f"{agent_id!r} cannot be an agent id, since it is not safe as a folder name.")
    return agent_id


def agent_folder(swarm_root: str, agent_id: str) -> str:
    """`get_agent_dir` for loops over every agent, where building a `Path` would cost more than the system call."""
    return f"{swarm_root}/agents/{validate_id(agent_id)[:2]}/{agent_id}"


def get_agent_dir(swarm_root: str | os.PathLike[str], agent_id: str) -> Path:
    return Path(agent_folder(os.fspath(swarm_root), agent_id))


def get_agent_state_path(swarm_root: str | os.PathLike[str], agent_id: str) -> Path:
    return get_agent_dir(swarm_root, agent_id) / STATE_FILE


def get_agent_workspace_path(swarm_root: str | os.PathLike[str], agent_id: str) -> Path:
    return get_agent_dir(swarm_root, agent_id) / WORKSPACE_FILE
