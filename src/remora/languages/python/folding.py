"""Parsing a file with huge literals in little memory.

CPython's parser takes about a kilobyte for each item of a list. So runs of items that bind no name are parsed one at
a time and turned into tokens. In the file's tree a `Folded` node stands for each run. It gives the same tokens, and the
first of each set of uses that are alike.
"""

import ast
import keyword
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from remora.languages.python.signatures import dotted_name
from remora.languages.python.source import native_tree, syntax_tree
from remora.languages.python.tokens import Folded, code_of

_SMALLEST_FILE = 256 * 1024
_RUN = 4096
"""A run ends at the first comma after this many characters."""
_FUNCTION = re.compile(r"\n[ \t]*+def ")
_PLACEHOLDER = "_remora_folded_"
_ARGUMENTS = re.compile(r" *\(")
_TOKEN = re.compile(
    r"""(?P<mark>[,()\[\]{}])|\#.*|\b(?:True|False|None|[rRbBuU]{1,2}(?=["']))\b|(?P<name>\b[^\W\d]\w*)"""
    r"""|"{3}(?:[^"\\]++|\\[\s\S]|"(?!""))*+"{3}|'{3}(?:[^'\\]++|\\[\s\S]|'(?!''))*+'{3}"""
    r"""|"(?:[^"\\\n]++|\\[\s\S])*+"?|'(?:[^'\\\n]++|\\[\s\S])*+'?"""
)


@dataclass(slots=True)
class _Bracket:
    opener: str
    """Empty if it holds no items."""
    start: int
    """Of the run that is being gathered."""
    end: int = 0
    """Just after that run's last comma."""
    has_runs: bool = False


def tree(text: str) -> ast.Module | None:
    """None if the text is best parsed whole. A syntax error is raised as `syntax_tree` raises it."""
    if len(text) < _SMALLEST_FILE or _PLACEHOLDER in text:
        return None
    # A long file of ordinary functions has no room for runs, and looking for them would take as long as its save.
    if sum(len(each) for each in _FUNCTION.split(text) if len(each) >= _RUN) < _SMALLEST_FILE // 2:
        return None
    parts: list[str] = []
    done = lines = 0
    folded: dict[str, tuple[bool, Folded]] = {}
    for opener, start, end in _runs(text):
        run, above = text[start:end], lines + text.count("\n", done, start)
        parsed: Any = native_tree("{" + run + "}" if opener == "{" else f"[{run}]")
        value = parsed.body[0].value if parsed and len(parsed.body) == 1 and type(parsed.body[0]) is ast.Expr else None
        if type(value) in (ast.List, ast.Set, ast.Dict) and (node := _folded(value, above)):
            name, is_dict = f"{_PLACEHOLDER}{len(folded)}", type(value) is ast.Dict
            folded[name] = is_dict, node
            parts += (text[done:start], name, ":0," if is_dict else ",", "\n" * run.count("\n"))
            done, lines = end, above + run.count("\n")
    found = syntax_tree("".join(parts) + text[done:]) if folded else None
    return found if found and _put_back(found, folded) else None


def _folded(display: Any, lines_above: int) -> Folded | None:
    code = code_of([display])
    if code.constructs or code.stores:
        return None
    first: dict[object, Any] = {}
    callees = {use.func for use in code.uses if type(use) is ast.Call}
    for use in code.uses:
        if use not in callees or type(use) is ast.Call:
            first.setdefault(_likeness(use), use)
    kept = {*first.values(), *(use.func for use in first.values() if type(use) is ast.Call)}
    for part in {part for use in kept for part in ast.walk(use) if isinstance(part, ast.expr)}:
        part.lineno += lines_above
    node = Folded()
    node.tokens = tuple(map(sys.intern, code.tokens[1:-1]))
    node.uses = tuple(use for use in code.uses if use in kept)
    return node


def _likeness(use: Any) -> object:
    """Equal for two uses only if they would have the same link, and fail or work together."""
    if type(use) is not ast.Call:
        return dotted_name(use) or use
    name = dotted_name(use.func)
    # What `setattr` and `hasattr` are given matters too.
    if name is None or "attr" in name:
        return use
    return name, *(type(each) is ast.Starred for each in use.args), *(each.arg for each in use.keywords)


def _runs(text: str) -> Iterator[tuple[str, int, int]]:
    """The bracket, start and end of each run of items that have no keyword. No run holds another."""
    brackets: list[_Bracket] = []
    barrier, callee_end = -1, len(text)
    for token in _TOKEN.finditer(text):
        if token.lastgroup == "name":
            is_keyword = keyword.iskeyword(token[0])
            barrier = token.start() if is_keyword else barrier
            callee_end = len(text) if is_keyword and token[0] != "import" else token.end()
        elif token.lastgroup == "mark" and token[0] in "([{":
            # Arguments, parameters and imported names are no items.
            is_call = _ARGUMENTS.fullmatch(text, callee_end, token.end())
            brackets.append(_Bracket("" if is_call else token[0], token.end()))
        elif token.lastgroup == "mark" and brackets:
            inner = brackets[-1] if token[0] == "," else brackets.pop()
            if barrier >= inner.start or not inner.opener:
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
