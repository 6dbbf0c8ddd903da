"""A file that only changes its folder is not parsed again, and a large change is linked in turns."""

from contextlib import closing

import pytest

from remora import languages
from remora.links import linking
from remora.reconcile import parsing
from remora.reconcile.scan import scan_disk
from remora.registry.database import open_registry

FILES = {
    "cart.py": "from . import tax\nclass Cart:\n    def sum(self):\n        def f(): tax.rate()\n    def sum(s): 1\n",
    "cart.d.ts": "export declare function total(a: number): void;\nexport interface Item { price(): number }\n",
    "Cart.tsx": "import { a } from './a';\nexport const Cart = () => <ul />;\nconst api = { get() { a() } };\n",
    "cart.go": "package a\n\ntype Cart struct{}\n\nfunc (c Cart) Total() int { return sum() }\nfunc (o Other) M() {}\n",
    "cart.rs": "struct Cart;\nimpl Cart { fn total() -> u8 { sum() } }\nmod tests { fn t() {} }\n",
    "Cart.java": "final class Cart { Cart() {} int total() { return 1; } int total(int a) { return a; } }\n",
    "cart.ipynb": '{"nbformat": 4, "metadata": {}, "cells": [{"cell_type": "code", "source": ["def f(): g()"]}]}',
}


@pytest.fixture
def parsed(monkeypatch):
    paths = []
    monkeypatch.setattr(parsing, "parse", lambda path, data: paths.append(path) or languages.parse(path, data))
    return paths


def test_a_moved_file_has_the_nodes_that_parsing_gives(repo, parsed):
    for name, source in FILES.items():
        repo.write(f"old/{name}", source)
    repo.write("old/a.js", "function a() {}\n")
    repo.write("old/b.py", "def b(): pass\n")
    repo.apply()
    (repo.root / "old").rename(repo.root / "new")
    (repo.root / "new/a.js").rename(repo.root / "new/a.ts")
    repo.write("new/b.py", "def b(): return\n")
    parsed.clear()
    with closing(open_registry(repo.project)) as db:
        scan = scan_disk(repo.project, db)
    assert sorted(parsed) == ["new/a.ts", "new/b.py"]
    for name, source in FILES.items():
        assert scan.nodes[f"new/{name}"] == languages.parse(f"new/{name}", source.encode())


def test_linkers_that_take_turns_find_the_same(repo, monkeypatch):
    monkeypatch.setattr(linking, "_FILES_PER_LINKER", 1)
    repo.write("b.py", "def net(amount): pass\n")
    for name in "ac":
        repo.write(f"{name}.py", "from b import net\ndef total(): net(1)\n")
    repo.apply()
    repo.write("b.py", "def net(): pass\n")
    repo.apply()
    assert [each["fqn"] for each in repo.json("check", status=1)] == ["a.py::total", "c.py::total"]
