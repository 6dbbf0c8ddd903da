"""Remora's public surface as plain data, and what a later surface has broken of an earlier one.

Run as a program, it prints the surface of whichever Remora its Python has. It asks as a user would, so that it
goes on working when modules move. Only the settings' defaults have no public way to them.
"""

import argparse
import asyncio
import dataclasses
import inspect
import json
import os
import subprocess
import sys
import tempfile
import types
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import get_args
from unittest.mock import patch

from support import REMORA, Repo, wait_for

PACKAGES = ("remora.core", "remora.agent", "remora.backends")
MODULES = (
    "remora.core.agent_state",
    "remora.core.agents",
    "remora.core.discovery",
    "remora.core.errors",
    "remora.core.events",
    "remora.core.reconciler",
    "remora.core.subscriptions",
    "remora.core.swarm_paths",
    "remora.core.swarm_state",
    "remora.core.workspace",
)
_PROTOCOLS = ("__aenter__", "__aexit__", "__enter__", "__exit__", "__iter__", "__call__")
_SETTING_SAMPLES = (True, 7, 0.5, ["src"], "word", "http://localhost/v1", "postgresql://localhost/shop")
_ROLE_SAMPLES = {
    "agents": [["src/**", "src::Cart.*"]],
    "on": [
        [kind]
        for kind in ("created", "edited", "renamed", "moved", "removed", "restored", "dependency_changed", "message")
    ],
    "when": ["docstring", "stale-note", "broken-call", "tests"],
    "timeout": [7, 0.5],
    "prompt": ["Look."],
    "run": [["ruff", "check", "{file}"]],
    "python": ["swarm/handler.py", "swarm/handler.py:handle"],
}


