"""The words of names and of prose, as search compares them."""

import re
import sqlite3
import unicodedata
from contextlib import closing
from functools import lru_cache

TOKENIZER = "porter unicode61 categories 'L* N* Co M*'"
"""For FTS5. The marks are the vowels of Thai and its like."""
MAX_WORDS = 32

# Where a word can start at any character: the scripts of India and South-East Asia, Chinese, Japanese and Korean.
_UNSPACED = (
    "\u0900-\u0963\u0971-\u0eff\u0f40-\u0fbc\u1000-\u1049\u1050-\u109f\u1780-\u17d3\u3005-\u3007\u3041-\u309f"
    "\u30a1-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
)
_HUMP = re.compile(r"(?<=[a-zа-яα-ω0-9])(?=[A-ZА-ЯΑ-Ω])|(?<=[A-Z])(?=[A-Z][a-z])")


def fold(text: str) -> str:
    """Without case, accents, or the wide and narrow forms of letters."""
    return _plain(text).casefold()


def split(text: str) -> list[str]:
    """The runs of letters and digits, in their own case. A run in a script without spaces stands apart."""
    if text.isascii():
        return re.findall("[A-Za-z0-9]+", text)
    return re.findall(rf"[{_UNSPACED}]+|[^\W_{_UNSPACED}]+", _plain(text))


def of_query(query: str) -> list[str]:
    return list(dict.fromkeys(split(query)))[:MAX_WORDS]


def parts(word: str) -> list[str]:
    """`["http", "cart"]` for `HTTPCart`."""
    return _HUMP.sub(" ", word).casefold().split()


def shared_start(one: str, other: str) -> str:
    return next((one[:at] for at, letter in enumerate(one) if letter != other[at : at + 1]), one)


def is_unspaced(word: str) -> bool:
    return not word.isascii() and re.match(f"[{_UNSPACED}]", word) is not None


def for_index(text: str) -> str:
    """Each character of a script without spaces becomes a word, so that FTS5 finds any run of them as a phrase."""
    if text.isascii():
        return text
    return " ".join(" ".join(word) if is_unspaced(word) else word.casefold() for word in split(text))


@lru_cache(maxsize=1 << 10)
def stem(word: str) -> str:
    """Porter's stem of a folded word. SQLite gives it only through an index."""
    if not (word.isascii() and word.isalpha()):
        return word
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f'CREATE VIRTUAL TABLE word USING fts5(text, tokenize = "{TOKENIZER}")')
        db.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(word, row)")
        db.execute("INSERT INTO word VALUES (?)", (word,))
        return str(db.execute("SELECT term FROM stems").fetchone()[0])


def _plain(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)))
