"""The event that tells of a changed file."""

from remora.base.events import ContentChangedEvent

__all__ = ["ContentChangedEvent"]
