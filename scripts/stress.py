#!/usr/bin/env python3
"""The long versions of the reliability tests. See docs/measurements/reliability.md."""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/helpers"))

from fuzz_seeds import SEEDS
from support import Repo

_CHECKOUT = Path(__file__).resolve().parents[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("soak", help="save under a daemon").add_argument("--saves", type=int, default=20_000)
    commands.add_parser("writers", help="write from eight sides").add_argument("--each", type=int, default=50)
    fuzz = commands.add_parser("fuzz", help="run atheris on these targets, or on all")
    fuzz.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(SEEDS))
    fuzz.add_argument("--seconds", type=int, default=20, help="of CPU time for each")
    crashes = commands.add_parser("crashes", help="kill commands and the daemon at random")
    crashes.add_argument("--kills", type=int, default=450)
    crashes.add_argument("--seed", type=int, default=1)
    stateful = commands.add_parser("stateful", help="compare random histories with a fresh scan")
    stateful.add_argument("--histories", type=int, default=120)
    options = parser.parse_args()
    if options.command == "fuzz" and (unknown := set(options.targets) - SEEDS.keys()):
        fuzz.error(f"no such target: {', '.join(sorted(unknown))}")
    if options.command == "crashes":
        sys.exit(run_tests(["reliability/test_crashes.py"], CRASH_KILLS=options.kills, CRASH_SEED=options.seed))
    if options.command == "stateful":
        tests = ["reliability/test_stateful.py", "links/test_typescript_incremental.py"]
        sys.exit(run_tests(tests, STATEFUL_HISTORIES=options.histories, LINK_SEEDS=options.histories // 2))
    if Path(sys.prefix).resolve() != (_CHECKOUT / ".venv").resolve():
        restart_in_venv(*(["--group", "fuzz"] if options.command == "fuzz" else []))
    in_memory = options.command == "fuzz" and os.access("/dev/shm", os.W_OK)
    with tempfile.TemporaryDirectory(prefix="remora-stress-", dir="/dev/shm" if in_memory else None) as scratch:
        new_repo = partial(isolated_repo, Path(scratch).resolve())
        if options.command == "soak":
            from soak import soak

            soak(new_repo("soak"), options.saves, 10_000, lambda saves, sizes: print(saves, sizes, flush=True))
        elif options.command == "writers":
            from writers import write_side_by_side

            print(write_side_by_side(new_repo("writers"), options.each))
        else:
            from fuzzing import fuzz_with_atheris

            sys.exit(fuzz_with_atheris(new_repo, options.targets or SEEDS, options.seconds))


def restart_in_venv(*setup_options: str) -> None:
    if status := subprocess.call([_CHECKOUT / "scripts/setup", *setup_options]):
        sys.exit(status)
    python = _CHECKOUT / ".venv/bin/python"
    os.execv(python, [python, *sys.argv])


def run_tests(tests: list[str], **variables: int) -> int:
    options = ["--numprocesses=0", "--timeout=0", "--quiet", "--capture=no"]
    options += [f"tests/integration/{test}" for test in tests]
    env = os.environ | {key: str(value) for key, value in variables.items()}
    return subprocess.call([_CHECKOUT / "scripts/test", *options], cwd=_CHECKOUT, env=env)


def isolated_repo(scratch: Path, folder: str) -> Repo:
    for name in [name for name in os.environ if name.startswith(("REMORA_", "XDG_", "GIT_"))]:
        del os.environ[name]
    os.environ["HOME"] = str(scratch)
    repo = Repo(scratch / folder / "project")
    repo.git("init", "-q")
    repo.git("config", "user.name", "Test")
    repo.git("config", "user.email", "test@example.invalid")
    return repo


if __name__ == "__main__":
    main()
