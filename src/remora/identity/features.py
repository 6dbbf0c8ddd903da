"""The features by which code is compared, and the keys by which an orphan is found. Languages supply the features."""

import re
from functools import lru_cache
from zlib import crc32

from remora import languages
from remora.base.caches import emptied_when_idle
from remora.base.nodes import CSTNode
from remora.identity.model import Known
from remora.languages.seam import LOCAL, WORD

_SKETCH = 6
_LONG_WORDS = re.compile(r"\w{4,}")
_NAME_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+")


def features(code: Known | CSTNode) -> set[str]:
    return languages.named(code.language).features.features(code)


def spelled(code: Known | CSTNode) -> list[str]:
    return languages.named(code.language).features.spelled(code)


def family(code: Known | CSTNode) -> str:
    """An agent never leaves its family of languages."""
    return languages.named(code.language).family


def only_forwards(code: Known | CSTNode) -> bool:
    return languages.named(code.language).features.only_forwards(code)


def is_local(feature: str) -> bool:
    """Whether the feature is the name of a variable."""
    return feature[0] == LOCAL and " " not in feature


@emptied_when_idle
@lru_cache(maxsize=1 << 12)
def name_parts(name: str) -> frozenset[str]:
    return frozenset(part.lower() for part in _NAME_PARTS.findall(languages.without_suffix(name)))


def name_similarity(one: str, other: str, ignored: frozenset[str] = frozenset()) -> float:
    """The share of words that both have. Those `ignored` count only if one name is the other with words added."""
    ours, theirs = name_parts(one), name_parts(other)
    if ours == theirs or one.lower().replace("_", "") == other.lower().replace("_", ""):
        return 1.0
    if not (ours < theirs or theirs < ours):
        ours, theirs = ours - ignored, theirs - ignored
    shared = sum(
        any(a.startswith(b) or b.startswith(a) for b in theirs if a == b or min(len(a), len(b)) > 2) for a in ours
    )
    return shared and min(0.9, 2 * shared / (len(ours) + len(theirs)))


def docstring_similarity(one: Known | CSTNode, other: Known | CSTNode) -> float:
    """The share of longer words that both docstrings start with, or 0 if a phrase like "Raised when" may explain it."""
    texts = (languages.named(each.language).features.docstring(each) for each in (one, other))
    ours, theirs = (set(_LONG_WORDS.findall(text.lower())) for text in texts)
    share = 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)
    return share if share >= 0.7 else 0.0


def index_keys(code: Known | CSTNode, spare: int = 0) -> list[int]:
    """The hash, the name, and the features with the lowest checksums, of which similar code shares most.

    A search asks for `spare` more, since added code pushes some of the stored ones out.
    """
    sketch = sorted(crc32(each.encode()) for each in features(code) if WORD in each)[: _SKETCH + spare]
    return [crc32(code.hash.encode()), crc32(code.name.encode()), *sketch]
