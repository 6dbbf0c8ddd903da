"""What else in a file binds a definition's name, and so may replace it while its own code stays the same.

In Go, Rust and Java the compiler refuses a second definition, so those have no module `rebindings`.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from hashlib import sha256
from importlib import import_module
from typing import NamedTuple, Protocol

from remora import languages
from remora.base import fqns
from remora.base.nodes import TOKEN_SEPARATOR, SourceError
from remora.languages.seam import Named

TWIN = "twin"
"""The digest of a definition in another branch of an `if` or a `try`. It is other code, and may be edited freely."""


class Placed(Named, Protocol):
    @property
    def start_line(self) -> int: ...
    @property
    def end_line(self) -> int: ...


class Rebinding(NamedTuple):
    line: int
    digest: str
    """Guards store it. Layout and a rename of the definition leave it as it is."""
    is_outright: bool
    """Whether it always runs after the definition, and makes no use of it."""


class Binding(NamedTuple):
    line: int
    digest: str
    origin: Sequence[str]
    """`["prices", "total"]` for `from prices import total` or `x = prices.total`. Empty for any other value."""


def in_place_of(text: str, old_fqn: str, fqn: str) -> Binding | None:
    """What binds the name that the code at `fqn` has left, other than to that code. `text` is the old place's file."""
    path, names = fqns.path_of(old_fqn), fqns.names_of(fqns.without_ordinals(old_fqn))
    family = languages.of(path).family
    if not names or names[0] not in text or family not in ("python", "typescript"):
        return None
    try:
        found: list[Binding] = list(
            import_module(f"remora.languages.{family}.rebindings").File(path, text).bindings(names)
        )
    except SourceError as error:
        return Binding(1, digest_of([str(error)], ()), ())
    own = fqns.names_of(fqns.without_ordinals(fqn))
    around = {*own, *re.split(r"[/.]", fqns.path_of(fqn))}
    others = (each for each in found if not (each.origin and each.origin[-1] in own and around >= {*each.origin[-2:]}))
    return next(others, None)


def find(text: str, codes: Sequence[Placed]) -> list[list[Rebinding]]:
    """Those of each of these definitions or variables, which all stand in the file that has this text."""
    if not codes or (family := languages.named(codes[0].language).family) not in ("python", "typescript"):
        return [[] for _ in codes]
    if all(code.node_type == "file" for code in codes):
        return [[] for _ in codes]
    try:
        file = import_module(f"remora.languages.{family}.rebindings").File(codes[0].file_path, text)
        return [sorted(set(file.rebindings(fqns.names_of(fqns.without_ordinals(each.fqn)), each))) for each in codes]
    except SourceError as error:
        # It has parsed before, so this is a limit of time or memory. Nothing can be ruled out.
        return [[Rebinding(code.start_line, digest_of([str(error)], ()), True)] for code in codes]


def digest_of(tokens: Iterable[str], own_names: Collection[str]) -> str:
    code = TOKEN_SEPARATOR.join("$" if token.strip(".'\"") in own_names else token for token in tokens)
    return sha256(code.encode(errors="replace")).hexdigest()[:12]
