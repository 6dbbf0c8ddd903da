#!/usr/bin/env python3
"""Make random functions raise, and score the tests that Remora and pytest-testmon choose.

See docs/measurements/accuracy.md.

The project is a scratch clone, which this changes and resets. Its `.venv` has it installed in editable mode, with its
tests' dependencies and pytest-testmon.
"""

import argparse
import ast
import compileall
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

REMORA = (sys.executable, "-m", "remora")
GO_ON = "--continue-on-collection-errors"


class Project:
    def __init__(self, root: Path, scratch: Path) -> None:
        self.root, self.state, self.kept = root, scratch / "state", scratch / "kept"
        self.pytest = (str(root / ".venv/bin/python"), "-m", "pytest")
        self.env = os.environ | {
            "REMORA_STATE_DIR": str(self.state / "remora"),
            "TESTMON_DATAFILE": str(self.state / "testmon"),
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        self.state.mkdir()
        self.every = self.listed(self.run(*self.pytest, "--co", "-q"))

    def run(self, *argv: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(argv, cwd=self.root, env=self.env, capture_output=True, text=True, timeout=180)

    def seconds(self, *argv: str) -> float:
        began = time.perf_counter()
        self.run(*argv)
        return time.perf_counter() - began

    def listed(self, done: subprocess.CompletedProcess[str]) -> set[str]:
        return {line for line in done.stdout.splitlines() if re.match(r"[\w/.-]+::", line)}

    def in_broken_files(self, done: subprocess.CompletedProcess[str]) -> set[str]:
        """A file that cannot be collected fails all its tests, and a runner that cannot start fails every one."""
        if "while loading conftest" in done.stderr or "INTERNALERROR" in done.stdout:
            return self.every
        paths = re.findall(r"(?m)^ERROR ([^\s:]+)(?: - .*)?$", done.stdout)
        return {each for each in self.every for path in paths if each.startswith((f"{path}::", f"{path}/"))}

    def failing(self) -> set[str]:
        done = self.run(*self.pytest, "-q", "--tb=no", "-rfE", GO_ON)
        lines = re.findall(r"(?m)^(?:FAILED|ERROR) (.*)", done.stdout)
        named = {line[: found.start()] for line in lines for found in re.finditer(" - |$", line)}
        return (named & self.every) | self.in_broken_files(done)

    def chosen(self, *argv: str) -> set[str]:
        """The record is put back afterwards."""
        databases = [*self.state.glob("testmon*"), *self.state.glob("remora/swarm_state.db*")]
        self.kept.mkdir(exist_ok=True)
        for each in databases:
            shutil.copy(each, self.kept)
        done = self.run(*argv, "--co", "-q", "-rE", GO_ON)
        for each in self.state.glob("testmon*"):
            each.unlink()
        for each in databases:
            shutil.copy(self.kept / each.name, each)
        return self.listed(done) | self.in_broken_files(done)


def functions(root: Path, package: str) -> list[tuple[Path, ast.FunctionDef | ast.AsyncFunctionDef]]:
    """Those whose body has lines of its own, less the stubs."""
    return [
        (file, node)
        for file in sorted((root / package).rglob("*.py"))
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        if node.body[0].lineno > node.lineno and ast.unparse(node.body[-1]) != "..."
    ]


def make_raise(file: Path, function: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    first = function.body[0]
    line = min(each.lineno for each in (first, *getattr(first, "decorator_list", ())))
    lines = file.read_text().split("\n")
    lines.insert(line - 1, " " * first.col_offset + "raise SystemError('on purpose')")
    file.write_text("\n".join(lines))


def record(project: Project, runs: int) -> None:
    project.run(*REMORA, "apply")
    commands = {
        "pytest alone": project.pytest,
        "Remora": (*REMORA, "test", "--all"),
        "testmon": (*project.pytest, "--testmon-noselect"),
    }
    samples = [{name: project.seconds(*argv) for name, argv in commands.items()} for _ in range(runs)]
    for name in commands:
        print(f"Whole suite, {name}: {statistics.median(each[name] for each in samples):.1f} s", flush=True)


def score(project: Project, package: str, count: int, seed: int) -> None:
    tools = {"Remora": (*REMORA, "test", "--"), "testmon": (*project.pytest, "--testmon", "--testmon-nocollect")}
    before, totals = project.failing(), Counter[str]()
    for file, function in random.Random(seed).sample(functions(project.root, package), count):
        make_raise(file, function)
        try:
            failing = project.failing() - before
            chosen = {tool: project.chosen(*argv) - before for tool, argv in tools.items()}
        except subprocess.TimeoutExpired:
            print(f"{file.name}:{function.lineno} {function.name}: left out, since the suite hangs")
            continue
        finally:
            project.run("git", "checkout", "-q", "--", str(file))
        totals.update(functions=1, failing=len(failing))
        for tool, tests in chosen.items():
            totals[tool, "found"] += len(tests & failing)
            totals[tool, "beyond"] += len(tests - failing)
            totals[tool, "unnoticed"] += bool(failing) and not tests & failing
        shown = "; ".join(
            f"{tool} chose {len(tests)} and missed {len(failing - tests)}" for tool, tests in chosen.items()
        )
        print(f"{file.name}:{function.lineno} {function.name}: {len(failing)} fail; {shown}", flush=True)
    size = len(project.every)
    print(f"{size} tests, {len(before)} failing already; {totals['functions']} functions, {totals['failing']} failures")
    for tool in tools:
        found, beyond = totals[tool, "found"] / totals["failing"], totals[tool, "beyond"] / totals["functions"] / size
        print(
            f"{tool}: {found:.1%} of failures, {totals[tool, 'unnoticed']} unnoticed, {100 * beyond:.1f} points beyond"
        )


def move(project: Project, path: str) -> None:
    """Move a module and rename its functions. Then, with no run between, ask for each function's tests."""
    file = project.root / path
    names = {each.name for each in ast.parse(file.read_bytes()).body if isinstance(each, ast.FunctionDef)}

    def tests_of(fqn: str) -> list[str]:
        return json.loads(project.run(*REMORA, "impact", fqn, "--json").stdout)["test_ids"]

    before = {name: set(tests_of(f"{path}::{name}")) for name in names}
    moved = file.rename(file.with_stem(f"{file.stem}_moved"))
    for each in map(project.root.joinpath, project.run("git", "ls-files", "*.py").stdout.splitlines()):
        each = moved if each == file else each
        text = re.sub(rf"\.{file.stem} import\b", f".{moved.stem} import", each.read_text())
        each.write_text(re.sub(rf"\b({'|'.join(names)})\b", r"\1_renamed", text))
    after = {name: set(tests_of(f"{moved.relative_to(project.root)}::{name}_renamed")) for name in names}
    moved.unlink()
    project.run("git", "checkout", "-q", "--", ".")
    had, kept = sum(map(len, before.values())), sum(len(before[name] & after[name]) for name in names)
    added = sum(len(after[name] - before[name]) for name in names)
    print(f"After moving {path} and renaming {len(names)} functions: {kept} of {had} tests kept, {added} added")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("package", help="the folder whose functions are drawn, such as src/flask")
    parser.add_argument("--functions", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3, help="of the whole suite, for the times")
    parser.add_argument("--move", metavar="PATH", help="also move this module, and rename its functions")
    options = parser.parse_args()
    compileall.compile_dir(Path(__file__).parents[2] / "src", quiet=1)  # An installed program has its bytecode.
    with tempfile.TemporaryDirectory() as folder:
        subject = Project(options.project.resolve(), Path(folder))
        record(subject, options.runs)
        if options.move:
            move(subject, options.move)
        if options.functions:
            score(subject, options.package, options.functions, options.seed)
