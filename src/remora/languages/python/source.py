"""Bytes to text, and text to a syntax tree. CPython's parser is the judge of what is valid."""

import ast
import codecs
import re
import tokenize

from remora.base.nodes import SourceError
from remora.languages.python import native

_LIMITS = {"too many levels of indentation": 100, "too many nested parentheses": 200}


def is_notebook(path: str) -> bool:
    return path.endswith(".ipynb")


def decode(data: bytes) -> str:
    """Decode as Python does: by a byte order mark or a coding line, else as UTF-8."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise SourceError(1, "Python cannot read UTF-16; save the file as UTF-8")
    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\0" in data:
        raise SourceError(data.count(b"\n", 0, data.index(b"\0")) + 1, "binary content (a null byte)")
    try:
        return data.decode(encoding_of(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        reason = f"not valid {error.encoding}; save the file as UTF-8, or name its encoding in a coding line"
        raise SourceError(line, reason) from None
    except (SyntaxError, LookupError, ValueError) as error:
        raise SourceError(1, f"the coding line cannot be used ({error})") from None


def encoding_of(data: bytes) -> str:
    # Unlike the interpreter, `detect_encoding` wants the two lines that it looks at to be UTF-8 already.
    head = (line.decode(errors="replace").encode() for line in re.split(rb"\r\n?|\n", data, maxsplit=2)[:2])
    return tokenize.detect_encoding(head.__next__)[0]


def syntax_tree(text: str) -> ast.Module:
    """Parse text whose line ends are line feeds."""
    native.silence_warnings()
    try:
        return _parse(text)
    except SyntaxError as error:
        reason = f"{error.msg} (the limit is {_LIMITS[error.msg]})" if error.msg in _LIMITS else error.msg
        raise SourceError(error.lineno or 1, reason) from None
    except (RecursionError, MemoryError):
        raise SourceError(1, "the code is nested deeper than the limit of CPython's parser") from None
    except ValueError as error:
        raise SourceError(1, str(error)) from None


def native_tree(text: str) -> ast.Module | None:
    """The tree, if the running interpreter accepts the text as it stands."""
    native.silence_warnings()
    try:
        return native.module(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _parse(text: str) -> ast.Module:
    try:
        return native.module(text)
    except SyntaxError as error:
        refused = error
    except ValueError as error:
        # Early releases of Python 3.12 raise this for some valid f-strings.
        refused = native.refusal(str(error), 1)
    from remora.languages.python.newer import parse_newer

    try:
        if tree := parse_newer(text):
            return tree
    except SyntaxError as error:
        # On the same line, CPython's message about the code as written is the better one.
        if error.lineno != refused.lineno:
            raise
    except RecursionError:
        pass
    raise refused
