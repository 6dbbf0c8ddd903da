"""Python source at any indentation: parsing it, and moving it to another without changing what it means."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from remora.base.nodes import SourceError
from remora.languages.python.source import syntax_tree

# `tokenize` would refuse syntax that is newer than the interpreter.
TEXT = r"""\#[^\n]*|(?P<quote>\"{3}|'{3})(?:\\.|[^\\])*?(?P=quote)|"(?:\\.|[^\\"\n])*"|'(?:\\.|[^\\'\n])*'"""
"""A comment or a string, for a pattern with `re.DOTALL`."""

_TOKEN = re.compile(TEXT + r"|\\\n|[()\[\]{}\n]", re.DOTALL)
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


class _Line(NamedTuple):
    indent: str
    text: str
    """The rest, with all of any string that starts on this line."""
    number: int
    is_statement: bool
    is_continued: bool


def statements(source: str) -> list[ast.stmt]:
    """Parse `source`, however far it is indented. Raises `SourceError`."""
    if not style(source)[0]:
        return syntax_tree(source).body
    try:
        wrapper, *rest = syntax_tree("if 1:\n" + source).body
    except SourceError as error:
        line, reason = str(error).removeprefix("line ").split(": ", 1)
        raise SourceError(int(line) - 1, reason) from None
    assert isinstance(wrapper, ast.If)
    if stray := rest or wrapper.orelse:
        raise SourceError(stray[0].lineno - 1, "this is indented less than the first line")
    return ast.increment_lineno(wrapper, -1).body


def style(source: str) -> tuple[str, str | None]:
    """The indentation of the first statement, and one level of it if there is a block."""
    indents = (line.indent.rpartition("\f")[2] for line in _lines(source) if line.is_statement)
    margin = next(indents, "")
    return margin, next((indent.removeprefix(margin) for indent in indents if indent != margin), None)


def fit(source: str, like: str, *, keep_levels: bool = False) -> str:
    """Indent `source`, which must parse, as `like` is indented.

    Strings keep their contents, with two exceptions. One that `like` holds in its moved form was only displaced along
    with the code, and moves back. A docstring that is aligned with its code stays aligned.
    """
    (old_margin, old_level), (margin, level) = style(source), style(like)
    level = old_level if keep_levels else level or ("\t" if "\t" in margin else old_level)
    if (old_margin, old_level) == (margin, level):
        return source
    lines = list(_lines(source))
    docstrings = _docstring_lines(source)
    stack: list[str] = []
    moves = {}
    for line in lines:
        if line.is_statement:
            stack = [each for each in stack if len(each) < len(line.indent)] + [line.indent]
            below = line.indent.removeprefix(old_margin) if level == old_level else (level or "") * (len(stack) - 1)
            moves[line.number] = (line.indent, margin + below)
    known = dict(moves.values())
    old, new = old_margin, margin
    fitted = []
    for line in lines:
        old, new = moves.get(line.number, (old, new))
        if not line.text.strip():
            indent = line.indent if line.indent.strip(" \t") or old_margin == margin else ""
        elif not line.is_continued and not line.is_statement and line.indent in known:
            indent = known[line.indent]
        elif line.indent.startswith(old):
            rest = line.indent[len(old) :]
            is_hanging = level and old_level and not rest.replace(old_level, "")
            indent = new + (rest.replace(old_level or "", level or "") if is_hanging else rest)
        else:
            indent = margin + line.indent[len(old_margin) :] if line.indent.startswith(old_margin) else line.indent
        shifts = [(old, new), (old_margin, margin)]
        fitted.append(indent + _with_strings(line.text, shifts, like, is_docstring=line.number in docstrings))
    return "".join(fitted)


def _with_strings(text: str, shifts: list[tuple[str, str]], like: str, *, is_docstring: bool) -> str:
    """Re-indent the multi-line strings in `text` that `fit` says should move.

    `shifts` are the old and new indentation of the statement, and of the whole source.
    """

    def moved(token: re.Match[str]) -> str:
        if not token["quote"] or token[0] in like:
            return token[0]
        first, *rest = token[0].split("\n")
        shifted = [
            "\n".join([first, *(new + line[len(old) :] if line.strip() else line for line in rest)])
            if all(line.startswith(old) for line in rest if line.strip())
            else token[0]
            for old, new in shifts
        ]
        return next((each for each in shifted if each in like), shifted[0] if is_docstring else token[0])

    return _TOKEN.sub(moved, text) if "\n" in text[:-1] else text


def _docstring_lines(source: str) -> set[int]:
    module = ast.Module(statements(source), [])
    return {
        node.body[0].lineno
        for node in ast.walk(module)
        if isinstance(node, _DOCUMENTED) and ast.get_docstring(node, clean=False) is not None
    }


def _lines(source: str) -> Iterator[_Line]:
    start, number, depth, is_continued = 0, 1, 0, False
    for token in _TOKEN.finditer(source if source.endswith("\n") else source + "\n"):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if token[0] in ("\n", "\\\n"):
            whole = source[start : token.end()]
            text = whole.lstrip(" \t\f")
            is_statement = not is_continued and text[:1] not in ("", "\n", "#")
            yield _Line(whole[: len(whole) - len(text)], text, number, is_statement, is_continued)
            start, number, is_continued = token.end(), number + whole.count("\n"), depth > 0 or token[0] != "\n"
