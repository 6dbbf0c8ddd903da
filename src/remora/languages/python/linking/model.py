"""The values that the resolver works with."""

from typing import NamedTuple

MODULE, CLASS, INSTANCE, SUPER, FUNCTION, PROPERTY, COROUTINE, EXTERNAL, MISSING = range(9)


class Value(NamedTuple):
    """What a chain stands for. Whatever is unknown is None instead."""

    kind: int
    path: str
    """The file that defines it. A namespace package and what is external have none."""
    name: str
    """A definition's part of its fqn, a module's place, an external's dotted name, or the name that is missing."""
    is_sure: bool = True
    """Whether it is certain enough to report a failure. A link needs less."""
    is_exact: bool = True
    """False if a subclass may stand in for this class, or for this instance's class."""
    subject: "Value | None" = None
    """What a method is bound to, what `super()` stands for, what a coroutine gives, what lacks the missing name, or
    the next folder of a namespace package."""
    overridable: tuple[tuple[str, str], ...] = ()
    """The (class fqn, member) lookups on the way here that a subclass could answer otherwise."""

    @property
    def fqn(self) -> str:
        return self.path if self.kind == MODULE else f"{self.path}::{self.name}"


def short_name(name: str) -> str:
    """`f` for `C.f#2`."""
    return name.rpartition(".")[2].partition("#")[0]
