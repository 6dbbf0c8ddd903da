"""Notebooks, and scripts without a suffix: Python that imports and is never imported."""

import json

import pytest

from remora.base.errors import RemoraError
from remora.languages import PYTHON, parse
from remora.links import broken_calls, graph

MEAN = "def mean(values):\n    return sum(values) / len(values)\n"
RENAMED = MEAN.replace("values", "rows")
IMPORT, CALL = "from stats import mean", "mean(values=[1])"


def notebook(*cells, language="python", outputs=(), as_lists=True):
    code = [
        {"cell_type": "code", "outputs": list(outputs), "source": cell.splitlines(True) if as_lists else cell}
        for cell in cells
    ]
    prose = {"cell_type": "markdown", "source": ["# Title\n", "mean(wrong=1)"]}
    return json.dumps({"cells": [prose, *code], "metadata": {"kernelspec": {"language": language}}}, indent=1)


def read(text):
    return parse("n.ipynb", text.encode())


def broken(repo):
    repo.apply()
    with repo.registry() as db:
        return broken_calls.current(db)


def callers(repo, fqn):
    with repo.registry() as db:
        return {agent.fqn for agent in graph.of_agent(db, repo.ids()[fqn])["callers"]}


@pytest.mark.parametrize(
    ("cell", "is_call"),
    [
        (f"%matplotlib inline\n!pip install 'a \\\n  b\nmean?\n??mean\n{CALL}", True),
        (f"for x in y:\n    files = !ls\n    %cd ..\n    {CALL}", True),
        (f"x = (1\n% {CALL})\ny = '''\n!'''", True),
        (f"%timeit -n 3 {CALL}", True),
        (f"%%time\n{CALL}", True),
        (f"await other({CALL})", True),
        (f"  x = 1\n  {CALL}", True),
        (f"%%bash\n{CALL}", False),
        (f"!echo {CALL}", False),
        (f"{CALL} and (", False),
    ],
)
def test_what_in_a_cell_is_code(cell, is_call):
    text = notebook(IMPORT, "this is no Python", cell, "def last(): ...")
    file, last = read(text)
    sites = json.loads(file.references.split("\n")[1])["uses"].get("mean", {}).get("0 values", [])
    assert [CALL in text.split("\n")[line - 1] for line in sites[1::2]] == ([True] if is_call else [])
    assert "def last" in text.split("\n")[last.start_line - 1]
    assert (file.kind, "# Cell 3 is left out" in file.source) == ("notebook", True)


def test_a_hash_covers_the_code_alone():
    cells = ("!ls\nx = 1", "def f():\n    return 2\n")
    plain = notebook(*cells)
    forms = [notebook(*cells, outputs=[{"text": ["1\n"]}]), notebook(*cells, as_lists=False), plain.replace("\n", "")]
    hashes = [[node.hash for node in read(text)] for text in (plain, *forms, plain.replace("!ls", "!rm"))]
    assert len(hashes[0]) == 2
    assert [each == hashes[0] for each in hashes[1:]] == [True, True, True, False]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("", None),
        (notebook("def f(): ...", language="R"), None),
        ('{"cells": [{"cell_type": "code", "source": "\'\\ud800\'"}], "metadata": 1}', None),
        ('{\n"cells": [', "line 2: not valid JSON (Expecting value)"),
        ("[" * 5000, "line 1: the JSON is nested too deeply, or holds too long a number"),
        ('{"worksheets": []}', "line 1: not a notebook of nbformat 4: it has no list of cells"),
        (
            '{"cells": [{"cell_type": "code", "source": [1]}]}',
            "line 1: the source of cell 1 is neither a string nor a list of strings",
        ),
        (notebook("x = 1\ndef f()"), "line 15: in cell 2: expected ':'"),
    ],
    ids=range(8),
)
def test_notebooks_without_definitions(text, error):
    assert [node.error for node in read(text)] == [error]


def test_a_notebook_is_never_rewritten():
    with pytest.raises(RemoraError, match="never rewrites"):
        PYTHON.editor.fit(read(notebook("x = 1"))[0], "x = 2\n")


def test_a_cell_is_a_caller_and_gets_findings(repo):
    text = notebook(CALL, IMPORT)
    repo.write("stats.py", MEAN)
    repo.write("stats.ipynb", text)
    assert broken(repo) == []
    assert callers(repo, "stats.py::mean") == {"stats.ipynb"}
    repo.write("stats.py", RENAMED)
    (found,) = broken(repo)
    assert (found.fqn, CALL in text.split("\n")[found.line - 1]) == ("stats.ipynb", True)


def test_a_notebook_may_get_its_own_names_from_anywhere(repo):
    repo.write("n.ipynb", notebook("def helper(): ...", "helper()"))
    repo.apply()
    repo.write("n.ipynb", notebook("%run helpers.py", "helper()"))
    assert broken(repo) == []


def test_a_script_is_a_caller_beside_a_module_of_its_name(repo):
    repo.write("bin/stats.py", MEAN)
    repo.write("bin/stats", f"#!/usr/bin/env python3\nimport stats\ndef mean():\n    stats.{CALL}\nmean()\n")
    assert broken(repo) == []
    assert callers(repo, "bin/stats.py::mean") == {"bin/stats::mean"}
    assert callers(repo, "bin/stats::mean") == {"bin/stats"}
    repo.write("bin/stats.py", RENAMED)
    assert [found.fqn for found in broken(repo)] == ["bin/stats::mean"]


@pytest.mark.parametrize(
    ("path", "text"),
    [("stats", f"#!/usr/bin/python3\n{MEAN}"), ("stats.ipynb", notebook(MEAN))],
    ids=["script", "cells"],
)
def test_neither_can_be_imported(repo, path, text):
    repo.write("stats.py", MEAN)
    repo.write("app.py", f"{IMPORT}\n{CALL}\n")
    repo.apply()
    (repo.root / "stats.py").unlink()
    repo.write(path, text)
    assert [(found.fqn, found.line) for found in broken(repo)] == [("app.py", 1)]
    assert callers(repo, f"{path}::mean") == set()
