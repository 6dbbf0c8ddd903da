"""The event that tells of a changed file."""

from remora.registry.tables.events import ContentChangedEvent

__all__ = ["ContentChangedEvent"]
