"""Fuzz targets for all that Remora parses itself. Each takes a project and any bytes, and raises only for a fault."""

import io
import json
import os
import re
import sys
import time
import zlib
from contextlib import ExitStack, closing, contextmanager, redirect_stderr, redirect_stdout, suppress
from functools import cached_property, partial

from fuzz_seeds import BUFFERS, EVENTS, TOOL_CALLS
from remora import cli, languages
from remora.assistants import hook as hooks
from remora.base.caches import Memo
from remora.base.regular_files import Unreadable
from remora.core import AgentState, RemoraError, get_agent_state_path
from remora.folders import state_file
from remora.languages import rebindings
from remora.memory import dismissing, findings, note_files, notes
from remora.operations import checker_errors, links
from remora.operations import notes as note_operations
from remora.operations.access import Followed
from remora.operations.search import search
from remora.reconcile import provision
from remora.reconcile.reconciler import reconcile
from remora.registry import importing, refs
from remora.registry.database import open_registry
from remora.registry.tables import agents, noticed
from remora.runs import choice, numbering, storing
from remora.runs import report as reports
from remora.runs.versions import Versions
from servers import Server
from shop import CARTS, open_shop


class TurnedAway(Exception):
    """No fault: the input got only part of the way, as code that does not parse does."""


class Ground(ExitStack):
    """A project in every language with guards in each, and an open registry. A target leaves its files as they were."""

    def __init__(self, repo, save_one_in=1):
        """A pass takes ten times as long as reading, so a fuzzer gets further if it saves only some sources."""
        super().__init__()
        self.save_one_in = save_one_in
        open_shop(repo)
        repo.apply()
        self.repo, self.project = repo, repo.project
        self.followed = Followed(self.project.root, self.project.state_dir, self.project.settings)
        for ref in [
            "rates.yaml",
            "web/old.js::tariff",
            *(place + name for place in CARTS for name in ("tariff", "RATE")),
        ]:
            note_operations.guard(self.followed, ref, "Set by law")
        self.agent_id = repo.ids()["cart.py::tariff"]
        self.db = self.enter_context(closing(open_registry(self.project)))
        self.servers = []

    @contextmanager
    def saved(self, data, *paths):
        files = [self.repo.root / path for path in paths]
        before = [file.read_bytes() if file.exists() else None for file in files]
        try:
            for path in paths:
                self.repo.write(path, data)
            yield reconcile(self.project, self.db, paths=paths, cause="save")
        finally:
            for file, old in zip(files, before, strict=True):
                file.unlink() if old is None else file.write_bytes(old)
            reconcile(self.project, self.db, paths=paths, cause="save")
            noticed.clear(self.db)

    @cached_property
    def editor(self):
        server = self._start("lsp", rootUri=self.repo.root.as_uri())
        server.tell("initialized")
        return server

    @cached_property
    def assistant(self):
        server = self._start("mcp", protocolVersion="2025-06-18", clientInfo={"name": "test", "version": "1"})
        server.tell("notifications/initialized")
        return server

    def _start(self, command, **parameters):
        self.servers.append(server := self.enter_context(Server(self.repo, command)))
        server.ask("initialize", capabilities={}, **parameters)
        return server


def source(path, ground, data):
    """As an old version, and then saved over guarded code that other files use."""
    old = languages.skim(path, data, Memo(10**5), with_variables=True)
    file, *inner = nodes = languages.parse(path, data)
    assert len({node.fqn for node in old}) == len(old)
    if file.error:
        assert not inner
        raise TurnedAway
    everything = nodes + languages.of(path).reader.variables(file)
    assert len({node.fqn for node in everything}) == len(everything)
    assert all(1 <= node.start_line <= node.end_line <= file.end_line for node in everything)
    assert {(node.fqn, node.hash) for node in old} == {(node.fqn, node.hash) for node in everything}
    languages.of(path).mentions.find(path, file.source, {node.name for node in everything[1:]} | {"tariff"})
    rebindings.find(file.source, everything[1:])
    if zlib.crc32(data) % ground.save_one_in:
        return
    with ground.saved(data, path) as report:
        assert not any(action.error for action in report.actions)
        stored = [agent for agent in agents.active_in(ground.db, path) if agent.node_type != "variable"]
        assert {agent.fqn for agent in stored} == {node.fqn for node in nodes}
        findings.current(ground.project, ground.db)


