"""Parsing a file with huge literals in little memory.

CPython's parser takes about a kilobyte for each item of a list. So runs of items that hold only constants are parsed
one at a time and turned into tokens. In the file's tree a `Folded` node stands for each run, and gives the same tokens.
"""

import ast
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from remora.languages.python.source import native_tree
from remora.languages.python.tokens import tokens_of

_SMALLEST_FILE = 256 * 1024
_RUN = 4096
"""A run ends at the first comma after this many characters."""
_PLACEHOLDER = "_remora_folded_"
_TOKEN = re.compile(
    r"""(?P<mark>[,()\[\]{}])|\#.*|\b(?:True|False|None|[rRbBuU]{1,2}(?=["']))\b|(?P<name>\b[^\W\d]\w*)"""
    r"""|"{3}(?:[^"\\]++|\\[\s\S]|"(?!""))*+"{3}|'{3}(?:[^'\\]++|\\[\s\S]|'(?!''))*+'{3}"""
    r"""|"(?:[^"\\\n]++|\\[\s\S])*+"?|'(?:[^'\\\n]++|\\[\s\S])*+'?"""
)


class Folded(ast.expr):
    tokens: tuple[str, ...] = ()


@dataclass(slots=True)
class _Bracket:
    opener: str
    start: int
    """Of the run that is being gathered."""
    end: int = 0
    """Just after that run's last comma."""
    has_runs: bool = False


def tree(text: str) -> ast.Module | None:
    """None if the text is best parsed whole, as it also is if it has an error."""
    if len(text) < _SMALLEST_FILE or _PLACEHOLDER in text:
        return None
    parts: list[str] = []
    done = 0
    folded: dict[str, tuple[bool, Folded]] = {}
    for opener, start, end in _runs(text):
        run = text[start:end]
        parsed: Any = native_tree("{" + run + "}" if opener == "{" else f"[{run}]")
        value = parsed.body[0].value if parsed and len(parsed.body) == 1 and type(parsed.body[0]) is ast.Expr else None
        if type(value) in (ast.List, ast.Set, ast.Dict):
            name, is_dict, node = f"{_PLACEHOLDER}{len(folded)}", type(value) is ast.Dict, Folded()
            node.tokens = tuple(map(sys.intern, tokens_of([value])[1:-1]))
            folded[name] = is_dict, node
            parts += (text[done:start], name, ":0," if is_dict else ",", "\n" * run.count("\n"))
            done = end
    found = native_tree("".join(parts) + text[done:]) if folded else None
    return found if found and _put_back(found, folded) else None


def _runs(text: str) -> Iterator[tuple[str, int, int]]:
    """The bracket, start and end of each run of items that name nothing. No run holds another."""
    brackets: list[_Bracket] = []
    barrier = -1
    for token in _TOKEN.finditer(text):
        if token.lastgroup == "name":
            barrier = token.start()
        elif token.lastgroup == "mark" and token[0] in "([{":
            brackets.append(_Bracket(token[0], token.end()))
        elif token.lastgroup == "mark" and brackets:
            inner = brackets[-1] if token[0] == "," else brackets.pop()
            if barrier >= inner.start:
                inner.start = token.end()
                continue
            inner.end = token.end() if token[0] == "," else inner.end
            is_rest = token[0] != "," and inner.has_runs and inner.end > inner.start
            if is_rest or inner.end - inner.start >= _RUN:
                yield inner.opener, inner.start, inner.end
                barrier, inner.start, inner.has_runs = inner.end - 1, inner.end, True


def _put_back(module: ast.Module, folded: dict[str, tuple[bool, Folded]]) -> bool:
    """Replace each placeholder. False unless all are items of displays that are only read."""
    waiting: list[ast.AST] = [module]
    while waiting:
        node: Any = waiting.pop()
        kind = type(node)
        if kind is ast.Assign and any(isinstance(each, ast.Tuple | ast.List) for each in node.targets):
            continue  # `variables` pairs such targets with the items.
        if kind in (ast.Dict, ast.Set) or (kind in (ast.List, ast.Tuple) and type(node.ctx) is ast.Load):
            items = node.keys if kind is ast.Dict else node.elts
            for i, item in enumerate(items):
                if type(item) is ast.Name and item.id in folded and folded[item.id][0] == (kind is ast.Dict):
                    items[i] = ast.copy_location(folded.pop(item.id)[1], item)
                    if kind is ast.Dict:
                        node.values[i] = ast.copy_location(Folded(), item)
        waiting += ast.iter_child_nodes(node)
    return not folded
