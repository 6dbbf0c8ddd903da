"""Fuzz targets for all that Remora parses itself. Each takes a project and any bytes, and raises only for a fault.

Remora is imported inside them, so that atheris can instrument it first.
"""

import json
import logging
import os
import sys
import traceback
import warnings
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

FOUND = Path(__file__).parents[1] / "fixtures/fuzzed"
"""Inputs that once raised, each named after its target."""

_CART = (
    "class Cart:\n    def total(self, items):\n        return tax(sum(items))\n\ndef tax(net):\n    return net * 2\n"
)
_WORDS = [rb"\u0000", rb"\ud800", rb"\udc80", b"1e999", b"NaN", b"null", b"true", b"-1", b"9" * 30, b"[]", b"{}", b"::"]


class Ground:
    """A small project with a guard, and an open registry."""

    def __init__(self, repo):
        from remora.operations import notes
        from remora.registry.database import open_registry

        repo.write("cart.py", _CART)
        repo.commit()
        self.repo, self.project = repo, repo.project
        notes.guard(self.project, "tax", "Set by law")
        self.agent_id = repo.ids()["cart.py::tax"]
        self.db = open_registry(self.project)


def source(ground, data):
    from remora.core import discover
    from remora.reconcile.reconciler import reconcile
    from remora.registry.tables import agents

    ground.repo.write("fuzzed.py", data)
    file, *inner = nodes = [node for node in discover(ground.repo.root) if node.file_path == "fuzzed.py"]
    if file.error:
        assert not inner
        return
    assert len({node.fqn for node in nodes}) == len(nodes)
    assert all(1 <= node.start_line <= node.end_line <= file.end_line for node in nodes)
    report = reconcile(ground.project, ground.db, paths=["fuzzed.py"], cause="save")
    assert not any(action.error for action in report.actions)
    stored = agents.select(ground.db, "file_path = 'fuzzed.py' AND status = 'active'")
    assert {agent.fqn for agent in stored} == {node.fqn for node in nodes}


def state(ground, data):
    from remora.core import AgentState, RemoraError, get_agent_state_path
    from remora.folders import state_file
    from remora.reconcile import provision
    from remora.registry import importing

    db, state_dir = ground.db, ground.project.state_dir
    path = get_agent_state_path(state_dir, ground.agent_id)
    path.write_bytes(data.replace(b"@id", ground.agent_id.encode()))
    with suppress(RemoraError):
        AgentState.load(path)
    db.execute("BEGIN")
    try:
        db.execute("DELETE FROM agents WHERE agent_id = ?", (ground.agent_id,))
        importing.adopt_folders(db, state_dir)
    finally:
        db.execute("ROLLBACK")
    try:
        if not provision.provision(db, state_dir, [ground.agent_id]):
            assert state_file.last(path.read_bytes(), path)["fqn"] == "cart.py::tax"
    finally:
        db.execute("DELETE FROM memories")
        db.execute("DELETE FROM subscriptions")


def note(ground, data):
    from remora.base.regular_files import Unreadable
    from remora.memory import findings, note_files, notes
    from remora.operations.notes import with_diff

    ground.repo.write("swarm/notes/fuzzed.md", data)
    notes.sync(ground.project, ground.db)
    json.dumps([with_diff(ground.db, each) for each in notes.select(ground.db)])
    findings.current(ground.project, ground.db)
    try:
        parsed = note_files.parse(data)
    except Unreadable:
        return
    # Confirming a note writes it again.
    again = note_files.parse(note_files.render(parsed))
    assert (again.kind, again.anchor.fqn, again.text) == (parsed.kind, parsed.anchor.fqn, parsed.text)


def ref(ground, data):
    from remora.core import RemoraError
    from remora.registry import refs

    try:
        assert refs.resolve(ground.db, ground.project, os.fsdecode(data)).file_path == "cart.py"
    except RemoraError as error:
        assert str(error).replace("\n", "").encode() and "\x1b" not in str(error)


def hook(ground, data):
    """The hook hides every failure, so one on a well-formed event would be a guard that stays silent."""
    from remora.assistants.hook import answer_to

    try:
        event = json.loads(data)
        call = event.setdefault("tool_input", {})
        # The hook writes to the project that an event leads to.
        event["cwd"], call["file_path"] = str(ground.repo.root), os.path.basename(call.get("file_path", ""))
    except (ValueError, TypeError, AttributeError, RecursionError):
        return
    try:
        json.dumps(answer_to(event))
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        if _is_well_formed(event, call):
            raise


def _is_well_formed(event, call):
    def has_texts(holder, *keys):
        return isinstance(holder, dict) and all(isinstance(holder.get(key), str) for key in keys)

    tool, edits = event.get("tool_name"), call.get("edits", [call])
    if not has_texts(event, "hook_event_name") or not call["file_path"].isprintable():
        return False
    if tool == "Read":
        return all(type(call.get(key, 1)) is int for key in ("offset", "limit"))
    if tool == "Bash" or "content" in call:
        return has_texts(call, "command" if tool == "Bash" else "content")
    return isinstance(edits, list) and all(has_texts(edit, "old_string", "new_string") for edit in edits)


