"""What is done to a project while Remora is killed, and what must be the same afterwards.

Each scenario prepares a project and returns its steps. They run once undisturbed, which also lists their moments. Then
for each kill the project is put back, the steps run up to the kill, and the user carries on.
"""

import gc
import importlib
import itertools
import json
import os
import pkgutil
import random
import re
import shlex
import shutil
import signal
import sqlite3
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cache, partial
from typing import NamedTuple

import kills
import remora
from models import call, scripted_model
from proposing import accept, propose
from refactorings import Codebase
from remora import cli
from remora.base import fqns
from remora.folders import state_file
from remora.memory import note_files
from remora.operations import notes, turns
from remora.operations.why import why
from remora.past import filling
from remora.past.history import consult
from remora.project import trust
from remora.reconcile import scan
from remora.registry.database import read_registry
from shop import CART, CARTS, open_shop
from support import Repo

CODE = "def f():\n    return 1\n\n\ndef g():\n    return f()\n"
OTHER = "from a import f\n\n\nclass C:\n    def m(self):\n        return f() + 1\n"


class Step(NamedTuple):
    work: Callable
    look: Callable | None = None
    shows: str = ""
    """A command such as `send` acts each time, so a user runs it again only if `look` does not show this."""
    until: Callable | None = None


def command(*argv):
    return partial(cli.main, argv)


def _small(repo):
    repo.write("a.py", CODE)
    repo.write("pkg/b.py", OTHER)
    repo.commit()


def _remembering(repo):
    _small(repo)
    notes.add(repo.project, "f", "Written earlier.")
    turns.send(repo.project, "g", "Sent earlier.")


def provisioning(repo):
    _small(repo)
    Codebase(repo.root, seed=1, modules=1)
    return [Step(command("apply"))]


def reconciling(repo):
    _remembering(repo)
    code = Codebase(repo.root, seed=2, modules=2)
    # Their state files get every length, so that the pass compacts one.
    for count in range(12):
        repo.write("worn.py", "".join(f"def worn_{n}():\n    return {n}, {min(n, count)}\n" for n in range(12)))
        repo.apply()
    for _ in itertools.islice(code.saves(), 6):
        pass
    repo.write("worn.py", b"# Shifted.\n" + (repo.root / "worn.py").read_bytes())
    repo.write("a.py", CODE.replace("f()", "f(needed)"))
    repo.write("broken.py", "def (\n")
    return [Step(command("apply"))]


def parsing(repo):
    """Enough bytes for parser processes, where there are two cores."""
    _remembering(repo)
    for n in range(4):
        repo.write(f"large_{n}.py", f"def large_{n}():\n    return {n}\n" + f"# {'padding ' * 100}\n" * 170)
    return [Step(command("apply"))]


def migrating(repo):
    _small(repo)
    state = {"agent_id": "aa02", "node_type": "function", "file_path": "a.py", "parent_id": "aa01", "range": [1, 2]}
    state |= {"chat_history": [{"role": "user", "content": "Why?"}], "custom_subscriptions": [{"tags": ["t"]}]}
    repo.write(".remora/agents/aa/aa02/state.jsonl", json.dumps(state))
    rows = [("aa01", "file", None, 1, 6), ("aa02", "function", "aa01", 1, 2), ("aa03", "function", "aa01", 8, 9)]
    with closing(sqlite3.connect(repo.root / ".remora/swarm_state.db")) as db, db:
        db.execute("CREATE TABLE agents (agent_id, node_type, parent_id, start_line, end_line, file_path)")
        db.executemany("INSERT INTO agents VALUES (?, ?, ?, ?, ?, 'a.py')", rows)
    return [Step(command("apply"))]


def noting(repo):
    _remembering(repo)
    stale = notes.add(repo.project, "C.m", "Soon stale.", share=True)["note_id"]
    repo.write("pkg/b.py", OTHER.replace("1", "2"))
    return [
        Step(command("note", "add", "g", "Private."), command("notes"), "Private."),
        Step(command("send", "f", "A message."), command("events"), "A message."),
        Step(command("guard", "f", "Shared.", "--share"), command("notes"), "Shared."),
        Step(command("note", "confirm", stale)),
    ]


def _reply(request):
    if "Do it all." not in request.last or request.tool_results:
        return "Done."
    return [
        call("add_note", text="Always one."),
        call("send_message", to="g", text="Look."),
        call("subscribe", ref="pkg/b.py"),
        call("rewrite_self", source="def f():\n    return 2\n", reason="Two is better."),
    ]


def asking(repo):
    _small(repo)
    repo.apply()
    return [Step(command("ask", "f", "Do it all."), command("turns", "f"), "Done.")]


