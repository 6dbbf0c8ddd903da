"""What a file offers to others, and what it uses."""

from remora.languages.trees.dialect import Parsed


def references(parsed: Parsed) -> str:
    return "{}\n{}"
