import gc
import json
import subprocess
import sys
import warnings
from textwrap import dedent

import pytest

from remora.base.nodes import TOKEN_SEPARATOR
from remora.languages import MAX_BYTES, parse, parse_text


def nodes(text):
    found = parse_text("pkg/m.py", dedent(text).lstrip("\n"))
    assert found[0].error is None
    return {node.fqn.partition("::")[2]: node for node in found}


def outline(text):
    return [(name, n.node_type, n.start_line, n.end_line) for name, n in nodes(text).items()]


def changed(before, after):
    old, new = nodes(before), nodes(after)
    return [name for name in old if name in new and old[name].hash != new[name].hash]


def test_names_types_lines_and_parents():
    text = """
        class C:
            @property
            def x(self): ...
            @(
                x.setter
            )
            def x(self, value):
                def helper():
                    class Local: pass
                # not a statement
            if FAST:
                async def run(self): ...
        def _(): ...
        def _(): ...
    """.rstrip()
    assert outline(text) == [
        ("", "file", 1, 14),
        ("C", "class", 1, 12),
        ("C.x", "method", 2, 3),
        ("C.x#2", "method", 4, 9),
        ("C.x#2.helper", "function", 8, 9),
        ("C.x#2.helper.Local", "class", 9, 9),
        ("C.run", "method", 12, 12),
        ("_", "function", 13, 13),
        ("_#2", "function", 14, 14),
    ]
    found = nodes(text)
    assert (found[""].name, found["C.x#2"].name) == ("m.py", "x")
    assert [found[n].parent_fqn for n in ("", "C", "C.x#2.helper")] == [None, "pkg/m.py", "pkg/m.py::C.x#2"]


@pytest.mark.parametrize(("text", "lines"), [("", 1), ("\n", 1), ("a", 1), ("a\n\n", 2), ("a\n'\f\u2028'\n", 2)])
def test_a_file_spans_its_lines(text, lines):
    assert parse_text("m.py", text)[0].end_line == lines


@pytest.mark.parametrize("decorator", ["overload", "typing.overload", "ov"])
def test_overloads_fold(decorator):
    text = f"""from typing import overload as ov
@{decorator}
def f(a: int): ...
@{decorator}
def f(a: str): ...
def f(a): return a
def f(): ...
@{decorator}
def g(a: int): ...
@{decorator}
def g(a: str): ...
"""
    assert outline(text)[1:] == [("f", "function", 2, 6), ("f#2", "function", 7, 7), ("g", "function", 8, 11)]
    assert changed(text, text.replace("f(a: int)", "f(a: bytes)")) == ["f"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("x = 'a' 'b'", 'x = u"ab"  # comment'),
        ("x = 'a' f'{b}' 'c'", 'x = F"a{ b }c"'),
        ("x = 'a' f'b'", "x = 'ab'"),
        ("x = (0XFF, 1E3, 1.,)", "x = 0xff, 1e3, 1.0"),
        ("del a, b", "del (\n a,\n b,\n)"),
        ("with a as b, c: d", "with (a as b, c,):\n\td"),
        ("from a import b, c", "from a import (b,\n c,)"),
        ("class A(): x = 1; y = 2", "class A:\n x = (1)\n y = 2"),
        ("def f():\n '''  Two\n\n      words. '''", 'def f():\n    """Two words."""'),
        ("class A: pass", "class A:\n def m(self): return 1"),
        ("class A: ...", "class A:\n @cache\n def m(self): return 1"),
        ("class A:\n def m(self): 1", "class A:\n def n(self): 2"),
        ("x = 1", "def f(a=b): ...\nx = 1\nclass C(D): ..."),
    ],
)
def test_these_change_no_hash(before, after):
    assert changed(before, after) == []


def test_different_code_has_different_hashes():
    bodies = r"""
        a|'a'|'b'|x = 'a'|x = b'a'|x = 'a '|x = 1|x = 1.0|x = True|x = '1'|x = a|x += a|x: a|x: a = b|x = a = b
        x = (a,)|x = [a]|x = {a}|a(b)|a(*b)|a(**b)|a(b=c)|a(b, c)|a(b(c))|a(b)(c)|a(b); c|a.b|a[b]|a[b:]|a[:b]
        -a.b|(-a).b|a - b|-a; b|a - b - c|a - (b - c)|a < b < c|(a < b) < c|a and b or c|a and (b or c)
        f'{a}'|f'{a!r}'|f'{a:>3}'|f'{a=}'|'{a}'|return|return a|return; a|yield a|yield from a|raise a|raise a from b
        import a|import a as b|from a import b|from .a import b|lambda a: b|lambda *a: b|lambda a=c: b|lambda a, /: b
        lambda *, a: b|[a for a in b]|[a for a in b if c]|(a for a in b)|{a: b}|{**b}|x = '\x1f'|x = '\0'|x = '\ud800'
    """
    sources = [f"def f():\n {body}" for line in bodies.split("\n") if line.strip() for body in line.strip().split("|")]
    sources += [
        "def f():\n if a:\n  b\n  c",
        "def f():\n if a:\n  b\n c",
        "def f():\n if a:\n  b\n else:\n  c",
        "def f():\n try: a\n except b: c\n else: d",
        "def f():\n try: a\n except b: c\n finally: d",
        "def f():\n try: a\n except* b: c\n finally: d",
        f"def f(): return '{'a' * 200}'",
        f"def f(): return '{'a' * 200}b'",
        f"def f(): return 0x{'f' * 5000}",
        *(f"{head}: ..." for head in ["def f()", "async def f()", "class f", "class f(a)", "@a\ndef f()"]),
        *(f"def f{head}: ..." for head in ["(a)", "(a=1)", "(a=2)", "(a: b)", "(a=b)", "(a, b)", "(a) -> b"]),
    ]
    found = [nodes(source)["f"] for source in sources]
    assert len({node.hash for node in found}) == len(sources)
    assert not any(b"\0" in node.fingerprint.encode() for node in found)


