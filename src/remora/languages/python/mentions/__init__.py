"""Python's `Mentions`."""

from remora.languages.python.mentions.declared import count_bases, is_open, may_have, other_names
from remora.languages.python.mentions.finder import find
from remora.languages.python.mentions.fitting import (
    is_abstract,
    may_break_overrides,
    may_break_uses,
    sort_of,
    wrong_override,
    wrong_use,
)

__all__ = [
    "count_bases",
    "find",
    "is_abstract",
    "is_open",
    "may_break_overrides",
    "may_break_uses",
    "may_have",
    "other_names",
    "sort_of",
    "wrong_override",
    "wrong_use",
]
