import pytest
from markdown_it import MarkdownIt

from remora.editor.markup import quoted
from remora.editor.text import line_map, near


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ("x|def f():|a = 1|}|def g():|b = 2|}", [2, 3, 4, 5, 6, 7]),
        ("def g():|b = 2|}|def f():|a = 1|}", [4, 5, 3, 1, 2, 6]),
        ("@cache|def h():|a = 1|}|def g():|b = 2|}", [2, 3, 4, 5, 6, 7]),
        ("def g():|b = 2|}", [None, None, None, 1, 2, 3]),
    ],
)
def test_lines_are_followed_when_they_shift_move_or_are_edited(new, expected):
    found = line_map(["def f():", "a = 1", "}", "def g():", "b = 2", "}"], new.split("|"))
    assert [found.get(at) for at in (1, 2, 4, 5)] == [expected[at - 1] for at in (1, 2, 4, 5)]


@pytest.mark.parametrize(
    "text",
    [
        "Plain (and true), at 2.5%.",
        "[a](command:b)",
        "see www.a.test",
        "1. one",
        "<b>",
        "*a* _b_",
        "```\n# c",
        "$(bug)",
    ],
)
def test_text_stays_text_in_markdown(text):
    tokens = MarkdownIt("commonmark").parse(quoted(text))
    (shown,) = [each for token in tokens for each in token.children or [token] if not each.type.startswith("paragraph")]
    assert (shown.type, shown.content.rstrip("\n")) == ("text" if text.startswith("Plain") else "fence", text)


def test_a_line_far_beyond_the_end_is_near_the_last():
    assert [near({2: 5, 4: 9}, line) for line in (1, 3, 4, 10**18)] == [1, 5, 9, 9]
