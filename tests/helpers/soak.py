"""Many saves under a real daemon, and the size of all that could grow with them. Linux only, since it reads /proc."""

import os
import random
import re
from pathlib import Path

from daemons import serving
from remora.registry.tables.events import last_seq, read_events

_FUNCTIONS = 5
_SAVES_PER_COMMIT, _SAVES_PER_VISIT = 100, 1000
# In each language, a file, and a function with gaps for its name, two expressions and its parameter.
_FORMS = {
    "py": ("%s", "def {}({p}):\n    total = {}\n    return {}\n"),
    "ts": ("%s", "export function {}({p}) {{\n  const total = {}\n  return {}\n}}\n"),
    "go": ("package m\n\n%s", "func {}({p} T) int {{\n\ttotal := {}\n\treturn {}\n}}\n"),
    "rs": ("%s", "fn {}({p}: T) -> u8 {{\n    let total = {};\n    {}\n}}\n"),
    "java": ("class M {\n%s}\n", "int {}(T {p}) {{\n    int total = {};\n    return {};\n}}\n"),
}
_FILES = len(_FORMS)
_PER_AGENT = "SELECT coalesce(max(n), 0) FROM (SELECT {} AS n FROM {} GROUP BY agent_id)"
_QUERIES = {
    "events": "SELECT count(*) FROM events",
    "inbox rows": _PER_AGENT.format("count(*)", "inbox"),
    "inbox row bytes": "SELECT coalesce(max(length(event)), 0) FROM inbox",
    "history": _PER_AGENT.format("count(*)", "history"),
    "bindings": _PER_AGENT.format("count(*)", "bindings WHERE NOT by_git AND first_after IS NULL"),
    "bindings for git": _PER_AGENT.format("count(*)", "bindings WHERE by_git OR first_after NOT NULL"),
    "unused sources": "SELECT count(*) FROM sources WHERE digest NOT IN (SELECT source_digest FROM files "
    "WHERE source_digest NOT NULL UNION SELECT source_digest FROM agent_code WHERE source_digest NOT NULL)",
    "noticed changes": "SELECT count(*) FROM noticed_changes",
    "unsearched files": "SELECT count(*) FROM unsearched_files",
    "unresolved bytes": "SELECT coalesce(sum(length(calls)), 0) FROM link_unresolved",
    "dismissals": "SELECT count(*) FROM dismissals",
    "test inputs": "SELECT count(*) FROM test_inputs",
    "outlines": "SELECT count(*) FROM outlines",
    "orphans": "SELECT count(*) FROM agents WHERE status = 'orphaned'",
}
LIMITS = {
    "memory KiB": 100 * 1024,
    "WAL KiB": 8 * 1024,
    "state.jsonl bytes": 4096,
    "inbox rows": 101,
    "inbox row bytes": 32 * 1024,
    "history": 500,
    "bindings": 256,
    "unused sources": 0,
    "noticed changes": 250,
    "unsearched files": _FILES,
    "unresolved bytes": 2048,
    "dismissals": 5,
    "test inputs": 100,
    "outlines": 5,
}
"""The inbox, history, bindings and state.jsonl are those of the agent that has the most."""


class _Module:
    """A file in which functions are edited, take names that were never used, and come and go."""

    def __init__(self, number, suffix):
        self.path, (self._file, self._function) = f"m{number}.{suffix}", _FORMS[suffix]
        self.functions = [[f"f{number}_{n}", f"word{number}_{n}", 0] for n in range(_FUNCTIONS)]
        self.regular, self.visitor = [f"regular{number}", f"regular{number}", 0], None

    def change(self, chance, save):
        function, roll = chance.choice(self.functions), chance.random()
        if roll < 0.6:
            function[2] = save
        elif roll < 0.8:
            function[0] = f"name{save}"
        elif self.visitor:
            self.visitor = None
        else:
            self.visitor = self.regular if roll < 0.9 else [f"visitor{save}", f"visitor{save}", save]

    def text(self):
        present = [*self.functions, *filter(None, [self.visitor])]
        parts = [
            (name, f"sum({word}.{word}_items) + {value}", f'{word}.{word}_scale(total, "{word}")', word)
            for name, word, value in present
        ]
        # The caller keeps calling a visitor that has left, which is a finding, and news for its inbox.
        self.called = self.visitor[0] if self.visitor else getattr(self, "called", "print")
        parts.append(("main", f"{self.called}(x)", f"{self.functions[0][0]}(x)", "x"))
        return self._file % "\n".join(self._function.format(*each, p=word) for *each, word in parts)


