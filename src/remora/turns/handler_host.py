"""The child process in which a role's Python handler runs.

Its standard input is a file that holds the request and takes the answer, so the handler may print what it likes.
"""

import asyncio
import inspect
import json
import linecache
import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import fields
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source, module_from_spec, spec_from_file_location
from types import CodeType, ModuleType
from typing import Any

import remora.agent
from remora.agent import Agent, Changed, DependencyChanged, Event, Links, Message, Note
from remora.turns.effects import Effects
from remora.turns.snapshot import Snapshot

_MAX_STORE_BYTES = 2**20


class _Misuse(Exception):
    """A fault that a traceback would not help with."""


class _TrustedLoader(SourceFileLoader):
    """Runs the bytes that were hashed, whatever the file or a cached `.pyc` holds by now."""

    def __init__(self, name: str, path: str, source: bytes) -> None:
        super().__init__(name, path)
        self._source = source

    def get_code(self, fullname: str | None) -> CodeType:
        code = compile(self._source, self.path, "exec", dont_inherit=True)
        lines = [f"{line}\n" for line in decode_source(self._source).split("\n")]
        linecache.cache[self.path] = (len(self._source), None, lines, self.path)
        return code


class _TrustedFinder:
    def __init__(self, sources: dict[str, bytes]) -> None:
        self._sources = sources
        self._swarm = os.path.abspath("swarm") + os.sep

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec and spec.origin:
            if spec.origin in self._sources:
                spec.loader = _TrustedLoader(name, spec.origin, self._sources[spec.origin])
            elif spec.origin.startswith(self._swarm):
                raise ImportError(f"{os.path.relpath(spec.origin)} is not among the files that `remora trust` allowed")
        return spec


def _handler(path: str, function: str, code: dict[str, str]) -> Any:
    sources = {os.path.abspath(name): text.encode("latin-1") for name, text in code.items()}
    file = os.path.abspath(path)
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _TrustedFinder(sources))
    # Last, so that a handler called `json.py` does not stand in for the library.
    sys.path += [os.path.dirname(file), os.getcwd()]
    # Its dotted name lets it import its neighbours relatively.
    name = ".".join(part.replace(".", "_") for part in path.removesuffix(".py").split("/"))
    name = name if "." in name else f"_handler_{name}"
    loader = _TrustedLoader(name, file, sources[file])
    spec = spec_from_file_location(name, file, loader=loader)
    assert spec
    module = sys.modules[name] = module_from_spec(spec)
    loader.exec_module(module)
    handler: Any = getattr(module, function, None)
    try:
        inspect.signature(handler).bind("agent", "events")
    except (TypeError, ValueError):
        raise _Misuse(f"{path} must define `async def {function}(agent, events)`.") from None
    if inspect.isasyncgenfunction(handler) or inspect.isgeneratorfunction(handler):
        raise _Misuse(f"`{function}` in {path} must not yield. Call agent.note(), agent.finding() and the like.")
    return handler


def _agent(snapshot: Snapshot) -> Agent:
    view = snapshot.agent
    return Agent(
        agent_id=view.agent_id,
        fqn=view.fqn,
        name=view.name,
        node_type=view.node_type,
        file_path=view.file_path,
        start_line=view.start_line,
        end_line=view.end_line,
        source=view.source,
        old_source=snapshot.old_source or None,
        parent=view.parent,
        children=view.children,
        links=Links(*(view.links.get(kind.name, []) for kind in fields(Links))),
        notes=[Note(note.text, note.kind, note.author, note.stale) for note in view.notes],
        store=snapshot.store,
    )


def _events(snapshot: Snapshot) -> Iterator[Event]:
    for event in snapshot.events:
        if event["type"] == "AgentMessageEvent":
            yield Message(event["text"], event.get("from_fqn"))
        elif event["type"] == "DependencyChangedEvent":
            dependency = event["dependency"]
            yield DependencyChanged(dependency["fqn"], dependency["kinds"], dependency.get("old_fqn"))
        else:
            for change in event.get("changes", ()):
                if kinds := [kind for kind in change["kinds"] if kind != "shifted"]:
                    yield Changed(change["fqn"], kinds, change.get("old_fqn"))


def _check_keys(value: object) -> None:
    """JSON would quietly turn the key 1 into "1", and the next turn would not find it."""
    if isinstance(value, dict):
        for key in value:
            if not isinstance(key, str):
                raise TypeError(f"the key {key!r:.80} is not a str")
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            _check_keys(item)


def _store_text(store: object) -> str:
    try:
        if not isinstance(store, dict):
            raise TypeError("it is no longer a dict")
        text = json.dumps(store, allow_nan=False)
        _check_keys(store)
    except (TypeError, ValueError, RecursionError) as error:
        raise _Misuse(f"agent.store can hold only JSON values: {error}.") from None
    if len(text) > _MAX_STORE_BYTES:
        raise _Misuse(f"agent.store is larger than the limit of {_MAX_STORE_BYTES // 2**20} MiB. Keep less in it.")
    return text


async def _turn(handler: Any, snapshot: Snapshot) -> Effects:
    before = json.dumps(snapshot.store)
    agent = _agent(snapshot)
    if inspect.isawaitable(result := handler(agent, list(_events(snapshot)))):
        await result

    def acts(kind: str) -> list[Any]:
        return [value for act, value in agent._acts if act == kind]

    return Effects(
        notes=acts("note"),
        findings=acts("finding"),
        messages=acts("send"),
        rewrite=next(reversed(acts("propose")), None),
        store=None if _store_text(agent.store) == before else agent.store,
    )


def _explained(error: BaseException) -> str:
    """The exception first, since lists show one line, and then the frames that are the user's."""
    report = traceback.TracebackException.from_exception(error)
    ours = (__file__, remora.agent.__file__, os.path.dirname(asyncio.__file__), "<frozen ")
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
    details = "".join(report.format()).replace(f'File "{os.getcwd()}{os.sep}', 'File "').rstrip()
    summary = f"{type(error).__name__}: {report}".partition("\n")[0].removesuffix(": ")
    return f"The handler raised {summary[:300]}\n{details[-4000:]}".encode(errors="backslashreplace").decode()


def _main() -> None:
    with os.fdopen(os.dup(0), "r+b") as exchange:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        request = json.load(exchange)
        exchange.seek(0)
        exchange.truncate()
        try:
            handler = _handler(request["path"], request["function"], request["code"])
            effects = asyncio.run(_turn(handler, Snapshot.from_json(request["snapshot"])))
        except _Misuse as error:
            effects = Effects(error=str(error), is_final=True)
        except BaseException as error:
            effects = Effects(error=_explained(error), is_final=True)
        exchange.write(json.dumps(vars(effects)).encode())
    # A thread that the handler left running must not hold up the turn.
    os._exit(0)


if __name__ == "__main__":
    _main()