def other_file(paths, ground, data):
    with ground.saved(data, *paths):
        findings.current(ground.project, ground.db)


def pyproject(ground, data):
    with ground.saved(data, "pyproject.toml", "setup.cfg"):
        links.impact(ground.followed, "cart.py::tariff")


def state(ground, data):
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
            assert state_file.last(path.read_bytes(), path)["fqn"] == "cart.py::tariff"
    finally:
        db.execute("DELETE FROM memories")
        db.execute("DELETE FROM subscriptions")
        path.unlink()


def note(ground, data):
    file = ground.repo.write("swarm/notes/fuzzed.md", data)
    try:
        notes.sync(ground.project, ground.db)
        json.dumps([note_operations.with_diff(ground.db, each) for each in notes.select(ground.db)])
        findings.current(ground.project, ground.db)
    finally:
        file.unlink()
    try:
        parsed = note_files.parse(data)
    except Unreadable:
        raise TurnedAway from None
    # Confirming a note writes it again.
    again = note_files.parse(note_files.render(parsed))
    assert (again.kind, again.anchor.fqn, again.text) == (parsed.kind, parsed.anchor.fqn, parsed.text)


def ref(ground, data):
    try:
        assert (ground.repo.root / refs.resolve(ground.db, ground.project, os.fsdecode(data)).file_path).exists()
    except RemoraError as error:
        assert str(error).replace("\n", "").encode() and "\x1b" not in str(error)


def query(ground, data):
    with suppress(RemoraError):
        assert "not searched" not in str(search(ground.followed, os.fsdecode(data)).get("not_followed"))


def commit(ground, data):
    """The bytes are a commit from its author's name on."""
    repo = ground.repo
    first = repo.git("rev-parse", "HEAD").strip()
    with ground.saved((repo.root / "cart.py").read_bytes().replace(b"* RATE", b"+ RATE"), "cart.py"):
        tree = repo.git("rev-parse", repo.git("stash", "create").strip() + "^{tree}").strip()
        signature, _, rest = data.partition(b"\n")
        content = f"tree {tree}\nparent {first}\n".encode() + b"author %b\ncommitter %b\n%b" % (
            signature,
            signature,
            rest,
        )
        (file := repo.root.with_name("commit")).write_bytes(content)
        repo.git("update-ref", "HEAD", repo.git("hash-object", "-w", "-t", "commit", "--literally", file).strip())
        try:
            for words in (["why", "cart.py::tariff"], ["search", "tariff law fix"]):
                with redirect_stdout(io.TextIOWrapper(io.BytesIO())) as shown, redirect_stderr(shown):
                    cli.main(["--project", str(repo.root), *words])
                shown.seek(0)
                assert "\x1b" not in shown.read()
        finally:
            repo.git("update-ref", "HEAD", first)


def checker(ground, data):
    ground.repo.root.with_name("printed").write_bytes(data)
    project, db, command = ground.project, ground.db, "sh -c 'cat ../printed; exit 1'"
    found, _ = checker_errors.introduced_errors(project, project, db, None, command)
    dismissing.sift_checked(project, db, command, found)
    dismissing.still_reported(project, db)


