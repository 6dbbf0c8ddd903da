"""Where each assistant keeps its settings, and Remora's entries in them."""

import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from remora.assistants import json_text, toml_text

_NAME = "remora"
# Where Remora is not installed, the hook says nothing and succeeds.
_HOOK_END = " 2>/dev/null || true"
_OUR_HOOK = re.compile(rf"(remora|.+ -P -m remora) hook( --client \w+)?{re.escape(_HOOK_END)}", re.DOTALL)
_FORMER_MATCHERS = ("Edit|MultiEdit|Write|Bash",)
"""What an earlier `connect` wrote. Any other matcher on Remora's hook is the user's choice."""


@dataclass(frozen=True)
class ServerFile:
    client: str
    path: str
    key: str
    elsewhere: str
    """How to add the server for oneself alone."""
    options: tuple[str, ...] = ()
    blank: ClassVar[str] = "{}\n"

    def entry(self, program: list[str]) -> dict[str, Any]:
        return {"type": "stdio", "command": program[0], "args": [*program[1:], "mcp", *self.options]}

    def has_entry(self, text: str) -> bool:
        return _NAME in _child(json_text.load(text), self.key, dict)

    def adding(self, text: str, program: list[str]) -> str:
        """An entry that the user wrote or changed stays as it is."""
        servers = _child(json_text.load(text), self.key, dict)
        if _NAME in servers:
            if servers[_NAME] == self.entry(program) or not self._is_ours(servers[_NAME]):
                return text
            text = json_text.remove(text, [self.key, _NAME])
        return json_text.add(_with(text, [], self.key, {}), [self.key], _NAME, self.entry(program))

    def removing(self, text: str) -> str:
        is_there = self._is_ours(_child(json_text.load(text), self.key, dict).get(_NAME))
        return _pruned(text, [self.key, _NAME]) if is_there else text

    def summary(self, program: list[str]) -> str:
        """What a user agrees to."""
        return f"an MCP server, which runs: {shlex.join([*program, 'mcp', *self.options])}"

    def _is_ours(self, entry: Any) -> bool:
        command = entry.get("command", "") if isinstance(entry, dict) else ""
        return entry in (self.entry([_NAME]), self.entry([command, "-P", "-m", _NAME]))


class TomlServerFile(ServerFile):
    blank = ""

    def entry(self, program: list[str]) -> dict[str, Any]:
        return {key: value for key, value in super().entry(program).items() if key != "type"}

    def has_entry(self, text: str) -> bool:
        return _NAME in _child(toml_text.load(text), self.key, dict)

    def adding(self, text: str, program: list[str]) -> str:
        if _child(toml_text.load(text), self.key, dict).get(_NAME) != self.entry(program):
            text = self.removing(text)
        return text if self.has_entry(text) else toml_text.add(text, f"{self.key}.{_NAME}", self.entry(program))

    def removing(self, text: str) -> str:
        entry = _child(toml_text.load(text), self.key, dict).get(_NAME)
        return toml_text.remove(text, f"{self.key}.{_NAME}", entry) if self._is_ours(entry) else text


@dataclass(frozen=True)
class HookFile:
    client: str
    path: str
    matchers: Mapping[str, str | None]
    """By event."""
    options: tuple[str, ...] = ()
    timeout: int = 10
    """In the client's own unit."""
    blank: ClassVar[str] = "{}\n"

    def adding(self, text: str, program: list[str]) -> str:
        command = self._command(program)
        text = self._dropping(text, lambda each, matcher: each != command or matcher in _FORMER_MATCHERS)
        for event, matcher in self.matchers.items():
            if not any(re.search(r"\bremora hook\b", each) for each in _commands(text, event).values()):
                group = {"matcher": matcher} if matcher else {}
                hooks = {"hooks": [{"type": "command", "command": command, "timeout": self.timeout}]}
                text = _with(_with(text, [], "hooks", {}), ["hooks"], event, [])
                text = json_text.add(text, ["hooks", event], None, group | hooks)
        return text

    def removing(self, text: str) -> str:
        return self._dropping(text, lambda *_: True)

    def summary(self, program: list[str]) -> str:
        return f"hooks on {', '.join(self.matchers)}, which run: {self._command(program)}"

    def _command(self, program: list[str]) -> str:
        return shlex.join([*program, "hook", *self.options]) + _HOOK_END

    def _dropping(self, text: str, is_unwanted: Callable[[str, object], bool]) -> str:
        for event in self.matchers:
            for (group, index), command in reversed(_commands(text, event).items()):
                keys: json_text.Keys = ["hooks", event, group]
                if _OUR_HOOK.fullmatch(command) and is_unwanted(command, _at(text, keys).get("matcher")):
                    is_alone = len(_at(text, [*keys, "hooks"])) == 1
                    text = _pruned(text, keys if is_alone else [*keys, "hooks", index])
        return text


