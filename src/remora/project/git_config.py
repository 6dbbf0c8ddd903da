"""Git's settings. Only git says what one is. Its files are searched just to spare a process where none can be set."""

import os
from functools import lru_cache
from pathlib import Path

from remora.base.regular_files import read_or_empty
from remora.project import git


def user_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git")


class Config:
    """The settings in force at `root`, as they are now."""

    def __init__(self, root: Path) -> None:
        self._top = git.top_level(root) or root
        own, common = git.git_dir(root), git.common_dir(root)
        home = os.path.expanduser("~")
        users = (
            os.environ.get("GIT_CONFIG_SYSTEM", "/etc/gitconfig"),
            os.environ.get("GIT_CONFIG_GLOBAL", os.path.join(home, ".gitconfig")),
            os.path.join(user_folder(), "config"),
        )
        variables = [os.fsencode(value) for name, value in os.environ.items() if name.startswith("GIT_CONFIG")]
        local = (common / "config", own / "config.worktree") if own and common else ()
        self._local = b"\n".join(map(read_or_empty, local))
        self._text = b"\n".join((os.fsencode(home), *map(read_or_empty, users), *variables, self._local))

    def may_set(self, key: str) -> bool:
        return _mentions(self._text, key)

    def is_true(self, key: str) -> bool:
        return self._value(key, "--bool") == "true"

    def path(self, key: str) -> Path | None:
        return self._top / value if (value := self._value(key, "--path")) else None

    def _value(self, key: str, kind: str) -> str:
        return _asked(self._top, key, kind, _mentions(self._local, key), self._text) if self.may_set(key) else ""


def _mentions(text: bytes, key: str) -> bool:
    text = text.lower()
    return key.rpartition(".")[2].lower().encode() in text or b"include" in text


@lru_cache(maxsize=4)
def _asked(top: Path, key: str, kind: str, may_be_local: bool, _text: bytes) -> str:
    try:
        if may_be_local:
            git.require(top)
        return os.fsdecode(git.ask(top, "config", "-z", kind, key) or b"").removesuffix("\0")
    except git.Failed:
        if git.git_dir(top):
            raise
        return ""  # A folder that is in no repository needs no git.
