"""What two pieces of code are compared by, and what an orphan is found by.

A feature is a word (a name that is not a local variable, or a constant) or a pair of neighbouring tokens. In pairs all
local variables read the same, so renaming one changes little. `self.x`, `item.x` and `_x` are one word, and `self.x` is
also the variable `x`, so a method is still itself as a function. Annotations are left out: they come and go wholesale,
and strangers share them.
"""

import keyword
import re
from functools import lru_cache
from itertools import pairwise
from zlib import crc32

from remora.base.nodes import TOKEN_SEPARATOR, CSTNode
from remora.identity.model import Known

WORD = "\x01"
"""Starts the features that say what code is about, and not how it is built."""

_LOCAL = "\x02"
_BINDERS = frozenset(("=", ":=", "for", "async for"))
_SILENT = frozenset(("self", "cls", "~", ")", ";", "@def", "classmethod", "staticmethod"))
_OPENERS = frozenset(("(", "(,", "[", "{", "{:", "f(", "(for", "[for", "{for", "{:for", "lambda", "and", "or"))
_FILLERS = frozenset(("def", "async", "return", "raise", "(", "None", "True", "False", f"{WORD}NotImplementedError"))
_SKETCH = 6
_NAME_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+")


def features(code: Known | CSTNode) -> set[str]:
    tokens = code.fingerprint.split(TOKEN_SEPARATOR) if code.fingerprint else []
    if code.node_type != "file":
        tokens = _without_annotations(tokens, is_function=code.node_type != "class")
    variables = _variables(code, tokens)
    stream, attributes = [], set()
    for before, token in pairwise(["", *tokens]):
        if token in variables and before[:1] == ".":
            if token == "self":
                attributes.add(before.strip("._"))
        elif token in variables and (token not in _SILENT or before.endswith("def")):
            stream.append(_LOCAL)
        elif token not in _SILENT:
            stream.append(_plain(token))
    found = {token for token in stream if token[0] == WORD}
    found.update(map(" ".join, pairwise(stream)))
    found.update(_LOCAL + name for name in (variables | attributes) - _SILENT)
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
            wanted -= not depth
        elif not depth and token in ("[]", "|"):
            wanted += 1
        elif not depth and not token.startswith("."):
            wanted -= 1
    return at


def _variables(code: Known | CSTNode, tokens: list[str]) -> set[str]:
    """What a class or a file assigns is its vocabulary, so only functions have variables."""
    if code.node_type in ("file", "class"):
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


@lru_cache(maxsize=1 << 14)
def _plain(token: str) -> str:
    if token[:1] in "\"'":
        # The end of a long text is a digest, which any edit changes.
        return WORD + token[:32]
    name = token.strip("._=")
    if name.isidentifier() and not keyword.iskeyword(name):
        return WORD + name
    return WORD + token if token[0].isdigit() or token.startswith(("import ", "from ", "b'")) else token


def is_local(feature: str) -> bool:
    """Whether the feature is the name of a variable."""
    return feature[0] == _LOCAL and " " not in feature


def is_filler(feature: str) -> bool:
    """Whether a body such as `pass`, `return None` or `raise NotImplementedError` could have the feature."""
    return feature != f"return {_LOCAL}" and all(part in _FILLERS or part[:1] == _LOCAL for part in feature.split(" "))


def only_forwards(code: Known | CSTNode) -> bool:
    """A few calls, such as a warning and the real thing, and no logic."""
    tokens = code.fingerprint.split(TOKEN_SEPARATOR)
    return tokens.count("(") <= 3 and ";" not in tokens


@lru_cache(maxsize=1 << 12)
def name_parts(name: str) -> frozenset[str]:
    return frozenset(part.lower() for part in _NAME_PARTS.findall(name.removesuffix(".py")))


def name_similarity(one: str, other: str) -> float:
    ours, theirs = name_parts(one), name_parts(other)
    if ours == theirs or one.lower().replace("_", "") == other.lower().replace("_", ""):
        return 1.0
    shared = sum(
        any(a.startswith(b) or b.startswith(a) for b in theirs if a == b or min(len(a), len(b)) > 2) for a in ours
    )
    return min(0.9, 2 * shared / (len(ours) + len(theirs)))


def index_keys(code: Known | CSTNode, spare: int = 0) -> list[int]:
    """The hash, the name, and the features with the lowest checksums, of which similar code shares most.

    A search asks for `spare` more, since added code pushes some of the stored ones out.
    """
    sketch = sorted(crc32(each.encode()) for each in features(code) if WORD in each)[: _SKETCH + spare]
    return [crc32(code.hash.encode()), crc32(code.name.encode()), *sketch]
