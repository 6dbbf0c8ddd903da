"""Where an agent's files are."""

from remora.folders.paths import get_agent_dir, get_agent_state_path, get_agent_workspace_path

__all__ = ["get_agent_dir", "get_agent_state_path", "get_agent_workspace_path"]
