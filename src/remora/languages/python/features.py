"""Python's `Features`: what two pieces of code are compared by.

A feature is a word (a name that is not a local variable, or a constant) or a pair of neighbouring tokens. In pairs all
local variables read the same, so renaming one changes little. `self.x`, `item.x` and `_x` are one word, and `self.x` is
also the variable `x`, so a method is still itself as a function. Annotations are left out: they come and go wholesale,
and unrelated code shares them.
"""

import keyword
import re
from functools import lru_cache
from itertools import pairwise

from remora.base.caches import emptied_when_idle
from remora.base.nodes import TOKEN_SEPARATOR
from remora.languages.seam import LOCAL, WORD, Parsed

_BINDERS = frozenset(("=", ":=", "for", "async for"))
_SILENT = frozenset(("self", "cls", "~", ")", ";", "@def", "classmethod", "staticmethod"))
_OPENERS = frozenset(("(", "(,", "[", "{", "{:", "f(", "(for", "[for", "{for", "{:for", "lambda", "and", "or"))
_FILLERS = frozenset(("def", "async", "return", "raise", "(", "None", "True", "False", f"{WORD}NotImplementedError"))


def features(code: Parsed) -> set[str]:
    tokens = code.fingerprint.split(TOKEN_SEPARATOR) if code.fingerprint else []
    if code.node_type not in ("file", "variable"):
        tokens = _without_annotations(tokens, is_function=code.node_type != "class")
    variables = _variables(code, tokens)
    stream, attributes = [], set()
    for before, token in pairwise(["", *tokens]):
        if token in variables and before[:1] == ".":
            if token == "self":
                attributes.add(before.strip("._"))
        elif token in variables and (token not in _SILENT or before.endswith("def")):
            stream.append(LOCAL)
        elif token not in _SILENT:
            stream.append(_plain(token))
    found = {token for token in stream if token[0] == WORD}
    found.update(map(" ".join, pairwise(stream)))
    found.update(LOCAL + name for name in (variables | attributes) - _SILENT)
    return found


def _without_annotations(tokens: list[str], *, is_function: bool) -> list[str]:
    if is_function:
        # Only the last header counts, since those before it are overloads.
        start = max((i for i, token in enumerate(tokens) if token in ("def", "async def")), default=-1) + 1
        end = start
        while end < len(tokens) and tokens[end] != ")":
            end = end + 1 if tokens[end] in ("*_", "**_") else _end_of(tokens, end)
        tokens = tokens[: end + 1] + tokens[_end_of(tokens, end + 1) :]
    kept, done = [], 0
    for i in [i for i, token in enumerate(tokens) if token in (":", ":_=")]:
        if i >= done and tokens[i] == ":":
            kept += tokens[done:i]
            done = _end_of(tokens, i + 1)
        elif i >= done and is_function:
            target_end = _end_of(tokens, i + 1)
            kept += [*tokens[done:i], "=", *tokens[i + 1 : target_end]]
            done = _end_of(tokens, target_end)
    return kept + tokens[done:]


def _end_of(tokens: list[str], at: int) -> int:
    """The end of the expression that starts at `at`. This knows the forms that headers use, and guesses at the rest."""
    wanted, depth = 1, 0
    while (wanted or depth) and at < len(tokens):
        token = tokens[at]
        at += 1
        if token in _OPENERS:
            depth += 1
        elif token == ")" and depth:
            depth -= 1
            if not depth:
                wanted -= 1
        elif not depth and token in ("[]", "|"):
            wanted += 1
        elif not depth and not token.startswith("."):
            wanted -= 1
    return at


def _variables(code: Parsed, tokens: list[str]) -> set[str]:
    """The names of a function's parameters and local variables. What a class or a file assigns counts as words."""
    if code.node_type in ("file", "class", "variable"):
        return set()
    found = set(re.findall(r'\["(\w+)","', code.signature.partition("]]")[0]))
    is_target = in_tuple = False
    for token in tokens:
        if is_target and token.isidentifier() and not keyword.iskeyword(token):
            found.add(token)
            is_target = in_tuple
        else:
            in_tuple = is_target and token == "(,"
            is_target = in_tuple or token in _BINDERS
    return found


@emptied_when_idle
@lru_cache(maxsize=1 << 14)
def _plain(token: str) -> str:
    if token[:1] in "\"'":
        # The end of a long text is a digest, which any edit changes.
        return WORD + token[:32]
    name = token.strip("._=")
    if name.isidentifier() and not keyword.iskeyword(name):
        return WORD + name
    return WORD + token if token[0].isdigit() or token.startswith(("import ", "from ", "b'")) else token


def spelled(code: Parsed) -> list[str]:
    return list(map(_bare, code.fingerprint.split(TOKEN_SEPARATOR))) if code.fingerprint else []


@emptied_when_idle
@lru_cache(maxsize=1 << 14)
def _bare(token: str) -> str:
    """Strings count, since `__all__`, annotations and `mock.patch` name code by them."""
    if token.startswith("import "):
        return token.split(" ")[1]
    name = token.rpartition(".")[2].removeprefix('"')
    return name if token.startswith((".", '"')) and name.isidentifier() else token


def docstring(code: Parsed) -> str:
    text = code.fingerprint.partition(TOKEN_SEPARATOR + "'")[2].partition(TOKEN_SEPARATOR)[0]
    return text.partition("…")[0]


def is_filler(feature: str) -> bool:
    """Whether a body such as `pass`, `return None` or `raise NotImplementedError` could have the feature."""
    return feature != f"return {LOCAL}" and all(part in _FILLERS or part[:1] == LOCAL for part in feature.split(" "))


def only_forwards(code: Parsed) -> bool:
    """Whether the code is only a few calls, such as a warning and the real thing, with no logic. Or an alias."""
    tokens = code.fingerprint.split(TOKEN_SEPARATOR)
    if code.node_type == "variable":
        return len(tokens) == 2 and tokens[1].isidentifier() and not keyword.iskeyword(tokens[1])
    return tokens.count("(") <= 3 and ";" not in tokens


def is_special(name: str) -> bool:
    return name.startswith("__") and name.removesuffix(".py").endswith("__")