def _serving(repo):
    # Otherwise whether there is a cache of the history depends on how long the daemon happened to run.
    repo.write("remora.toml", "read_history = false\n")
    project = repo.project

    def is_idle(pid):
        with suppress(FileNotFoundError):
            if json.loads(project.daemon_path.read_bytes())["pid"] == pid:
                with closing(read_registry(project)) as db:
                    work = "SELECT 1 FROM inbox WHERE topic IS NULL UNION SELECT 1 FROM unfinished "
                    work += "UNION SELECT 1 FROM turns WHERE unwritten IS NOT NULL"
                    return not db.execute(work).fetchone() and not any(project.state_dir.glob("leases/*"))
        return False

    return [Step(command("serve", "--port", "0"), until=is_idle)]


def model_turns(repo):
    _small(repo)
    turns.send(repo.project, "f", "Do it all.")
    return _serving(repo)


def command_turns(repo):
    _small(repo)
    run = ["sh", "-c", "sleep 170 & echo Not so.; exit 1"]
    repo.write("swarm/roles/judge.toml", f'agents = ["a.py::f"]\non = ["message"]\nrun = {json.dumps(run)}\n')
    trust.grant(repo.root, trust.survey(repo.root))
    turns.send(repo.project, "f", "Judge.")
    return _serving(repo)


def accepting(repo):
    """One proposal, and then a set that changes two files."""
    _remembering(repo)
    repo.write("c.py", "def h():\n    return 'old'\n")
    alone = propose(repo, "c.py::h", "def h():\n    return 'new'\n", reason="Alone.")
    together = [
        propose(repo, "a.py::f", "def f(n=1):\n    return n\n", reason="Together.", task_id="t"),
        propose(repo, "pkg/b.py::C.m", "def m(self):\n    return f(2)\n", reason="Together.", task_id="t"),
    ]
    look = command("proposals", "--status", "accepted")
    return [
        Step(command("proposal", "accept", alone), look, "Alone."),
        Step(partial(accept, repo, *together), look, "Together."),
    ]


def _rename(repo, old, new):
    """In each language, where it is defined and not where other files use it."""
    for path in (fqns.path_of(place) for place in CARTS):
        repo.write(path, (repo.root / path).read_text().replace(old, new))


def _check(*options):
    """It must have findings."""
    return lambda: cli.main(["check", *options]) != 1


def languages(repo):
    """Each language loses a name that is in use. Pinned constants and a text file move, and a guard is rebound."""
    open_shop(repo)
    for ref in ("cart.py::Cart", "go/cart.go::RATE", "web/cart.ts::RATE", "rates.yaml"):
        notes.guard(repo.project, ref, f"About {ref}.")
    for old, new in (("tariff", "duty"), ("RATE", "LEVY"), ("def duty", "Cart = list\n\ndef duty")):
        _rename(repo, old, new)
    repo.git("mv", "rates.yaml", "web")
    return [Step(command("apply")), Step(_check())]


def slicing(repo):
    """A first scan that is stored a slice at a time, as a large one is."""
    open_shop(repo)

    def apply():
        scan._BYTES_PER_SLICE = 300
        return cli.main(["apply"])

    return [Step(apply)]


def dismissing(repo):
    open_shop(repo)
    repo.apply()
    _rename(repo, "tariff", "duty")
    checker = "sh -c 'grep -q duty cart.py && echo till.py:2: error: Wrong. && exit 1; exit 0'"
    look = command("dismiss", "--list")
    return [
        Step(_check("--with", checker)),
        Step(command("dismiss", "till.py::ring"), look, "Wrong."),
        Step(command("dismiss", "go/till.go::ring"), look, "go/till.go"),
    ]


def pinning(repo):
    open_shop(repo)
    last = notes.add(repo.project, "rust/cart.rs::RATE", "Soon removed.")["note_id"]
    return [
        Step(command("note", "rm", last, "--yes"), command("notes"), "No notes"),
        Step(command("note", "add", "cart.py::RATE", "A constant."), command("notes"), "A constant."),
        Step(command("guard", "rates.yaml", "A text.", "--share"), command("notes"), "A text."),
    ]


def testing(repo):
    """A real pytest, over an older record. It outlives a kill, and ends by itself."""
    open_shop(repo)
    pytest = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider"]
    # A killed run leaves its temporary folder.
    os.environ.update(
        REMORA_TEST_COMMAND=shlex.join(pytest), PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", TMPDIR=str(repo.root.parent)
    )
    _complete(Step(command("test")), repo.root)
    repo.write("cart.py", CART.replace("net * RATE", "RATE * net"))
    repo.write("test_more.py", "def test_rates():\n    assert open('rates.yaml').read()\n")
    return [Step(command("test"))]


