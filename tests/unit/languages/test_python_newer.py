"""Syntax of later Pythons gives the same nodes whether the interpreter knows it or not."""

import pytest

from remora.languages import PYTHON, parse_text
from remora.languages.python import source
from remora.languages.python.newer import parse_newer

# Each hash is that of the file's last node. Changing one means raising the language's `version`.
GOLDEN = {
    "def f(a, /, b=1, *, c: int = 2) -> str:\n    'Doc.'\n    return [x.y for x in a if x > b]": "4e60124bf15441ed",
    "def f(x): return f'a{x!r:>{x}}' 'b' f'{x = }{{'": "f52a74e5279063ea",
    "def f(x):\n match x:\n  case [1, *a] | {'k': A(b, c=None), **a} if a: return -1.5j": "7643c36aef383135",
    "class A[T: (int, str), *Ts, **P](B[T]): ...": "6bffe07004a6e8aa",
    "async def f[\n T = int,  # why\n *Ts = *tuple[int],\n **P = [int],\n](a: T): ...": "0c9c12b24577db42",
    "type Pair[T] = tuple[T, T]\nif a: type B = int": "02acdbdff91795e6",
    '''def f(d): return f"{d["k"]:{"<"}9} {'\\n'.join(f"{x}" for x in d)}\\N{EM DASH}" rf"\\{d}"''': "a5bc140416e528ca",
    'def f(a): return f"{\n a  # why }\n + 1 = # so\n}"': "3a291ce056e5d431",
    "def f(a): return t'x{a!r:>3}' T'{a}'": "545fedd20edec356",
    "def f():\n try: a\n except A, B: b\n try: a\n except* A, \\\n  B: b": "f41d29d347a06d91",
    "lazy import a\nlazy from b import c": "10b7ca713496755d",
    "def f(a): return [*x for x in a], {**x for x in a}, g(*x.y async for x in a)": "16be62d8bbc2fee5",
}


@pytest.mark.parametrize("text", GOLDEN)
def test_hashes_are_the_same_on_every_python(text):
    found = parse_text("m.py", text)
    assert found[0].error is None
    assert found[-1].hash[:16] == GOLDEN[text]


@pytest.mark.parametrize("text", GOLDEN)
def test_lines_are_kept(text):
    found = parse_text("m.py", text + "\ndef last(): t''\n")
    lines = text.count("\n") + 1
    assert [(node.start_line, node.end_line) for node in found[1:-1]] in ([], [(1, lines)])
    assert (found[-1].name, found[-1].start_line) == ("last", lines + 1)


@pytest.mark.parametrize("text", GOLDEN)
def test_rewriting_agrees_with_the_interpreter(text, monkeypatch):
    text += "\nx = f'{a}'\ntype = lazy = 1\ntype(x)[0] = [*a, b]  # def f[T](): t'\ny = 'except A, B: f\"'\n"
    expected = parse_text("m.py", text)
    monkeypatch.setattr(source, "_parse", parse_newer)
    assert parse_text("m.py", text) == expected
    assert expected[0].error is None


def test_new_constructs_count_in_the_hash():
    texts = [f"def f{p}(): ..." for p in ["", "[T]", "[U]", "[*T]", "[**T]", "[T: a]", "[T = a]", "[T = b]"]]
    texts += ["f'{a}'", "t'{a}'", "t'{b}'", "t'a'", "f'a'", "import a", "lazy import a", "type A = b", "A = b"]
    texts += ["{a for a in b}", "{*a for a in b}", "{**a for a in b}"]
    assert len({parse_text("m.py", text)[-1].hash for text in texts} - {""}) == len(texts)


def test_dropping_the_parentheses_of_an_except_is_layout():
    bare, wrapped = (parse_text("m.py", f"try: a\nexcept {types}: b")[0] for types in ("A, B", "(A, B)"))
    assert bare.hash == wrapped.hash


@pytest.mark.parametrize(
    "line",
    [
        *["def f[](): ...", "def f[T(): ...", "def f[T:](): ...", "def f[T =](): ...", "def f[1](): ..."],
        *["def f[*T: a](): ...", "def f[T]: ...", "def f[T]():", "class A[T", "class A[T,,]: ...", "class A[if]: ..."],
        *["type A =", "type A[T]", "type A = b = c", "type A[T].b = c", "x: type A = b", "type A == b"],
        *["f'{a'", "f'{}'", "f'{a!}'", "f'{a!x}'", "f'a}'", "f'{a b}'", "f'{a:'", "t'{a", "t'a' 'b'", "t'a' f'b'"],
        *["f'a' = 1", "print f'a'", "lazy import", "lazy from a", "except A, B: c", "[*a for a in]", "[* for a in b]"],
        *["[**a for a in b]", "print 'a'"],
    ],
)
def test_half_typed_code_stays_broken_at_its_own_line(line):
    [node] = parse_text("m.py", f"type Fine[T = int] = t'{{a}}'\n{line}\n")
    assert node.error.startswith("line 2: ")


def test_several_exception_types_with_a_name_need_parentheses():
    assert parse_text("m.py", "try: a\nexcept A, B as e: b")[0].error.startswith("line 2: ")


@pytest.mark.parametrize("text", GOLDEN)
def test_no_keystroke_raises_or_leaks_a_marker(text):
    for i in range(len(text)):
        for typed in text[:i], text[:i] + text[i + 1 :]:
            assert "_remora" not in repr(parse_text("m.py", typed))


def test_a_name_in_a_newer_string_is_found_on_its_line():
    found = PYTHON.mentions.find("m.py", 'pass\nf"total{a["b"]}", t"total"\n', {"total"})
    assert [(each.role, each.line) for each in found] == [("string", 2)] * 2
