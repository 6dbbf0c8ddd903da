"""Seeded samples of edits to a corpus. Two samples of one kind give the same edits in the same order."""

import ast
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from pathlib import Path

_RETURN = re.compile(rb"^[ \t]*(?=return\b)", re.MULTILINE)


@dataclass(frozen=True)
class Edit:
    path: str
    site: int
    number: int
    is_signature: bool = False
    statement: bytes = b"_edit = %d\n"

    def applied_to(self, data: bytes) -> bytes:
        lines = data.splitlines(keepends=True)
        if self.is_signature:
            line, column = _parameter_ends(data)[self.site]
            lines[line] = lines[line][:column] + b", _edit%d=None" % self.number + lines[line][column:]
        elif self.path.endswith(".ts"):
            line = [number for number, text in enumerate(lines) if _RETURN.match(text)][self.site]
            lines.insert(line, b"void %d;\n" % self.number)
        else:
            line = _return_lines(data)[self.site]
            lines.insert(line, lines[line].partition(b"return")[0] + self.statement % self.number)
        return b"".join(lines)


def by_file(source: Path) -> Iterator[Edit]:
    """One more statement above a `return`. Every file that has one is as likely as any other."""
    sites, chance = _sites(source), random.Random(0)
    for number in count():
        path = chance.choice(list(sites))
        yield Edit(path, chance.randrange(sites[path]), number)


def by_line(source: Path) -> Iterator[Edit]:
    """The same, but every `return` is as likely as any other, so large files come up more often."""
    sites, chance = _sites(source), random.Random(1)
    for number in count():
        [path] = chance.choices(list(sites), list(sites.values()))
        yield Edit(path, chance.randrange(sites[path]), number)


def of_calls(source: Path) -> Iterator[Edit]:
    """As `by_line`, but the statement is a call, so its function is linked again."""
    return (replace(edit, statement=b"_edit%d()\n") for edit in by_line(source))


def of_signatures(source: Path) -> Iterator[Edit]:
    """One more optional parameter, in files picked as by `by_line`."""
    chance = random.Random(2)
    for edit in by_line(source):
        if ends := _parameter_ends((source / edit.path).read_bytes()):
            yield Edit(edit.path, chance.randrange(len(ends)), edit.number, is_signature=True)


def in_typescript(source: Path) -> Iterator[Edit]:
    """As `by_line`."""
    texts = {path.relative_to(source).as_posix(): path.read_bytes() for path in sorted(source.rglob("*.ts"))}
    sites, chance = {path: len(_RETURN.findall(data)) for path, data in texts.items()}, random.Random(3)
    for number in count():
        [path] = chance.choices(list(sites), list(sites.values()))
        yield Edit(path, chance.randrange(sites[path]), number)


@cache
def _sites(source: Path) -> dict[str, int]:
    texts = {path.relative_to(source).as_posix(): path.read_bytes() for path in sorted(source.rglob("*.py"))}
    return {path: found for path, data in texts.items() if _RETURN.search(data) and (found := len(_return_lines(data)))}


def _return_lines(data: bytes) -> list[int]:
    """The 0-based lines that start with a return statement."""
    lines = data.splitlines()
    found = {node.lineno - 1 for node in ast.walk(ast.parse(data)) if isinstance(node, ast.Return)}
    return sorted(line for line in found if _RETURN.match(lines[line]))


def _parameter_ends(data: bytes) -> list[tuple[int, int]]:
    """The 0-based line and column after each function's last positional parameter."""
    functions = [node.args for node in ast.walk(ast.parse(data)) if isinstance(node, ast.FunctionDef)]
    lasts = [(each.defaults or each.args)[-1] for each in functions if each.args]
    return sorted((last.end_lineno - 1, last.end_col_offset) for last in lasts)
