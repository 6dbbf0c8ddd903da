#!/usr/bin/env python3
"""Time `remora lsp` on a clone of a repository, through a real client. Run it with .venv/bin/python."""

import argparse
import asyncio
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable
from pathlib import Path

from lsprotocol.types import Position

from remora.operations import notes
from remora.operations.agents import list_agents
from remora.project import open_project

sys.path.append(str(Path(__file__).parents[2] / "tests/helpers"))
from editors import editing


async def milliseconds(work: Awaitable[object]) -> float:
    start = time.monotonic()
    await work
    return 1000 * (time.monotonic() - start)


def report(title: str, times: list[float]) -> None:
    print(
        f"{title:<44} median {statistics.median(times):.0f} ms, worst of {len(times)} {max(times):.0f} ms", flush=True
    )


async def measure(root: Path, path: str) -> None:
    project = open_project(root)
    notes.guard(project, path, "Measured")
    methods = list_agents(project, node_types=("method",), path=path)
    async with editing(root) as editor:
        editor.type(path)
        text = editor.texts[path]
        lines = text.split("\n")
        places = [
            next(
                Position(at, lines[at].index(each["name"]))
                for at in range(each["start_line"] - 1, each["end_line"])
                if f"def {each['name']}" in lines[at]
            )
            for each in random.Random(1).sample(methods, 20)
        ]
        await editor.lenses(path)
        report("A hover, with no history read", [await milliseconds(editor.hover(path, each)) for each in places])
        for each in places:
            while "being read" in await editor.hover(path, each):
                await asyncio.sleep(0.2)
        report("A hover, once its commits are read", [await milliseconds(editor.hover(path, each)) for each in places])
        report("Lenses", [await milliseconds(editor.lenses(path)) for _ in range(10)])
        times = []
        for number in range(10):
            editor.type(path, f"{text}MEASURED = {number}\n")
            times.append(await milliseconds(editor.until(lambda: editor.marks(path))))
            editor.type(path, text)
            await editor.marked(path)
        report("From a keystroke to a guard's warning", times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("file", help="a Python file in it, with twenty methods or more")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="remora-bench-") as scratch:
        subprocess.run(["git", "clone", "--quiet", "--shared", options.repository, f"{scratch}/clone"], check=True)
        asyncio.run(measure(Path(scratch, "clone").resolve(), options.file))


if __name__ == "__main__":
    main()
