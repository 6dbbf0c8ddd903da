"""Reading checkers' output, and matching old errors with new.

The samples were printed by mypy 2.5, pyright 1.1.414, ty 1.5, ruff 0.17, tsc 7.1, eslint 10.17, go 1.26, cargo 1.95,
flake8 7.5 and pylint 4.2.
"""

from pathlib import Path

import pytest

from remora.checkers.matching import Owned, differing_words, new_errors
from remora.checkers.reading import read
from remora.checkers.running import Error

SAMPLES = Path(__file__).parents[2] / "fixtures" / "checkers"
MYPY = ["shop.py:10 Incompatible return value", 'shop.py:10 Argument 1 to "total"']
RUFF = ["shop.py:1 F401 `os` imported but unused", "shop.py:9 F821 Undefined name"]
TY = ["warning shop.py:9 [undefined-reveal]", "shop.py:10 [invalid-explicit-return]", "shop.py:10 [invalid-argument"]
TSC = ["shop.ts:6 TS2322: Type '(items", "shop.ts:7 TS2322: Type 'number'", "shop.ts:7 TS2322: Type 'string'"]
CARGO = ["src/lib.rs:6 [E0308]: mismatched types", "warning src/lib.rs:10 unused variable"]
EXPECTED = {
    "mypy": MYPY,
    "mypy-pretty": MYPY,
    "pyright": ['/home/dev/shop/shop.py:10 Type "int"', "/home/dev/shop/shop.py:10 Argument of type"],
    "ty": TY,
    "ty-concise": TY,
    "ruff": RUFF,
    "ruff-concise": RUFF,
    "ruff-syntax": ["bad.py:1 invalid-syntax: Expected", "bad.py:1 invalid-syntax: unexpected EOF"],
    "flake8": ["./shop.py:1 F401", "./shop.py:9 F821"],
    "pylint": ["shop.py:1 C0114", "shop.py:4 C0116", "shop.py:8 C0116", "shop.py:9 E0602", "shop.py:1 W0611"],
    "tsc": TSC,
    "tsc-pretty": TSC,
    "eslint": ["warning /home/dev/shop/cart.js:2 'unused'", "/home/dev/shop/cart.js:3 'missing' is not defined no-un"],
    "eslint-syntax": ["/home/dev/shop/bad.js:1 Parsing error"],
    "go-vet": ["cart/cart.go:6 too many arguments", "shop.go:6 fmt.Printf format"],
    "cargo": CARGO,
    "cargo-short": CARGO,
}


@pytest.mark.parametrize("name", EXPECTED)
def test_real_output(name):
    diagnostics, fault = read((SAMPLES / f"{name}.txt").read_text("utf-8"))
    found = [f"{'warning ' if each.is_warning else ''}{each.path}:{each.line} {each.message}" for each in diagnostics]
    assert [line[: len(start)] for line, start in zip(found, EXPECTED[name], strict=True)] == EXPECTED[name]
    assert fault is None


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("mypy-syntax", "prevented further checking"),
        ("tsc-syntax", "TS1003"),
        ("ruff-missing", "No such file"),
        ("ty-missing", "No such file"),
        ("cargo-build-script", "custom build command"),
    ],
)
def test_a_run_that_stopped_early(name, cause):
    assert cause in read((SAMPLES / f"{name}.txt").read_text("utf-8")).fault


def owned(owner, message, line=1, code="x"):
    return Owned(owner, Error("a.py", line, message, False, code))


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ('Name "x" already defined on line 3', 'Name "x" already defined on line 30', True),
        ("E501 Line too long (91 > 88)", "E501 Line too long (95 > 88)", True),
        ("x redeclared at cart.go:3:6", "x redeclared at cart.go:9:6", True),
        ('"shop.Cart" has no attribute "x"', '"shop.models.Basket" has no attribute "x"', True),
        ('"shop.Cart" has no attribute "x"', '"shop.Cart" has no attribute "y"', False),
        ('Argument 1 to "f" is wrong', 'Argument 2 to "f" is wrong', False),
    ],
)
def test_which_messages_are_the_same(old, new, is_same):
    renamed = differing_words("shop.py::Cart", "shop/models.py::Basket")
    assert new_errors([owned("f", old)], [owned("f", new)], renamed, {}) == ([] if is_same else [owned("f", new)])


def test_of_two_equal_errors_the_one_on_the_new_line_is_new():
    added, old = owned("f", "wrong", 2, "g('b')"), owned("f", "wrong", 3, "g('a')")
    assert new_errors([owned("f", "wrong", 2, "g('a')")], [added, old], (), {}) == [added]


def test_an_error_follows_its_line_where_no_agent_did():
    places = {"gone": "shop.py::total", "came": "store.py::gross"}
    old = owned("gone", '"total" is wrong', code="total(1)")
    same, other = (owned("came", '"gross" is wrong', code=code) for code in ("gross(1)", "gross(2)"))
    elsewhere = same._replace(owner="stayed")
    assert new_errors([old], [elsewhere, other, same, same], (), places) == [elsewhere, other, same]
