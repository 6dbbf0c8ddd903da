"""Running a checker in a copy of the repository, so that nothing leads it back to the work tree."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from remora.base.regular_files import read_or_empty
from remora.checkers import running
from remora.project import Project, git

SEARCH_PATHS = ("PYTHONPATH", "MYPYPATH", "NODE_PATH", "GOWORK")
_SETTINGS = (".toml", ".ini", ".cfg", ".json")


def run(project: Project, words: Sequence[str], copy: Path, moved: Mapping[str, str]) -> running.Run:
    """`copy` is the project's root in the copy. `moved` has the path there of each file that has since moved."""
    top, copied_top = git.top_level(project.root), git.top_level(copy)
    assert top and copied_top

    def translated(text: str) -> str:
        return re.sub(re.escape(str(top)) + r"(?![\w.-])", lambda _: str(copied_top), text)

    # Such as `mypy_path` or pyright's `extraPaths`. Writing through a link could reach the work tree.
    for file in copy.iterdir():
        text = os.fsdecode(read_or_empty(file, follow=False)) if file.suffix in _SETTINGS else ""
        if str(top) in text and str(copied_top) not in text:
            file.unlink()
            file.write_bytes(os.fsencode(translated(text)))
    env = running.environment(project)
    # An editable install is a line in a .pth file. PYTHONPATH comes before those.
    installed = [
        line
        for folder in site_packages(words, project.root, env)
        for file in sorted(folder.glob("*.pth"))
        for line in os.fsdecode(read_or_empty(file)).splitlines()
        if Path(line).is_relative_to(top)
    ]
    if installed:
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [env.get("PYTHONPATH"), *installed]))
    env |= {name: translated(env[name]) for name in SEARCH_PATHS if name in env}
    # `uv run` would install the copy into the project's environment, in place of the work tree.
    env = running.with_caches_in(copied_top.parent / "caches", env) | {"UV_NO_SYNC": "1"}
    lent: set[str] = set()
    words = [translated(_as_it_was(word, project.root, copy, moved, lent)) for word in words]
    status, errors = running.run(project, words, copy, env)
    return running.Run(status, [error for error in errors if error.path not in lent])


def site_packages(words: Sequence[str], root: Path, env: Mapping[str, str]) -> list[Path]:
    """Those of each Python that the command may use."""
    programs = [program(word, root, env) for word in (words[0], "python", "python3")]
    prefixes = [each.parent.parent for each in programs if each]
    prefixes += [root / env[name] for name in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT") if name in env]
    patterns = ("lib/python*/site-packages", "Lib/site-packages")
    return sorted({folder for prefix in prefixes for pattern in patterns for folder in prefix.glob(pattern)})


def program(word: str, root: Path, env: Mapping[str, str]) -> Path | None:
    found = shutil.which(root / word) if os.path.dirname(word) else shutil.which(word, path=env["PATH"])
    return Path(found) if found else None


def _as_it_was(word: str, root: Path, copy: Path, moved: Mapping[str, str], lent: set[str]) -> str:
    """A word may name a file or folder that the copy lacks. Give its old path, or else copy it and add it to `lent`."""
    # The path within `--config=ruff.toml`, or within Go's `./cart/...`.
    if (parts := re.fullmatch(r"(-[\w-]+=)(.+)()|()(.+)(/\.\.\.)", word)) is not None:
        start, inner, end = (each for each in parts.groups() if each is not None)
        return start + _as_it_was(inner, root, copy, moved, lent) + end
    place = Path(os.path.normpath(root / word))
    if not (place.is_relative_to(root) and os.path.exists(place)):
        return word
    path = place.relative_to(root).as_posix()
    if os.path.lexists(copy / path):
        return word
    for new, old in moved.items():
        if new == path or (new.startswith(f"{path}/") and old.endswith(new[len(path) :])):
            # A program or a Go package needs the dot, and `mypy -p` refuses it.
            return ("./" if "/" in word else "") + old.removesuffix(new[len(path) :])
    for file in filter(Path.is_file, [place, *place.rglob("*")]):
        path = file.relative_to(root).as_posix()
        (copy / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy / path)
        lent.add(path)
    return word
