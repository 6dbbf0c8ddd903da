import pytest

from remora.languages import PYTHON, parse_text

INIT = "class C:\n    def __init__(self, n):\n        "


def variables(text):
    file = parse_text("m.py", text)[0]
    assert file.error is None
    return PYTHON.reader.variables(file)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A = B = 1\nC: int\nD: int = (\n2)", ["A constant 1-1", "B constant 1-1", "C constant 2-2", "D constant 3-4"]),
        ("A, (B, *C) = f()", ["A constant 1-1", "B constant 1-1", "C constant 1-1"]),
        ("type Pair[T] = tuple[T, T]", ["Pair constant 1-1"]),
        ("try:\n    A = 1\nexcept E:\n    A = 2\nif x:\n    B = 1", ["A constant 1-4", "B constant 6-6"]),
        ("import a\nfor b in c: d.e = f[0] = 1\ndef g():\n    h = 1", []),
        ("def f(): ...\nf = wrap(f)", ["f#2 constant 2-2"]),
        ("class C: ...\nclass C:\n    x = 1\n    class D:\n        y = 2", ["C#2.x field 3-3", "C#2.D.y field 5-5"]),
        (INIT + "self.a = n\n        n.b = self.c = 1\n    c = 0", ["C.a field 3-3", "C.c field 5-5"]),
        ("class C:\n    def reset(self):\n        self.a = 0", []),
    ],
)
def test_which_names_are_variables(text, expected):
    found = variables(text)
    assert [f"{node.fqn[6:]} {node.kind} {node.start_line}-{node.end_line}" for node in found] == expected
    parents = {node.fqn for node in parse_text("m.py", text)}
    assert all(node.parent_fqn in parents and node.fqn not in parents for node in found)


@pytest.mark.parametrize(
    ("before", "after", "is_same"),
    [
        ("A = 'x'", 'B = (\n    "x"  # why\n)', True),
        ("A = 1\nA = A + 1", "B = 1\nC = 5\nB = B + 1", True),
        ("A = 1", "A, B = 1, 2", True),
        ("class C:\n    x = 1", INIT + "self.y = 1", True),
        ("A = 1", "A = 2", False),
        ("A: int = 1", "A: float = 1", False),
        ("A = 1\nA += 1", "A = 1\nA -= 1", False),
        ("A, B = f()", "x.y, A = f()", False),
        *[
            ("A = 1", "A = 1\n" + again, False)
            for again in ("A = 1", "if x:\n    A = 2", "from m import A", "for A in x: ...", "del A", "f(A := 2)")
        ],
    ],
)
def test_what_a_hash_covers(before, after, is_same):
    assert (variables(before)[0].hash == variables(after)[0].hash) == is_same


@pytest.mark.parametrize(
    ("text", "owner"),
    [
        ("A = {'port': 80}", None),
        ("if x:\n    A = 'one'\nelse:\n    A = 'two'", None),
        ("if x:\n    A = '''\n text'''", None),
        ("class C:\n\tsize: int = 80", "C"),
        (INIT + "self.size = n or 80", "C"),
    ],
)
def test_a_variable_is_read_again_from_its_source(text, owner):
    (node,) = variables(text)
    source = "\n".join(text.split("\n")[node.start_line - 1 : node.end_line]) + "\n"
    alone, depth = PYTHON.reader.as_file("m.py", source, owner)
    again = [*parse_text("m.py", alone), *variables(alone)][depth]
    assert (again.fqn, again.hash) == (node.fqn, node.hash)


def test_a_value_gives_words():
    assert {"\x01getenv", '\x01"PORT'} <= PYTHON.features.features(variables("A = getenv('PORT')")[0])