def test_an_edit_changes_only_its_own_node():
    text = "A = 1\nclass C:\n B = 2\n def m(self):\n  def inner(): return 4\n  return 3"
    assert [changed(text, text.replace(digit, "9")) for digit in "1234"] == [[""], ["C"], ["C.m"], ["C.m.inner"]]


@pytest.mark.parametrize(
    "template",
    [
        "def NAME(n): return NAME(n - 1) + sum(map(NAME, n))",
        "def NAME(old): return old.old",
        "def NAME():\n old = 1\n return old",
        "def NAME():\n from a import old\n return old()",
        "class NAME(old): link: NAME",
        "class C:\n def NAME(self): return self.NAME(), C.NAME(self), old(), self.file.old()",
        "class C:\n @NAME.setter\n def NAME(self, value): self._value = value",
    ],
)
def test_a_rename_keeps_the_hash(template):
    old, new = ([node.hash for node in nodes(template.replace("NAME", name)).values()] for name in ("old", "new"))
    assert old == new


def test_fingerprint_signature_and_references():
    found = nodes("""
        import os.path as p
        class C(a.Base, Generic[T]):
            @cache(1)
            async def m(self, /, a, b=1, *rest, c, d=2, **more):
                from ..x import y
                super().m(a, *rest, c=1, **more)
        def f(a): return a.b("text", f)
    """)
    assert found["f"].fingerprint.split(TOKEN_SEPARATOR) == [
        "def",
        "a",
        ")",
        "~",
        "return",
        "(",
        ".b",
        "a",
        '"text',
        "$",
        ")",
    ]
    assert json.loads(found["C"].signature) == {"bases": ["a.Base", "Generic"]}
    assert json.loads(found["C.m"].signature) == {
        "params": [
            ["self", "pos", False],
            ["a", "any", False],
            ["b", "any", True],
            ["rest", "*", False],
            ["c", "kw", False],
            ["d", "kw", True],
            ["more", "**", False],
        ],
        "async": True,
        "decorators": ["cache"],
    }
    interface, references = map(json.loads, found[""].references.split("\n"))
    assert interface["names"] == {"p": "@os.path", "C": "=C", "f": "=f"}
    assert interface["functions"]["C.m"] == ["self / a b= *args c d= **", ["cache ()"], "", True]
    assert references["uses"]["=C ! ^ m"] == {"*": [references["scopes"].index("C.m"), 6]}


CLEAN = '# é\nclass Café:\n    """Deux\n    lignes."""\n    def thé(self):\n        return """é\nà"""\n'
LATIN = CLEAN.replace("# é", "# é -*- coding: latin-1 -*-")


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("    ", "\t").encode(),
        CLEAN.replace("class", "\fclass").encode(),
        CLEAN.rstrip().encode(),
        LATIN.encode("latin-1"),
        LATIN.replace("\n", "\r").encode("latin-1"),
    ],
)
def test_however_a_file_is_saved(data):
    def facts(data):
        return [(n.fqn, n.hash, n.start_line, n.end_line, n.error) for n in parse("m.py", data)]

    assert facts(data) == facts(CLEAN.encode())
    assert len(facts(data)) == 3
    assert "\r" not in parse("m.py", data)[0].source


BROKEN = {
    "half-typed": (b"x = 1\ndef f(:\n", "line 2: "),
    "no body": (b"x = 1\ndef f():\n", "line 2: "),
    "conflict": (b"x = 1\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n", "line 2: "),
    "open string": (b"x = 1\ny = '''a\n", "line 2: "),
    "binary": (b"x\n\x89PNG\0", "line 2: binary"),
    "utf-16": ("x = 1".encode("utf-16"), "line 1: Python cannot read UTF-16"),
    "not utf-8": (b"\xef\xbb\xbfa\nb\n'\xe9'", "line 3: not valid utf-8"),
    "unknown coding": (b"# coding: nope\n", "line 1: the coding line"),
    "not a text coding": (b"# coding: hex\n", "line 1: the coding line"),
    "surrogate": (b"# coding: unicode_escape\n# \\ud800", "line 1: "),
    "large": (b"#" * (MAX_BYTES + 1), "limit of 5 MiB"),
    "indented": (b"".join(b" " * i + b"if a:\n" for i in range(600)) + b" " * 600 + b"'a'", "limit is 100"),
    "brackets": (b"(*" * 50_000, "line 1: "),
    "parentheses": (b"(" * 300 + b")" * 300, "limit"),
    "unary": (b"-" * 50_000 + b"1", "limit"),
    "chain": (b"1" + b"+1" * 50_000, "limit"),
    "f-strings": (b"f'{" * 5_000, "line 1: "),
}


@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_file_is_one_node_with_its_cause(case):
    data, expected = BROKEN[case]
    [node] = parse("a/m.py", data)
    assert (node.node_type, node.fqn) == ("file", "a/m.py")
    assert expected in node.error
    assert gc.isenabled()


def test_deep_valid_code_is_tracked():
    chain = "def f(): return " + "+".join(["a"] * 2000)
    branches = "def f():\n if a: b\n" + " elif a: b\n" * 900
    for text in chain, branches:
        assert changed(text, text.replace("a", "c", 1)) == ["f"]


def test_dubious_code_warns_nobody():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert "f" in nodes(r"def f(): return '\d', 1if a else 2, t'\d'")
    assert caught == []


def test_importing_the_seam_loads_no_language():
    script = "import sys, remora.languages; assert 'remora.languages.python' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
