"""What each file's references mean across the project, and which of them provably fail. No I/O."""

from remora.languages.python.linking.changes import (
    EVERYTHING,
    HIERARCHY,
    changed_words,
    patch_input,
    place_of,
    top_level_input,
)
from remora.languages.python.linking.model import Interface, Workspace
from remora.languages.python.linking.resolver import Resolver
from remora.languages.python.linking.uses import Fault, Linked, is_overridden, link

__all__ = [
    "EVERYTHING",
    "HIERARCHY",
    "Fault",
    "Interface",
    "Linked",
    "Resolver",
    "Workspace",
    "changed_words",
    "is_overridden",
    "link",
    "patch_input",
    "place_of",
    "top_level_input",
]
