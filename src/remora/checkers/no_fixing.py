"""Keeping a checker from rewriting code. Ruff does so with `fix = true`, which no variable overrides."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from remora.base.errors import RemoraError
from remora.base.regular_files import read_or_empty

_NO_FIX = ("--no-fix", "--no-fix-only")
_FIX_FLAG = re.compile(r"--(?:no-)?fix(?:-only)?(?![\w-])")
"""Ruff refuses a flag that is given twice."""
_RUFF = re.compile(r"ruff(?:@\S+|\.exe)?")
_IN_A_SCRIPT = re.compile(rf"(\b{_RUFF.pattern} +check)(?![\w-])([^;&|\n]*)")


def without_fixes(words: Sequence[str]) -> list[str]:
    """The command, with ruff told not to fix, also within the script of `sh -c`."""
    at = next((at for at, word in enumerate(words) if _RUFF.fullmatch(os.path.basename(word))), len(words))
    rest = [word for word in words[at:] if not _FIX_FLAG.fullmatch(word)]
    action = next((word for word in rest if word in ("check", "format")), None)
    if action is None:
        return [_IN_A_SCRIPT.sub(_told_not_to_fix, word) for word in words]
    is_formatting = action == "format" and {"--check", "--diff"}.isdisjoint(rest)
    if is_formatting or any(word.startswith("--add-") for word in rest):
        raise RemoraError("It would rewrite files. Give a command that only reports, such as `ruff check`.")
    after = rest.index(action) + 1
    return [*words[:at], *rest[:after], *(_NO_FIX if action == "check" else ()), *rest[after:]]


def _told_not_to_fix(found: re.Match[str]) -> str:
    return " ".join([found[1], *_NO_FIX]) + _FIX_FLAG.sub("", found[2])


@contextmanager
def unchanged(root: Path, paths: Collection[str]) -> Iterator[None]:
    """Raise if these files change meanwhile. What a script or `make` runs cannot be told not to fix."""
    before = {path: hash(read_or_empty(root / path)) for path in paths}
    yield
    if changed := sorted(path for path in paths if hash(read_or_empty(root / path)) != before[path]):
        others = f" and {len(changed) - 1:,} more" if changed[1:] else ""
        raise RemoraError(
            f"{changed[0]}{others} changed while it ran. If it fixes code, stop that, as with `ruff check --no-fix`."
        )
