"""After any edits, links equal those of a fresh scan. LINK_SEEDS=200 tries more sequences of them."""

import json
import os
import shutil
from contextlib import closing
from dataclasses import replace

import pytest

from remora.folders.paths import get_agent_state_path
from remora.links import broken_calls
from remora.reconcile.reconciler import reconcile
from remora.registry.database import open_registry
from remora.registry.tables import link_store
from remora.registry.tables.agents import list_agents
from trees import Tree


def observe(project, **options):
    """Make a pass. Returns the links, the connections in each state.jsonl, and the calls with wrong arguments."""
    with closing(open_registry(project)) as db:
        assert not reconcile(project, db, cause="save", **options).failed
        ids = {agent.fqn: agent.agent_id for agent in list_agents(db, "active")}
        found = {(source, target, "".join(sorted(kinds))) for target, source, kinds in link_store.incoming(db, ids)}
        # Where a missing name is reported depends on what used to be there, which a fresh scan cannot know.
        broken = {(p.fqn, p.line) for p in broken_calls.current(db) + broken_calls.baseline(db) if " pass" in p.message}
    connected = set()
    for fqn, agent_id in ids.items():
        state = json.loads(get_agent_state_path(project.state_dir, agent_id).read_bytes().splitlines()[-1])
        assert state["connections"] == {target: ids.get(target) for target in state["connections"]}, fqn
        connected |= {(fqn, target) for target in state["connections"]}
    assert connected == {(source, target) for source, target, _ in found}
    return found, broken


@pytest.mark.parametrize("seed", range(int(os.environ.get("LINK_SEEDS", "4"))))
def test_links_after_partial_passes_equal_those_of_a_fresh_scan(repo, tmp_path, seed):
    tree, project = Tree(seed), repo.project
    fresh = replace(project, state_dir=tmp_path / "fresh")
    written, history = {}, []
    for step in range(25):
        texts = tree.texts()
        paths = sorted(path for path in texts | written if texts.get(path) != written.get(path))
        for path in paths:
            if path in texts:
                repo.write(path, texts[path].encode())
            else:
                (repo.root / path).unlink()
        found, broken = observe(project, paths=paths)
        shutil.rmtree(fresh.state_dir, ignore_errors=True)
        expected, expected_broken = observe(fresh)
        assert found == expected, f"step {step} changed {paths}"
        assert broken == expected_broken, f"step {step} changed {paths}"
        written = texts
        history.append(frozenset(found))
        for _ in range(tree.random.choice([1, 1, 2, 4])):
            tree.edit()
    assert len(set(history)) > 8, "too few edits changed a link"
