"""What a change took away, with its mentions: the questions that each kind of lost name has in common."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from remora import languages
from remora.base import fqns
from remora.breaks.common import is_common
from remora.breaks.model import Sighting, Surroundings
from remora.breaks.search import MOST_FILES, Found, name_of
from remora.languages.seam import Mention, Role
from remora.registry.tables.agents import Agent
from remora.registry.tables.noticed import Noticed

_MIGRATION = re.compile(r"(?i)(?:^|/)(?:migrations?|alembic)/")


@dataclass
class Lost:
    change: Noticed
    owner: str
    """The fqn that the class or the file that had it has now."""
    found: Found
    around: Surroundings

    @property
    def name(self) -> str:
        return name_of(self.change)

    @property
    def home(self) -> str:
        return fqns.path_of(self.owner)

    @property
    def is_method(self) -> bool:
        return self.change.sort in ("method", "wrapper")

    @property
    def is_renamed(self) -> bool:
        return self.change.successor is not None and fqns.last_name(self.change.successor) != self.name

    @cached_property
    def is_common(self) -> bool:
        return is_common(self.name) or not self.is_searched

    @property
    def is_searched(self) -> bool:
        """Whether few enough files have the name for all of them to be read."""
        return len(self.change.files or ()) <= MOST_FILES

    @cached_property
    def namesakes(self) -> list[Agent]:
        """The definitions that have the name now, in its family of languages."""
        return [each for each in self.around.named(self.name) if self.is_kin(each.file_path)]

    def classes_named(self, name: str) -> list[Agent]:
        return [each for each in self.around.named(name) if each.node_type == "class" and self.is_kin(each.file_path)]

    @cached_property
    def is_kept_as_string(self) -> bool:
        """Whether its file still gives the old name to the outside, as `db_column` or `alias` do."""
        return any(each.text == self.name for path, each in self.having("string") if path == self.home)

    @property
    def may_be_supplied(self) -> bool:
        """Whether its class or file may still get the name, from a new base or at run time."""
        if self.is_renamed and not self.is_kept_as_string:
            return False
        is_open = languages.of(self.home).mentions.is_open(self.around.interface(self.home), fqns.split(self.owner)[1])
        return is_open or self.change.sort == "superseded"

    def having(self, *roles: Role) -> Iterator[tuple[str, Mention]]:
        """A migration rightly speaks of what there was, and so counts only for its paths."""
        for path, mentions in sorted(self.found.items()):
            if not _MIGRATION.search(path) or roles == ("string",):
                yield from ((path, each) for each in mentions if each.role in roles)

    def is_kin(self, path: str) -> bool:
        return languages.of(path).family == languages.of(self.home).family

    def was_user(self, path: str, line: int) -> bool:
        """Whether the code there had a resolved link to the lost name, is as it was, and now links to nothing."""
        user = self.around.enclosing(path, line) if self.change.users else None
        if user is None or self.change.users.get(user.fqn) != user.hash:
            return False
        return not self.around.links_to(user, self.name)

    def sighting(self, path: str, mention: Mention, verb: str = "") -> Sighting:
        """`verb` says what the code does with the name, where its role does not."""
        is_string = mention.role == "string"
        verb = verb or ("names" if is_string else "calls" if mention.call else "uses")
        return Sighting(path, mention.line, f"{verb} `{mention.text if is_string else self.name}`, but {self.fate}")

    @property
    def fate(self) -> str:
        old, new = self.change.fqn, self.change.successor
        path, scope = fqns.split(old)
        if new is None:
            return f"{scope} was removed from {path}" if scope else f"{path} was removed"
        if not scope:
            return f"{path} is now {new}"
        elsewhere = "" if fqns.path_of(new) == path else f" in {fqns.path_of(new)}"
        return f"{scope} of {path} is now `{fqns.label(new)}`{elsewhere}"
