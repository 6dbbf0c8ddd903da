"""Resolving a chain (see `python.scopes`) to the value that it stands for, across files."""

import builtins
from typing import NamedTuple

from remora.languages.python.linking.changes import place_of
from remora.languages.python.linking.memo import Memo
from remora.languages.python.linking.model import (
    CLASS,
    COROUTINE,
    EXTERNAL,
    FUNCTION,
    INSTANCE,
    MISSING,
    MODULE,
    PROPERTY,
    SUPER,
    Value,
    short_name,
)
from remora.languages.python.linking.modules import Modules
from remora.languages.seam import Interface, Workspace

_EMPTY_BASES = {"builtins.object", "abc.ABC", "typing.Generic"}
_PLAIN_CLASS_DECORATORS = {"functools.total_ordering", "typing.final", "typing.runtime_checkable"}
_PLAIN_DECORATORS = {
    *("builtins.staticmethod", "builtins.classmethod", "abc.abstractmethod", "typing.final", "typing.override"),
    *("functools.cache", "functools.lru_cache", "functools.wraps", "typing.no_type_check"),
}
_CONTEXT_DECORATORS = {"contextlib.contextmanager", "contextlib.asynccontextmanager"}
_DATACLASS = "dataclasses.dataclass"
_MODULE_ATTRIBUTES = {*dir(type(builtins)), *"__file__ __path__ __name__ __spec__ __package__ __loader__".split()}  # noqa: SIM905


class Function(NamedTuple):
    parameters: str
    binding: str
    """`static`, `class`, `property`, or empty for a plain function."""
    is_plain: bool
    """Whether its decorators are known to pass the arguments on as they are."""
    result: str
    is_async: bool


class Ancestor(NamedTuple):
    """A class in a method resolution order. One from outside the project has no path and no description."""

    path: str
    name: str
    described: Interface


class Lineage(NamedTuple):
    order: list[Ancestor]
    is_plain: bool
    """Whether no metaclass, unknown decorator or doubtful base could have changed the members."""


