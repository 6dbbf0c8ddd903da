#!/usr/bin/env python3
"""Count the characters and calls that ten questions take over MCP, and with grep and sed. Run it with .venv/bin/python.

It takes clones of pallets/flask and immerjs/immer, works in clones of its own, and runs none of their code. The shell
is given the benefit of the doubt: it searches only `src` unless tests are asked for, and its ranges are exact. Over MCP
the first call has only a `ref`. While the answer is missing, the sections that `cut` names are asked for.
"""

import argparse
import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from mcp import Client, StdioServerParameters

COMMITS = {"flask": "2ac89889", "immer": "061c242"}


class Question(NamedTuple):
    repository: str
    text: str
    ref: str
    commands: list[str]
    code: str = ""
    """`path:first-last`. The answer must have each of these lines."""
    places: str = ""
    """`path:line,line ...`. The answer must have each path, and each line's number before its text."""
    words: tuple[str, ...] = ()
    sections: tuple[str, ...] = ("source", "call_sites", "possible_call_sites")


QUESTIONS = [
    Question(
        "flask",
        "What does `get_debug_flag` do, and who calls it?",
        "get_debug_flag",
        ["grep -rnw get_debug_flag src", "sed -n 28,33p src/flask/helpers.py"],
        "src/flask/helpers.py:28-33",
        "src/flask/app.py:714 src/flask/cli.py:369,973 src/flask/sansio/app.py:492",
    ),
    Question(
        "flask",
        "Which calls must change if `ensure_sync` takes another argument?",
        "Flask.ensure_sync",
        ["grep -rn 'ensure_sync(' src"],
        places="src/flask/app.py:616,863,895,946,990,1387,1408,1413,1446,1474 src/flask/ctx.py:204 "
        "src/flask/views.py:110,116,191",
        sections=("call_sites", "possible_call_sites"),
    ),
    Question(
        "flask",
        "How does `find_best_app` choose, who calls it, and what tests it?",
        "find_best_app",
        ["grep -rn find_best_app src tests", "sed -n 41,91p src/flask/cli.py"],
        "src/flask/cli.py:41-91",
        "src/flask/cli.py:262",
        ("test_find_best_app",),
        ("source", "call_sites", "tests"),
    ),
    Question(
        "flask",
        "Which loaders does `Config` have, and where?",
        "src/flask/config.py::Config",
        ["grep -n 'class \\|def ' src/flask/config.py"],
        words=tuple(
            rf"\b{line}\b.*def from_{name}"
            for line, name in zip(
                (102, 126, 187, 218, 256, 304),
                ("envvar", "prefixed_env", "pyfile", "object", "file", "mapping"),
                strict=True,
            )
        ),
        sections=("outline",),
    ),
    Question(
        "flask",
        "How does `make_response` convert a view's result?",
        "Flask.make_response",
        ["grep -rn 'def make_response' src", "sed -n 1224,1364p src/flask/app.py"],
        "src/flask/app.py:1224-1364",
        sections=("source",),
    ),
    Question(
        "flask",
        "What does `_find_error_handler` do, who calls it, and what last changed it?",
        "_find_error_handler",
        [
            "grep -rnw _find_error_handler src",
            "sed -n 865,888p src/flask/sansio/app.py",
            "git log -3 -s --format='%h %as %s' -L 865,888:src/flask/sansio/app.py",
        ],
        "src/flask/sansio/app.py:865-888",
        "src/flask/app.py:860,890,943",
        ("LAST",),
        ("source", "call_sites", "reasons"),
    ),
    Question(
        "immer",
        "What does `shallowCopy` do, and what does each caller pass as `strict`?",
        "shallowCopy",
        ["grep -rnw shallowCopy src", "sed -n 200,244p src/utils/common.ts", "sed -n 354,357p src/core/proxy.ts"],
        "src/utils/common.ts:200-244 src/core/proxy.ts:355-356",
        "src/core/current.ts:30,33 src/core/proxy.ts:354",
    ),
    Question(
        "immer",
        "What does `markChanged` do, and who calls it?",
        "markChanged",
        ["grep -rnw markChanged src", "sed -n 340,347p src/core/proxy.ts"],
        "src/core/proxy.ts:340-347",
        "src/core/proxy.ts:198,222 src/plugins/arrayMethods.ts:190 src/plugins/mapset.ts:69,86,101,249,264,278",
    ),
    Question(
        "immer",
        "What does `createProxy` do, who calls it, and what does its callee `createProxyProxy` take?",
        "createProxy",
        [
            "grep -rnw createProxy src",
            "sed -n 234,273p src/core/immerClass.ts",
            "grep -rh -A3 'function createProxyProxy' src",
        ],
        "src/core/immerClass.ts:234-273 src/core/proxy.ts:58-59",
        "src/core/immerClass.ts:107,156 src/core/proxy.ts:157 src/plugins/mapset.ts:128,329",
        sections=("source", "call_sites", "callee_signatures"),
    ),
    Question(
        "immer",
        "Which lines must change if `revokeScope` is renamed?",
        "revokeScope",
        ["grep -rnw revokeScope src __tests__"],
        "src/core/scope.ts:74-74",
        "src/core/finalize.ts:16,34,56 src/core/immerClass.ts:20,114",
        sections=("call_sites", "other_uses", "mentions"),
    ),
]


