"""Code with too little body to be matched by likeness, and the look-alikes that must not be taken for it."""

import pytest

import matching
from matching import NEW, assert_where_agents_go
from remora import identity
from remora.identity import callers


def error(name, doc="", base="Exception"):
    return f"class {name}({base}):\n    {repr(doc) if doc else 'pass'}\n"


def raises(name, caller="fetch"):
    return f"def {caller}(url):\n    if not url:\n        raise {name}(url)\n    return download(url)\n"


def store(method, call="pass"):
    return f"class Store:\n    def {method}\n    def reload(self):\n        {call}\n        self.read(self.path)\n"


def fee(name, rate, *extra):
    lines = ["amount = order.total - order.discount", *extra, f"return round(amount * {rate}, 2)"]
    return f"def {name}(order):\n" + "".join(f"    {line}\n" for line in lines)


def bill(first, second):
    return f"def bill(order):\n    net = {first}(order)\n    send(order.customer, net + {second}(order))\n"


OTHER = "def other():\n    return os.environ['HOME']\n"
CLEAR = "clear(self):\n        self.cache.clear()"
DROP = "drop(self, level):\n        self.cache.pop(level, None)\n        self.hits.clear()"
SHUT = "shut(self, reason):\n        log.warning('closing', reason)\n        sys.exit(2)"
FEES = fee("fee", "LOW") + fee("toll", "HIGH")
SHIFTED = fee("toll", "rates.base", "check(order)") + fee("levy", "rates.top", "check(order)")
RUN = "def run(job):\n    def done(result):\n        job.queue.put(result.value)\n    start(job, done)\n"
FINISH = "    def finish(outcome):\n        log(outcome)\n        job.queue.put_nowait(outcome.value)\n"
TIMED = "def timed(*args):\n    began = clock()\n    out = method(*args)\n    report(clock() - began)\n    return out\n"
SEND = """\
def {}(self, message):
        frame = encode(message.body, self.charset)
        self.socket.write(len(frame).to_bytes(4) + frame)
        self.sent.append(message.id)
"""


def nested(text):
    return "".join(f"    {line}\n" for line in text.splitlines())


