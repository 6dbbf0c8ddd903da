import pytest

from remora.base.errors import RemoraError
from remora.proposals.rewrites import check
from remora.turns.snapshot import AgentView

METHOD = "    def f(self):\n        return 1\n"
DECORATED = "    @cached(\n        3,\n    )\n    def f(self):\n        return 1\n"
TWO = "    def f(self):\n        return 2\n"
STUBS = "@overload\ndef f(a: int): ...\n@overload\ndef f(a: str): ...\n"


def view(source, node_type="method"):
    return AgentView("id", "a.py::f", node_type, "f", "a.py", 1, 2, "", source)


@pytest.mark.parametrize(
    ("old", "sent", "fitted"),
    [
        (METHOD, "def f(self):\n    return 2", TWO),
        (METHOD, "\n\n        def f(self):\r\n            return 2\r\n\r\n", TWO),
        (METHOD, "Here:\n```python\ndef f(self):\n  return 2\n```\nDone.", TWO),
        (METHOD, "```\ndef f(self):\n\treturn 2\n", TWO),
        (METHOD, TWO.strip(), TWO),
        (DECORATED, "def f(self):\n    return 2", DECORATED.replace("1", "2")),
        (DECORATED, DECORATED.replace("1", "2").strip(), DECORATED.replace("1", "2")),
        (DECORATED, "@other\ndef f(self):\n    return 2", "    @other\n" + TWO),
        (
            "\tdef f(self):\n\t\treturn 1\n",
            "def f(self):\n    if a:\n        # why\n        return g(\n"
            "            1,\n        )\n\n    # then\n    h()",
            "\tdef f(self):\n\t\tif a:\n\t\t\t# why\n\t\t\treturn g(\n\t\t\t\t1,\n\t\t\t)\n\n\t\t# then\n\t\th()\n",
        ),
        (
            METHOD,
            'def f(self):\n    """A.\n\n    B.\n    """\n    return f"""\n    x{1}\n```\n""" + "a\\\n  b"',
            '    def f(self):\n        """A.\n\n        B.\n        """\n'
            '        return f"""\n    x{1}\n```\n""" + "a\\\n  b"\n',
        ),
        (
            '    def f(self):\n        return """\n        x\n        """\n',
            'def f(self, a):\n    return """\n    x\n    """\n',
            '    def f(self, a):\n        return """\n        x\n        """\n',
        ),
        (
            '    def f(self):\n        return """\n    x"""\n',
            'def f(self, a):\n    return """\nx"""\n',
            '    def f(self, a):\n        return """\n    x"""\n',
        ),
        (METHOD, "def f(\n        self,\n    ):\n        pass", "    def f(\n        self,\n    ):\n        pass\n"),
        (STUBS + "def f(a):\n    return 1\n", "def f(a):\n    return 2", STUBS + "def f(a):\n    return 2\n"),
        ("def f(): pass\n", "def f[T](a: T):\n  return a", "def f[T](a: T):\n  return a\n"),
    ],
)
def test_source_is_fitted_to_its_place(old, sent, fitted):
    assert check(view(old), sent) == fitted
    assert check(view(old), fitted) == fitted


@pytest.mark.parametrize(
    ("sent", "why"),
    [
        (" \n", "empty"),
        ("    def f(self):\n        return (\n", r"does not parse \(line 2"),
        ("def f(self):\n    return '\0'", "does not parse"),
        ("def f(self):\n    return '\ud800'", "does not parse"),
        ("    def f(self):\n        pass\nx = 1", "line 3"),
        ("def g(self):\n    return 2", "cannot rename"),
        ("class f: pass", "`def f`"),
        ("return 2", "`def f`"),
        ("import os\ndef f(self):\n    return os", "line 1 starts something else"),
        ("def f(self): pass\ndef f(self): return 2", "one definition"),
        ("```python\ndef f(self):\n    return 1\n```", "unchanged"),
    ],
)
def test_a_refusal_says_what_to_send(sent, why):
    with pytest.raises(RemoraError, match=why):
        check(view(METHOD), sent)


def test_a_file_may_become_anything_that_parses():
    assert check(view("def f(): pass\n", "file"), "```py\nimport os\nx = 1\n```") == "import os\nx = 1\n"
