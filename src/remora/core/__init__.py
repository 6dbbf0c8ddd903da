"""Remora's public Python interface. Only the names in `__all__` are kept from release to release.

They load on first use, so that a command pays only for the modules that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from remora.core.agent_state import AgentState
    from remora.core.agents import AgentMetadata
    from remora.core.discovery import CSTNode, discover
    from remora.core.errors import RemoraError
    from remora.core.events import ContentChangedEvent
    from remora.core.reconciler import reconcile_on_startup
    from remora.core.subscriptions import SubscriptionPattern
    from remora.core.swarm_paths import get_agent_dir, get_agent_state_path, get_agent_workspace_path
    from remora.core.swarm_state import SubscriptionRegistry, SwarmState

_HOMES = {
    "AgentMetadata": "agents",
    "AgentState": "agent_state",
    "CSTNode": "discovery",
    "ContentChangedEvent": "events",
    "RemoraError": "errors",
    "SubscriptionPattern": "subscriptions",
    "SubscriptionRegistry": "swarm_state",
    "SwarmState": "swarm_state",
    "discover": "discovery",
    "get_agent_dir": "swarm_paths",
    "get_agent_state_path": "swarm_paths",
    "get_agent_workspace_path": "swarm_paths",
    "reconcile_on_startup": "reconciler",
}

__all__ = [
    "AgentMetadata",
    "AgentState",
    "CSTNode",
    "ContentChangedEvent",
    "RemoraError",
    "SubscriptionPattern",
    "SubscriptionRegistry",
    "SwarmState",
    "discover",
    "get_agent_dir",
    "get_agent_state_path",
    "get_agent_workspace_path",
    "reconcile_on_startup",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
