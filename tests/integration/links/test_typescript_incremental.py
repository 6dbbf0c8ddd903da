"""After any edits, TypeScript's links equal those of a fresh scan. LINK_SEEDS=200 tries more sequences of them."""

import json
import os
import random
import shutil
from contextlib import closing
from dataclasses import replace

import pytest

from remora.links import broken_calls
from remora.reconcile.reconciler import reconcile
from remora.registry.database import open_registry
from remora.registry.tables import link_store
from remora.registry.tables.agents import list_agents

MODULES = ["a.ts", "a.js", "a/index.ts", "b.ts", "c.ts", "p/src/a.ts", "p/src/index.ts", "p/b.ts"]
SPECIFIERS = ["./a", "./a", "./b", "./b.js", "./c", "../b", "../../c", "@/a", "@/b", "b", "pkg", "pkg/a", "#a"]
LINES = [
    "export function NAME() { return new Cart() }",
    "export function NAME(x: Cart) { x.NAME() }",
    "export const NAME = { NAME() {} }",
    "export default function NAME() {}",
    "export class Cart { NAME() {} }",
    "import { Cart as Base } from 'FROM'; export class Cart extends Base { constructor() { super() } }",
    "export * from 'FROM'",
    "export * from 'FROM'",
    "export * as NAME from 'FROM'",
    "export { NAME as NAME } from 'FROM'",
    "import { NAME as x } from 'FROM'; x(); x().NAME(); x.NAME()",
    "import * as m from 'FROM'; m.NAME(); new m.Cart().NAME(); m.default()",
    "module.exports = require('FROM')",
    "exports.NAME = () => {}",
    "declare module 'FROM' { function NAME(): void }",
]
CONFIGS = {
    "tsconfig.json": [
        {"extends": "./tsconfig.base.json"},
        {"compilerOptions": {"baseUrl": "."}},
        {"files": [], "references": [{"path": "./tsconfig.base.json"}]},
    ],
    "tsconfig.base.json": [{"compilerOptions": {"paths": {"@/*": [to]}}} for to in ("./*", "p/*", "p/src/*")],
    "p/tsconfig.json": [{}, {"extends": "../tsconfig.json"}],
    "package.json": [{"workspaces": ["*"]}, {"workspaces": ["p"], "imports": {"#a": "./b.js"}}],
    "p/package.json": [
        {"name": "pkg", "main": "dist/index.js"},
        {"name": "pkg", "exports": {".": "./b.ts", "./*": "./src/*.ts"}},
        {"name": "other"},
    ],
}


def text_for(path, old, chance):
    if path in CONFIGS:
        return json.dumps(chance.choice(CONFIGS[path]))[: -1 if chance.random() < 0.15 else None]
    lines = old.splitlines()
    if lines:
        lines.pop(chance.randrange(len(lines)))
    while len(lines) < 6:
        line = chance.choice(LINES[:-1] if path.endswith(".js") else LINES).replace("FROM", chance.choice(SPECIFIERS))
        while "NAME" in line:
            line = line.replace("NAME", chance.choice("fgh"), 1)
        lines.append(line + ";")
    return "\n".join(lines)


def observe(project, **options):
    """Make a pass. Returns the links, and the missing exports that depend neither on the past nor on a guess."""
    with closing(open_registry(project)) as db:
        assert not reconcile(project, db, cause="save", **options).failed
        links = set(link_store.incoming(db, [agent.fqn for agent in list_agents(db, "active")]))
        broken = broken_calls.current(db) + broken_calls.baseline(db)
    is_plain = "dist/" not in "".join(path.read_text() for path in project.root.glob("p/package.json"))
    return links, {(each.fqn, each.line) for each in broken if is_plain and "exists" not in each.message}


@pytest.mark.parametrize("seed", range(int(os.environ.get("LINK_SEEDS", "3"))))
def test_links_after_partial_passes_equal_those_of_a_fresh_scan(repo, tmp_path, seed):
    chance, fresh = random.Random(seed), replace(repo.project, state_dir=tmp_path / "fresh")
    texts, history = {}, set()
    paths = everything = [*MODULES, *CONFIGS]
    for step in range(20):
        for path in paths:
            if path in texts and chance.random() < 0.25:
                del texts[path]
                (repo.root / path).unlink()
            else:
                texts[path] = text_for(path, texts.get(path, ""), chance)
                repo.write(path, texts[path].encode())
        found = observe(repo.project, paths=paths)
        shutil.rmtree(fresh.state_dir, ignore_errors=True)
        assert found == observe(fresh), f"step {step} changed {paths}"
        history.add(frozenset(found[0]))
        paths = chance.sample(everything, chance.choice([1, 1, 2, 3]))
    assert len(history) > 3, "too few edits changed a link"
