import pytest

from remora import languages
from remora.base import fqns


@pytest.mark.parametrize(
    ("fqn", "path", "scope", "parent"),
    [
        ("a/b.py", "a/b.py", "", ""),
        ("a/b.py::f", "a/b.py", "f", "a/b.py"),
        ("a/b.py::C.x#2.f", "a/b.py", "C.x#2.f", "a/b.py::C.x#2"),
        ("odd::name.py", "odd::name.py", "", ""),
        ("odd::name.py::C.f", "odd::name.py", "C.f", "odd::name.py::C"),
        ("odd.py::folder/b.py", "odd.py::folder/b.py", "", ""),
        ("v1.2/odd::name.py", "v1.2/odd::name.py", "", ""),
        ("v1.2::odd.py", "v1.2::odd.py", "", ""),
        ("v1.2::odd.ts", "v1.2::odd.ts", "", ""),
        ("v1.2::odd.py::f", "v1.2::odd.py", "f", "v1.2::odd.py"),
        ("a.ts::Kinds.py", "a.ts", "Kinds.py", "a.ts::Kinds"),
    ],
)
def test_an_fqn_comes_apart_and_goes_together_again(fqn, path, scope, parent):
    assert fqns.split(fqn) == (path, scope)
    assert fqns.join(path, scope) == fqn
    assert fqns.parent(fqn) == parent
    assert not parent or fqns.child(parent, fqns.names_of(fqn)[-1]) == fqn


@pytest.mark.parametrize(
    ("outer", "inner", "expected"),
    [
        ("a.py", "a.py::C.f", True),
        ("a.py::C", "a.py::C.f.g", True),
        ("a.py::C", "a.py::C", False),
        ("a.py::C", "a.py::Cart.f", False),
        ("a.py::C", "a.py::C#2.f", False),
        ("a.py", "a.py.old.py::f", False),
    ],
)
def test_contains(outer, inner, expected):
    assert fqns.contains(outer, inner) == expected


def test_a_tail_is_whole_names():
    tails = ["f", "Cart.f", "b.py::Cart.f", "a/b.py::Cart.f", "art.f", "Cart"]
    assert [fqns.is_named_by("a/b.py::Cart.f", tail) for tail in tails] == [True, True, True, True, False, False]


def test_every_language_is_known_to_have_definitions():
    assert set(fqns.SOURCE_SUFFIXES) == set(languages.SUFFIXES)
