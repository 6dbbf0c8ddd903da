"""The `Features` of code that is read from a tree, made of the tokens that `tokens` describes.

A feature is a word (a name that is not a local variable, or a constant) or a pair of neighbouring tokens. In pairs all
local variables read the same, so renaming one changes little. A function's type annotations give only words, and
few: they come and go wholesale between JavaScript and TypeScript, and unrelated code shares them.
"""

import json
from itertools import pairwise

from remora.base.nodes import TOKEN_SEPARATOR
from remora.languages.seam import LOCAL, WORD, Parsed
from remora.languages.trees.tokens import CLOSE, OPEN

# What says how code is bound or enclosed, and not what it does. A method is still itself as a function.
_SILENT = frozenset(
    "⟨ ⟩ ) ] } { ; , . => %this %self this self %export %default %function %const %let %var %static %public "  # noqa: SIM905
    "%private %protected %pub %func %fn %final".split()
)
_BINDERS = frozenset(("%const", "%let", "%var", "%mut", "mut"))
_FILLERS = {"(", "=", ":", "!", "%async", "%return", "%throw", "%new", "%void", "%class", LOCAL}
_FILLERS |= {WORD + word for word in ("null", "undefined", "nil", "true", "false", "Error", "todo", "unimplemented")}
_SPECIAL = frozenset(("constructor", "default", "init", "main", "new", "toString", "fmt", "index", "mod", "lib"))


def features(code: Parsed) -> set[str]:
    tokens = code.fingerprint.split(TOKEN_SEPARATOR) if code.fingerprint else []
    tokens, types = _split_types(tokens) if code.node_type in ("function", "method") else (tokens, [])
    variables = _variables(code, tokens)
    stream = [
        LOCAL if token in variables and before != "." else _plain(token)
        for before, token in pairwise(["", *tokens])
        if token and token not in _SILENT
    ]
    found = {token for token in stream if token[0] == WORD}
    found.update(map(" ".join, pairwise(stream)))
    return found | {LOCAL + name for name in variables} | {WORD + name for name in types}


def _split_types(tokens: list[str]) -> tuple[list[str], list[str]]:
    """The tokens outside annotations, and the first name in each. An annotation is a group that starts with a colon."""
    kept, types, depth = [], [], 0
    for token, after in pairwise([*tokens, ""]):
        if depth or (token == OPEN and after == ":"):
            if not depth:
                types.append("")
            if not types[-1] and token.lstrip("%").isidentifier():
                types[-1] = token
            depth += (token == OPEN) - (token == CLOSE)
        else:
            kept.append(token)
    return kept, [name for name in types if name]


def _variables(code: Parsed, tokens: list[str]) -> set[str]:
    """The names in a function's header that are no types, and those that its body declares."""
    if code.node_type not in ("function", "method"):
        return set()
    header = json.loads(code.signature or "{}").get("header", "")
    header = _split_types(header.split(" "))[0]
    found = {name for before, name in pairwise(header) if name[:1].islower() and before not in (".", ":", "@", "->")}
    found.update(name for before, name in pairwise(tokens) if before in _BINDERS)
    found.update(name for at, token in enumerate(tokens) if token == "=>" for name in _parameters(tokens, at))
    found.update(name for name, after in pairwise(tokens) if after == ":=")
    return {name for name in found if name.isidentifier()} - _SILENT


def _parameters(tokens: list[str], arrow: int) -> list[str]:
    """Those of an arrow function, if they are few."""
    before = tokens[max(arrow - 8, 0) : arrow][::-1]
    return before[: before.index("(")] if before[:1] == [")"] and "(" in before else []


def _plain(token: str) -> str:
    # The end of a long text is a digest, which any edit changes.
    return WORD + token[:32] if token[0].isalnum() or token[0] in '"_#' else token


def spelled(code: Parsed) -> list[str]:
    return [token.removeprefix('"') or token for token in code.fingerprint.split(TOKEN_SEPARATOR) if token]


def docstring(code: Parsed) -> str:
    return ""


def is_filler(feature: str) -> bool:
    return feature != f"%return {LOCAL}" and all(part in _FILLERS or part[:1] == LOCAL for part in feature.split(" "))


def only_forwards(code: Parsed) -> bool:
    tokens = code.fingerprint.split(TOKEN_SEPARATOR)
    return tokens.count("(") <= 4 and not {"%if", "%for", "%while", "%switch", "%match", "%try"}.intersection(tokens)


def is_special(name: str) -> bool:
    return name.partition(".")[0] in _SPECIAL