def shell(root: Path, command: str) -> str:
    return subprocess.run(command, shell=True, cwd=root, capture_output=True, text=True, check=True).stdout


def wanted(root: Path, question: Question) -> Iterator[str]:
    """Patterns, all of which an answer must match."""
    for path, span in (each.split(":") for each in question.code.split()):
        first, last = map(int, span.split("-"))
        yield from (re.escape(line.strip()) for line in (root / path).read_text().split("\n")[first - 1 : last])
    for path, numbers in (each.split(":") for each in question.places.split()):
        lines = (root / path).read_text().split("\n")
        yield re.escape(path)
        yield from (rf"\b{at}:\s*{re.escape(lines[int(at) - 1].strip())}" for at in numbers.split(","))
    for word in question.words:
        yield shell(root, question.commands[-1])[:7] if word == "LAST" else word


def texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from (text for pair in value.items() for each in pair for text in texts(each))
    elif isinstance(value, list):
        yield from (text for each in value for text in texts(each))
    else:
        yield str(value)


async def over_mcp(client: Client, question: Question, patterns: list[str]) -> tuple[list[str], bool]:
    answers: list[str] = []

    async def ask(**arguments: object) -> str:
        result = await client.call_tool("context", {"ref": question.ref, **arguments})
        if result.is_error:
            sys.exit(result.content[0].text)
        answers.append(result.content[0].text)
        return json.loads(answers[-1]).get("cut", "")

    def is_answered() -> bool:
        text = "\n".join(texts(list(map(json.loads, answers))))
        return all(re.search(pattern, text) for pattern in patterns)

    cut = await ask()
    for section in question.sections:
        more = re.search(rf"\b{section} (\d+) of", cut)
        while more and not is_answered():
            more = re.search(r"offset=(\d+)", await ask(section=section, offset=int(more[1])))
    return answers, is_answered()


async def measure(name: str, root: Path) -> list[list[int]]:
    rows = []
    server = StdioServerParameters(command=sys.executable, args=["-m", "remora", "mcp"], cwd=root, env={**os.environ})
    async with Client(server) as client:
        for question in (each for each in QUESTIONS if each.repository == name):
            await client.call_tool("why", {"ref": question.ref})  # Reads the history, as a daemon would have.
            patterns = list(wanted(root, question))
            answers, is_answered = await over_mcp(client, question, patterns)
            outputs = [shell(root, command) for command in question.commands]
            is_found = all(re.search(pattern, "".join(outputs)) for pattern in patterns)
            with_cat = dict.fromkeys(re.sub(r"^sed -n \S+", "cat", command) for command in question.commands)
            whole = [shell(root, command) for command in with_cat]
            row = [len(answers), len("".join(answers)), len(outputs), len("".join(outputs)), len("".join(whole))]
            lacking = [way for way, has in (("MCP", is_answered), ("shell", is_found)) if not has]
            print(f"| {question.text} | {cells(row)} |", *(f"{way} LACKS THE ANSWER" for way in lacking))
            rows.append([*row, len(lacking)])
    return rows


def cells(row: list[int]) -> str:
    return " | ".join(f"{each:,}" for each in row)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in COMMITS:
        parser.add_argument(name, type=Path, help=f"a clone that has the commit {COMMITS[name]}")
    clones = vars(parser.parse_args())
    print("| Question | MCP calls | MCP characters | Shell calls | `grep` and `sed` | `grep` and `cat` |")
    print("|---|--:|--:|--:|--:|--:|")
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, commit in COMMITS.items():
            root = Path(folder, name)
            subprocess.run(["git", "clone", "-q", "--no-checkout", clones[name], root], check=True)
            subprocess.run(["git", "checkout", "-q", commit], cwd=root, check=True)
            rows += asyncio.run(measure(name, root))
    *totals, lacking = map(sum, zip(*rows, strict=True))
    print(f"| All | {cells(totals)} |")
    return 1 if lacking else 0


if __name__ == "__main__":
    sys.exit(main())
