"""Skimming an old version gives the nodes that reading it gives, and what it can of a damaged one."""

import random
from pathlib import Path

import pytest

import remora
from remora import languages
from remora.base.caches import Memo

AWKWARD = '''\
import typing as t
TEXT = """
def not_one(): pass
"""
@t.overload
def f(a: int): ...
@t.overload
def f(a: str): ...
def f(
    a,
): return [
1]
if TEXT:
    @decorated(
        "class"
    )
    async def g(): # def no():
        def inner(): pass
# A comment at the margin.
        return \\
1
else:
\tdef g(): pass
class A: pass
class B(
    A,
):
    class C:
        def m(self): return B.m
    @property
    def x(self): return 1
    @x.setter
    def x(self, value): pass
    last = 1
class D:
    def m(self):
        return 1
    # Trailing.
'''
TREES = {
    "a.ts": "export class A<T> { m(x: T) { const f = () => `${x}`; return f } }\nfunction g() { return <T>(1) }\n",
    "a.js": "exports.f = function () { return { m() {} } }\nclass B { static x = () => 1 }\n",
    "a.go": "package a\ntype T struct{ A int }\nfunc (t *T) M() int { return (t.A) }\nconst ( A = iota; B )\n",
    "a.rs": "struct T;\nimpl Tr for T { #[inline] fn m(&self) -> u8 { (1) } }\nmacro_rules! m { () => {} }\n",
    "A.java": "class A { @B int m(int a) { return (a); } enum E { X { void f() {} } } A() {} }\n",
}


def outline(nodes):
    return [(n.fqn, n.node_type, n.parent_fqn, n.start_line, n.end_line, n.hash, n.signature, n.error) for n in nodes]


def test_it_agrees_with_reading():
    files = [(path.name, path.read_bytes()) for path in sorted(Path(remora.__file__).parent.rglob("*.py"))[::8]]
    plain = AWKWARD.replace("[\n1]", "1")
    files += [("a.py", AWKWARD.encode()), ("a.py", plain.encode()), *((p, text.encode()) for p, text in TREES.items())]
    memo = Memo(10**6)
    for path, data in files + files:
        assert outline(languages.skim(path, data, memo)) == outline(languages.parse(path, data)), path


@pytest.mark.parametrize(
    "line",
    [
        'print "a", b',
        'print >>sys.stderr, "a"',
        "if a: print a  # b",
        'exec "a" in scope',
        "raise ValueError, 'a'",
        "try: a\n    except (A, B), error: b",
        "a = `b` <> 0777 + 10L",
        'a = ur"\\d" + "\\usr"',
        "async = lambda (a, b): a",
    ],
)
def test_python_2(line):
    file, function = languages.skim("a.py", f"def f():\n    {line}\n".encode(), Memo(1000))
    assert (file.error, function.fqn, function.end_line) == (None, "a.py::f", 2 + line.count("\n"))


@pytest.mark.parametrize(("path", "text"), [("a.py", AWKWARD), *TREES.items()])
def test_no_damage_makes_it_fail(path, text):
    chance, memo = random.Random(1), Memo(10**6)
    for _ in range(300):
        start = chance.randrange(len(text))
        damaged = text[:start] + chance.choice(["", "(", "}", '"', "\n", "@"]) + text[start + chance.randrange(12) :]
        nodes = languages.skim(path, damaged.encode(), memo, with_variables=True)
        assert nodes[0].fqn == path and len({each.fqn for each in nodes}) == len(nodes), damaged
