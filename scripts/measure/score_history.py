#!/usr/bin/env python3
"""Score `remora why` and `git log -L` on labelled function histories. Run it with .venv/bin/python.

scripts/measure/history_labels/README.md gives the format of the labels and the meaning of the figures.
"""

import argparse
import json
import re
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmark.commits import clone_of
from benchmark.scratch import share
from remora.operations import agents
from remora.operations.why import why
from remora.project import Project, open_project


def git(*args: object) -> str:
    return subprocess.run(["git", *map(str, args)], check=True, capture_output=True).stdout.decode(errors="replace")


def checkout(clone: Path, head: str, folder: Path) -> Project:
    if not folder.exists():
        git("clone", "--quiet", "--shared", "--no-checkout", clone, folder)
    git("-C", folder, "checkout", "--quiet", "--detach", head)
    return open_project(folder)


def by_lines(project: Project, fqn: str) -> set[str]:
    code = agents.show(project, fqn)
    lines = f"-L{code['start_line']},{code['end_line']}:{code['file_path']}"
    return set(re.findall(r"(?m)^\0([0-9a-f]+)$", git("-C", project.root, "log", "--format=%x00%H", lines)))


def tally(found: set[str], labels: dict[str, bool]) -> Counter[str]:
    real = {commit for commit, is_cosmetic in labels.items() if not is_cosmetic}
    right = len(found & labels.keys())
    return Counter(labels=len(labels), found=len(found), right=right, real=len(real), real_right=len(found & real))


def figures(counts: Counter[str]) -> str:
    return (
        f"recall {share(counts['right'], counts['labels']):<16} "
        f"less cosmetic {share(counts['real_right'], counts['real']):<16} "
        f"precision {share(counts['right'], counts['found'])}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", nargs="+", type=Path, metavar="LABELS.json")
    parser.add_argument("--clones", required=True, help="a folder of clones, or a pattern: DIR/{owner}/{name}")
    parser.add_argument("--misses", action="store_true", help="list each function, miss and wrong commit")
    options = parser.parse_args()
    ours, theirs, marks = Counter[str](), Counter[str](), Counter[bool]()
    with tempfile.TemporaryDirectory(prefix="remora-score-") as scratch:
        for case in [case for path in options.labels for case in json.loads(path.read_bytes())]:
            project = checkout(clone_of(case["repo"], options.clones), case["head"], Path(scratch, case["repo"]))
            labels = {each["commit"]: each["cosmetic"] for each in case["commits"]}
            theirs += tally(by_lines(project, case["fqn"]), labels)
            start = time.monotonic()
            found = {each["commit"]: each for each in why(project, case["fqn"])["commits"]}
            ours += (counts := tally(set(found), labels))
            marks.update((found[each]["kinds"] == ["cosmetic"]) == labels[each] for each in found.keys() & labels)
            if options.misses:
                print(f"{case['fqn']}  {figures(counts)}  {time.monotonic() - start:.1f} s")
                for commit in labels.keys() - found.keys():
                    print(f"  missed {commit[:10]}{' (cosmetic)' if labels[commit] else ''}")
                for commit in found.keys() - labels.keys():
                    print(f"  wrong  {commit[:10]} {found[commit]['kinds']} {found[commit]['fqn']}")
    print(f"remora why  {figures(ours)}; rightly marked cosmetic or not: {share(marks[True], marks.total())}")
    print(f"git log -L  {figures(theirs)}")


if __name__ == "__main__":
    main()
