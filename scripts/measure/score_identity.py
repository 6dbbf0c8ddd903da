#!/usr/bin/env python3
"""Score how well agents follow their code through commits, or between releases. Run it with .venv/bin/python.

scripts/measure/identity_labels/README.md gives the format of the labels and the meaning of the figures.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from benchmark.commits import changed_files
from benchmark.corpus import fetch
from benchmark.scratch import scratch, share
from remora.registry.tables.agents import list_agents


class LabelError(Exception):
    """The labels do not fit the code, so there is no figure."""


@dataclass(frozen=True)
class Outcome:
    """Where a labelled agent should be and where it is. None stands for orphaned."""

    old: str
    expected: str | None
    found: str | None


def title(pair: dict) -> str:
    return ("{repo} {commit:.10}" if "commit" in pair else "{package} {old} to {new}").format(**pair)


def judge(pair: dict, before: Mapping[str, str], after: Mapping[str, str]) -> list[Outcome]:
    """`before` and `after` are the active agents' ids by fqn."""
    labels = [(same["old"], same["new"]) for same in pair["same"]] + [(old, None) for old in pair["gone"]]
    unknown = [old for old, _ in labels if old not in before] + [new for _, new in labels if new and new not in after]
    if unknown:
        raise LabelError(f"{pair.get('package') or title(pair)} has no {', '.join(unknown)}.")
    places = {agent_id: fqn for fqn, agent_id in after.items()}
    return [Outcome(old, new, places.get(before[old])) for old, new in labels]


def figures(outcomes: list[Outcome]) -> str:
    same = sum(each.expected is not None for each in outcomes)
    links = sum(each.found is not None for each in outcomes)
    right = sum(each.found is not None and each.found == each.expected for each in outcomes)
    return f"recall {share(right, same):<18} precision {share(right, links)}"


def misses(outcomes: list[Outcome]) -> list[str]:
    return [
        f"  {'wrong link' if each.found else 'missed'}: {each.old}\n"
        f"    should be {each.expected or 'orphaned'}\n    is        {each.found or 'orphaned'}"
        for each in outcomes
        if each.found != each.expected
    ]


def ids_after_each(trees: list[Path]) -> list[dict[str, str]]:
    found = []
    with scratch() as work:
        for tree in trees:
            work.load(tree)
            found.append({agent.fqn: agent.agent_id for agent in list_agents(work.db, "active")})
    return found


def ids_around(pair: dict, clones: str | None) -> list[dict[str, str]]:
    """The ids before and after a commit, in a project of the files that it changed, or those of two releases."""
    if "commit" not in pair:
        return ids_after_each([fetch(pair["package"], pair[side]) for side in ("old", "new")])
    if clones is None:
        raise LabelError("Labels of commits need --clones.")
    owner, name = pair["repo"].split("/")
    clone = Path(clones.format(owner=owner, name=name)) if "{" in clones else Path(clones, name)
    with tempfile.TemporaryDirectory(prefix="remora-score-") as folder:
        trees = [Path(folder, side) for side in ("old", "new")]
        for tree, files in zip(trees, changed_files(clone, pair["commit"]), strict=True):
            tree.mkdir()
            for path, data in files.items():
                (tree / path).parent.mkdir(parents=True, exist_ok=True)
                (tree / path).write_bytes(data)
        return ids_after_each(trees)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", nargs="+", type=Path, metavar="LABELS.json")
    parser.add_argument("--clones", help="a folder with a clone of each repository, or a pattern: DIR/{owner}/{name}")
    parser.add_argument("--misses", action="store_true", help="list each miss and each wrong link")
    options = parser.parse_args()
    everything = []
    try:
        for pair in [pair for path in options.labels for pair in json.loads(path.read_bytes())]:
            outcomes = judge(pair, *ids_around(pair, options.clones))
            everything += outcomes
            print(f"{title(pair):<40} {figures(outcomes)}", flush=True)
            for line in misses(outcomes) if options.misses else ():
                print(line)
    except (LabelError, OSError, json.JSONDecodeError, subprocess.CalledProcessError) as error:
        sys.exit(f"Scoring stopped. {error}")
    print(f"{'All':<40} {figures(everything)}")


if __name__ == "__main__":
    main()
