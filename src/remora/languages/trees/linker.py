"""The `Linking` of a language whose calls are recorded by name, and not resolved."""

from collections.abc import Collection, Mapping
from typing import Any

from remora.languages.seam import Interface, Linked, Linker, Parsed, Workspace

NO_REFERENCES = "{}\n{}"


class _NoLinks:
    def changes(self) -> dict[str, set[str]]:
        return {}

    def link(self, path: str, used: dict[str, Any], lost_names: Collection[str]) -> Linked:
        return Linked({}, [], set(), used.get("unresolved", {}))

    def edited_part(self, before: dict[str, Any], used: dict[str, Any]) -> None:
        return None

    def lines(self, path: str, used: dict[str, Any], target: str) -> list[tuple[str, int, str]]:
        return []

    def may_change_doubts(self, doubts: str, words: set[str]) -> bool:
        return False

    def is_doubted(self, doubts: str) -> bool:
        return False

    def close(self) -> None:
        pass


def start(workspace: Workspace, before: Mapping[str, Interface | None], old_code: Mapping[str, Parsed]) -> Linker:
    return _NoLinks()


def could_supply(root: str, place: str, user: str, successor: str | None) -> bool:
    return False
