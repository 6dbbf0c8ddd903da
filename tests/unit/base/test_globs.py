from fnmatch import fnmatchcase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remora.base.globs import covering, literal_folder, matches


@pytest.mark.parametrize(
    ("pattern", "yes", "no"),
    [
        ("a.py", ["a.py"], ["pkg/a.py", "aXpy", "a.py\n"]),
        ("*.py", ["a.py", ".py", "é 名.py", "a\nb.py"], ["pkg/a.py", "a.pyi", "a.py\n"]),
        ("?.py", ["a.py", "名.py"], ["ab.py", "/.py"]),
        ("src/**", ["src/a.py", "src/b/c.py"], ["srcs/a.py", "x/src/a.py"]),
        ("**/t/*.py", ["t/a.py", "x/t/t/a.py"], ["t/x/a.py", "xt/a.py"]),
        ("a/**/b/**/c", ["a/b/c", "a/x/b/y/b/c"], ["a/c", "a/xb/c"]),
        ("[a-c][!0-9]", ["ax"], ["a1", "dx", "a/"]),
        ("[]x][[:digit:]]", ["]1", "x2"], ["xx"]),
        ("app/[slug].py", ["app/[slug].py", "app/s.py"], ["app/slug.py"]),
        ("app/[slug]/*.py", ["app/[slug]/page.py"], ["app/slug/page.py"]),
        ("a[/*.py", ["a[/b.py"], ["a/b.py"]),
        (r"\*.py", ["*.py", r"\*.py"], ["a.py"]),
    ],
)
def test_matches(pattern, yes, no):
    assert [path for path in yes + no if matches(pattern, path)] == yes
    assert all(path.startswith(literal_folder(pattern)) for path in yes)


@pytest.mark.parametrize(
    ("pattern", "folder"),
    [("a.py", ""), ("a/b/c.py", "a/b"), ("a/b/**", "a/b"), ("a/b*/c/d", "a"), ("[x]/a", ""), ("**/a/b", "")],
)
def test_literal_folder(pattern, folder):
    assert literal_folder(pattern) == folder


@pytest.mark.parametrize(
    ("pattern", "yes", "no"),
    [
        ("build", ["build", "build/a.py", "x/build/y/a.py"], ["builder/a.py"]),
        ("build/", ["build/a.py", "x/build/a.py"], ["build.py"]),
        ("/build", ["build/a.py"], ["x/build/a.py"]),
        ("./build/", ["build/a.py"], ["x/build/a.py"]),
        ("build/**", ["build", "build/x/a.py"], ["x/build/a.py"]),
        ("*_pb2.py", ["a_pb2.py", "x/y/a_pb2.py"], ["a.py"]),
        (".", ["a.py", "x/a.py"], []),
    ],
)
def test_a_setting_covers_what_is_below_it(pattern, yes, no):
    assert list(filter(covering([pattern]), yes + no)) == yes


def test_many_wildcards_do_not_backtrack():
    assert not matches("*a" * 100 + "b", "a" * 250)
    assert not matches("**/a/" * 100 + "b", "a/" * 250 + "c")
    assert not matches("*/" * 100 + "b", "*/" * 100 + "c")
    assert not matches("[" * 1000 + "*", "a")


def reference(globs, names):
    globs = ["**" if set(glob) == {"*"} and len(glob) > 1 else glob for glob in globs]  # As git reads `***`.
    if globs == ["**"]:
        return bool(names)
    if not globs or not names:
        return globs == names
    if globs[0] == "**":
        return reference(globs[1:], names) or reference(globs, names[1:])
    return fnmatchcase(names[0], globs[0]) and reference(globs[1:], names[1:])


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(
    st.lists(st.just("**") | st.text("ab*?", min_size=1, max_size=5), min_size=1, max_size=4),
    st.lists(st.text("ab", min_size=1, max_size=4), min_size=1, max_size=5),
)
def test_agrees_with_a_backtracking_matcher(globs, names):
    assert matches("/".join(globs), "/".join(names)) == reference(globs, names)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.text("[]!^-\\*?/:az&~|", min_size=1, max_size=10))
def test_any_text_is_a_pattern_that_matches_itself(text):
    assert matches("*/" + text, "x/" + text) or text.endswith("**/")
