"""The exception that Remora raises for a failure that a user can mend."""

from remora.base.errors import RemoraError

__all__ = ["RemoraError"]