def clean_environment(home):
    """One in which nothing of the caller's settings, keys or git identity shows."""
    kept = ("PATH", "LANG", "LC_", "LD_", "SYSTEM", "TMP", "TEMP")
    env = {name: value for name, value in os.environ.items() if name.startswith(kept)}
    env |= {"HOME": str(home), "USERPROFILE": str(home), "GIT_CONFIG_NOSYSTEM": "1"}
    for role in ("AUTHOR", "COMMITTER"):
        env |= {f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.invalid"}
    return env


@contextmanager
def http_api(root, program=REMORA, env=None):
    """Run a daemon in `root`, and give a function that GETs a path's JSON."""

    def announced():
        assert daemon.poll() is None, "the daemon has ended"
        with suppress(OSError, ValueError):
            return json.loads((root / ".remora/daemon.json").read_bytes())

    def get(path):
        with closing(HTTPConnection(found["url"].removeprefix("http://"), timeout=30)) as connection:
            connection.request("GET", path, headers={"Authorization": f"Bearer {found['token']}"})
            response = connection.getresponse()
            body = response.read()
        assert response.status == 200, (path, body)
        return json.loads(body)

    command = [*program, "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=root, env=env, stdin=subprocess.DEVNULL) as daemon:
        try:
            found = wait_for(announced, timeout=60)
            yield get
        finally:
            daemon.terminate()


def of(python):
    """The surface of the Remora that this interpreter has."""
    with tempfile.TemporaryDirectory() as home:
        done = subprocess.run([python, __file__], cwd=home, env=clean_environment(home), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def breaks(old, new, where=""):
    """A sentence for each thing in `old` that a user could no longer rely on."""
    for key, was in old.items():
        here = f"{where} > {key}" if where else key
        if key not in new:
            yield f"{here} is gone"
        elif isinstance(was, dict):
            yield from breaks(was, new[key], here)
            if key in ("parameters", "inputs", "options", "positionals", "abstract"):
                added = (name for name, each in new[key].items() if name not in was and each.get("required"))
                yield from (f"{here} > {name} is new and required" for name in added)
        elif key == "gives":
            yield from (f"{where} may now be {each}" for each in new[key] if each not in was and "any" not in was)
        elif key in ("choices", "takes"):
            if new[key] and "any" not in new[key]:  # No choices means no limit.
                yield from (f"{here} has lost {each!r}" for each in was if each not in new[key])
                if not was:
                    yield f"{where} is now limited to {new[key]}"
        elif isinstance(was, list) and key != "default":
            yield from (f"{here} has lost {each!r}" for each in was if each not in new[key])
        elif new[key] != was and (key, new[key]) not in _LOOSER:
            yield f"{here} was {was!r} and is now {new[key]!r}"


_LOOSER = [("required", False), ("always", True), ("kind", "POSITIONAL_OR_KEYWORD")]


def _callable(function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # An exception takes anything.
        return {}
    described = {}
    for position, each in enumerate(each for each in parameters if each.name != "self"):
        is_variadic = each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        described[each.name] = {"kind": each.kind.name, "required": each.default is each.empty and not is_variadic}
        if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD):
            described[each.name]["position"] = position
    return {"async": inspect.iscoroutinefunction(function), "parameters": described}


def _export(value):
    if isinstance(value, types.UnionType):
        return {"union": [each.__name__ for each in get_args(value)]}
    if not inspect.isclass(value):
        return _callable(value) if callable(value) else {}
    fields = [each.name for each in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else []
    ours = [base for base in value.__mro__ if base.__module__.startswith("remora")]
    names = {name for base in ours for name in vars(base) if name[0] != "_" or name in _PROTOCOLS} - set(fields)
    members = {name: getattr(value, name) for name in sorted(names)}
    return _callable(value) | {
        "bases": [base.__name__ for base in value.__mro__[1:-1] if base not in ours],
        "fields": [name for name in fields if name[0] != "_"],
        "members": {name: _callable(each) if callable(each) else {} for name, each in members.items()},
        # A new one would break every subclass.
        "abstract": {name: {"required": True} for name in sorted(getattr(value, "__abstractmethods__", ()))},
    }


def _exports():
    modules = map(import_module, PACKAGES)
    return {each.__name__: {name: _export(getattr(each, name)) for name in each.__all__} for each in modules}


def _modules():
    """The names of `remora.core` that each defines or lists in `__all__`. What it merely imports is no promise."""
    found = {}
    for path in MODULES:
        with suppress(ModuleNotFoundError):
            module = import_module(path)
            own = {name for name, value in vars(module).items() if getattr(value, "__module__", None) == path}
            found[path] = sorted(own.union(getattr(module, "__all__", ())) & {*import_module("remora.core").__all__})
    return found


def _command(parser):
    found = {"options": {}, "positionals": {}, "commands": {}}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            found["commands"] = {name: _command(child) for name, child in action.choices.items()}
            found["required"] = action.required
            continue
        counts = {None: ["1"], "?": ["0", "1"], "*": ["0", "1", "many"], "+": ["1", "many"]}
        shape = {"values": counts.get(action.nargs, [str(action.nargs)]), "choices": list(action.choices or ())}
        if isinstance(action, argparse._AppendAction):
            shape["repeats"] = True
        if action.option_strings:
            found["options"] |= dict.fromkeys(action.option_strings, shape | {"required": action.required})
        else:
            shape |= {"required": "0" not in shape["values"], "position": len(found["positionals"])}
            found["positionals"][str(action.metavar or action.dest).upper()] = shape
    return found


def _commands():
    """The parser that the `remora` program builds for `--help`, caught as it is about to be used."""
    (program,) = entry_points(group="console_scripts", name="remora")
    with (
        patch.object(argparse.ArgumentParser, "parse_known_args", autospec=True, side_effect=SystemExit) as parse,
        patch.object(sys, "argv", ["remora", "--help"]),
        suppress(SystemExit),
    ):
        program.load()()
    return _command(parse.call_args.args[0])


def _alternatives(schema, document, seen):
    if reference := schema.get("$ref"):
        if reference not in seen:
            target = document
            for part in reference.split("/")[1:]:
                target = target[part]
            yield from _alternatives(target, document, {*seen, reference})
    elif several := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        for each in several:
            yield from _alternatives(each, document, seen)
    else:
        yield schema, seen


def _shape(schema, document, is_input, seen=frozenset()):
    """A JSON schema without the names of its classes. A union has the fields of all of its members."""
    kinds, choices, found, fields, required = set(), [], {}, {}, []
    for each, inside in _alternatives(schema, document, seen):
        kind = each.get("type", "any")
        kinds |= {kind} if isinstance(kind, str) else set(kind)
        choices += each.get("enum", [each["const"]] if "const" in each else [])
        inner = {"items": each.get("items"), "values": each.get("additionalProperties")}
        inner |= {f"item {index}": item for index, item in enumerate(each.get("prefixItems", ()))}
        found |= {key: _shape(it, document, is_input, inside) for key, it in inner.items() if isinstance(it, dict)}
        if "properties" in each:
            fields |= {name: _shape(it, document, is_input, inside) for name, it in each["properties"].items()}
            required.append(each.get("required", ()))
    if required:
        group, flag = ("inputs", "required") if is_input else ("fields", "always")
        found[group] = {name: it | {flag: all(name in names for names in required)} for name, it in fields.items()}
    if choices or is_input:
        found["choices"] = choices
    return {"takes" if is_input else "gives": sorted(kinds), **found}


def _routes(root):
    with http_api(root) as get:
        document = get("/openapi.json")

    def contents(holder, is_input):
        media = holder.get("content", {})
        return {kind: _shape(each.get("schema", {}), document, is_input) for kind, each in media.items()}

    found = {}
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            parameters = {
                f"{each['in']} {each['name']}": _shape(each["schema"], document, True)
                | {"required": each.get("required", False)}
                for each in operation.get("parameters", ())
            }
            if body := operation.get("requestBody"):
                parameters["body"] = contents(body, True) | {"required": body.get("required", False)}
            responses = {status: contents(each, False) for status, each in operation["responses"].items()}
            found[f"{method.upper()} {path}"] = {"parameters": parameters, "responses": responses}
    return found


async def _tools(root):
    from mcp import Client, StdioServerParameters

    server = StdioServerParameters(command=REMORA[0], args=[*REMORA[1:], "mcp"], cwd=root, env={**os.environ})
    async with Client(server) as client:
        tools = (await client.list_tools()).tools
    return {tool.name: _shape(tool.input_schema, tool.input_schema, True) for tool in tools}


def _settings(root):
    """Each key's default, and which samples it takes from the user's file and from its variable."""
    from remora.core import RemoraError

    try:
        from remora.project.settings import load_settings
    except ImportError:  # Where format 1's release has it.
        from remora.core.settings import load_settings

    def has_effect(key, line="", **env):
        file.write_text(line)
        with patch.dict(os.environ, env), suppress(RemoraError):
            return getattr(load_settings(root), key) != defaults[key]
        return False

    def as_variable(sample):
        return ",".join(sample) if isinstance(sample, list) else str(sample).lower()

    file = Path.home() / ".config/remora/config.toml"
    file.parent.mkdir(parents=True, exist_ok=True)
    defaults, found = dataclasses.asdict(load_settings(root)), {}
    for key, default in defaults.items():
        name = f"REMORA_{key.upper()}"
        in_file = [each for each in _SETTING_SAMPLES if has_effect(key, f"{key} = {json.dumps(each)}")]
        in_variable = [text for text in map(as_variable, _SETTING_SAMPLES) if has_effect(key, **{name: text})]
        if in_file or in_variable:
            found[key] = {"default": default, "file": in_file, name: in_variable}
    file.unlink()
    return found


def _role_keys(repo):
    """Each key's default, and which samples it takes."""
    repo.write("swarm/handler.py", "def handle(agent, events): ...\n")
    for key, samples in _ROLE_SAMPLES.items():
        way = "" if key in ("prompt", "run", "python") else 'prompt = "Look."\n'
        for index, sample in enumerate(samples):
            repo.write(f"swarm/roles/{key}-{index}.toml", f"{way}{key} = {json.dumps(sample)}\n")
    roles = {role["name"]: role for role in repo.json("roles", status=None)["roles"]}
    return {
        key: {
            "default": roles.get("run-0" if key == "prompt" else "prompt-0", {}).get(key),
            "accepted": [sample for index, sample in enumerate(samples) if f"{key}-{index}" in roles],
        }
        for key, samples in _ROLE_SAMPLES.items()
    }


def _describe():
    repo = Repo(Path.cwd() / "project")
    repo.git("init", "-q", "-b", "main")
    return {
        "exports": _exports(),
        "modules": _modules(),
        "backends": sorted(each.name for each in entry_points(group="remora.backends") if each.load()),
        "command line": _commands(),
        "routes": _routes(repo.root),
        "mcp tools": asyncio.run(_tools(repo.root)),
        "settings": _settings(repo.root),
        "role keys": _role_keys(repo),
    }


if __name__ == "__main__":
    print(json.dumps(_describe()))