def soak(repo, saves, retention, report=lambda saves, sizes: None):
    """Each save waits for its event. The files are saved side by side. Raises AssertionError if a bound is passed."""
    chance, modules = random.Random(1), [_Module(*each) for each in enumerate(_FORMS)]
    for module in modules:
        repo.write(module.path, module.text())
    repo.write("listener.py", "x = 1\n")
    repo.write("test_m0.py", "import m0\n\ndef test_main():\n    assert m0.main\n")
    repo.commit()
    repo.run("subscribe", "add", "listener.py", "--path", "m*.*")
    samples = []
    with serving(repo, env={"REMORA_EVENT_RETENTION": str(retention)}) as daemon, repo.registry() as db:
        for done in range(_FILES, saves + 1, _FILES):
            seq = last_seq(db)
            for save, module in enumerate(modules, done):
                module.change(chance, save)
                os.replace(repo.write("draft", module.text()), repo.root / module.path)
            daemon.wait_for(lambda seq=seq: sum("changes" in event for event in read_events(db, seq)) >= _FILES)
            if done % _SAVES_PER_COMMIT == 0:
                repo.commit(f"Save {done}")
            if done % _SAVES_PER_VISIT == 0:
                _visit(repo)
            if done * 10 // saves > len(samples):
                samples.append(sizes := _sizes(repo, daemon, db))
                report(done, sizes)
                for name, limit in (LIMITS | {"events": retention}).items():
                    assert sizes[name] <= limit, f"{name}: {sizes[name]} after {done} saves"
        assert not daemon.said("keeps trying") and not daemon.said("could not be read")
        allowed, last = 1.1 * samples[len(samples) // 2 - 1]["memory KiB"], samples[-1]
        if last["memory KiB"] > allowed:
            _empty_caches(repo, daemon)
            report("emptied", emptied := _sizes(repo, daemon, db))
            assert emptied["memory KiB"] <= allowed, samples
    # A sample may fall within a pass, which has a few files open.
    assert last["open files"] <= min(sizes["open files"] for sizes in samples) + 5, samples
    return samples


def _empty_caches(repo, daemon):
    """The daemon does that after a large pass, and before its next. What then stays has leaked."""
    for path, count in (("large.py", 250), ("next.py", 1)):
        repo.write(path, "".join(f"def {path[:-3]}{n}(): return {n}\n" for n in range(count)))
        daemon.wait_for(lambda path=path: path in repo.ids())


def _visit(repo):
    """The user dismisses a finding, and runs the tests."""
    for finding in repo.json("check", status=None)[:1]:
        repo.run("dismiss", finding["finding_id"])
    repo.run("test", "--all")


def _sizes(repo, daemon, db):
    process, registry = Path(f"/proc/{daemon.pid}"), repo.project.registry_path
    return {
        "memory KiB": int(re.search(r"VmRSS:\s*(\d+)", (process / "status").read_text())[1]),
        "open files": len(os.listdir(process / "fd")),
        "WAL KiB": os.path.getsize(f"{registry}-wal") // 1024,
        "registry KiB": registry.stat().st_size // 1024,
        "past.db KiB": sum(path.stat().st_size for path in registry.parent.glob("past.db")) // 1024,
        "state.jsonl bytes": max(path.stat().st_size for path in registry.parent.glob("agents/*/*/state.jsonl")),
        **{name: db.execute(query).fetchone()[0] for name, query in _QUERIES.items()},
    }
