"""The SQLite registry. All of its SQL is in this package, and each table's is with its owner in `tables`."""

SCHEMA_VERSION = 2
"""The highest number in `migrations/`. A format may have several files, one for each subject."""
