#!/usr/bin/env python3
"""Compare Remora's agents and call links with the TypeScript compiler's. See docs/measurements/accuracy.md."""

import argparse
import json
import shutil
import subprocess
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from benchmark.corpus import CACHE
from benchmark.scratch import Scratch, scratch, share
from remora import languages
from remora.base import fqns
from remora.links import broken_calls
from remora.reconcile.reconciler import reconcile
from remora.registry.tables import agents, link_store
from remora.registry.tables.agents import Agent

# For each path on stdin, its definitions and its calls. A place is [path, line, name].
_COMPILER = """
const ts = require(process.argv[1]), fs = require("fs"), paths = require("path");
const lineOf = (node) => node.getSourceFile().getLineAndCharacterOfPosition(node.getStart()).line + 1;
const isCode = (n) => n && (ts.isArrowFunction(n) || ts.isFunctionExpression(n) || ts.isClassExpression(n));
const declares = [ts.isFunctionDeclaration, ts.isMethodDeclaration, ts.isAccessor, ts.isClassDeclaration,
  ts.isInterfaceDeclaration, ts.isTypeAliasDeclaration, ts.isEnumDeclaration, ts.isConstructorDeclaration];
const binds = [ts.isVariableDeclaration, ts.isPropertyDeclaration, ts.isPropertyAssignment];
const isDefinition = (n) => declares.some((is) => is(n)) || (binds.some((is) => is(n)) && isCode(n.initializer));
const isTopLevelFunction = (n) => ts.isFunctionDeclaration(n) ? ts.isSourceFile(n.parent) : isDefinition(n) &&
  ts.isVariableDeclaration(n) && !ts.isClassExpression(n.initializer) && ts.isSourceFile(n.parent.parent.parent);

function place(node) {
  // The compiler names a function after the variable or property that it is bound to, but not after a class's field.
  if (isCode(node) && ts.isPropertyDeclaration(node.parent)) node = node.parent;
  const name = ts.isConstructorDeclaration(node) ? null : ts.getNameOfDeclaration(node);
  const text = name?.text ?? (ts.isConstructorDeclaration(node) ? "constructor" : name ? "" : "default");
  return [paths.relative(".", node.getSourceFile().fileName), lineOf(name ?? node), text];
}
function callee(node) {
  if (ts.isCallExpression(node) || ts.isNewExpression(node) || ts.isDecorator(node)) return node.expression;
  return ts.isJsxOpeningLikeElement(node) ? node.tagName : ts.isTaggedTemplateExpression(node) ? node.tag : null;
}
function site(checker, node, called) {
  called = ts.skipOuterExpressions(called);
  if (ts.isPropertyAccessExpression(called) && /^(call|apply)$/.test(called.name.text)) called = called.expression;
  const name = ts.isPropertyAccessExpression(called) ? called.name : called;
  let symbol = checker.getSymbolAtLocation(name);
  if (symbol && symbol.flags & ts.SymbolFlags.Alias) symbol = checker.getAliasedSymbol(symbol);
  const named = symbol?.declarations ?? [], type = checker.getTypeAtLocation(called);
  const signatures = [...type.getCallSignatures(), ...type.getConstructSignatures()];
  const typed = [...(type.symbol?.declarations ?? []), ...signatures.flatMap((each) => each.declaration ?? [])];
  return {line: lineOf(name), name: name.text ?? "", named: named.map(place), typed: typed.map(place),
    top: named.filter(isTopLevelFunction).map(place), is_untyped: !!(type.flags & ts.TypeFlags.Any),
    constructs: ts.isNewExpression(node) || called.kind === ts.SyntaxKind.SuperKeyword};
}
function optionsOf(config) {
  const host = {...ts.sys, onUnRecoverableConfigFileDiagnostic() {}};
  const own = (config && ts.getParsedCommandLineOfConfigFile(config, {}, host)?.options) || {};
  return {...own, allowJs: true, noEmit: true, types: [], jsx: ts.JsxEmit.Preserve, target: ts.ScriptTarget.ESNext,
    module: ts.ModuleKind.Preserve, moduleResolution: ts.ModuleResolutionKind.Bundler};
}
const groups = new Map(), answers = {};
for (const path of JSON.parse(fs.readFileSync(0, "utf8"))) {
  const config = ts.findConfigFile(paths.dirname(paths.resolve(path)), ts.sys.fileExists);
  groups.set(config, [...(groups.get(config) ?? []), path]);
}
for (const [config, files] of groups) {
  const program = ts.createProgram(files, optionsOf(config)), checker = program.getTypeChecker();
  for (const path of files) {
    const answer = (answers[path] = {definitions: [], sites: []});
    (function visit(node) {
      if (isDefinition(node) && (node.name?.text || ts.isConstructorDeclaration(node)))
        answer.definitions.push(place(node));
      if (callee(node)) answer.sites.push(site(checker, node, callee(node)));
      ts.forEachChild(node, visit);
    })(program.getSourceFile(path));
  }
}
console.log(JSON.stringify(answers));
"""


