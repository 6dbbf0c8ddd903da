"""Which of Python's calls are listed as unresolved, and so make possible callers."""

import pytest

from remora.links import possible
from remora.registry.tables.agents import list_agents

LIB = "class Channel:\n    def notify(self): ...\n    def join(self): ...\ndef send(): ...\n"


def possible_callers(repo, name):
    repo.apply()
    with repo.registry() as db:
        (agent,) = (each for each in list_agents(db, "active") if each.fqn == f"lib.py::{name}")
        return [each.fqn for each in possible.callers(db, agent)]


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("Channel.notify", "def f(c): c.notify()"),
        ("Channel.notify", "def f(cs):\n for c in cs: c.notify()"),
        ("Channel.notify", "def f(cs): [c.notify() for c in cs], cs[0].notify()"),
        ("Channel.notify", "def f(): lib.send().notify()"),
        ("Channel.notify", "import copy\ndef f(c): copy.copy(c).notify()"),
        ("Channel.notify", "def f(cs): next(cs).notify()"),
        ("Channel.notify", "from typing import Any\ndef f(c: Any): c.notify()"),
        ("Channel.notify", "c = CHANNELS[0]\ndef f(): c.notify()"),
        ("Channel.notify", "import orm\nclass M(orm.Model):\n def f(self): self.notify()"),
        ("Channel.notify", "import orm\nclass M(orm.Model):\n def f(self): super().notify()"),
        ("Channel.notify", "class M:\n def __init__(self, c): self.c = c\n def f(self): self.c.notify()"),
        ("Channel.notify", "class Mixin:\n def f(self): self.notify()"),
        ("Channel.notify", "class B: ...\ndef f(c: B):\n if isinstance(c, lib.Channel): c.notify()"),
        ("Channel.notify", "from flask import g\ndef f(): g.notify()"),
        ("send", "from far import send\ndef f(): send()"),
        ("Channel", "def f(apps):\n Channel = apps.get_model('Channel')\n Channel()"),
        ("send", "from lazy import send as post\ndef f(): post()"),
        ("send", "from lazy import *\ndef f(): send()"),
        ("send", "hooks = HOOKS[0]\n@hooks.send\ndef f(): ..."),
    ],
)
def test_a_call_with_an_unknown_target_makes_a_possible_caller(repo, name, code):
    repo.write("lib.py", LIB)
    repo.write("elsewhere/far.py", "")
    repo.write("lazy.py", "def __getattr__(name): ...")
    repo.write("app.py", f"import lib\n{code}\n")
    assert [fqn.replace(".", ":").rpartition(":")[2] for fqn in possible_callers(repo, name)] == ["f"]


@pytest.mark.parametrize(
    "code",
    [
        "def f(c: lib.Channel): c.join()",
        "class Other:\n def join(self): ...\ndef f(): Other().join()",
        "import os\ndef f(): os.path.join('a')",
        "from os.path import join\ndef f(): join('a')",
        "def f(x, sep: str): ', '.join(x), sep.join(x)",
        "import networkx\nfrom sqlalchemy import join\ndef f(): networkx.join(), join()",
        "def f(c): return c.join",
    ],
)
def test_a_call_with_a_known_target_makes_none(repo, code):
    repo.write("lib.py", LIB)
    repo.write("app.py", f"import lib\n{code}\n")
    assert possible_callers(repo, "Channel.join") == []
