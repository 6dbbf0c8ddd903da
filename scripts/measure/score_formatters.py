"""How many fqns and hashes survive a formatter: `python scripts/measure/score_formatters.py PATH -- COMMAND...`.

The command runs in a copy of the project's source files, which lacks the project's own settings for the formatter.
`{files}` in it stands for all of their paths. It fails if less than `--least` percent of the hashes survive.

    score_formatters.py ../hono -- prettier --write --print-width 40 .
    score_formatters.py ../ripgrep -- rustfmt --edition 2021 --config max_width=60 {files}
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from remora import languages
from remora.base.nodes import TOKEN_SEPARATOR, CSTNode


def source_files(root: Path, wanted: list[str]) -> Iterator[str]:
    for folder, inner, names in os.walk(root):
        inner[:] = sorted(name for name in inner if name != "node_modules" and not name.startswith("."))
        for file in (Path(folder, name) for name in sorted(names)):
            if languages.is_source(file.name) and languages.of(file.name).name in wanted and not file.is_symlink():
                yield file.relative_to(root).as_posix()


def difference(old: CSTNode, new: CSTNode) -> str:
    before, after = (node.fingerprint.split(TOKEN_SEPARATOR) for node in (old, new))
    at = next((at for at, pair in enumerate(zip(before, after, strict=False)) if pair[0] != pair[1]), len(before))
    return " became ".join(repr(" ".join(tokens[max(at - 4, 0) : at + 5])) for tokens in (before, after))


def score(root: Path, copy: Path, paths: list[str]) -> float:
    """Print each loss and the totals. Returns the percentage of hashes that survive."""
    total = places = hashes = changed = 0
    for path in paths:
        before, after = (root / path).read_bytes(), (copy / path).read_bytes()
        old, new = languages.parse(path, before), languages.parse(path, after)
        if old[0].error:
            print(f"not counted  {path}: {old[0].error}")
            continue
        changed += before != after
        total += len(old)
        if new[0].error:
            print(f"now broken   {path} ({len(old)} nodes): {new[0].error}")
            continue
        by_fqn = {node.fqn: node for node in new}
        for node in old:
            now = by_fqn.get(node.fqn)
            places += now is not None
            hashes += now is not None and now.hash == node.hash
            if now is None:
                print(f"lost fqn     {node.fqn}")
            elif now.hash != node.hash:
                print(f"lost hash    {node.fqn}: {difference(node, now)}")
    if not changed:
        sys.exit("The command changed no file, so there is nothing to measure.")
    print(f"{changed} of {len(paths)} files changed. Of {total} files and definitions,", end=" ")
    print(f"{places} keep their fqn ({places / total:.2%}) and {hashes} their hash too ({hashes / total:.2%}).")
    return 100 * hashes / total


def main() -> None:
    names = [language.name for language in languages.LANGUAGES]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path", type=Path)
    parser.add_argument("--language", action="append", choices=names, help="repeatable; by default all but Python")
    parser.add_argument("--least", type=float, default=99.5)
    parser.add_argument("command", nargs="+")
    options = parser.parse_args()
    paths = list(source_files(options.path, options.language or [name for name in names if name != "python"]))
    with tempfile.TemporaryDirectory() as folder:
        for path in paths:
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(options.path / path, Path(folder, path))
        command = [part for word in options.command for part in (paths if word == "{files}" else [word])]
        if status := subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=False).returncode:
            print(f"The command's exit status was {status}. Files that it refused count as unchanged.")
        sys.exit(score(options.path, Path(folder), paths) < options.least)


if __name__ == "__main__":
    main()
