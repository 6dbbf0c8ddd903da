"""Python's `Testing`: the default rules of pytest and unittest."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from remora.base import fqns
from remora.base.errors import RemoraError
from remora.languages.seam import Named


def is_test(code: Named) -> bool:
    """Whether pytest or unittest would collect it, going by their default names."""
    file = code.file_path.rpartition("/")[2]
    if not file.endswith(".py"):
        return False
    if not code.name.startswith("test") or not (file.startswith("test") or file.endswith("_test.py")):
        return False
    owners = fqns.names_of(code.fqn)[:-1]
    if code.node_type == "method":
        return not any(owner.startswith("test") for owner in owners)
    return code.node_type == "function" and not owners


def file_of(test_id: str) -> str:
    return test_id.partition("::")[0]


def command(search_path: str | None, is_quiet: bool) -> list[str]:
    import shutil
    from importlib.util import find_spec

    options = ["-q", "--tb=short"] if is_quiet else []
    # Unlike the script, `python -m pytest` finds a project that is not installed.
    if script := shutil.which("pytest", path=search_path):
        python = shutil.which("python", path=os.path.dirname(os.path.realpath(script)))
        return [python, "-m", "pytest", *options] if python else [script, *options]
    if find_spec("pytest"):
        return [sys.executable, "-m", "pytest", *options]
    raise RemoraError("pytest is neither in the project's .venv nor on PATH. Install it, or set test_command.")


def failures(output: str) -> list[str]:
    return re.findall(r"(?m)^(?:FAILED|ERROR) \S+\.py.*", output)


def ran_nothing(status: int, output: str, outcomes: Iterable[str] | None = None) -> bool:
    if status not in (0, 5):  # pytest exits with 5 when it has no test.
        return False
    if outcomes is not None:
        return set(outcomes) <= {"skipped"}
    plain = re.sub(r"\x1b\[[0-9;]*m", "", output)
    summaries = re.findall(r"(?m)^=* ?((?:no tests ran|[0-9]+ [a-z ]+)(?:, [0-9]+ [a-z ]+)*) in [0-9.]+s", plain)
    return bool(summaries or status) and not any(re.search("passed|failed|error", each) for each in summaries)


def environment_for_copy(
    copy: Path, changed: Iterable[str], env: Mapping[str, str], in_copy: Callable[[str], str]
) -> dict[str, str]:
    """An editable install, or the user's own PYTHONPATH, would lead the tests back to the real files."""
    roots = [copy, copy / "src", *filter(None, (_import_root(copy, copy / path) for path in changed))]
    inherited = [in_copy(each) for each in env.get("PYTHONPATH", "").split(os.pathsep) if each]
    return {"PYTHONPATH": os.pathsep.join(dict.fromkeys([*(str(each) for each in roots if each.is_dir()), *inherited]))}


def _import_root(root: Path, file: Path) -> Path | None:
    """The folder above the outermost package that holds the file."""
    packages = [each for each in file.parents if root in each.parents and (each / "__init__.py").exists()]
    return packages[-1].parent if packages else None
