"""A huge literal is read in runs, with the same result as if it were parsed whole."""

import tracemalloc

import pytest

from remora import languages
from remora.languages.python import folding

ITEMS = "1, -2.5e3, 'a,]', b\"\\\"\", r'\\d' 'x', None, (True, [0x1F], {1: 2}), '''\n#''',  # it's ]\n" * 4
PAIRS = "'k': [1, 2], 3: {4, 5},\n" * 12
USES = "".join(f"(a.b, a.C{n}(b, k=a.d).e(), f'{{b}}', g{n}()()),\n" for n in range(9))


def read(text):
    nodes = languages.parse_text("a.py", text)
    nodes += [] if nodes[0].error else languages.PYTHON.reader.variables(nodes[0])
    return [(n.fqn, n.hash, n.fingerprint, n.start_line, n.end_line, n.error, n.references) for n in nodes]


@pytest.mark.parametrize(
    ("text", "is_folded"),
    [
        (f"A = [{ITEMS}]\ndef f(): return g()", True),
        (f"A = ({ITEMS} name, f(1), {ITEMS} 0)", True),
        (
            f"class C:\n A = {{{PAIRS} **rest, {PAIRS}}}\n def f(self, a={{{ITEMS}}}): return [[{ITEMS}], [{ITEMS}]]",
            True,
        ),
        (f"A = [f(x, [{ITEMS}], x.g()) for x in table[{ITEMS}]]", True),
        (f"A = f({ITEMS})", False),
        (f"A, B = ('{'a' * 70}', 1)", False),
        (f"match a:\n case [{'1, ' * 50}]: pass", False),
        (f"A = [{ITEMS} 1 2, {ITEMS}]", None),
        (f"A = {{{PAIRS}{ITEMS}}}", None),
        (f"A = [{ITEMS}]\ndef (", None),
        (f"[{ITEMS}] = a", False),
        (f"import a\nA = [{USES}]\ndef f(b): return ({USES})", True),
        (f"from a import ({'name, ' * 30})\nf({'name, ' * 30})\nA = [{ITEMS}]", True),
        (f"A = [{'(b := 1), lambda c, d: c(), [e for e, f in g], ' * 5}{ITEMS}]\nb()", True),
    ],
    ids=range(14),
)
def test_folding_changes_nothing(monkeypatch, text, is_folded):
    whole = read(text)
    monkeypatch.setattr(folding, "_SMALLEST_FILE", 0)
    monkeypatch.setattr(folding, "_RUN", 60)
    assert whole[0][5] if is_folded is None else (folding.tree(text) is not None) == is_folded
    assert read(text) == whole


@pytest.mark.parametrize(("item", "end"), [("100,201,", "]"), ("(RED, Price('1.25')),", "]"), ("100,201,", "")])
def test_a_huge_literal_takes_little_memory(monkeypatch, item, end):
    monkeypatch.setattr(folding, "_SMALLEST_FILE", 0)
    monkeypatch.setattr(folding, "_RUN", 1000)
    text = "DATA = [" + item * (80_000 // len(item)) + end
    tracemalloc.start()
    try:
        assert bool(languages.parse_text("a.py", text)[0].error) != bool(end)
        assert tracemalloc.get_traced_memory()[1] < 40 * len(text)
    finally:
        tracemalloc.stop()


def test_a_long_file_of_functions_is_not_searched_for_literals(monkeypatch):
    monkeypatch.setattr(folding, "_runs", lambda text: pytest.fail("searched"))
    assert folding.tree("def f():\n    return [1, 2]\n" * 20_000) is None