def report(ground, data):
    """The form is the recorder's own. A project's tests choose these five names, and a kill chooses where it ends."""
    path, test, function, file, folder, *_ = [*os.fsdecode(data).split("\n"), "", "", "", ""]
    test_id = f"{path}::{test}"
    lines = [
        ["start", {"interpreter": sys.version, "executable": sys.executable, "sites": [folder], "settings": file}],
        ["code", 0, path, 3, test],
        ["code", 1, "cart.py", 7, function],
        ["collected", path, True, [[test_id, 0]]],
        ["collection-ended"],
        ["context", f"test:{test_id}", {"codes": [0, 1], "files": [file], "folders": [folder], "needs": [function]}],
        ["calls", [[0, 1]]],
        ["result", test_id, "passed"],
        ["end", 0],
    ]
    text = "".join(f"{json.dumps(line)}\n" for line in lines)
    (out := ground.repo.root.with_name("out")).mkdir(exist_ok=True)
    (out / "1.jsonl").write_text(text[: zlib.crc32(data) % (4 * len(text))])
    if (read := reports.read(out)).start:
        try:
            storing.store(
                ground.db, numbering.Run(read, Versions(ground.project, ground.db), time.time_ns(), False, ())
            )
            choice.choose(ground.db, Versions(ground.project, ground.db), [], is_narrowed=False)
            links.impact(ground.followed, "cart.py::tariff")
        finally:
            ground.db.executescript("DELETE FROM recorded_tests; DELETE FROM test_inputs; DELETE FROM seen_calls")


def _like(seeds, data, *fixed):
    """The JSON value, if it has the keys and types of some seed, and that seed's values for the `fixed` keys."""

    def shape(value, key=None):
        if isinstance(value, dict):
            return {key: shape(each, key) for key, each in value.items()}
        return list(map(shape, value)) if isinstance(value, list | tuple) else value if key in fixed else type(value)

    with suppress(ValueError, RecursionError):
        if shape(value := json.loads(data)) in map(shape, seeds):
            return value
    return None


def _is_inside(path):
    return not (os.path.isabs(path) or ".." in path)


def hook(ground, data):
    """The hook hides every failure, so one on a well-formed event would be a guard that stays silent."""
    if not (given := _like(EVENTS, data, "client", "hook_event_name", "tool_name")):
        raise TurnedAway
    given["cwd"] = str(ground.repo.root)
    event = hooks.DIALECTS[given["client"]].event_of(given)
    # The hook writes to the project that a file leads to. A tool fails by itself on what cannot be a path.
    if not all(_is_inside(each.file) and each.file.isprintable() for each in [*event.edits, event.read] if each):
        raise TurnedAway
    json.dumps(hooks.answer_to(given, given["client"]))


def editor(ground, data):
    if not (given := _like(BUFFERS, data)) or not _is_inside(given["path"]):
        raise TurnedAway
    server, document = ground.editor, {"uri": f"{ground.repo.root.as_uri()}/{given['path']}"}
    at = {key: abs(given[key]) % 2**31 for key in ("line", "character")}
    server.tell("textDocument/didOpen", textDocument=document | {"languageId": "", "version": 1, "text": given["text"]})
    try:
        server.ask("textDocument/hover", textDocument=document, position=at)
        server.ask("textDocument/codeLens", textDocument=document)
        span = {"start": at, "end": at}
        server.ask("textDocument/codeAction", textDocument=document, range=span, context={"diagnostics": []})
        name, *arguments = given["command"]
        if name in [each["command"][0] for each in BUFFERS]:
            server.ask("workspace/executeCommand", command=name, arguments=[str(ground.repo.root), *arguments])
    finally:
        server.tell("textDocument/didClose", textDocument=document)


def mcp(ground, data):
    # JSON can spell half of a surrogate pair, which is for the SDK's parser to refuse.
    if not (call := _like(TOOL_CALLS, data, "name")) or re.search(
        "[\ud800-\udfff]", json.dumps(call, ensure_ascii=False)
    ):
        raise TurnedAway
    ground.assistant.ask("tools/call", **call)


TARGETS = {
    "source": partial(source, "cart.py"),
    "notebook": partial(source, "sales.ipynb"),
    "typescript": partial(source, "web/cart.ts"),
    "tsx": partial(source, "web/Row.tsx"),
    "javascript": partial(source, "web/old.js"),
    "go": partial(source, "go/cart.go"),
    "rust": partial(source, "rust/cart.rs"),
    "java": partial(source, "java/Cart.java"),
    "text": partial(other_file, ["rates.yaml"]),
    "tsconfig": partial(other_file, ["tsconfig.json"]),
    "package": partial(other_file, ["package.json", "pnpm-workspace.yaml"]),
    **{
        each.__name__: each for each in (pyproject, state, note, ref, query, commit, checker, report, hook, editor, mcp)
    },
}
