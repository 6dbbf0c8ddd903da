"""The languages that Remora reads, and parsing a file in its language. `seam` says what a language must offer."""

import gc
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from remora.base.caches import Memo
from remora.base.nodes import CSTNode, SourceError
from remora.languages.seam import Language, Recording, Runner, Stored, Suite

PYTHON = Language(
    "python", (".py", ".ipynb"), 2, "python", ("reader", "features", "linker", "mentions", "editor", "testing")
)
TYPESCRIPT = Language("typescript", (".ts", ".tsx", ".mts", ".cts"), 2, "typescript", ("linker", "testing"))
TEXT = Language("text", (), 1, "text", ("reader",))
"""Any other file. It gets an agent only while something is pinned to it."""
LANGUAGES = (
    PYTHON,
    TYPESCRIPT,
    Language("javascript", (".js", ".jsx", ".mjs", ".cjs"), 2, "typescript", TYPESCRIPT.own_parts),
    Language("go", (".go",), 1, "go"),
    Language("rust", (".rs",), 1, "rust"),
    Language("java", (".java",), 1, "java", constructors_share_name=True),
)
CONTAINERS = (".ipynb",)
"""The suffixes of files whose code is not their text, so that only `parse` can read them and not `parse_text`."""
PACKAGE_FILES = ("__init__", "index", "mod")
"""A file of such a name, less its suffix, is imported by the name of its folder."""
NAMES = tuple(language.name for language in LANGUAGES)
_BY_NAME = {language.name: language for language in (*LANGUAGES, TEXT)}
_BY_SUFFIX = {suffix[1:]: language for language in LANGUAGES for suffix in language.suffixes}
SUFFIXES = tuple(f".{suffix}" for suffix in _BY_SUFFIX)

_CONTEXT = re.compile(
    r"(?:^|/)(?:package\.json|pnpm-workspace\.yaml|[^/]*[jt]sconfig[^/]*\.json|[^/]*(?:ts|typescript)-?config[^/]*/[^/]+\.json)\Z"
)
_PYTHON_CONTEXT = re.compile(r"(?:^|/)(?:pyproject\.toml|setup\.cfg|tox\.ini|\.?pytest\.(?:ini|toml))\Z")
_PYTHON_SHEBANG = re.compile(rb"(?:\xef\xbb\xbf)?#![^\r\n]{0,200}?\b(?:python[\d.]*t?|pypy[\d.]*|uv run)(?:\s|$)")
MAX_BYTES = 5 * 1024 * 1024

_TOO_LARGE = f"line 1: the file is larger than the limit of {MAX_BYTES >> 20} MiB"


def suffixes_of(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(suffix for name in names for suffix in named(name).suffixes)


def is_source(path: str) -> bool:
    return path.endswith(SUFFIXES)


def of(path: str) -> Language:
    """The language that a path implies. A file with no suffix is taken for a Python script: see `of_content`."""
    _, dot, suffix = path.rpartition("/")[2].rpartition(".")
    return _BY_SUFFIX.get(suffix, TEXT) if dot else PYTHON


def of_content(path: str, start: bytes) -> Language:
    """As `of`, but a file with no suffix is Python only if these, its first bytes, name Python as its interpreter."""
    language = of(path)
    return TEXT if language is PYTHON and not is_source(path) and not _PYTHON_SHEBANG.match(start) else language


def is_context(path: str) -> bool:
    """Whether this is a file that says where imports lead. It is read for the linker, though it is plain text."""
    if path.endswith((".toml", ".ini", ".cfg")):
        return _PYTHON_CONTEXT.search(path) is not None
    return path.endswith((".json", ".yaml")) and _CONTEXT.search(path) is not None


def linked_by(path: str) -> Language:
    """The language whose linker reads this file."""
    if is_context(path):
        return PYTHON if _PYTHON_CONTEXT.search(path) else TYPESCRIPT
    return of(path)


def named(name: str) -> Language:
    return _BY_NAME[name]


def test_runner() -> Runner:
    from remora.languages.python import testing

    return testing


def recording() -> Recording:
    from remora.languages.python import recording

    return recording


def test_suite(stored: Stored) -> Suite:
    from remora.languages.python.suite import PytestSuite

    return PytestSuite(stored)


def without_suffix(name: str) -> str:
    """A source file's name without its suffix. Any other name stays as it is."""
    return name.rpartition(".")[0] if is_source(name) else name


def module_names(path: str) -> list[str]:
    """The names by which a file is imported, from the project's root."""
    found = without_suffix(path).split("/")
    return found[:-1] if len(found) > 1 and found[-1] in PACKAGE_FILES else found


def parse(path: str, data: bytes) -> list[CSTNode]:
    """Return the file's node and then its definitions in source order, or one node with an `error`."""
    if len(data) > MAX_BYTES:
        return broken_file(path, _TOO_LARGE)
    try:
        language = of_content(path, data)
        return parse_text(path, language.reader.decode(path, data), language)
    except SourceError as error:
        return broken_file(path, str(error))


def parse_text(path: str, text: str, language: Language | None = None) -> list[CSTNode]:
    """As `parse`, for text that is already decoded."""
    if len(text) > MAX_BYTES:
        return broken_file(path, _TOO_LARGE)
    language = language or of_content(path, text.removeprefix("\ufeff")[:256].encode(errors="replace"))
    file = _with_source(path, text, language)
    if is_context(path):
        if linked_by(path) is PYTHON:
            from remora.languages.python.context import references
        else:
            from remora.languages.typescript.context import references
        file.references = references(path, file.source)
    try:
        with uncollected():
            return language.reader.read(file)
    except SourceError as error:
        return broken_file(path, str(error))


def skim(path: str, data: bytes, memo: Memo, *, with_variables: bool = False) -> list[CSTNode]:
    """As `parse`, for an old version of a file: see `Reader.skim`."""
    if len(data) > MAX_BYTES:
        return broken_file(path, _TOO_LARGE)
    language = of_content(path, data)
    try:
        text = language.reader.decode(path, data)
    except SourceError as error:
        # Python 2 let any byte stand in a comment.
        if b"\0" in data or path.endswith(CONTAINERS):
            return broken_file(path, str(error))
        text = data.decode(errors="replace")
    file = _with_source(path, text, language)
    try:
        with uncollected():
            return language.reader.skim(file, memo, with_variables)
    except SourceError as error:
        file.error = str(error)
        return [file]


@contextmanager
def uncollected() -> Iterator[None]:
    """Pause the garbage collector. Trees and nodes are many small objects that all live to the end of the work."""
    if collecting := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def broken_file(path: str, error: str) -> list[CSTNode]:
    """Return what stands for a file that cannot be used."""
    file = _file_node(path)
    file.error = error
    return [file]


def _with_source(path: str, text: str, language: Language) -> CSTNode:
    file = _file_node(path)
    file.language, file.source = language.name, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    file.end_line = file.source.count("\n") + (not file.source.endswith("\n"))
    return file


def _file_node(path: str) -> CSTNode:
    return CSTNode("file", path.rpartition("/")[2], path, path, 1, 1, language=of(path).name)
