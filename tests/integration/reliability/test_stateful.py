"""Whatever happens to a project, its agents are those of a fresh scan. `scripts/stress.py stateful` runs longer."""

import ast
import json
import os
import posixpath
import re
import shutil
import tempfile
from collections import Counter
from pathlib import Path

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from remora.folders.paths import get_agent_state_path
from remora.reconcile.reconciler import reconcile
from remora.registry.database import open_registry
from remora.registry.tables import agents, events, link_store
from support import Repo
from trees import PATHS, Tree

HISTORIES = int(os.environ.get("STATEFUL_HISTORIES", "8"))
TYPO = "def (\n"

numbers = st.integers(0, 59)
paths = st.sampled_from(PATHS)
# A watcher names the files or their folders, or has heard of only some so far. A sweep names none.
passes = st.sampled_from(["files", "files", "folders", "some", "sweep", "restart", "none"])


def pick(items, number):
    return sorted(items)[number % len(items)]


def parses(text):
    try:
        return bool(ast.parse(text))
    except SyntaxError:
        return False


def picture(project, db):
    """The active agents, their links and their folders, with each id replaced by its fqn."""
    everyone = agents.list_agents(db)
    fqns = {agent.agent_id: agent.fqn for agent in everyone if agent.status == "active"}
    assert len(set(fqns.values())) == len(fqns), "two agents share a place"
    found = {}
    for agent in everyone:
        path = get_agent_state_path(project.state_dir, agent.agent_id)
        assert sorted(os.listdir(path.parent)) == ["state.jsonl", "workspace.db"]
        state = json.loads(path.read_bytes().splitlines()[-1])
        assert (state["agent_id"], state["status"]) == (agent.agent_id, agent.status)
        if agent.status == "active":
            # Only these tell of the past. The checksum covers the ids in `connections`.
            state = {key: value for key, value in state.items() if key not in ("last_updated", "aliases", "checksum")}
            state["connections"] = {name: fqns[target] for name, target in state["connections"].items()}
            for source, record in (("registry", agent.to_json()), ("state.jsonl", state)):
                parent = record["parent_id"] and fqns[record["parent_id"]]
                found[agent.fqn, source] = record | {"agent_id": None, "parent_id": parent}
    return found | {(source, target): sorted(kinds) for target, source, kinds in link_store.incoming(db, fqns.values())}