# name: (files before, files after, {fqn after: fqn before, or NEW}). A file that is not given again is unchanged.
FOLLOWED = {
    "exception renamed with its docstring, by a raise": (
        {"a.py": error("Bad", "No good.") + raises("Bad")},
        {"a.py": error("Refused", "The server said no.") + raises("Refused")},
        {"a.py::Refused": "a.py::Bad"},
    ),
    "exception renamed and moved, by an import and an except at the top level": (
        {"a.py": error("Bad") + OTHER, "b.py": "", "c.py": "from a import Bad\ntry: go()\nexcept Bad: stop()\n"},
        {"a.py": OTHER, "b.py": error("Refused"), "c.py": "from b import Refused\ntry: go()\nexcept Refused: stop()\n"},
        {"b.py::Refused": "a.py::Bad"},
    ),
    "base renamed, by its subclass": (
        {"a.py": error("Base", "Root.") + error("Late", "Too late.", "Base")},
        {"a.py": error("Failure", "What all errors extend.") + error("Late", "Too late.", "Failure")},
        {"a.py::Failure": "a.py::Base"},
    ),
    "two empty exceptions renamed and reordered": (
        {"a.py": error("Bad") + error("Slow") + raises("Bad") + raises("Slow", "wait")},
        {"a.py": error("Late") + error("Refused") + raises("Refused") + raises("Late", "wait")},
        {"a.py::Refused": "a.py::Bad", "a.py::Late": "a.py::Slow"},
    ),
    "exception renamed, by its docstring and its place": (
        {"a.py": error("LockError", "Raised when the lock is held.") + OTHER},
        {"a.py": error("BusyError", "Raised if the lock is held.") + OTHER},
        {"a.py::BusyError": "a.py::LockError"},
    ),
    "short method renamed and edited": (
        {"a.py": store(CLEAR, "self.clear()")},
        {"a.py": store(DROP, "self.drop(0)")},
        {"a.py::Store.drop": "a.py::Store.clear"},
    ),
    "override renamed and edited along with its base": (
        {"a.py": "class A:\n    " + SEND.format("emit") + "class B(A):\n    def emit(self, m): self.out.write(m)\n"},
        {"a.py": "class A:\n    " + SEND.format("post") + "class B(A):\n    def post(self, m): self.out.put(m, 1)\n"},
        {"a.py::B.post": "a.py::B.emit"},
    ),
    "closure renamed and edited in a function that is split off": (
        {"a.py": RUN},
        {"a.py": f"def run(job):\n    start(job, waiter(job))\ndef waiter(job):\n{FINISH}    return finish\n"},
        {"a.py::waiter.finish": "a.py::run.done", "a.py::waiter": NEW},
    ),
    "closure edited in a function that is renamed": (
        {"a.py": RUN + "def main(): run(JOB)\n"},
        {"a.py": f"def launch(job):\n{FINISH}    start(job, finish)\ndef main(): launch(JOB)\n"},
        {"a.py::launch": "a.py::run", "a.py::launch.finish": "a.py::run.done"},
    ),
    "function sunk into a new factory": (
        {"a.py": TIMED},
        {"a.py": "def timing(method):\n" + nested(TIMED.replace("timed", "call") + "return call")},
        {"a.py::timing.call": "a.py::timed", "a.py::timing": NEW},
    ),
    "chain of edited look-alikes, by their caller": (
        {"a.py": FEES + bill("fee", "toll")},
        {"a.py": SHIFTED + bill("toll", "levy")},
        {"a.py::toll": "a.py::fee", "a.py::levy": "a.py::toll"},
    ),
    "chain of edited look-alikes, by their order": (
        {"a.py": FEES},
        {"a.py": fee("toll", "LOW", "check(order)") + fee("levy", "HIGH", "check(order)")},
        {"a.py::toll": "a.py::fee", "a.py::levy": "a.py::toll"},
    ),
    "TypeScript interface renamed and edited": (
        {"a.ts": "export interface Opts { port: number }\n", "b.ts": "export function serve(o: Opts) { go(o) }\n"},
        {
            "a.ts": "export interface Config { port: number; host?: string; tls: Keys }\n",
            "b.ts": "export function serve(o: Config) { go(o) }\n",
        },
        {"a.ts::Config": "a.ts::Opts"},
    ),
    "JavaScript function renamed and edited": (
        {"a.js": "const ok = (r) => r.status === 200\nget(url).then(ok)\n"},
        {"a.js": "const succeeded = (r) => r.status < 300 && !r.error\nget(url).then(succeeded)\n"},
        {"a.js::succeeded": "a.js::ok"},
    ),
    "Go function renamed and edited": (
        {"a.go": "package a\nfunc ok(r R) bool { return r.Code == 200 }\nfunc Get() { use(ok(x)) }\n"},
        {"a.go": "package a\nfunc fine(r R) bool { return !r.Err && r.Code < 300 }\nfunc Get() { use(fine(x)) }\n"},
        {"a.go::fine": "a.go::ok"},
    ),
}
NOT_FOLLOWED = {
    "another exception in the same place": (
        {"a.py": error("Bad", "No good.") + OTHER},
        {"a.py": error("Refused", "The server said no.") + OTHER},
        {"a.py::Refused": NEW},
    ),
    "another exception in the same place, named and documented in the same style": (
        {"a.py": error("LockError", "Raised when the lock is held.") + OTHER},
        {"a.py": error("ParseError", "Raised when the file is bad.") + OTHER},
        {"a.py::ParseError": NEW},
    ),
    "one exception goes as another comes, with callers of their own": (
        {"a.py": error("Bad", "No good.") + raises("Bad") + OTHER},
        {"a.py": error("Late", "Too late.") + OTHER + raises("Late", "wait").replace("download(url)", "sleep(5)")},
        {"a.py::Late": NEW},
    ),
    "callers switch to a replacement": (
        {"a.py": store(CLEAR, "self.clear()")},
        {"a.py": store(SHUT, "self.shut()")},
        {"a.py::Store.shut": NEW},
    ),
    "a short method in the same place, with no caller": (
        {"a.py": store(CLEAR)},
        {"a.py": store(DROP)},
        {"a.py::Store.drop": NEW},
    ),
    "callers switch to code that was there": (
        {"a.py": FEES + bill("fee", "toll")},
        {"a.py": fee("toll", "HIGH", "check(order)") + bill("toll", "toll")},
        {"a.py::toll": "a.py::toll"},
    ),
    "look-alikes edited while their caller stays with them": (
        {"a.py": FEES + bill("fee", "toll")},
        {"a.py": fee("levy", "LOW", "check(order)") + fee("toll", "HIGH", "check(order)") + bill("levy", "toll")},
        {"a.py::levy": "a.py::fee", "a.py::toll": "a.py::toll"},
    ),
    "an exception split in two": (
        {"a.py": error("Bad", "No good.") + raises("Bad") + raises("Bad", "wait") + raises("Bad", "poll")},
        {"a.py": raises("A") + raises("B", "wait") + raises("C", "poll") + error("A") + error("B") + error("C")},
        {"a.py::A": NEW, "a.py::B": NEW, "a.py::C": NEW},
    ),
    "the closures of unrelated tests": (
        {"a.py": "def test_get():\n    def app(r): return Text('a')\n    assert fetch(app).ok\n" + OTHER},
        {"a.py": OTHER + "def test_upload(tmp):\n    def app(r): return File(tmp)\n    save(app, tmp / 'x')\n"},
        {"a.py::test_upload": NEW, "a.py::test_upload.app": NEW},
    ),
    "a constructor whose work goes to a property": (
        {"a.py": "class A:\n    def __init__(self, c):\n        self.c = c\n        self.ring = Ring(c.id, 'x')\n"},
        {
            "a.py": "class A:\n    def __init__(self, c):\n        self.c = c\n        self.ring = None\n"
            "    def opened(self):\n        self.ring = Ring(self.c.id, 'x')\n"
        },
        {"a.py::A.__init__": "a.py::A.__init__", "a.py::A.opened": NEW},
    ),
}
CASES = FOLLOWED | NOT_FOLLOWED


def trees(before, after):
    return matching.trees(before, before | after)


@pytest.mark.parametrize("name", CASES)
def test_where_each_agent_goes(name):
    before, after, expected = CASES[name]
    assert_where_agents_go(*trees(before, after), expected)


def test_a_link_by_weak_evidence_is_less_sure_than_one_by_likeness():
    weak = identity.match(*trees(*FOLLOWED["short method renamed and edited"][:2]))
    assert 0.5 < weak["a.py::Store.drop"].confidence <= 0.8


def test_weak_evidence_does_not_undo_a_users_split():
    class Split(identity.Lookup):
        def kept_apart(self, agent_id):
            return ["a.py::Store.drop"]

    assert "a.py::Store.drop" not in identity.match(*trees(*FOLLOWED["short method renamed and edited"][:2]), Split())


def test_an_ordinary_edit_reads_no_caller(monkeypatch):
    monkeypatch.delattr(callers, "spelled")
    edited = fee("fee", "LOW", "check(order)") + fee("toll", "TOP") + bill("toll", "fee")
    found = identity.match(*trees({"a.py": FEES + bill("fee", "toll")}, {"a.py": edited}))
    assert all(fqn == each.agent.fqn for fqn, each in found.items())
