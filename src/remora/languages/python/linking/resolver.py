"""Resolving a chain (see `python.scopes`) to the value that it stands for, across files."""

import builtins
from collections.abc import Collection
from typing import NamedTuple

from remora.languages.python.linking.changes import place_of
from remora.languages.python.linking.lineage import UNKNOWN, Ancestor, Assigner, Lineage, Members, linearised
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
from remora.languages.python.linking.stars import Starred, Stars
from remora.languages.seam import Interface, Workspace

_EMPTY_BASES = {"builtins.object", "abc.ABC", "typing.Generic"}
_PLAIN_CLASS_DECORATORS = {"functools.total_ordering", "typing.final", "typing.runtime_checkable"}
_PLAIN_DECORATORS = {
    *("builtins.staticmethod", "builtins.classmethod", "abc.abstractmethod", "typing.final", "typing.override"),
    *("functools.cache", "functools.lru_cache", "functools.wraps", "typing.no_type_check"),
}
_CONTEXT_DECORATORS = {"contextlib.contextmanager", "contextlib.asynccontextmanager"}
_PROPERTIES = {"builtins.property", "functools.cached_property"}
_DEEPEST_RECURSION = 30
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


class Resolver:
    """Resolves chains and caches the answers, so it is good for one state of the workspace only."""

    def __init__(self, workspace: Workspace, changed: Collection[str]) -> None:
        self.workspace = workspace
        self.memo = Memo()
        self.modules = Modules(workspace, self.memo, changed)
        self.stars = Stars(workspace, self.memo, self.modules)
        self.members = Members(self.memo)
        self._prepared: set[tuple[str, str]] = set()

    def value(self, path: str, chain: str) -> Value | None:
        """What a chain in the file at `path` stands for, or None if that is unknown.

        Something missing on the way counts as unknown, since it is reported where it is written.
        """
        if not chain:
            return None
        if "|" in chain:
            first, *others = dict.fromkeys(chain.split("|"))
            found = self.value(path, first)
            return found if found and all(self.value(path, each) == found for each in others) else None
        root, *steps = chain.split(" ")
        value = self.root(path, root)
        for step in steps:
            value = value and self.read(self.step(value, step))
        return None if value and value.kind == MISSING else value

    def root(self, path: str, root: str) -> Value | None:
        if root[0] == "@":
            return self.modules.imported(path, root[1:])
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
        elif kind == MODULE and not value.path:
            name = step.lstrip(":")
            found = self.modules.submodule(value, name) or self.modules.removed(value, name)
            if found and found.kind == MISSING and step[0] == ":":
                return None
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
        return "lazy" in self._interface(module.path)

    def _definition(self, path: str, name: str) -> Value:
        self.memo.consulted.add(short_name(name))
        return Value(CLASS if name in self._interface(path).get("classes", ()) else FUNCTION, path, name)

    def _global(self, path: str, place: str, name: str) -> Value | None:
        self.memo.consulted.update(("/" + place, name))
        module = Value(MODULE, path, place)
        interface = self._interface(path)
        chain = interface.get("names", {}).get(name)
        if chain is not None:
            # In a package, `from . import x` binds the submodule.
            root, _, imported = chain.partition(" :")
            if imported == name and root[0] == "@" and (self.value(path, root) or ())[:3] == module[:3]:
                return self.modules.submodule(module, name) or self.modules.removed(module, name)
            return self.value(path, chain)
        definers, packages, is_open = self.stars.find(path, name) if "stars" in interface else Starred([], [], False)
        values = {self.step(each, name) for each in definers}
        submodule = self.modules.submodule(module, name)
        if submodule and all(each and each.kind == MODULE for each in values):
            return submodule
        if not values:
            values = {found for each in packages if (found := self.modules.submodule(each, name))}
            is_open |= bool(values)
        if values:
            found = values.pop()
            return found._replace(is_sure=found.is_sure and not is_open) if found and not values else None
        if is_open or "open" in interface or "hosts" in interface or name in _MODULE_ATTRIBUTES:
            return None
        return self.modules.removed(module, name) or Value(MISSING, path, name, subject=module)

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
            elif (
                chain.lower().endswith(("property", " setter", " getter", " deleter"))
                or known.endswith("property")
                or (not known and self._makes_property(path, chain))
            ):
                binding = "property"
            elif known not in _PLAIN_DECORATORS:
                is_plain &= known in _CONTEXT_DECORATORS
                result = ""
        return Function(parameters, binding, is_plain, result, is_async)

    def _makes_property(self, path: str, chain: str) -> bool:
        """Whether a decorator is a library's property under another name, or a class that extends `property`."""
        chain = chain.removesuffix(" ()")
        if self._interface(path).get("names", {}).get(chain, chain).lower().endswith(("property", "reify")):
            return True
        value = self.value(path, chain)
        return bool(value and value.kind == CLASS and not _PROPERTIES.isdisjoint(self.lineage(value).outside))

    def _external(self, path: str, chain: str) -> str:
        """The dotted name of a decorator or metaclass from the standard library, called or not."""
        value = self.value(path, chain.removesuffix(" ()"))
        return value.name if value and value.kind == EXTERNAL else ""

    def _result(self, callee: Value) -> Value | None:
        if callee.kind == CLASS:
            self.memo.consulted.add("__new__")
            return Value(INSTANCE, callee.path, callee.name, not self.lineage(callee).has_new, callee.is_exact)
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
        return found or UNKNOWN

    def _prepare_ancestors(self, path: str, name: str) -> None:
        """Work out the lineages of a long line of first bases from the top, since recursion would overflow."""
        outer, self.memo.consulted = self.memo.consulted, set()
        try:
            line: dict[tuple[str, str], None] = {}
            while (path, name) not in line and not self.memo.has_answer(self._lineage, path, name):
                line[path, name] = None
                if (path, name) not in self._prepared:
                    # A class is worked out once, which is not charged to the file that happens to ask first.
                    self._prepared.add((path, name))
                    self.memo.start_chain()
                self.memo.spend(1)
                chains = self._interface(path)["classes"][name].get("bases", [""])
                base = self.memo.ask(self.value, path, chains[0])
                if not base or base.kind != CLASS:
                    break
                path, name = base.path, base.name
            for each in reversed(list(line)[1:]):
                self.memo.ask(self._lineage, *each)
        finally:
            self.memo.consulted = outer

    def _lineage(self, path: str, name: str) -> Lineage:
        self.memo.consulted.add(short_name(name))
        if len(self.memo.open) > _DEEPEST_RECURSION and (path, name) not in self._prepared:
            self._prepare_ancestors(path, name)
        described = self._interface(path)["classes"][name]
        decorators = [self._external(path, chain) for chain in described.get("decorators", ())]
        own = Ancestor(path, name, described, _DATACLASS in decorators)
        is_plain = (
            "dynamic" not in described
            and all(self._external(path, each) == "abc.ABCMeta" for each in described.get("metaclass", ()))
            and all(each in _PLAIN_CLASS_DECORATORS or each == _DATACLASS for each in decorators)
        )
        bases = []
        for number, chain in enumerate(described.get("bases", ())):
            base = self.value(path, chain)
            if base and base.kind == CLASS:
                bases.append(self.lineage(base))
                is_plain &= base.is_sure and base.is_exact
            elif (outside := base.name if base and base.kind == EXTERNAL else "") not in _EMPTY_BASES:
                outside = outside or f"?{path}::{name}#{number}"
                # Anything of the right shape may stand in for a protocol.
                bases.append(Lineage([Ancestor("", outside, {})], outside != "typing.Protocol", frozenset([outside])))
        if len(bases) > 1:
            self.memo.spend_on_classes(len(bases) * sum(len(each.order) for each in bases))
        merged = bases[0].order if len(bases) == 1 else linearised([each.order for each in bases])
        if merged is None:
            bases, merged = [UNKNOWN], UNKNOWN.order
        self.members.meet(order := [own, *merged])
        return Lineage(
            order,
            is_plain and all(each.is_plain for each in bases),
            frozenset().union(*(each.outside for each in bases)),
            "open" in described or any(each.is_open for each in bases),
            own.holds("__new__") or any(each.has_new for each in bases),
        )

    def _member(self, receiver: Value, name: str) -> Value | None:
        self.memo.consulted.add(name)
        lineage = self.lineage(receiver)
        is_sure, is_super = lineage.is_plain, receiver.kind == SUPER
        subject = receiver.subject if is_super and receiver.subject else receiver
        overridable = () if receiver.is_exact else ((receiver.fqn, "^" + name if is_super else name),)
        holder, assigned = self.members.find(lineage.order, name, is_super=is_super)
        found: Value | None = None
        if holder:
            if (chain := holder.described.get("members", {}).get(name)) is None:
                return None  # A dataclass makes its own `__init__`.
            is_property, chain = chain.endswith(" &"), chain.removesuffix(" &")
            if chain == "=":
                found = self._definition(holder.path, f"{holder.name}.{name}")
            elif chain or not assigned:
                found = self.memo.ask(self.value, holder.path, chain)
                if found and found.kind == INSTANCE and found.is_exact and not (is_sure and self._is_inert(found)):
                    return None
            if is_property and not (found and found.kind == FUNCTION and found.subject is None):
                return None
            if found and found.kind == FUNCTION and found.subject is None:
                function = self.function(found)
                if is_property or function.binding == "property":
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
                    assigned = Assigner(holder.path, chain, assigned)
            else:
                assigned = None
        elif not assigned:
            is_open = lineage.outside or lineage.is_open or hasattr(type, name)
            return None if is_open else Value(MISSING, receiver.path, name, is_sure, True, receiver, overridable)
        if assigned:
            found = self._agreed(assigned) if subject.kind == INSTANCE else None
        return found and found._replace(is_sure=is_sure and found.is_sure, overridable=found.overridable + overridable)

    def _agreed(self, assigner: Assigner | None) -> Value | None:
        """The value that all these classes give an attribute. It stops at the first that is unknown or differs."""
        found: Value | None = None
        while assigner:
            self.memo.spend(1)
            if assigner.chain is not None:
                value = self.memo.ask(self.value, assigner.path, assigner.chain)
                if value is None or (found and value != found):
                    return None
                found = value
            assigner = assigner.following
        return found

    def read(self, value: Value | None) -> Value | None:
        """What a property gives, and any other value as it is."""
        if value is None or value.kind != PROPERTY:
            return value
        return self.step(value._replace(kind=FUNCTION), "()")

    def _is_inert(self, instance: Value) -> bool:
        """Whether the instance is known not to be a descriptor, so that reading it from a class gives the object."""
        self.memo.consulted.add("__get__")
        lineage = self.lineage(instance)
        return not lineage.outside and not self.members.find(lineage.order, "__get__")[0]