def _event(name, tool=None, **call):
    return json.dumps({"hook_event_name": name, "session_id": "s", "tool_name": tool, "tool_input": call})


_STATE = {"agent_id": "@id", "node_type": "function", "file_path": "cart.py", "parent_id": None, "range": [5, 6]}
_MEMORY = {
    "connections": {"cart.py::Cart": "x"},
    "chat_history": [{"role": "user", "content": "why?"}],
    "custom_subscriptions": [{"tags": ["t"], "path_glob": "src/*.py", "to_agent": None}],
    "linked": 1,
    "aliases": ["ab"],
    "status": "active",
    "name": "tax",
    "last_updated": 1.5,
}
TARGETS = {"source": source, "state": state, "note": note, "ref": ref, "hook": hook}
_SEEDS = {
    "source": [
        _CART,
        "# coding: latin-1\nfrom cart import tax as t, Cart\nfrom . import *\n@t(1)\nclass A(Cart, m=1):\n x: int = 1\n"
        " async def f(s, /, a=1, *b, c, **d):\n  'doc'\n  return f'{a!r:>{c}}', t(*b), super().total()\n",
        "try:\n import a.b\nexcept* E:\n def f(): yield\n"
        "match x:\n case [a, *b] if a:\n  def f(): f(lambda y: y, z=1)\n",
        "type X[T] = list[T]\ndef f[T: int, *U](a: T):\n"
        "\treturn f\"{a[\"k\"]}\" t'{a}' \\\n b'\\x00'\r\n__all__ = ['f']",
    ],
    "state": [
        json.dumps(_STATE),
        json.dumps(_STATE | {"custom_subscriptions": [{"tags": ["\ud800"]}]}),
        json.dumps(_STATE | {"format": 1}) + "\n" + json.dumps(_STATE | _MEMORY) + "\n{",
    ],
    "note": [
        "---\ncode: cart.py::tax\n---\nBy hand\n",
        '---\nkind: guard\ncode: "cart.py::vat"\ntype: function\nauthor: \'a\'\nwritten: "2025-01-01T00:00:00Z"\n'
        'hash: 1f\nnested: 2e\nwas:\n  - "3d cart.py::f"\nnot:\n  - "4c a.py::g"\nown: 1\n---\n\nWhy\n\n'
        "```python as-noted\ndef vat(net):\n    return net * 2\n```\n",
        "---\n<<<<<<< a\ncode: cart.py\n=======\ncode: b.py\n>>>>>>> b\n---\ntext",
    ],
    "ref": ["tax", "Cart.total", "cart.py::Cart.total#2", "./cart.py:3:1", "../project/cart.py", "abcdef01", "totl"],
    "hook": [
        _event("SessionStart"),
        _event("Stop"),
        _event("PostToolUse", "Read", file_path="cart.py", offset=2, limit=9),
        _event("PostToolUse", "Edit", file_path="cart.py", old_string="a", new_string="b"),
        _event("PreToolUse", "Write", file_path="cart.py", content=_CART + "x = 1\n"),
        _event("PreToolUse", "MultiEdit", file_path="cart.py", edits=[{"old_string": "* 2", "new_string": "* '3'"}]),
        _event("PreToolUse", "Bash", command="git rm -f 'cart.py' c*; mv a b && remora note rm tax cart.py:5"),
    ],
}


def inputs(name):
    return [seed.encode() for seed in _SEEDS[name]] + [path.read_bytes() for path in sorted(FOUND.glob(f"{name}-*"))]


def fuzz_with_atheris(repo, name, seconds):
    """Returns an exit status. One input for each place that raises is added to `FOUND`."""
    FOUND.mkdir(exist_ok=True)
    before = set(FOUND.iterdir())
    # atheris ends its process without any clean-up.
    if not (child := os.fork()):
        _fuzz(repo, name, seconds)
    return int(os.waitpid(child, 0)[1] != 0 or set(FOUND.iterdir()) != before)


def _fuzz(repo, name, seconds):
    import atheris

    corpus, words, seen = repo.root.with_name("corpus"), repo.root.with_name("words"), set()
    corpus.mkdir()
    for number, data in enumerate(inputs(name)):
        (corpus / str(number)).write_bytes(data)
    words.write_text("".join('"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n' for word in _WORDS))
    logging.disable()
    warnings.simplefilter("ignore")

    def one(data):
        try:
            TARGETS[name](ground, data)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if (place := (type(error), frame.filename, frame.lineno)) not in seen:
                seen.add(place)
                traceback.print_exc()
                (FOUND / f"{name}-{sha256(data).hexdigest()[:8]}").write_bytes(data)

    limits = [f"-max_total_time={seconds}", "-rss_limit_mb=1024", "-timeout=20", "-max_len=4096", "-len_control=0"]
    with atheris.instrument_imports(include=["remora"]):
        os.chdir(repo.root)
        ground = Ground(repo)
        atheris.Setup([sys.argv[0], str(corpus), f"-dict={words}", f"-artifact_prefix={FOUND / name}-", *limits], one)
        atheris.Fuzz()