class Resolver:
    """Resolves chains and caches the answers, so it is good for one state of the workspace only."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.memo = Memo()
        self._modules = Modules(workspace, self.memo)

    def value(self, path: str, chain: str) -> Value | None:
        """What a chain in the file at `path` stands for, or None if that is unknown.

        Something missing on the way counts as unknown, since it is reported where it is written.
        """
        if not chain:
            return None
        if "|" in chain:
            values = {self.value(path, each) for each in chain.split("|")}
            return values.pop() if len(values) == 1 else None
        root, *steps = chain.split(" ")
        value = self.root(path, root)
        for step in steps:
            value = value and self.read(self.step(value, step))
        return None if value and value.kind == MISSING else value

    def root(self, path: str, root: str) -> Value | None:
        if root[0] == "@":
            return self._modules.imported(path, root[1:])
        if root[0] == "=":
            return self._definition(path, root[1:])
        found: Value | None = self.memo.ask(self._global, path, place_of(path), root)
        if (found is None or found.kind == MISSING) and hasattr(builtins, root) and root != "_":
            return None if root in self._interface(path).get("names", ()) else Value(EXTERNAL, "", "builtins." + root)
        return found

    def step(self, value: Value, step: str) -> Value | None:
        kind = value.kind
        found: Value | None
        if kind == MISSING:
            return None
        if step == "%":
            return value._replace(is_sure=False)
        if step == "!" or step == "?":
            if kind != CLASS:
                return None
            return Value(INSTANCE if step == "!" else CLASS, value.path, value.name, value.is_sure, False)
        if step == "^":
            return Value(SUPER, value.path, value.name, value.is_sure, False, value)
        if step == "~":
            found = value.subject if kind == COROUTINE else None
        elif step == "()":
            found = self._result(value)
        elif kind == MODULE:
            found = self.memo.ask(self._global, value.path, value.name, step.lstrip(":"))
            if found and found.kind == MISSING and (step[0] == ":" or self._is_lazy(value)):
                return None
        elif kind == EXTERNAL:
            return Value(EXTERNAL, "", f"{value.name}.{step.lstrip(':')}")
        elif kind in (CLASS, INSTANCE, SUPER):
            found = self._member(value, step)
        else:
            return None
        if found and (value.overridable or not value.is_sure):
            is_sure, overridable = found.is_sure and value.is_sure, value.overridable + found.overridable
            return found._replace(is_sure=is_sure, overridable=overridable)
        return found

    def _interface(self, path: str) -> Interface:
        self.memo.consulted.add("/" + place_of(path))
        return self.workspace.interface(path) or {}

    def _is_lazy(self, module: Value) -> bool:
        return bool(module.path) and "lazy" in self._interface(module.path)

    def _definition(self, path: str, name: str) -> Value:
        self.memo.consulted.add(short_name(name))
        return Value(CLASS if name in self._interface(path).get("classes", ()) else FUNCTION, path, name)

    def _global(self, path: str, place: str, name: str) -> Value | None:
        self.memo.consulted.update(("/" + place, name))
        module = Value(MODULE, path, place)
        interface = self._interface(path) if path else {}
        chain = interface.get("names", {}).get(name)
        if chain is not None:
            # In a package, `from . import x` binds the submodule.
            root, _, imported = chain.partition(" :")
            if imported == name and root[0] == "@" and self.value(path, root) == module:
                return self._modules.submodule(module, name) or self._modules.removed(module, name)
            return self.value(path, chain)
        sources, is_open = self.star_sources(path, name) if "stars" in interface else ([], False)
        values = {self.step(each, name) for each in sources if name in self._interface(each.path).get("names", ())}
        submodule = self._modules.submodule(module, name)
        if submodule and all(each and each.kind == MODULE for each in values):
            return submodule
        if not values:
            values = {found for each in sources if (found := self._modules.submodule(each, name))}
            is_open |= bool(values)
        if values:
            found = values.pop()
            return found._replace(is_sure=found.is_sure and not is_open) if found and not values else None
        if is_open or "open" in interface or "hosts" in interface or name in _MODULE_ATTRIBUTES:
            return None
        return self._modules.removed(module, name) or (Value(MISSING, path, name, subject=module) if path else None)

    def star_sources(self, path: str, name: str) -> tuple[list[Value], bool]:
        """The modules from which star imports would bring `name`, and whether an unknown one might."""
        sources, is_open = [], False
        waiting, seen = [path], {path}
        for importer in waiting:
            for chain in self._interface(importer).get("stars", ()):
                module = self.value(importer, chain)
                if module is None or module.kind != MODULE or not module.path:
                    is_open = True
                    continue
                interface = self._interface(module.path)
                listed = interface.get("all")
                is_exported = name[0] != "_" if listed is None else listed == "?" or name in listed
                if is_exported and module.path not in seen:
                    seen.add(module.path)
                    sources.append(module)
                    if name not in interface.get("names", ()):
                        is_open |= "open" in interface or "lazy" in interface
                        waiting.append(module.path)
        return sources, is_open

    def function(self, value: Value) -> Function:
        found: Function | None = self.memo.ask(self._function, value.path, value.name)
        return found or Function("", "", False, "", False)

    def _function(self, path: str, name: str) -> Function:
        self.memo.consulted.add(short_name(name))
        described = self._interface(path)["functions"][name]
        parameters, decorators, result, is_async = described + [None, (), "", False][len(described) :]
        binding = {"__new__": "static", "__init_subclass__": "class", "__class_getitem__": "class"}.get(
            short_name(name), ""
        )
        is_plain = True
        for chain in decorators:
            known = self._external(path, chain)
            if known in ("builtins.staticmethod", "builtins.classmethod"):
                binding = known[9:-6]
            elif chain.lower().endswith(("property", " setter", " getter", " deleter")) or known.endswith("property"):
                binding = "property"
            elif known not in _PLAIN_DECORATORS:
                is_plain &= known in _CONTEXT_DECORATORS
                result = ""
        return Function(parameters, binding, is_plain, result, is_async)

    def _external(self, path: str, chain: str) -> str:
        """The dotted name of a decorator or metaclass from the standard library, called or not."""
        value = self.value(path, chain.removesuffix(" ()"))
        return value.name if value and value.kind == EXTERNAL else ""

    def _result(self, callee: Value) -> Value | None:
        if callee.kind == CLASS:
            lineage = self.lineage(callee)
            self.memo.consulted.add("__new__")
            is_sure = not any("__new__" in each.described.get("members", ()) for each in lineage.order)
            return Value(INSTANCE, callee.path, callee.name, is_sure, callee.is_exact)
        if callee.kind != FUNCTION:
            return None
        function = self.function(callee)
        found: Value | None
        if function.result == "$":
            found = callee.subject and Value(INSTANCE, callee.subject.path, callee.subject.name, True, False)
        else:
            found = self.memo.ask(self.value, callee.path, function.result)
        return Value(COROUTINE, "", "", subject=found) if function.is_async else found

    def lineage(self, value: Value) -> Lineage:
        found: Lineage | None = self.memo.ask(self._lineage, value.path, value.name)
        return found or Lineage([Ancestor("", "?", {})], False)

    def _lineage(self, path: str, name: str) -> Lineage:
        self.memo.consulted.add(short_name(name))
        described = self._interface(path)["classes"][name]
        is_plain = all(self._external(path, each) == "abc.ABCMeta" for each in described.get("metaclass", ()))
        for chain in described.get("decorators", ()):
            known = self._external(path, chain)
            is_plain &= known in _PLAIN_CLASS_DECORATORS or known == _DATACLASS
        orders = []
        for number, chain in enumerate(described.get("bases", ())):
            base = self.value(path, chain)
            if base and base.kind == CLASS:
                inherited = self.lineage(base)
                orders.append(inherited.order)
                is_plain &= inherited.is_plain and base.is_sure and base.is_exact
            elif base is None or base.kind != EXTERNAL:
                orders.append([Ancestor("", f"?{path}::{name}#{number}", {})])
            elif base.name not in _EMPTY_BASES:
                orders.append([Ancestor("", base.name, {})])
                # Anything of the right shape may stand in for a protocol.
                is_plain &= base.name != "typing.Protocol"
        merged = orders[0] if len(orders) == 1 else _linearised(orders)
        if merged is None:
            return Lineage([Ancestor(path, name, described), Ancestor("", "?", {})], False)
        return Lineage([Ancestor(path, name, described), *merged], is_plain)

    def is_dataclass(self, ancestor: Ancestor) -> bool:
        return any(self._external(ancestor.path, c) == _DATACLASS for c in ancestor.described.get("decorators", ()))

    def _member(self, receiver: Value, name: str) -> Value | None:
        self.memo.consulted.add(name)
        order, is_sure = self.lineage(receiver)
        is_super = receiver.kind == SUPER
        subject = receiver.subject if is_super and receiver.subject else receiver
        overridable = () if receiver.is_exact else ((receiver.fqn, "^" + name if is_super else name),)
        assigned: list[tuple[str, str | None]] = []
        holder = None
        is_complete = True
        for ancestor in order[1:] if is_super else order:
            described = ancestor.described
            if not ancestor.path:
                is_complete = False
                continue
            if "attributes" in described and name in described["attributes"] and not is_super:
                assigned.append((ancestor.path, described["attributes"][name]))
            if holder is None and is_complete:
                if name in described.get("members", ()):
                    holder = ancestor
                elif name == "__init__" and self.is_dataclass(ancestor):
                    return None
        found: Value | None = None
        if holder:
            chain = holder.described["members"][name]
            if chain == "=":
                found = self._definition(holder.path, f"{holder.name}.{name}")
            elif chain or not assigned:
                found = self.memo.ask(self.value, holder.path, chain)
                if found and found.kind == INSTANCE and found.is_exact and not (is_sure and self._is_inert(found)):
                    return None
            if found and found.kind == FUNCTION and found.subject is None:
                function = self.function(found)
                if function.binding == "property":
                    if subject.kind != INSTANCE:
                        return None
                    return Value(PROPERTY, found.path, found.name, is_sure, True, Value(*subject[:3]), overridable)
                is_bound = function.binding == "class" or (not function.binding and subject.kind == INSTANCE)
                bound_to = Value(*subject[:3]) if is_bound else None
                return Value(
                    FUNCTION,
                    found.path,
                    found.name,
                    is_sure and found.is_sure and not assigned,
                    True,
                    bound_to,
                    overridable,
                )
            if assigned and not chain.endswith("!"):
                is_sure = False
                if chain:
                    assigned.append((holder.path, chain))
            else:
                assigned = []
        elif not assigned:
            is_open = not is_complete or any(each.described.get("open") for each in order) or hasattr(type, name)
            return None if is_open else Value(MISSING, receiver.path, name, is_sure, True, receiver, overridable)
        if assigned:
            values = {self.memo.ask(self.value, path, chain) for path, chain in assigned if chain is not None}
            found = values.pop() if len(values) == 1 and subject.kind == INSTANCE else None
        return found and found._replace(is_sure=is_sure and found.is_sure, overridable=found.overridable + overridable)

    def read(self, value: Value | None) -> Value | None:
        """What a property gives, and any other value as it is."""
        if value is None or value.kind != PROPERTY:
            return value
        return self.step(value._replace(kind=FUNCTION), "()")

    def _is_inert(self, instance: Value) -> bool:
        """Whether the instance is known not to be a descriptor, so that reading it from a class gives the object."""
        self.memo.consulted.add("__get__")
        order = self.lineage(instance).order
        return all(each.path and "__get__" not in each.described.get("members", ()) for each in order)


def _linearised(orders: list[list[Ancestor]]) -> list[Ancestor] | None:
    """Python's C3 merge. None if the bases have no consistent order."""
    by_key = {each[:2]: each for order in orders for each in order}
    rows = [[each[:2] for each in order] for order in orders] + [[order[0][:2] for order in orders]]
    merged = []
    while rows := [row for row in rows if row]:
        head = next((row[0] for row in rows if not any(row[0] in other[1:] for other in rows)), None)
        if head is None:
            return None
        merged.append(by_key[head])
        rows = [row[1:] if row[0] == head else row for row in rows]
    return merged