def link_packages(root: Path) -> None:
    """Put the project's own packages in `node_modules`, as an install would, so that the compiler finds them."""
    for manifest in sorted(root.glob("*/**/package.json"), key=lambda path: (len(path.parts), path)):
        with suppress(ValueError, KeyError, FileExistsError):
            link = root / "node_modules" / json.loads(manifest.read_bytes())["name"]
            if link.resolve().is_relative_to(root / "node_modules"):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(manifest.parent)


def ask_compiler(root: Path, paths: list[str]) -> dict[str, dict]:
    folder = CACHE / "typescript"
    if not (package := folder / "node_modules/typescript").exists():
        subprocess.run(["npm", "install", "--ignore-scripts", "--prefix", folder, "typescript@5"], check=True)
    command = ["node", "--max-old-space-size=4096", "-e", _COMPILER, package]
    return json.loads(subprocess.check_output(command, cwd=root, input=json.dumps(paths), text=True))


class Score:
    def __init__(self, work: Scratch) -> None:
        self.counts: Counter[str] = Counter()
        self.disagreements: list[str] = []
        self.agents: dict[str, list[Agent]] = defaultdict(list)
        for agent in agents.list_agents(work.db, "active"):
            if languages.of(agent.file_path).family == "typescript":
                self.agents[agent.file_path].append(agent)
        self.callees: dict[str, set[str]] = defaultdict(set)
        for path in self.agents:
            for target, sources in link_store.outgoing(work.db, path):
                for scope in (scope for scope, kinds in sources.items() if "c" in kinds):
                    self.callees[fqns.join(path, scope)].add(fqns.without_ordinals(target))

    def at(self, places: list[list]) -> set[str]:
        """The agents that stand for these declarations."""
        return {
            fqns.without_ordinals(agent.fqn)
            for path, line, name in places
            for agent in self.agents.get(path, ())
            if unquote(agent.name) == name and agent.start_line <= line <= agent.end_line
        }

    def callers(self, path: str, line: int) -> list[str]:
        """The innermost agent around a line, and any that shares the line with it."""
        around = [each for each in self.agents[path] if each.start_line <= line <= each.end_line]
        whole = [each for each in around if each.start_line < line < each.end_line or each.node_type == "file"]
        innermost = max(whole, key=lambda each: (each.start_line, len(each.fqn)))
        return [innermost.fqn, *(each.fqn for each in around if each not in whole)]

    def count(self, what: str, is_good: bool, complaint: str) -> None:
        self.counts[what] += 1
        self.counts[f"good {what}"] += is_good
        self.disagreements += [] if is_good or not complaint else [complaint]

    def add(self, path: str, answer: dict) -> None:
        for place in answer["definitions"]:
            self.count("definitions", bool(self.at([place])), "no agent {}:{} {}".format(*place))
        confirmed, unanswered = defaultdict(set), defaultdict(set)
        for site in answer["sites"]:
            callers, named = self.callers(path, site["line"]), self.at(site["named"])
            linked = {target for caller in callers for target in self.callees[caller]}
            for caller in callers:
                confirmed[caller] |= named | self.at(site["typed"])
                if site["is_untyped"] and not named:
                    unanswered[caller] |= {site["name"], "constructor"} if site["constructs"] else {site["name"]}
            if any(each[0] in self.agents for each in site["top"]):
                self.count("top-level", bool(named & linked), f"missed {path}:{site['line']} {site['name']}")
            if named:
                self.count("sites", bool(named & linked), "")
        for agent in self.agents[path]:
            for target in self.callees[agent.fqn]:
                if target not in confirmed[agent.fqn] and fqns.last_name(target) in unanswered[agent.fqn]:
                    self.counts["unanswered"] += 1
                else:
                    self.count("links", target in confirmed[agent.fqn], f"wrong {agent.fqn} -> {target}")

    def share(self, what: str) -> str:
        return share(self.counts[f"good {what}"], self.counts[what])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--misses", action="store_true", help="list each disagreement")
    options = parser.parse_args()
    with scratch() as work:
        left_out = shutil.ignore_patterns(".git", ".remora", "node_modules")
        shutil.copytree(options.path, work.project.root, symlinks=True, ignore=left_out, dirs_exist_ok=True)
        reconcile(work.project, work.db, cause="start-up")
        score = Score(work)
        broken = broken_calls.current(work.db) + broken_calls.baseline(work.db)
        link_packages(work.project.root)
        for path, answer in ask_compiler(work.project.root, list(score.agents)).items():
            score.add(path, answer)
    for line in sorted(score.disagreements) if options.misses else ():
        print(line)
    print(f"Files with an agent: {len(score.agents)}")
    print(f"Definitions that are agents: {score.share('definitions')}")
    print(f"Precision: {score.share('links')}; {score.counts['unanswered']} links where the compiler has no answer")
    print(f"Recall: {score.share('top-level')} of calls to top-level functions, {score.share('sites')} of all calls")
    print(f"Broken calls, hidden ones included: {len(broken)}")
    for each in broken:
        print(f"  {each.file_path}:{each.line} {each.message}")


if __name__ == "__main__":
    main()
