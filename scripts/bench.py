#!/usr/bin/env python3
"""Measure this checkout's remora and two peers, through their commands. docs/performance.md gives the method."""

import argparse
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().with_name("measure")))
from benchmark import codegraph, corpus, peer, scenarios
from benchmark.project import BenchmarkError

_CHECKOUT = Path(__file__).resolve().parents[1]
_PYTHON = _CHECKOUT / ".venv/bin/python"


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    sections = [*scenarios.SECTIONS, *(["idle"] if sys.platform == "linux" else [])]
    parser.add_argument("--only", nargs="+", choices=sections, default=sections, help="these sections (default: all)")
    parser.add_argument("--runs", type=_positive, default=5, help="runs of a quick command (default: %(default)s)")
    parser.add_argument("--saves", type=_positive, default=100, help="saves beside the daemon (default: %(default)s)")
    parser.add_argument("--idle", type=_positive, default=150, help="least seconds of idling (default: %(default)s)")
    parser.add_argument("--json", action="store_true", help="print JSON, with every sample")
    parser.add_argument("--keep", action="store_true", help="keep the projects, which can take minutes to delete")
    return parser.parse_args()


def _measure(options: argparse.Namespace, scratch: Path) -> dict:
    subprocess.run([_CHECKOUT / "scripts/setup", "--no-dev"], check=True)
    subprocess.run([_PYTHON, "-m", "compileall", "-q", _CHECKOUT / "src"], stdout=sys.stderr, check=True)
    version = subprocess.check_output([_PYTHON, "--version"], text=True).split()[1]
    load = os.getloadavg()[0]
    source = corpus.fetch("django", corpus.DJANGO)
    programs = (_PYTHON.with_name("remora"), peer.install(_PYTHON, version) if "peer" in options.only else None)
    figures, began = [], time.monotonic()
    run = scenarios.Run(source, scratch, *programs, options.runs, options.saves, options.idle)
    scenarios.warm_up(run)
    for section, figure in _figures(run, options.only):
        figures.append(found := asdict(figure))
        print(f"{time.monotonic() - began:4.0f} s {section}: {figure.name}: {_shown(found)}", file=sys.stderr)
    return {
        "corpus": f"Django {corpus.DJANGO}",
        **run.sizes,
        "machine": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {version}",
        "load": round(load, 2),
        "figures": figures,
    }


def _figures(run: scenarios.Run, wanted: list[str]) -> Iterator[tuple[str, scenarios.Figure]]:
    # Idling takes minutes and next to no CPU, so it goes on beside the other sections.
    with scenarios.idle_daemon(run) if "idle" in wanted else nullcontext(()) as idle:
        for name, section in scenarios.SECTIONS.items():
            if name in wanted:
                yield from ((name, figure) for figure in section(run))
        yield from (("idle", figure) for figure in idle)


def _shown(figure: dict) -> str:
    value = figure["value"]
    return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f} {figure['unit']}"


def _table(result: dict) -> str:
    tools = [
        {each["name"]: each for each in result["figures"] if each["peer"] == name}
        for name in ("", codegraph.NAME, peer.NAME)
    ]
    size = ": {files:,} files, {agents:,} agents".format(**result) if "agents" in result else ""
    lines = [
        f"{result['corpus']}{size}. {result['machine']}. Load average at the start: {result['load']}.",
        "",
        f"| Measure | Remora | {codegraph.NAME} {codegraph.VERSION} | {peer.NAME} {peer.VERSION} | Ratio | Samples |",
        "|---|--:|--:|--:|---|--:|",
    ]
    for name in {name: None for tool in tools for name in tool}:
        row = own, *others = [tool.get(name) for tool in tools]
        ratio = ""
        if own and any(others):
            ratio = f"{min(each['value'] for each in others if each) / own['value']:.1f} times as fast"
        elif own and (base := tools[0].get(own["base"])):
            ratio = f"{own['value'] / base['value']:.1f} times {'a first `apply`' if own['unit'] == 's' else 'a save'}"
        samples = ", ".join(str(len(each["samples"])) for each in row if each)
        lines.append(f"| {' | '.join([name, *(_shown(each) if each else '' for each in row), ratio, samples])} |")
    return "\n".join(lines)


def main() -> None:
    options = _options()
    corpus.CACHE.mkdir(parents=True, exist_ok=True)
    # Beside the cache, since the system's temporary folder is often held in memory.
    scratch = Path(tempfile.mkdtemp(dir=corpus.CACHE, prefix="run-"))
    try:
        result = _measure(options, scratch)
        print(json.dumps(result, indent=2) if options.json else _table(result), flush=True)
    except (BenchmarkError, subprocess.CalledProcessError) as error:
        sys.exit(f"The benchmark stopped. {error}")
    finally:
        print(f"{'Keeping' if options.keep else 'Deleting'} {scratch}", file=sys.stderr)
        if not options.keep:
            shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
