"""Other tools' errors: running a checker such as mypy, and reading what it prints."""