FILES: tuple[ServerFile | HookFile, ...] = (
    ServerFile("claude", ".mcp.json", "mcpServers", "run `claude mcp add --scope local remora -- {command}`"),
    # VS Code loads this file too.
    HookFile(
        "claude",
        ".claude/settings.local.json",
        {
            "SessionStart": None,
            "PreToolUse": "Edit|MultiEdit|Write|Bash|PowerShell",
            "PostToolUse": "Read|Edit|MultiEdit|Write",
            "Stop": None,
        },
    ),
    # Cursor does not promise to start a server in the project's folder.
    ServerFile(
        "cursor",
        ".cursor/mcp.json",
        "mcpServers",
        'add {entry} to "mcpServers" in ~/.cursor/mcp.json',
        ("--project", "${workspaceFolder}"),
    ),
    ServerFile("vscode", ".vscode/mcp.json", "servers", 'add {entry} to "servers" under MCP: Open User Configuration'),
    TomlServerFile("codex", ".codex/config.toml", "mcp_servers", "run `codex mcp add remora -- {command}`"),
    HookFile(
        "codex",
        ".codex/hooks.json",
        {
            "SessionStart": None,
            "UserPromptSubmit": None,
            "PreToolUse": "^(apply_patch|Bash)$",
            "PostToolUse": "^apply_patch$",
            "Stop": None,
        },
        ("--client", "codex"),
    ),
    ServerFile(
        "gemini", ".gemini/settings.json", "mcpServers", 'add {entry} to "mcpServers" in ~/.gemini/settings.json'
    ),
    HookFile(
        "gemini",
        ".gemini/settings.json",
        {
            "SessionStart": None,
            "BeforeAgent": None,
            "BeforeTool": "^(replace|write_file|run_shell_command)$",
            "AfterTool": "^(read_file|replace|write_file)$",
            "AfterAgent": None,
        },
        ("--client", "gemini"),
        timeout=10_000,
    ),
)


def _commands(text: str, event: str) -> dict[tuple[int, int], str]:
    """An event's hook commands, by the positions of their group and of themselves."""
    groups = _child(_child(json_text.load(text), "hooks", dict), event, list)
    return {
        (position, index): str(hook.get("command"))
        for position, group in enumerate(groups)
        for index, hook in enumerate(_child(group, "hooks", list))
        if isinstance(hook, dict)
    }


def _child(parent: Any, key: str, kind: type) -> Any:
    if not isinstance(parent, dict):
        raise ValueError(f'there is no object where "{key}" belongs')
    if not isinstance(child := parent.get(key, kind()), kind):
        raise ValueError(f'"{key}" is not an {"object" if kind is dict else "array"}')
    return child


def _at(text: str, keys: json_text.Keys) -> Any:
    value = json_text.load(text)
    for key in keys:
        value = value[key]
    return value


def _with(text: str, keys: json_text.Keys, key: str, empty: Any) -> str:
    return text if key in _at(text, keys) else json_text.add(text, keys, key, empty)


def _pruned(text: str, keys: json_text.Keys) -> str:
    """Without that member, nor whatever held nothing else."""
    while len(keys) > 1 and len(_at(text, keys[:-1])) == 1:
        keys = keys[:-1]
    return json_text.remove(text, keys)
