"""What Remora asks of a language. Nothing above `languages` knows more of one than this.

A language has six parts, each a module: `reader`, `features`, `linker`, `mentions`, `editor` and `testing`. Those that
its own package lacks come from `trees`. Each is imported when it is first needed, so a command that parses nothing
loads no parser.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, TypedDict, cast

from remora.base.caches import Memo
from remora.base.nodes import CSTNode

WORD = "\x01"
"""Starts the features that say what code is about, and not how it is built."""
LOCAL = "\x02"
"""Starts the features that name a variable."""
EVERYTHING = "*"
"""The word that every file counts as having consulted."""

Interface = dict[str, Any]
"""What a file offers to others, as its language's own JSON."""


class Named(Protocol):
    """An agent or a node."""

    @property
    def node_type(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def fqn(self) -> str: ...
    @property
    def file_path(self) -> str: ...
    @property
    def language(self) -> str: ...


class Parsed(Named, Protocol):
    @property
    def signature(self) -> str: ...
    @property
    def fingerprint(self) -> str: ...


class Written(Named, Protocol):
    @property
    def source(self) -> str: ...


class Reader(Protocol):
    """Bytes to nodes. Each function raises `SourceError` for a file that cannot be used."""

    def decode(self, path: str, data: bytes) -> str: ...

    def encoding_of(self, data: bytes) -> str: ...

    def read(self, file: CSTNode) -> list[CSTNode]:
        """Complete a file's node from its `source`, and return it followed by its definitions."""

    def skim(self, file: CSTNode, memo: Memo, with_variables: bool) -> list[CSTNode]:
        """As `read`, for an old version: no references, and of a damaged file its `error` and what can be made out."""

    def variables(self, file: CSTNode) -> list[CSTNode]:
        """The constants of a file that `read` has accepted, and its classes' fields. No other node has their fqns."""

    def as_file(self, path: str, source: str, owner: str | None) -> tuple[str, int]:
        """A text that parses and holds one definition, of the class `owner` if any, and how many nodes precede it."""


class Features(Protocol):
    """What the matcher compares code by."""

    def features(self, code: Parsed) -> set[str]:
        """Words start with `WORD`, and variables with `LOCAL`. Two features with a space between are a pair."""

    def spelled(self, code: Parsed) -> list[str]:
        """The tokens in order, with each one that may refer to a definition as that definition's bare name."""

    def docstring(self, code: Parsed) -> str:
        """As much of its start as the fingerprint has, which in most languages is nothing."""

    def is_filler(self, feature: str) -> bool:
        """Whether a body that does nothing could have the feature."""

    def only_forwards(self, code: Parsed) -> bool:
        """Whether it is a few calls and no logic, as what is left behind at an old name is."""

    def is_special(self, name: str) -> bool:
        """Whether the language dictates this name, so that sharing it says little."""


class Workspace(Protocol):
    """The project, as a linker reads it."""

    def interface(self, path: str) -> Interface | None:
        """None if there is no such file, or it has never parsed."""

    def has_folder(self, path: str) -> bool:
        """Whether any file with an interface lies below it."""

    def below(self, folder: str, limit: int = -1) -> list[str]:
        """The files with an interface that do."""

    def former(self, fqn: str) -> str | None:
        """The id of the agent that was last at a place which is now empty."""

    def readers(self, changes: Mapping[str, set[str]]) -> set[str]:
        """The files that consulted one of these inputs, and one of its words."""

    def subclasses(self, places: Iterable[str]) -> set[str]:
        """The fqns of the classes that directly extend one of these."""


class BrokenUse(NamedTuple):
    """A call or an import that provably fails, as a linker finds it. It is stored as a broken call."""

    scope: str
    line: int
    target: str
    """The fqn of what is called, or the one that the missing thing would have."""
    name: str
    has_wrong_arguments: bool
    """If not, its target is missing."""
    detail: str
    """What is wrong, in a form that a move or a rename of either side leaves as it is. It is part of a stored key."""
    once_worked: bool
    message: str
    message_if_once_worked: str
    doubts: str
    """What other files could do to make it work, for `Linker.is_doubted`."""
    former_id: str | None
    """The agent that was last at the target."""
    place: str | None
    """Where a file that Remora does not read could supply what is missing, for `Linking.could_supply`."""


class Linked(NamedTuple):
    links: dict[str, dict[str, str]]
    """By target fqn and then by scope, the kinds of link: c(all), b(ase), i(mport) and u(se).

    A call or a use also has n(ot checked) if the arguments that reach the target could not be compared with it.
    """
    broken: list[BrokenUse]
    """By line."""
    consulted: set[str]
    """Inputs, which start with a slash, and words. A change matters to a file that has one of each of its own."""
    unresolved: Mapping[str, Mapping[str, Sequence[int]]] = {}
    """The lines of the calls whose target is unknown, by the last name that is called and then by scope.

    A call that is known to go to a library or a builtin is not among them.
    """
    is_cut_short: bool = False
    """Whether the file used up its budget of work, so that uses were left unresolved for that reason alone."""


class Linker(Protocol):
    """Resolves one language's files after one change."""

    def changes(self) -> dict[str, set[str]]:
        """The words that changed in each input."""

    def link(self, path: str, used: dict[str, Any], lost_names: Collection[str]) -> Linked:
        """`lost_names` are those that the file is known to have had before earlier changes."""

    def edited_part(self, before: dict[str, Any], used: dict[str, Any]) -> tuple[set[str], dict[str, Any]] | None:
        """The scopes whose uses differ, and those uses, for `link`. None if the file must be linked whole.

        It is asked only of a file in which nothing was broken, and whose interface and inputs are as they were.
        """

    def lines(self, path: str, used: dict[str, Any], target: str) -> Iterable[tuple[str, int, str]]:
        """The scope, line and kind of each use behind the file's links to `target`. Links are stored without lines."""

    def may_change_doubts(self, doubts: str, words: set[str]) -> bool:
        """Whether `is_doubted` could answer otherwise now that these words have changed."""

    def is_doubted(self, doubts: str) -> bool:
        """Whether some other file may make the use work. All links are stored by now."""

    def close(self) -> None: ...


class Linking(Protocol):
    NO_REFERENCES: str
    """The `CSTNode.references` of a file of which nothing is known."""

    def start(
        self, workspace: Workspace, before: Mapping[str, Interface | None], old_code: Mapping[str, Parsed]
    ) -> Linker:
        """`before` has what each changed file offered, and `old_code` each changed agent as it was, by its new fqn."""

    def could_supply(self, root: str, place: str, user: str, successor: str | None) -> bool:
        """Whether something on the disk that linking does not read may give the file `user` what it lacks.

        `place` is the `BrokenUse`'s, and `successor` the fqn that the missing code has now, if it lives on.
        """


Role = Literal[
    "binding",  # A global or a local is defined or imported.
    "wildcard",  # An import of everything, or the module's `__getattr__`, may supply it.
    "imported",  # `from x import name`, where a failure is not caught, or Rust's `mod name;`.
    "declaration",  # A class or a type has it as a member.
    "fixture",  # A test fixture is defined.
    "entry",  # It is a key in a literal or in a settings file: `{"name": 1}`.
    "name",  # It stands alone.
    "member",  # `x.name`, or `getattr(x, "name")`.
    "store",  # `x.name = 1`, where `x` is not the enclosing class's instance.
    "inherited",  # `super().name`.
    "field",  # It names a field to a constructor, a query or a framework: `User(name=1)`, `order_by("name")`.
    "key",  # `x["name"]`.
    "request",  # A test asks for a fixture.
    "string",  # Any other string without spaces that holds it, such as `"pkg.module.name"`.
]


class Mention(NamedTuple):
    """A place where a name is written, outside comments and prose."""

    name: str
    line: int
    role: Role
    text: str = ""
    """A string's value, the last word of a member's receiver, or the component that is given a prop."""
    owner: str = ""
    """The name of the class that it is a member of, where the file itself shows that."""
    package: str = ""
    """The top-level package that the receiver comes from, likewise."""
    call: str = ""
    """If it is called: how many arguments go by position and the keywords of the rest, or `*` if that is not plain."""
    arguments: str = ""
    """The last word of each argument by position, or `-`."""
    result: Literal["", "needed", "awaited"] = ""
    """`needed` where the code would go wrong if the value were something to await or to call."""
    origin: str = ""
    """Where there is no linker: the module or package that it is taken from or defined in, such as `crate/shop/cart`.

    `self` is the file's own. It is empty if the file does not show it, and for what is bound within a function.
    """


class Mentions(Protocol):
    """Where names are written, and what a change to a definition means for its callers. See `remora.breaks`."""

    def find(self, path: str, source: str, names: Collection[str]) -> list[Mention]:
        """Raises `SourceError` if the file does not parse."""

    def sort_of(self, code: Parsed) -> str:
        """`fixture`, `decorated` for a function that may be registered under its name, or else its node type."""

    def other_names(
        self, path: str, before: Interface, source: Callable[[], str], words: Collection[str]
    ) -> Iterable[tuple[str, str, str]]:
        """The scope, name and sort of what a file declared, besides its nodes: all of it, or what is among `words`.

        A sort is `variable`, `import`, `field` (declared in the class's body) or `attribute` (set by a method).
        """

    def may_have(self, interface: Interface, scope: str, name: str) -> bool:
        """Whether the interface shows that the file, or this class in it, has the name."""

    def is_open(self, interface: Interface, scope: str) -> bool:
        """Whether the file, or this class in it, may get names at run time."""

    def is_abstract(self, signature: str) -> bool:
        """Whether subclasses must have the method, in a language whose compiler does not see to that."""

    def count_bases(self, signature: str) -> int:
        """How many classes this one may get members from. Too many does less harm than too few."""

    def may_break_uses(self, before: str, after: str) -> bool:
        """Whether `wrong_use` could find anything. Like those below, it is given `CSTNode.signature`s."""

    def wrong_use(self, before: str, after: str, use: Mention, is_method: bool) -> str | None:
        """Why a use that suited the old signature does not suit the new, as words that follow the function's name."""

    def may_break_overrides(self, before: str, after: str) -> bool: ...

    def wrong_override(self, before: str, after: str, override: str, uses: Iterable[Mention]) -> str | None:
        """Why an override no longer suits a method and its `uses`, as words that follow the override's name."""


class Editor(Protocol):
    """Fitting new source to a definition's place."""

    def fit(self, code: Written, source: str) -> str:
        """`source` as it would stand in the place of `code`. A `RemoraError` says what to send instead."""

    def unchanged_hint(self, code: Written) -> str:
        """Why new source that differs may have come out the same, as a sentence after a space; or nothing."""

    def carry_over(self, base: str, source: str, old_name: str, now: str, name: str, node_type: str) -> str | None:
        """`source`, which was written to replace `base`, fitted to replace `now`.

        None unless `now` is `base` but for its layout and its name.
        """

    def has_docstring(self, source: str, node_type: str, above: str) -> bool:
        """`above` is the line before `source`, on which a doc comment would end."""

    def header(self, source: str) -> str | None:
        """The lines that declare a definition, without its decorators and its body."""


class Testing(Protocol):
    """Which code is a test, and how the language's usual runner names it."""

    def is_test(self, code: Named) -> bool: ...

    def file_of(self, test_id: str) -> str: ...


class Stored(Protocol):
    """The project after a pass, as a `Suite` reads it."""

    workspace: Workspace

    def source(self, path: str) -> str: ...

    def incoming(self, places: Iterable[str]) -> Iterable[tuple[str, str, str]]:
        """The target, source and kinds of each link to these fqns."""

    def unresolved(self, names: set[str]) -> Iterable[tuple[str, str, str]]:
        """The name, file and scope of each unresolved call of one of these names."""


class Suite(Protocol):
    """What the usual runner would collect, and the uses that leave no link. It passes over other languages' code."""

    def is_test(self, code: Named) -> bool:
        """As `Testing.is_test`, but going by the project's settings and code too."""

    def ids(self, fqn: str) -> list[str]:
        """Those under which the runner collects this function."""

    def variables(self, path: str, other_source: str | None) -> list[str]:
        """The fqns of a file's variables: all, or those that another source of it sets otherwise."""

    def users(self, places: Collection[str], in_modules: Iterable[tuple[str, str]]) -> set[str]:
        """The fqns of the code and the variables that depend on these places without a link to them.

        `in_modules` has each of the places that a file's top level uses, with that file.
        """


class Runner(Protocol):
    """The test runner that a project has unless it sets `test_command`."""

    def command(self, search_path: str | None, is_quiet: bool) -> list[str]:
        """The runner, looked for on this PATH. Raises a `RemoraError` if there is none."""

    def failures(self, output: str) -> list[str]:
        """The lines in which the runner names a failed test."""

    def ran_nothing(self, status: int, output: str, outcomes: Iterable[str] | None = None) -> bool:
        """Whether it found no test, or skipped them all. Without the recorder's `outcomes`, its summary must tell."""

    def environment_for_copy(
        self, copy: Path, changed: Iterable[str], env: Mapping[str, str], in_copy: Callable[[str], str]
    ) -> dict[str, str]:
        """The variables to set so that tests import a copy of the project. `in_copy` redirects a path into it."""


class Outline(TypedDict):
    """What a file's definitions depend on besides their own code."""

    imports: dict[str, tuple[str, str]]
    """For each name that an import binds, the module and the name in it."""
    scopes: dict[str, tuple[str, list[str]]]
    """For each scope, without ordinals, a hash of what else bears on it, and the imports that it uses."""
    spelled: dict[str, list[str]]
    """For each scope, the names that its strings may look up, as in `patch("shop.total")`."""
    headers: dict[str, str]
    """For each scope, a hash of its parameters and decorators."""
    exports: list[str]
    """The names in `__all__`."""
    outside: list[str]
    """The imported names that do not come from the standard library."""
    acts_on_import: bool
    """Whether it seems to register something, so that it matters who imports it."""
    shape: str
    """A hash of all but the functions' bodies."""
    knows_its_place: bool
    """Whether moving the file may change what importing it does."""


class Recording(Protocol):
    """Recording what each test runs. See `remora.runs`."""

    SETTINGS: tuple[str, ...]
    """The names of the files that bear on every test in their folder and below."""
    ROOT_SETTINGS: tuple[str, ...]
    """Globs for more of those, in the root."""

    def install(self, folder: Path, env: Mapping[str, str]) -> dict[str, str]:
        """Put the recorder into the folder, and return the variables that make the runner load it."""

    def arguments(self, root: Path, given: Sequence[str], env: Mapping[str, str]) -> tuple[bool, list[str]]:
        """Whether the runner's arguments leave tests out, and those of them that may change a result."""

    def outline(self, source: str) -> Outline: ...

    def parts_of(self, test_id: str) -> list[str]:
        """Its path, its classes and its function, without parameters."""

    def id_of(self, parts: Sequence[str]) -> str: ...


@dataclass(frozen=True)
class Language:
    name: str
    suffixes: tuple[str, ...]
    version: int
    """Raise this when the same bytes would give other nodes, so that the language's files are parsed again."""
    family: str
    """The name of its package. Languages of one family link to each other, and agents move between them."""
    own_parts: tuple[str, ...] = ()
    constructors_share_name: bool = False
    """Whether a constructor has its class's name, and so is renamed with it."""

    @property
    def has_links(self) -> bool:
        return "linker" in self.own_parts

    @cached_property
    def reader(self) -> Reader:
        return cast(Reader, self._part("reader"))

    @cached_property
    def features(self) -> Features:
        return cast(Features, self._part("features"))

    @cached_property
    def linking(self) -> Linking:
        return cast(Linking, self._part("linker"))

    @cached_property
    def mentions(self) -> Mentions:
        return cast(Mentions, self._part("mentions"))

    @cached_property
    def editor(self) -> Editor:
        return cast(Editor, self._part("editor"))

    @cached_property
    def testing(self) -> Testing:
        return cast(Testing, self._part("testing"))

    def load_for_a_pass(self) -> None:
        """Import now the parts that a pass would import on its way."""
        _ = self.reader, self.features, self.linking, self.mentions

    def _part(self, module: str) -> object:
        return import_module(f"remora.languages.{self.family if module in self.own_parts else 'trees'}.{module}")
