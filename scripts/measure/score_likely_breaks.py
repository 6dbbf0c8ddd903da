#!/usr/bin/env python3
"""Replay commits, whole and with one file held back, and list the warnings. See docs/measurements/accuracy.md."""

import argparse
import random
import re
import sqlite3
import subprocess
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from remora import languages
from remora.breaks import likely
from remora.links import broken_calls
from remora.project import Project, open_project
from remora.reconcile import reconciler, replay
from remora.registry import database
from remora.registry.tables import broken_call_store

DEFINITION = re.compile(
    r"(?m)^(?:\s*(?:export |async )*(?:def|class|function|interface) |(?:export )?const |\s*self\.(?=\w+ =)"
    r"|(?:    )?(?=\w+(?::[^=,\n]+)?(?: = .*[^,])?$))(\w{4,})"
)
PROSE = (".md", ".rst", ".lock", ".po")


def git(root: Path, *args: str) -> str:
    return subprocess.run(["git", *args], cwd=root, check=True, capture_output=True).stdout.decode(errors="replace")


def removed_lines(root: Path, commit: str) -> dict[str, dict[int, str]]:
    """The lines that the commit changed or removed, in each file that it did not add, move or delete."""
    found: dict[str, dict[int, str]] = {}
    lines, number = {}, 0
    for line in git(root, "diff", "-U0", "--diff-filter=M", f"{commit}^", commit).split("\n"):
        if line.startswith("--- a/"):
            lines = found.setdefault(line[6:], {})
        elif hunk := re.match(r"@@ -(\d+)", line):
            number = int(hunk[1])
        elif line.startswith("-"):
            lines[number] = line[1:]
            number += 1
    return {path: lines for path, lines in found.items() if lines and not path.endswith(PROSE)}


def followers(root: Path, commit: str, removed: dict[str, dict[int, str]]) -> list[str]:
    """Found without Remora: the files that stopped using a name which another file defined, and none has any more."""
    texts = {path: "\n".join(lines.values()) for path, lines in removed.items()}
    defined = {path: set(DEFINITION.findall(text)) for path, text in texts.items() if languages.is_source(path)}
    found = set()
    for name in set().union(*defined.values()):
        users = [path for path, text in texts.items() if re.search(rf"\b{name}\b", text)]
        if users := [path for path in users if name not in defined.get(path, ())]:
            others = [":!*migrations*", ":!*alembic*", *(f":!*{suffix}" for suffix in PROSE)]
            if subprocess.run(["git", "grep", "-qw", name, commit, "--", *others], cwd=root, check=False).returncode:
                found.update(users)
    return sorted(found)


def forward(project: Project, db: sqlite3.Connection) -> list[likely.LikelyBreak]:
    broken_call_store.set_baseline(db)
    replay.forward(project, db)
    return likely.current(project, db)


def hold_back(project: Project, db: sqlite3.Connection, commit: str, counts: Counter[str]) -> list[likely.LikelyBreak]:
    """The warnings in the file that is held back: a follower if there is one, or else any that the commit changed."""
    root, removed = project.root, removed_lines(project.root, commit)
    if len(removed) < 2:
        return []
    following = followers(root, commit, removed)
    path = random.Random(commit).choice(following or sorted(removed))
    git(root, "checkout", "-q", f"{commit}^", "--", path)
    with closing(database.copy_in_memory(db)) as copy:
        warnings = forward(project, copy)
        counts["commits with a file held back"] += 1
        if following:
            if any(each.file_path == path for each in warnings):
                outcome = "likely-break"
            elif any(each.file_path == path for each in broken_calls.current(copy)):
                outcome = "broken-call"
            else:
                outcome = "named as not looked for" if likely.not_looked_for(project, copy) else "missed"
            counts[f"followers: {outcome}"] += 1
            print(f"{commit[:8]} follower {path}: {outcome}")
    git(root, "checkout", "-q", commit, "--", path)
    confirmed = [each for each in warnings if each.file_path == path and each.line in removed[path]]
    counts["held back: warnings on a line that the commit changed"] += len(confirmed)
    return [each for each in warnings if each not in confirmed]


def score(source: Path, tip: str, most: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "clone")
        git(Path(folder), "clone", "-q", "--shared", "--no-checkout", str(source.resolve()), "clone")
        first, *commits = git(root, "rev-list", "--first-parent", f"-{most + 1}", "--reverse", tip).split()
        git(root, "checkout", "-q", first)
        project, counts = open_project(root), Counter(commits=len(commits))
        with closing(database.open_registry(project)) as stored:
            reconciler.reconcile(project, stored, cause="start-up")
            db = database.copy_in_memory(stored)
        for commit in commits:
            git(root, "checkout", "-q", "--force", commit)
            held = hold_back(project, db, commit, counts)
            whole = forward(project, db)
            counts["whole: commits with a warning"] += bool(whole)
            for label, warnings in (("whole", whole), ("held back", [each for each in held if each not in whole])):
                counts[f"{label}: warnings to label"] += len(warnings)
                for each in warnings:
                    print(f"{commit[:8]} {label}: {each.file_path}:{each.line}: {each.message}", flush=True)
    print(*(f"{count:6} {what}" for what, count in sorted(counts.items())), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--tip", default="HEAD", help="the last commit to replay")
    parser.add_argument("--commits", type=int, default=300)
    options = parser.parse_args()
    score(options.repository, options.tip, options.commits)
