#!/usr/bin/env python3
"""Check that this checkout reads Python files exactly as a release does, and compare their speeds.

Each file is read cold, again warm, and warm with its lines shifted and its path changed. Every field that the release
gives a node must be equal, and an agent's id is made from those. Exits with 1 if any differs.
"""

import argparse
import importlib
import pickle
import statistics
import subprocess
import sys
import time
from hashlib import sha256
from pathlib import Path

FIELDS = (
    "node_type name fqn file_path start_line end_line parent_fqn hash signature fingerprint source references error"
)
HERE = Path(__file__).resolve().parents[2]


def _versions(path: str, data: bytes) -> list[tuple[str, bytes]]:
    """As it is, twice, and then moved. The new lines go below any coding line."""
    lines = data.split(b"\n", 2)
    return [(path, data), (path, data), (f"moved/{path}", b"\n".join([*lines[:2], b"\n", *lines[2:]]))]


def _large_file(changed: int) -> bytes:
    """10,000 lines: 100 classes of 9 methods. Each value of `changed` edits one line, and shifts the lines below it."""
    method = (
        "    def step_{0}(self, rows: list[Row], limit={0}):\n        total = 0\n        for row in rows:\n"
        "            if row.size > limit and not self.skips(row):\n                total += weigh(row, scale={1})\n"
        "            else:\n                self.rest.append(row.name)\n        log.info('%s rows', len(rows))\n"
        "        self.total = total\n        return Result(total, self.rest)\n\n"
    )
    edit = f"{changed}" + "\n" * (changed % 2)
    return "".join(
        f"class Stage{c}(Base):\n" + "".join(method.format(m, edit if (c, m) == (50, 4) else c) for m in range(9))
        for c in range(100)
    ).encode()


def _serve(checkout: str, job: str) -> None:
    """Do one job with a checkout's parser, on the files that come on stdin."""
    sys.path.insert(0, f"{checkout}/src")
    has_languages = Path(checkout, "src/remora/languages").is_dir()
    parse = importlib.import_module("remora.languages" if has_languages else "remora.syntax").parse
    files = pickle.load(sys.stdin.buffer)

    def seconds(items: list[tuple[str, bytes]]) -> float:
        start = time.process_time()
        for path, data in items:
            parse(path, data)
        return time.process_time() - start

    def digest(path: str, data: bytes) -> tuple[int, bytes]:
        rows = [[getattr(node, field) for field in FIELDS.split()] for node in parse(path, data)]
        return len(rows), sha256(ascii(rows).encode()).digest()

    result: object
    if job == "read":
        result = []
        for file in files:
            if has_languages:
                importlib.import_module("remora.base.caches").empty_all()
            result.append([digest(*version) for version in _versions(*file)])
    elif job == "scan":
        result = seconds(files)
    else:
        result = statistics.median([seconds([("large.py", _large_file(edit))]) for edit in range(100, 112)][1:])
    pickle.dump(result, sys.stdout.buffer)


def _run(checkout: Path, job: str, files: list[tuple[str, bytes]]):  # type: ignore[no-untyped-def]
    command = [sys.executable, __file__, "--serve", str(checkout), job]
    return pickle.loads(subprocess.run(command, input=pickle.dumps(files), stdout=subprocess.PIPE, check=True).stdout)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path, metavar="RELEASE_CHECKOUT")
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER")
    parser.add_argument(
        "--time", type=int, default=0, metavar="RUNS", help="compare CPU time instead, the best of RUNS"
    )
    args = parser.parse_args()
    differences = 0
    for folder in args.folders:
        paths = [path.relative_to(folder) for path in sorted(folder.rglob("*.py")) if path.is_file()]
        files = [(path.as_posix(), (folder / path).read_bytes()) for path in paths if "site-packages" not in path.parts]
        if args.time:
            for job, label in (("scan", f"{folder}, cold"), ("edit", "one edit in 10,000 lines")):
                runs = [[_run(each, job, files) for each in (args.release, HERE)] for _ in range(args.time)]
                then, now = map(min, zip(*runs, strict=True))
                print(f"{label}: release {then:.3f} s, now {now:.3f} s ({now / then - 1:+.0%})")
            continue
        old, new = _run(args.release, "read", files), _run(HERE, "read", files)
        wrong = [
            f"{path} ({state})"
            for (path, _), before, after in zip(files, old, new, strict=True)
            for state, one, other in zip(("cold", "warm", "moved"), before, after, strict=True)
            if one != other
        ]
        nodes = sum(each[0][0] for each in old)
        print(*wrong, f"{folder}: {len(files)} files, {nodes} nodes, {len(wrong)} differences", sep="\n")
        differences += len(wrong)
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(_serve(*sys.argv[2:]) if sys.argv[1:2] == ["--serve"] else main())