def recalling(repo):
    """`why` makes past.db, and the daemon's reader fills it. The last step's answer is among the files compared."""
    open_shop(repo)
    for old, new in (("tariff", "duty"), ("net *", "3 * net *")):
        _rename(repo, old, new)
        repo.commit(f"Write {new}")
    repo.git("mv", "go", "src")
    repo.commit("Move")
    repo.apply()
    project, refs = repo.project, ("cart.py::duty", "src/cart.go::duty", "java/Cart.java::Cart.RATE")

    def answer():
        repo.write("answers.json", json.dumps([why(project, ref) for ref in refs]))

    fill = partial(consult, project, partial(filling._read_all, from_newest=True))
    return [Step(command("why", "web/cart.ts::duty")), Step(fill), Step(answer)]


SCENARIOS = [
    *(provisioning, reconciling, parsing, migrating, noting, asking, model_turns, command_turns, accepting),
    *(languages, slicing, dismissing, pinning, testing, recalling),
]

# Times and random ids are left out. So is a question to `ask` that was cut off, which is logged, and asked again.
_CUT_OFF = "origin = 'ask' AND status = 'failed'"
_TABLES = {
    "agents": "SELECT agent_id, fqn, node_type, language, kind, parent_id, start_line, end_line, status, hash "
    "FROM agents ORDER BY 1",
    "events": "SELECT type, json_remove(body, '$.chain') FROM events "
    f"WHERE seq NOT IN (SELECT chain FROM turns WHERE {_CUT_OFF}) ORDER BY seq",
    "history": "SELECT agent_id, cause, kinds, fqn, old_fqn FROM history ORDER BY 1, entry_id",
    "links": "SELECT path, target, sources FROM links JOIN link_files USING (file_id) ORDER BY 1, 2",
    "problems": "SELECT agent_id, message FROM problems ORDER BY 1, 2",
    "inbox": "SELECT agent_id, topic, event ->> 'text', old_source FROM inbox ORDER BY 1, 2, 3",
    "memories": "SELECT * FROM memories ORDER BY 1",
    "subscriptions": "SELECT agent_id, pattern FROM subscriptions ORDER BY 1, 2",
    "notes": "SELECT agent_id, kind, shared, text, noted_digest, rebindings FROM notes ORDER BY 1, 4",
    "turns": f"SELECT agent_id, role, status, reply, unwritten FROM turns WHERE NOT ({_CUT_OFF}) ORDER BY number",
    "verdicts": "SELECT agent_id, role, findings FROM verdicts ORDER BY 1, 2",
    "proposals": "SELECT agent_id, status, diff FROM proposals ORDER BY number",
    "unfinished": "SELECT agent_id FROM unfinished UNION ALL SELECT path FROM writes",
    "unresolved": "SELECT path, calls FROM link_unresolved JOIN link_files USING (file_id) WHERE calls > '' ORDER BY 1",
    "noticed": "SELECT fqn, signature, agent_id, sort, successor, users, files FROM noticed_changes ORDER BY 1, 2",
    "unsearched": "SELECT path FROM unsearched_files ORDER BY 1",
    **{
        table: f"SELECT * FROM {table} ORDER BY 1, 2"
        for table in ("dismissals", "reported", "test_inputs", "recorded_tests", "seen_calls", "outlines")
    },
}
_PAST = {
    "commits": "SELECT id, parents, rank, stage FROM commits ORDER BY rank",
    "changes": "SELECT id, path, side, old, new, definitions FROM changes JOIN commits USING (number) ORDER BY 1, 2, 3",
    "messages": "SELECT count(*) FROM commit_words",
}
_WORKSPACE = {"calls": "SELECT name FROM tool_calls", "overlay": "SELECT data FROM fs_data"}


def _rows(path, queries):
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)], path
        assert db.execute("PRAGMA foreign_key_check").fetchall() == [], path
        has_tables = db.execute("SELECT 1 FROM sqlite_master").fetchone()
        return {name: db.execute(query).fetchall() if has_tables else [] for name, query in queries.items()}


