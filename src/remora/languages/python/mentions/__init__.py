"""Python's `Mentions`."""

from remora.languages.python.mentions.declared import may_have, other_names
from remora.languages.python.mentions.finder import find
from remora.languages.python.mentions.fitting import became_async, least_call, misfit, only_adds_options, sort_of

__all__ = ["became_async", "find", "least_call", "may_have", "misfit", "only_adds_options", "other_names", "sort_of"]
