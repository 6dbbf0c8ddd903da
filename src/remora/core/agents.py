"""Agents as `SwarmState` takes and gives them."""

from remora.registry.tables.agents import Agent, AgentMetadata

__all__ = ["Agent", "AgentMetadata"]
