"""The SQLite registry. All of its SQL is in this package, and each table's is with its owner in `tables`."""
