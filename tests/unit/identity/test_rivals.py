"""Code that looks like an agent's but is not: extracted helpers, dropped overrides, replacements and near copies."""

import pytest

from matching import NEW, assert_where_agents_go, trees
from remora import identity
from remora.identity import units


def block(header, *parts):
    return header + ":\n" + "".join(f"    {line}\n" for part in parts for line in part.splitlines())


DRAW = """\
text = Text(style='white', overflow='ellipsis')
for binding in self.app.bindings.shown:
    text.append(binding.key.upper(), binding.description)
return text
"""
HOVER = "self.reset(theme.hover, 2)"
CACHED = "if self.cached is None:\n    self.cached = self.build()\nreturn self.cached"
LOAD = "rows = csv.reader(open(path, newline=''), delimiter=';')\nnames = [row[0].strip().title() for row in rows]"
LOAD += "\nnames.sort(key=locale.strxfrm, reverse=DESCENDING)\nlog.info('loaded', len(names))"
MAIL = "smtp.connect(HOST, timeout=30).notify(ADMIN, path, subject='done')"
SCHEMA = "found = REGISTRY.lookup(kind, strict=True)\nif found is None:\n    found = infer(kind).freeze()\nreturn found"
POINT = "super().__init__(sender)\nself.x = x\nself.y = y"
KEYS = "self.alt = alt\nself.ctrl = ctrl\nself.shift = shift\nself.meta = meta"
MOUSE = block("class Mouse(Event)", block("def __init__(self, sender, x, y, alt, ctrl, shift, meta)", POINT, KEYS))
MOVE = block("def __init__(self, sender, x, y)", POINT)
HELD = block("class Mouse(Event)", block("def __init__(self, sender, x, y, held)", POINT, "self.held = held"))
MODEL = block("class Model(Base)", "config = Config(frozen=True, extra='forbid')", "size: int = 10")
WRAP = """\
async def wrapper(self, *args, **kwargs):
    method = getattr(self.{}, name)
    return await threads.run(partial(method, *args, **kwargs))
"""
READ = "read(input) {{ if (input.peek() === NULL) {{ input.nextNull(); return null }} return input.{}() }}"