class Life(RuleBasedStateMachine):
    """`seen` is each file as the last pass over it found it, and `good` the last such text that parsed."""

    def __init__(self, scratch, tally):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp(dir=scratch))
        self.tally = tally
        self.repo = Repo(self.folder / "project")
        self.repo.git("init", "-q", "-b", "main")
        self.project = self.repo.project
        self.db = open_registry(self.project)
        self.disk, self.seen, self.good = {}, {}, {}
        self.commits = []
        self.fresh = (None, None)

    def teardown(self):
        self.db.close()
        shutil.rmtree(self.folder)

    @initialize(seed=st.integers(0, 2**16))
    def begin(self, seed):
        self.tree = Tree(seed)
        for path, text in sorted(self.tree.texts().items())[:5]:
            self.write(path, text)
        self.commit("none")
        reconcile(self.project, self.db, cause="start-up")
        self.seen, self.good = dict(self.disk), dict(self.disk)
        self.tally["histories"] += 1

    def write(self, path, text):
        self.repo.write(path, text.encode())
        self.disk[path] = text

    def statements(self, path):
        return re.split(r"(?m)^(?=\S)", self.disk.get(path, ""))

    def new_statement(self):
        return "".join(word for _, word in self.tree.statement()) + "\n"

    has_files = precondition(lambda self: self.disk)

    @rule(path=paths, then=passes)
    def create_or_overwrite(self, path, then):
        self.write(path, "".join(self.new_statement() for _ in range(3)))
        self.follow("edits", then)

    @has_files
    @rule(file=numbers, at=numbers, how=st.sampled_from(["add", "replace", "drop", "shift", "touch"]), then=passes)
    def edit(self, file, at, how, then):
        statements = self.statements(path := pick(self.disk, file))
        at %= len(statements)
        old, new = statements[at], self.new_statement()
        statements[at] = {"add": new + old, "replace": new, "drop": "", "shift": f"# Why.\n\n{old}", "touch": old}[how]
        self.write(path, "".join(statements))
        self.follow("edits", then)

    @has_files
    @rule(file=numbers, names=st.sampled_from(["fg", "gh", "AB", "BC", "mn"]), everywhere=st.booleans(), then=passes)
    def rename_or_swap_names(self, file, names, everywhere, then):
        for path in list(self.disk) if everywhere else [pick(self.disk, file)]:
            self.write(path, re.sub(rf"\b[{names}]\b", lambda name: names.replace(name[0], ""), self.disk[path]))
        self.follow("renames", then)

    @has_files
    @rule(file=numbers, at=numbers, to=paths, is_copy=st.booleans(), then=passes)
    def move_or_copy_code(self, file, at, to, is_copy, then):
        statements = self.statements(path := pick(self.disk, file))
        moved = statements.pop(at % len(statements))
        if not is_copy:
            self.write(path, "".join(statements))
        self.write(to, self.disk.get(to, "") + moved)
        self.follow("moves", then)

    @has_files
    @rule(file=numbers, to=paths, then=passes)
    def move_file(self, file, to, then):
        path = pick(self.disk, file)
        os.renames(self.repo.root / path, self.repo.root / to)
        self.disk[to] = self.disk.pop(path)
        self.follow("moves", then)

    @rule(folders=st.permutations(["a", "p", "t", "src"]), then=passes)
    def move_folder(self, folders, then):
        present = [name for name in folders if (self.repo.root / name).is_dir()]
        if absent := [name for name in folders if name not in present]:
            for name in present[:1]:
                os.rename(self.repo.root / name, self.repo.root / absent[0])
        self.read_disk()
        self.follow("moves", then)

    @has_files
    @rule(file=numbers, with_folder=st.booleans(), then=passes)
    def delete(self, file, with_folder, then):
        path = self.repo.root / pick(self.disk, file)
        if with_folder and path.parent != self.repo.root:
            shutil.rmtree(path.parent)
        else:
            path.unlink()
        self.read_disk()
        self.follow("deletions", then)

    @has_files
    @rule(file=numbers, then=passes)
    def break_or_mend(self, file, then):
        text = self.disk[path := pick(self.disk, file)]
        self.write(path, text.replace(TYPO, "") if TYPO in text else self.new_statement() + text + TYPO)
        self.follow("broken or mended saves", then)

    @rule(then=passes)
    def commit(self, then):
        self.repo.commit(f"number {len(self.commits)}")
        self.commits.append(f"version-{len(self.commits)}")
        self.repo.git("branch", self.commits[-1])
        self.follow("commits", then)

    @rule(commit=numbers, then=passes)
    def check_out(self, commit, then):
        self.repo.git("checkout", "-q", "--force", pick(self.commits, commit))
        self.read_disk()
        self.follow("checkouts", then)

    def read_disk(self):
        self.disk = {
            path.relative_to(self.repo.root).as_posix(): path.read_text() for path in self.repo.root.rglob("*.py")
        }

    def follow(self, kind, how):
        """Make a pass, and check all that it leaves. With "none", the changes pile up."""
        self.tally[kind] += 1
        if how == "none":
            return
        changed = sorted(path for path in self.disk | self.seen if self.disk.get(path) != self.seen.get(path))
        changed = changed[::2] if how == "some" else changed
        named = {"files": changed, "some": changed, "folders": [posixpath.dirname(path) or path for path in changed]}
        if how == "restart":
            self.db.close()
            self.db = open_registry(self.project)
        seq, before = events.last_seq(self.db), self.versions()
        report = reconcile(
            self.project, self.db, paths=named.get(how), cause="start-up" if how == "restart" else "save"
        )
        assert not report.failed
        self.tally["restarts" if how == "restart" else "full passes" if how == "sweep" else "partial passes"] += 1
        self.expect(changed)
        assert picture(self.project, self.db) == self.fresh_picture()
        self.check_events(seq, changed, before)

    def expect(self, changed):
        gone = [path for path in changed if path not in self.disk]
        # A broken file that moves takes its last good text along.
        carried = {self.seen[path]: self.good.get(path) for path in gone}
        for path in changed:
            if path in gone:
                del self.seen[path]
                self.good.pop(path, None)
                continue
            text = self.seen[path] = self.disk[path]
            if parses(text):
                self.good[path] = text
            elif path not in self.good and (old := carried.pop(text, None)) is not None:
                self.good[path] = old

    def fresh_picture(self):
        if self.fresh[0] != self.good:
            fresh = Repo(self.folder / "fresh")
            for path, text in self.good.items():
                fresh.write(path, text.encode())
            with fresh.registry() as db:
                reconcile(fresh.project, db, cause="start-up")
                self.fresh = (dict(self.good), picture(fresh.project, db))
            shutil.rmtree(fresh.root)
        return self.fresh[1]

    def versions(self):
        active = agents.list_agents(self.db, "active")
        return {each.agent_id: (each.fqn, each.hash, each.start_line, each.end_line) for each in active}

    def check_events(self, seq, changed, before):
        news = [each for each in events.read_events(self.db, seq) if each["type"] == "ContentChangedEvent"]
        named = [event["path"] for event in news]
        # A file that moved is one change, under its new path.
        moved_away = {event.get("old_path") for event in news} - self.seen.keys()
        after = self.versions()
        aliases = self.db.execute("SELECT alias_id, agent_id FROM aliases")
        merged = {alias: elder for alias, elder in aliases if alias in before}
        # Code that was pasted earlier and is cut now has moved, which is news of the file that it was pasted into.
        entered = {after[elder][0].partition("::")[0] for elder in merged.values()}
        assert sorted(named) == sorted((set(changed) - moved_away) | entered)
        differing = [each for each in (before | after).keys() - merged.keys() if before.get(each) != after.get(each)]
        assert sorted(change["agent_id"] for event in news for change in event["changes"]) == sorted(differing)
        self.tally["events"] += len(news)


def test_agents_links_folders_and_events_follow_any_history(scratch):
    tally = Counter()
    run_state_machine_as_test(
        lambda: Life(scratch, tally),
        settings=settings(
            max_examples=HISTORIES,
            stateful_step_count=30,
            derandomize=True,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
    print("\n" + ", ".join(f"{count:,} {kind}" for kind, count in tally.items()))
    assert len(tally) == 12, "some kind of step was never taken"
