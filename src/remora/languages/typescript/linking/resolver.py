"""Following a chain across files to the module, definition or instance that it stands for."""

from collections.abc import Sequence
from typing import NamedTuple

from remora.languages.seam import Interface
from remora.languages.typescript.linking import chains
from remora.languages.typescript.linking.chains import TYPE, VALUE
from remora.languages.typescript.linking.inputs import Inputs
from remora.languages.typescript.linking.specifiers import Doubt, Located, locate

_MAX_DEPTH = 100
"""Of re-exports, aliases and bases, one through another."""
_UNWRAPS = {chains.AWAIT: chains.PROMISE, chains.ITEM: chains.ARRAY}


class Value(NamedTuple):
    path: str
    root: str = ""
    """Of a thing in that file. A module has none."""
    is_instance: bool = False
    wrappers: tuple[str, ...] = ()
    """The promises and arrays that it lies in, the outermost last."""
    doubt: Doubt = Doubt.NONE
    is_likeness: bool = False
    """Whether it only has the type of that thing."""

    @property
    def is_module(self) -> bool:
        return not self.root and not self.wrappers

    @property
    def scope(self) -> str | None:
        """That of the definition, if it is one."""
        is_itself = not (self.is_instance or self.wrappers or self.is_likeness)
        return self.root[1:] if is_itself and self.root.startswith(chains.DEFINITION) else None


class Starred(NamedTuple):
    """All that a module's `export *` lead to."""

    files: list[str]
    exporters: dict[str, str]
    """The file that exports each step."""
    is_open: bool
    doubt: Doubt


class Resolver:
    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs
        self._starred: dict[str, Starred] = {}
        self._known: dict[tuple[object, ...], Value | None] = {}
        self._depth = 0

    def start_file(self) -> None:
        """Forget all values. Where a cycle or the limit cuts one short must not depend on the files linked earlier."""
        self._known.clear()
        self.inputs.consulted = set()

    def locate(self, user: str, specifier: str) -> Located:
        return self.inputs.once(("locate", user, specifier), lambda: locate(self.inputs, user, specifier))

    def value(self, path: str, chain: Sequence[str] | None) -> Value | None:
        if not chain:
            return None
        key = (path, *chain)
        if key not in self._known and self._depth < _MAX_DEPTH:
            self._known[key] = None
            self._depth += 1
            value = self._root(path, chain[0]) if len(chain) == 1 else self.value(path, chain[:-1])
            self._known[key] = self._step(value, chain[-1]) if value and len(chain) > 1 else value
            self._depth -= 1
        return self._known.get(key)

    def thing(self, value: Value) -> Interface:
        self.inputs.consulted.add(value.root)
        found: Interface = self._interface(value.path).get("things", {}).get(value.root, {})
        return found

    def member(self, owner: Value, step: str) -> Value | None:
        """Looked up on a thing, and then on its bases."""
        left = [owner]
        seen: set[Value] = set()
        while left and len(seen) < _MAX_DEPTH:
            if (value := left.pop()) in seen or value.wrappers or value.is_module:
                continue
            seen.add(value)
            thing = self.thing(value)
            members = thing.get("instance" if value.is_instance else "members", {})
            if step in members:
                return self.value(value.path, members[step])
            for base in filter(
                None, [self.whole(self.value(value.path, each)) for each in thing.get("bases", ())][::-1]
            ):
                left.append(base._replace(is_instance=base.is_instance or value.is_instance))
        return None

    def exporter(self, path: str, step: str) -> str | None:
        """The file whose own export a module gives for this step."""
        self.inputs.consulted.add(step)
        if step in self._interface(path).get("exports", ()):
            return path
        return None if step[1:] == "default" else self.starred(path).exporters.get(step)

    def starred(self, path: str) -> Starred:
        """What this consults is not noted: see `inputs`."""
        if path not in self._starred:
            self._starred[path] = self.inputs.apart(lambda: self._follow_stars(path))[0]
        return self._starred[path]

    def _follow_stars(self, path: str) -> Starred:
        files, seen = [path], {path}
        exporters: dict[str, str] = {}
        is_open, doubt = False, Doubt.NONE
        for each in files:
            interface = self._interface(each)
            is_open |= interface.get("is_open", False)
            for step in interface.get("exports", ()):
                exporters.setdefault(step, each)
            for specifier in interface.get("stars", ()):
                found = self.locate(each, specifier)
                is_open, doubt = is_open or not found.path, max(doubt, found.doubt)
                if found.path and found.path not in seen:
                    seen.add(found.path)
                    files.append(found.path)
        return Starred(files, exporters, is_open, doubt)

    def _interface(self, path: str) -> Interface:
        return self.inputs.read(path) or {}

    def _root(self, path: str, root: str) -> Value | None:
        if root[0] in (chains.DEFINITION, chains.ANONYMOUS):
            return Value(path, root)
        found = Located(path) if root == chains.OWN_EXPORTS else self.locate(path, root[1:])
        return Value(found.path, doubt=found.doubt) if found.path else None

    def whole(self, value: Value | None) -> Value | None:
        """What a CommonJS module is when it is called or extended. Any other value is itself."""
        for _ in range(_MAX_DEPTH):
            if not value or not value.is_module or not (whole := self._interface(value.path).get("whole")):
                return value
            value = self.value(value.path, whole)
        return None

    def _step(self, start: Value, step: str) -> Value | None:
        if step[0] in (VALUE, TYPE) and start.is_module:
            return self._export(start, step)
        value: Value | None = start
        if start.root and not start.wrappers and (thing := self.thing(start)).get("is_getter"):
            value = self.value(start.path, thing.get("returns"))
        if value is None:
            return None
        if step == chains.LIKE:
            return value._replace(is_likeness=True)
        if step in (chains.PROMISE, chains.ARRAY):
            is_flattened = step == chains.PROMISE and value.wrappers[-1:] == (step,)
            return value if is_flattened else value._replace(wrappers=(*value.wrappers, step))
        if step in _UNWRAPS:
            if value.wrappers[-1:] == (_UNWRAPS[step],):
                return value._replace(wrappers=value.wrappers[:-1])
            return value if step == chains.AWAIT else None
        if (value := self.whole(value)) is None or value.wrappers or value.is_module:
            return None
        if step[0] in (VALUE, TYPE):
            return value._replace(is_instance=True) if step == ".prototype" else self.member(value, step)
        if value.is_instance:
            return None
        thing = self.thing(value)
        if step == chains.CALL:
            return self.value(value.path, thing.get("returns"))
        return self.value(value.path, thing["alias"]) if "alias" in thing else value._replace(is_instance=True)

    def _export(self, module: Value, step: str) -> Value | None:
        interface = self._interface(module.path)
        if path := self.exporter(module.path, step):
            return self.value(path, self._interface(path)["exports"][step])
        if not interface.get("is_commonjs"):
            return None
        if step[1:] == "default":
            return self.whole(module)
        if step[0] == TYPE:
            return self._export(module, VALUE + step[1:])
        whole = self.whole(module)
        if whole and whole.is_module:
            inner = self.exporter(whole.path, step)
            return self.value(inner, self._interface(inner)["exports"][step]) if inner else None
        return whole and self.member(whole, step)
