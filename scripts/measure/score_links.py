#!/usr/bin/env python3
"""Compare Remora's call links with jedi's answers. docs/measurements/accuracy.md gives the method and how to run it."""

import argparse
import ast
import random
import re
from collections import Counter
from pathlib import Path

import jedi

from benchmark import calls
from benchmark.corpus import fetch
from benchmark.scratch import scratch, share

PACKAGES = ["rich==13.9.4", "werkzeug==3.1.3"]


def _plain(fqn: str) -> str:
    """Overloads and other definitions that share a name count as one."""
    return re.sub(r"#\d+", "", fqn)


def _ask(script: jedi.Script, line: int, column: int, places: dict[tuple[Path, int], calls.Code]) -> set[str] | None:
    """The package's definitions that jedi gives for a called name. Empty if it is foreign, and None for no answer."""
    names = [*script.goto(line, column, follow_imports=True), *script.infer(line, column)]
    names = [name for name in names if name.type in ("function", "class")]
    found = [places.get((name.module_path, name.line)) for name in names]
    return {_plain(code.agent.fqn) for code in found if code} if names else None


def score(requirement: str, size: int, seed: int) -> tuple[Counter[str], list[str]]:
    counts: Counter[str] = Counter()
    disagreements = []
    with scratch() as work:
        work.load(fetch(*requirement.split("==")))
        root, everything = work.project.root, calls.read(work)
        project, environment = jedi.Project(root), jedi.InterpreterEnvironment()
        places = {(root / c.agent.file_path, c.node.lineno): c for c in everything.values() if c.owner}
        callers = [code for _, code in sorted(everything.items()) if code.calls]
        random.Random(seed).shuffle(callers)
        for caller in callers:
            if counts["sites"] >= size:
                break
            path = root / caller.agent.file_path
            script, lines = jedi.Script(path=path, project=project, environment=environment), path.read_bytes()
            linked = {_plain(fqn): everything[fqn].agent.name for fqn in caller.callees}
            confirmed, unanswered = set(), set()
            for call in calls.named_calls(caller):
                name, line = calls.last_name(call.func), call.func.end_lineno
                column = len(lines.splitlines()[line - 1][: call.func.end_col_offset].decode()) - 1
                answer = _ask(script, line, column, places)
                counts["sites"] += 1
                if answer is None:
                    unanswered.add(name)
                elif answer:
                    confirmed |= answer
                    counts["resolved"] += 1
                    if answer & linked.keys():
                        counts["recalled"] += 1
                    else:
                        where = f"{caller.agent.file_path}:{line}"
                        disagreements.append(f"missed {where} {ast.unparse(call.func)}: {', '.join(sorted(answer))}")
            for fqn, name in linked.items():
                if name in ("__init__", "__call__"):
                    counts["implied"] += 1
                elif fqn in confirmed:
                    counts["right"] += 1
                elif name in unanswered:
                    counts["unanswered"] += 1
                else:
                    counts["wrong"] += 1
                    disagreements.append(f"wrong {caller.agent.fqn} (line {caller.agent.start_line}) -> {fqn}")
    return counts, sorted(disagreements)


def _figures(counts: Counter[str]) -> str:
    return (
        f"{counts['sites']} call sites: precision {share(counts['right'], counts['right'] + counts['wrong'])}, "
        f"recall {share(counts['recalled'], counts['resolved'])}; "
        f"links not judged: {counts['implied']} to __init__ or __call__, {counts['unanswered']} unanswered by jedi"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packages", nargs="*", default=PACKAGES, metavar="NAME==VERSION")
    parser.add_argument("--sites", type=int, default=2000, help="call sites to sample in each package")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--misses", action="store_true", help="list each disagreement")
    options = parser.parse_args()
    total: Counter[str] = Counter()
    for requirement in options.packages:
        counts, disagreements = score(requirement, options.sites, options.seed)
        total += counts
        print(f"{requirement}, {_figures(counts)}", *(disagreements if options.misses else ()), sep="\n  ", flush=True)
    print(f"All, {_figures(total)}")


if __name__ == "__main__":
    main()