def _outcome(root):
    """The registry, and every file in the work tree, the state folder and the private notes."""
    found = _rows(root / ".remora/swarm_state.db", _TABLES)
    for path in sorted(
        [*root.glob("[!.]*/**/*"), *root.glob("*"), *root.glob(".remora/**/*"), *root.glob(".git/remora/**/*")]
    ):
        name = path.relative_to(root).as_posix()
        if not path.is_file():
            continue
        if path.suffix == ".md":
            note = note_files.parse(path.read_bytes())
            found.setdefault(f"{os.path.dirname(name)}: {note.text}", []).append(note.anchor)
        elif path.name == "state.jsonl":
            found[name] = state_file.last(path.read_bytes(), path) | {"last_updated": None}
        elif path.name == "workspace.db":
            tables = _rows(path, _WORKSPACE) if path.stat().st_size else {}
            found[name] = {key: rows for key, rows in tables.items() if rows}
        elif path.name == "past.db":
            found[name] = _rows(path, _PAST)
        elif path.suffix == ".bak":
            found[name] = _rows(path, {"agents": "SELECT * FROM agents"})
        # SQLite leaves a journal that holds nothing yet where it is, for its next write.
        elif not re.fullmatch(r"\.remora/(\w+\.lock|.*-journal)", name):
            found[name] = None if name.startswith(".remora/") else path.read_bytes()
    return found


def _sources(root):
    return {path: path.read_bytes() for path in root.rglob("*.py")}


def _complete(step, root, **options):
    ended = kills.run(step.work, root, until=step.until, **options)
    assert ended.status == 0 and "Traceback" not in ended.output, ended.output
    return ended


def _survives(steps, number, moment, root, versions, expected):
    """Returns False if the process got by without meeting its moment."""
    for step in steps[:number]:
        _complete(step, root)
    step = steps[number]
    ended = kills.run(step.work, root, moment=moment, until=step.until)
    if ended.status != -signal.SIGKILL:
        assert ended.status == 0, ended.output
        return False
    now, (old, new) = _sources(root), versions[number : number + 2]
    assert now.keys() == old.keys() and all(now[path] in (old[path], new[path]) for path in now), "half-written source"
    has_landed = step.look and step.shows in _complete(Step(step.look), root).output
    for step in steps[number + bool(has_landed) :]:
        _complete(step, root)
    found = _outcome(root)
    differing = {key: (found.get(key, "absent"), expected.get(key, "absent")) for key in found | expected}
    differing = {key: pair for key, pair in differing.items() if pair[0] != pair[1]}
    assert not differing, f"found, and expected: {differing}"
    return True


def _moments(places, chance):
    """Every place once, in a random order, and then again. So a rare write is hit as often as one in a loop."""
    while True:
        for number, place, times in chance.sample(places, len(places)):
            late = chance.randint(1, 2000) if chance.random() < 0.25 else 0
            yield number, kills.Moment(place, chance.randint(1, times), late)


@cache
def _warm_up():
    for module in pkgutil.walk_packages(remora.__path__, "remora."):
        importlib.import_module(module.name)


def crash(scenario, count, seed, folder, environment, always=()):
    """Kill at each place that matches one of `always`, then at `count` random moments. Returns a tally and faults."""
    _warm_up()
    os.environ.clear()
    os.environ.update(environment)
    repo, prepared = Repo(folder / "project"), folder / "prepared"
    repo.git("init", "-q", "-b", "main", "--template=")
    with scripted_model(default=_reply) as model:
        if scenario in (asking, model_turns):
            os.environ.update(model.env)
            _load_model(repo)
        steps = scenario(repo)
        shutil.copytree(repo.root, prepared)
        gc.freeze()  # Or each child would copy every page, by collecting.

        def put_back():
            shutil.rmtree(repo.root)
            shutil.copytree(prepared, repo.root)

        put_back()
        places, versions = [], [_sources(repo.root)]
        for number, step in enumerate(steps):
            places += [(number, *each) for each in _complete(step, repo.root, counting=True).places.items()]
            versions.append(_sources(repo.root))
        expected = _outcome(repo.root)
        fixed = []
        for pattern in always:
            found = [(number, kills.Moment(place, 1)) for number, place, _ in places if re.search(pattern, place)]
            assert found, f"no place matches {pattern}"
            fixed += found
        at_random = itertools.islice(_moments(sorted(places), random.Random(seed)), 3 * count + 3)
        tally, faults = Counter(places=len(places)), []
        for turn, (number, moment) in enumerate([*fixed, *at_random]):
            if turn >= len(fixed) and tally["random"] == count:
                break
            put_back()
            try:
                is_kill = _survives(steps, number, moment, repo.root, versions, expected)
            except AssertionError as error:
                is_kill = True
                faults.append(f"step {number}, {moment}: {error}")
            tally["missed" if not is_kill else "fixed" if turn < len(fixed) else "random"] += 1
            tally["of those by timer"] += is_kill and moment.late > 0
    return tally, faults


def _load_model(repo):
    """One turn in this process, so that no child spends seconds on imports."""
    elsewhere = Repo(repo.root.with_name("warm"))
    elsewhere.write("a.py", CODE)
    turns.ask(elsewhere.project, "f", "Hello.")
