"""Following a chain across files to the module, definition or instance that it stands for."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from remora.languages.seam import Interface
from remora.languages.typescript.linking import chains
from remora.languages.typescript.linking.chains import TYPE, VALUE
from remora.languages.typescript.linking.inputs import Inputs
from remora.languages.typescript.linking.specifiers import Doubt, Located, locate

_MAX_DEPTH = 100
"""Of re-exports, aliases and bases, one through another."""
_STEPS_PER_FILE, _STEPS_PER_CHAIN = 20_000, 200
"""A file's budget. A step is a value worked out, a base searched or a barrel passed."""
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
    is_open: bool
    doubt: Doubt


class _Barrel(NamedTuple):
    """What a module's own `export *` lead to. It holds nothing from further down, or a chain would be quadratic."""

    direct: Starred
    exporters: dict[str, str]
    """The file that exports each step."""
    inner: list[str]
    """The files that are barrels themselves."""


class Resolver:
    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs
        self.is_cut_short = False
        """Whether the present file has met a limit, so that a name which was not found may yet exist."""
        self._barrels: dict[str, _Barrel] = {}
        self._known: dict[tuple[object, ...], Value | None] = {}
        self._depth = self._steps_left = 0

    def start_file(self, chain_count: int) -> None:
        """Forget all values. Where a cycle or a limit cuts one short must not depend on the files linked earlier."""
        self._known.clear()
        self.inputs.consulted = set()
        self.is_cut_short, self._steps_left = False, _STEPS_PER_FILE + _STEPS_PER_CHAIN * chain_count

    def _may_step(self, depth: int) -> bool:
        self._steps_left -= 1
        is_allowed = self._steps_left >= 0 and depth < _MAX_DEPTH
        self.is_cut_short |= not is_allowed
        return is_allowed

    def locate(self, user: str, specifier: str) -> Located:
        return self.inputs.once(("locate", user, specifier), lambda: locate(self.inputs, user, specifier))

    def value(self, path: str, chain: Sequence[str] | None) -> Value | None:
        if not chain:
            return None
        key = (path, *chain)
        if key not in self._known and self._may_step(self._depth):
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
        while left and self._may_step(len(seen)):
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
        behind = () if step[1:] == "default" else self._barrels_from(path)
        return next((barrel.exporters[step] for barrel in behind if step in barrel.exporters), None)

    def starred(self, path: str) -> Starred:
        found = [barrel.direct for barrel in self._barrels_from(path)]
        return Starred(
            list(dict.fromkeys([path, *(file for each in found for file in each.files)])),
            self._interface(path).get("is_open", False) or any(each.is_open for each in found),
            max((each.doubt for each in found), default=Doubt.NONE),
        )

    def _barrels_from(self, path: str) -> Iterator[_Barrel]:
        """The nearest first. What this consults is not noted: see `inputs`."""
        left, seen = [(path, 0)], {path}
        for each, depth in left:
            if not self._may_step(depth):
                return
            if each not in self._barrels:
                self._barrels[each] = self.inputs.apart(partial(self._read_barrel, each))[0]
            yield (barrel := self._barrels[each])
            left += [(inner, depth + 1) for inner in barrel.inner if inner not in seen]
            seen.update(barrel.inner)

    def _read_barrel(self, path: str) -> _Barrel:
        places = [self.locate(path, specifier) for specifier in self._interface(path).get("stars", ())]
        files = {place.path: self._interface(place.path) for place in places if place.path}
        is_open = not all(place.path for place in places) or any(each.get("is_open") for each in files.values())
        return _Barrel(
            Starred(list(files), is_open, max((place.doubt for place in places), default=Doubt.NONE)),
            {step: file for file, interface in reversed(files.items()) for step in interface.get("exports", ())},
            [file for file, interface in files.items() if "stars" in interface],
        )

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
