#!/usr/bin/env python3
"""Time the choice of tests in a made-up project of 10,000 tests and 1,000 files. See docs/measurements/costs.md."""

import compileall
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MODULES, FUNCTIONS, TESTS = 500, 10, 20


def make(root: Path) -> None:
    """Each module calls into two earlier ones, so that a test runs some dozens of functions."""
    chance = random.Random(1)
    for folder in ("app", "tests"):
        (root / folder).mkdir()
        (root / folder / "__init__.py").touch()
    for number in range(MODULES):
        lower = sorted({chance.randrange(number // 2 + 1) for _ in range(2)}) if number else []
        code = [f"from app import m{each}" for each in lower]
        for at in range(FUNCTIONS):
            calls = [f"m{each}.f{chance.randrange(FUNCTIONS)}(x)" for each in lower]
            code.append(f"def f{at}(x):\n    return {' + '.join([*calls, f'x * {number * FUNCTIONS + at}'])}")
        (root / f"app/m{number}.py").write_text("\n".join(code) + "\n")
        tests = [f"def test_{at}():\n    assert m{number}.f{at % FUNCTIONS}({at}) >= 0" for at in range(TESTS)]
        (root / f"tests/test_m{number}.py").write_text("\n".join([f"from app import m{number}", *tests]) + "\n")


def until_chosen(root: Path, *args: str) -> float:
    """From the command's start until it says what it chose."""
    began = time.perf_counter()
    argv = [sys.executable, "-m", "remora", "test", *args]
    with subprocess.Popen(argv, cwd=root, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        reason, seconds = process.stderr.readline().strip(), time.perf_counter() - began
    print(f"{seconds:.2f} s, and {time.perf_counter() - began:.2f} s in all: {reason}", flush=True)
    return seconds


if __name__ == "__main__":
    compileall.compile_dir(Path(__file__).parents[2] / "src", quiet=1)  # An installed program has its bytecode.
    with tempfile.TemporaryDirectory() as name:
        project = Path(name)
        make(project)
        until_chosen(project, "--all")
        unchanged, edited = [until_chosen(project) for _ in range(5)], []
        for module in range(200, 205):
            file = project / f"app/m{module}.py"
            file.write_text(file.read_text().replace("return ", "return 1 + ", 1))
            edited.append(until_chosen(project))
        print(f"No change: {statistics.median(unchanged):.2f} s. One edit: {statistics.median(edited):.2f} s.")
