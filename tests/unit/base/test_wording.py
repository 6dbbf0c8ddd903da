import sys
import unicodedata

import pytest

from remora.base.wording import counted, describe, describe_event, printable


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("größe/日本語.py", "größe/日本語.py"),
        ("a\u3000b\u00a0c\u200cd", "a\u3000b\u00a0c\u200cd"),
        ("a\x1b[2Jb\x9b\x7f", r"a\x1b[2Jb\x9b\x7f"),
        ("a\nb\r\t", r"a\nb\r\t"),
        ("a\u202eb\u2028", r"a\u202eb\u2028"),
        ("caf\udce9", r"caf\xe9"),
    ],
)
def test_printable(text, shown):
    assert printable(text) == shown
    assert printable(shown) == shown


def test_every_character_comes_out_encodable_and_inert():
    shown = printable("".join(map(chr, range(sys.maxunicode + 1))))
    assert not any(unicodedata.category(character) == "Cc" for character in shown.encode().decode())


def test_counted():
    assert [counted(1, "file"), counted(0, "file"), counted(2818, "class")] == ["1 file", "0 files", "2,818 classes"]


@pytest.mark.parametrize(
    ("fields", "phrase"),
    [
        ({"kinds": ["edited", "shifted"], "old_fqn": "a.py::g"}, "edited a.py::g"),
        ({"kinds": ["shifted"]}, "shifted a.py::g"),
        ({"kinds": ["renamed"], "old_fqn": "a.py::f", "confidence": 0.97}, "renamed a.py::f -> a.py::g (97% sure)"),
        ({"kinds": ["renamed"], "old_fqn": "a.py::f", "confidence": 0.999}, "renamed a.py::f -> a.py::g (99% sure)"),
        ({"kinds": ["moved", "edited"], "old_fqn": "b.py::g", "confidence": 1}, "moved and edited b.py::g -> a.py::g"),
        ({"kinds": [], "action": "update", "reason": "a retry"}, "updated a.py::g (a retry)"),
        ({"kinds": ["created"], "error": "no\nroom"}, r"created a.py::g: failed: no\nroom"),
    ],
)
def test_describe(fields, phrase):
    assert describe({"fqn": "a.py::g", **fields}) == phrase


@pytest.mark.parametrize(
    ("kinds", "extra", "line"),
    [
        ([], {}, "a.py: no code changed"),
        ([], {"error": "line 3: invalid syntax"}, "a.py: cannot be parsed, line 3: invalid syntax"),
        (["shifted", "shifted"], {}, "a.py: no code changed, 2 shifted"),
        (["edited", "shifted"], {}, "edited f0, 1 shifted"),
        (["created"] * 9, {}, "created f0, created f1, created f2, created f3, 5 more"),
    ],
)
def test_describe_event(kinds, extra, line):
    changes = [{"fqn": f"f{number}", "kinds": [kind]} for number, kind in enumerate(kinds)]
    assert describe_event({"type": "ContentChangedEvent", "path": "a.py", "changes": changes, **extra}) == line


def test_an_event_of_another_type_shows_its_fields():
    assert describe_event({"seq": 1, "type": "OtherEvent", "text": "hi\x07"}) == r"OtherEvent text=hi\x07"


def test_a_file_speaks_for_the_definitions_that_move_with_it():
    changes = [{"fqn": f"b.py{name}", "old_fqn": f"a.py{name}", "kinds": ["moved"]} for name in ("", "::f", "::g")]
    changes.append({"fqn": "b.py::h", "kinds": ["created"]})
    event = {"type": "ContentChangedEvent", "path": "b.py", "changes": changes}
    assert describe_event(event) == "moved a.py -> b.py with 2 definitions, created h"
