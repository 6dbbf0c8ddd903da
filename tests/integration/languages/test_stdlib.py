"""Discovery against a plain, independent walk of `ast`, over the running interpreter's standard library."""

import ast
import gc
import sysconfig
from collections import Counter
from pathlib import Path

import pytest

from remora.reconcile.parsing import parse_many

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def definitions_in(node):
    for child in ast.iter_child_nodes(node):
        if isinstance(child, DEFINITIONS):
            yield child
        elif not isinstance(child, ast.expr):
            yield from definitions_in(child)


def is_stub(node):
    return any(ast.unparse(decorator).split(".")[-1] == "overload" for decorator in node.decorator_list)


def expected(scope, prefix):
    seen, starts = Counter(), {}
    found = list(definitions_in(scope))
    for i, node in enumerate(found):
        starts.setdefault(node.name, min(part.lineno for part in [node, *node.decorator_list]))
        if is_stub(node) and any(later.name == node.name for later in found[i + 1 :]):
            continue
        seen[node.name] += 1
        fqn = prefix + node.name + (f"#{seen[node.name]}" if seen[node.name] > 1 else "")
        kind = (
            "class" if isinstance(node, ast.ClassDef) else "method" if isinstance(scope, ast.ClassDef) else "function"
        )
        yield fqn, kind, starts.pop(node.name), node.end_lineno
        yield from expected(node, fqn + ".")


@pytest.fixture
def no_collection():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::SyntaxWarning")
def test_every_definition_and_line_agrees(no_collection):
    root = Path(sysconfig.get_path("stdlib"))
    files = {}
    for path in root.rglob("*.py"):
        name = path.relative_to(root).as_posix()
        # CPython's own tests are twice the size of the library, so only those about syntax are read.
        wanted = any(word in name for word in ("grammar", "syntax", "coding", "patma", "fstring", "typ", "decorators"))
        if "-packages/" not in name and (wanted or not name.startswith("test/")):
            files[name] = path.read_bytes()
    compared = 0
    for file, *found in parse_many(list(files.items())):
        try:
            tree = ast.parse(files.pop(file.fqn))
        except (SyntaxError, ValueError):
            continue
        assert file.error is None, file.fqn
        actual = sorted((node.fqn, node.node_type, node.start_line, node.end_line) for node in found)
        assert actual == sorted(expected(tree, file.fqn + "::"))
        compared += len(found)
    assert not files
    assert compared > 10_000