# name: (files before, files after, {fqn after: fqn before, or NEW})
CASES = {
    "a body goes to a helper with the same parameters, and new logic takes its place": (
        {"a.py": block("class A", block("def render(self)", DRAW))},
        {"a.py": block("class A", block("def render(self)", CACHED), block("def build(self)", HOVER, DRAW))},
        {"a.py::A.render": "a.py::A.render", "a.py::A.build": NEW},
    ),
    "a body is split between two helpers": (
        {"a.py": block("def run(path)", LOAD, MAIL)},
        {
            "a.py": block("def run(path)", "load(path)", "tell(path)")
            + block("def load(path)", LOAD)
            + block("def tell(path)", MAIL)
        },
        {"a.py::run": "a.py::run", "a.py::load": NEW, "a.py::tell": NEW},
    ),
    "a helper is inlined into its documented caller": (
        {
            "a.py": block("def schema(kind)", "'Generate a schema.'", "return make(kind)")
            + block("def make(kind)", SCHEMA)
        },
        {"a.py": block("def schema(kind)", "'Generate a schema.'", SCHEMA)},
        {"a.py::schema": "a.py::schema"},
    ),
    "an override is dropped as its base is edited": (
        {"a.py": MOUSE + block("class Move(Mouse)", MOVE, "kind = 1")},
        {"a.py": HELD + block("class Move(Mouse)", "kind = 1")},
        {"a.py::Mouse.__init__": "a.py::Mouse.__init__"},
    ),
    "a method is dropped for that of a new base": (
        {"a.py": MOUSE + block("class Move(Event)", MOVE, "kind = 1")},
        {"a.py": HELD + block("class Move(Mouse)", "kind = 1")},
        {"a.py::Mouse.__init__": "a.py::Mouse.__init__"},
    ),
    "an override is pulled up into a placeholder": (
        {
            "a.py": block("class A", "def draw(self): pass")
            + block("class B(A)", block("def draw(self)", DRAW), "n = 1")
        },
        {"a.py": block("class A", block("def draw(self)", "self.reset()", DRAW)) + block("class B(A)", "n = 1")},
        {"a.py::A.draw": "a.py::B.draw"},
    ),
    "one test loses a local class as another gains a similar one": (
        {"a.py": block("def test_hash()", MODEL, "assert hash(Model())")},
        {
            "a.py": block("def test_hash()", "assert hash(shared())")
            + block("def test_copy(tmp)", MODEL.replace("Model", "Item").replace("10", "20"), "save(tmp / 'x', Item)")
        },
        {"a.py::test_copy.Item": NEW},
    ),
    "a factory is renamed and edited with its closure": (
        {
            "a.py": block(
                "def maker(cls, name)",
                WRAP.format("file"),
                "wrapper.__name__ = name",
                "wrapper.__qualname__ = '.'.join((__package__, cls.__name__, name))",
                "return wrapper",
            )
        },
        {
            "a.py": block("def threaded(cls, name)", WRAP.format("inner"), "return wrapper")
            + block("def mailing()", block("def wrapper(path)", MAIL))
        },
        {"a.py::threaded": "a.py::maker", "a.py::threaded.wrapper": "a.py::maker.wrapper"},
    ),
    "the constructors of unrelated classes": (
        {
            "a.py": block(
                "class A", block("def __init__(self, x, y)", "self.x = x\nself.y = y\nself.z = zero()"), "n = 1"
            )
        },
        {
            "a.py": block("class A", "n = 1")
            + block("class B", block("def __init__(self, x, y)", "self.x = x\nself.y = y\nself.w = wide(9)"), DRAW)
        },
        {"a.py::B.__init__": NEW},
    ),
    "a caller takes up a new name and still writes the old one": (
        {"a.py": "def v1(w1): return w1.x1(1)\ndef main(): return v1(1), v0(1)\n"},
        {"a.py": "def v2(w2): return w2.x2(2)\ndef main(): return v2(1), v1(1)\n"},
        {"a.py::v2": NEW},
    ),
    "short methods get half a new name and more code": (
        {"a.py": block("class A", "def action_down(self): self.index += 1", "def size(self): return self.n")},
        {
            "a.py": block(
                "class A",
                "def size(self): return self.n",
                block("def key_down(self, event)", "event.stop()", "event.prevent()", "self.index += 1"),
            )
        },
        {"a.py::A.key_down": "a.py::A.action_down"},
    ),
    "code leaves a function unchanged, for a file where a look-alike goes": (
        {
            "a.js": f"function adapter(policy) {{ check(policy); return {{ {READ.format('nextLong')} }} }}\n",
            "b.js": f"const FLOAT = {{ {READ.format('nextDouble')} }}\n",
        },
        {
            "a.js": "function adapter(policy) { check(policy) }\n",
            "b.js": f"const LONG = {{ {READ.format('nextLong')} }}\n",
        },
        {"b.js::LONG.read": "a.js::adapter.read"},
    ),
    "edited files with the same names in them are swapped": (
        {
            "a.py": block("def draw(self)", DRAW) + block("def find(kind)", SCHEMA),
            "b.py": block("def draw(path)", LOAD) + block("def find(path)", MAIL),
        },
        {
            "b.py": block("def draw(self)", "go()", DRAW) + block("def find(kind)", "go()", SCHEMA),
            "a.py": block("def draw(path)", "go()", LOAD) + block("def find(path)", "go()", MAIL),
        },
        {"b.py": "a.py", "a.py": "b.py"},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_where_each_agent_goes(name):
    before, after, expected = CASES[name]
    assert_where_agents_go(*trees(before, after), expected)


def test_files_that_keep_their_own_names_are_not_compared(monkeypatch):
    read, features = [], units.features
    monkeypatch.setattr(units, "features", lambda code: read.append(code.node_type) or features(code))
    before, after = (
        {f"{file}.py": "".join(f"def {file}{n}(): return {value}\n" for n in range(3)) for file in "ab"}
        for value in (1, 2)
    )
    assert all(fqn == each.agent.fqn for fqn, each in identity.match(*trees(before, after)).items())
    assert "file" not in read


def test_a_file_is_no_caller_of_an_unrelated_namesake():
    errors = "class {}(Exception):\n    '{}'\ndef other(): return os.environ['HOME']\n"
    before = {"e.py": errors.format("Bad", "No good."), "a/u.py": f"go(Bad, 1)\n{block('def f(self)', DRAW)}"}
    after = {"e.py": errors.format("Late", "Too late."), "b/u.py": f"go(Late, 1)\n{block('def g(path)', LOAD)}"}
    assert "e.py::Late" not in identity.match(*trees(before, after))
