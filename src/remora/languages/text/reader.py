"""The `Reader` of plain text. Every line counts for its hash, but how lines end does not."""

import json
from hashlib import sha256

from remora.base.caches import Memo
from remora.base.nodes import TOKEN_SEPARATOR, CSTNode, SourceError

_WORDS_KEPT = 2000


def encoding_of(data: bytes) -> str:
    """UTF-8, or what a byte order mark says."""
    return json.detect_encoding(data[:4]) if data[:1] >= b"\xef" else "utf-8"


def decode(path: str, data: bytes) -> str:
    """A byte that is not UTF-8, as in a comment saved as Latin-1, stands as its escape."""
    text = data.decode(encoding_of(data), "backslashreplace")
    if "\0" in text:
        raise SourceError(text.count("\n", 0, text.index("\0")) + 1, "binary content (a null byte)")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read(file: CSTNode) -> list[CSTNode]:
    file.hash = sha256(file.source.removesuffix("\n").encode(errors="replace")).hexdigest()
    file.fingerprint = TOKEN_SEPARATOR.join(word[:80] for word in file.source.split(None, _WORDS_KEPT)[:_WORDS_KEPT])
    return [file]


def skim(file: CSTNode, memo: Memo, with_variables: bool) -> list[CSTNode]:
    return read(file)


def variables(file: CSTNode) -> list[CSTNode]:
    return []


def as_file(path: str, source: str, owner: str | None) -> tuple[str, int]:
    return source, 0
