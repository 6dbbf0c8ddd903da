"""Resolving one file's uses into links, and finding those that provably fail."""

import builtins
from collections import Counter
from collections.abc import Container
from typing import Any, NamedTuple

from remora.languages.python.linking.arguments import Mismatch, mismatch
from remora.languages.python.linking.changes import (
    MADE_MEMBERS,
    home_input,
    is_settings,
    patch_input,
    place_of,
)
from remora.languages.python.linking.lineage import Ancestor
from remora.languages.python.linking.memo import OverBudgetError
from remora.languages.python.linking.model import (
    CLASS,
    EXTERNAL,
    FUNCTION,
    INSTANCE,
    MISSING,
    MODULE,
    PROPERTY,
    Value,
    short_name,
)
from remora.languages.python.linking.resolver import Resolver
from remora.languages.python.references import called_name

_LETTERS = {"import": "i", "base": "b", "use": "u"}
_MOST_CLASSES = 20
_DEFINITIONS = (CLASS, FUNCTION, PROPERTY)

_Targets = tuple[tuple[str, str], ...]
"""Each an fqn and a kind of link."""


class Failure(NamedTuple):
    kind: str
    """`arguments`, or what is missing: a `module`, a module's `export`, a bare `name` or a `member`.

    Or a relative import that a move has `stranded`, or a local variable that is read while it is `unbound`.
    """
    target: str
    """The fqn of what is called, or the one that the missing thing would have."""
    name: str
    """The name that code elsewhere could set, and so make the use work."""
    overridable: tuple[tuple[str, str], ...] = ()
    mismatch: Mismatch | None = None
    former_id: str | None = None
    place: str | None = None
    """Where a file that Remora does not track could supply what is missing."""
    classes: tuple[str, ...] = ()
    """The names of the classes to which code elsewhere could add the missing member."""


class Resolved(NamedTuple):
    links: dict[str, dict[str, str]]
    """By target fqn and then by scope, the kinds of link, as in `seam.Linked`."""
    failures: list[tuple[str, int, str, Failure]]
    """Each with its scope, its line and how the target is used."""
    consulted: set[str]
    unresolved: dict[str, dict[str, list[int]]]
    is_cut_short: bool = False


def link(
    resolver: Resolver,
    path: str,
    references: dict[str, Any],
    once_bound: Container[str],
    watched: dict[str, list[tuple[str, int, str]]] | None = None,
) -> Resolved:
    """Resolve the `references` of the file at `path`. `once_bound` has the globals that it is known to have had.

    Each target in `watched` has the scope, line and kind of its uses added to its list.
    """
    interface, place = resolver.workspace.interface(path) or {}, place_of(path)
    resolver.memo.start_file()
    resolver.memo.consulted = consulted = {"/" + place}
    consulted.update(map(patch_input, interface.get("patches", ())))
    consulted.update(map(home_input, () if is_settings(path) else place.split("/")))
    consulted.update(resolver.stars.inputs_of(path))
    linked = Resolved({}, [], consulted, {})
    walked: dict[str, tuple[Value | None, _Targets]] = {}

    def walk(chain: str) -> tuple[Value | None, _Targets]:
        """The chain's value, or what it first misses, and the definitions that it names on the way."""
        if chain not in walked:
            start, _, step = chain.rpartition(" ")
            if not start:
                walked[chain] = (resolver.root(path, chain), ())
                return walked[chain]
            value, passed = walk(start)
            if value and value.kind != MISSING:
                if value.kind in _DEFINITIONS and step not in ("!", "?", "^") and start[-1] != "?":
                    passed = (*passed, (value.fqn, "c" if value.kind == PROPERTY else "u"))
                    if value.kind == FUNCTION and step != "()":  # As in `send.delay(text)`.
                        passed = (*passed, (value.fqn, "n"))
                value = resolver.read(value) if value.kind == PROPERTY else value
                value = value and resolver.step(value, step)
            elif value and (step in ("!", "?", "()") or (start[0] == "@" and " " not in start)):
                # That is an annotation, or a call or an import which is reported by itself.
                value = None
            walked[chain] = (value, passed)
        return walked[chain]

    scopes = references.get("scopes", ())
    bound = interface.get("names", {})

    def leave(name: str, sites: list[int]) -> None:
        lines = linked.unresolved.setdefault(name, {})
        for number, line in zip(sites[::2], sites[1::2], strict=True):
            lines.setdefault(scopes[number], []).append(abs(line))

    for name, sites in references.get("unknown", {}).items():
        leave(name, sites)
    for chain, hows in references.get("uses", {}).items():
        calls = hows.keys() - _LETTERS.keys()
        resolver.memo.start_chain()
        try:
            value, passed = walk(chain)
            if value is None and "import" in hows and " " in chain and walk(chain.partition(" ")[0])[0] is None:
                # `from money import rates`, where the namespace package went with its last module.
                value = resolver.modules.imported(path, chain[1:].replace(" ", "."))
            if value is None and (_is_in_library(resolver, chain, bound) if calls else not passed):
                continue
            is_bare = value is not None and value.path == path and chain.partition(" ")[0] == value.name
            for how, sites in hows.items():
                targets, failure = _judge(resolver, is_bare, how, value, once_bound) if value else ([], None)
                if targets or (value and value.kind == EXTERNAL):
                    calls.discard(how)
                if not (targets or passed or failure or is_bare):
                    continue
                names = [scopes[number] for number in sites[::2]]
                for fqn, letter in (*targets, *passed):
                    if watched and fqn in watched:
                        watched[fqn] += [(name, abs(at), letter) for name, at in zip(names, sites[1::2], strict=True)]
                    sources = linked.links.setdefault(fqn, {})
                    for name in names:
                        if letter not in (letters := sources.get(name, "")):
                            sources[name] = letters + letter
                if failure or (is_bare and value and value.kind == MISSING):
                    for name, line in zip(names, sites[1::2], strict=True):
                        found = failure or _lost_local(resolver, path, name, chain.partition(" ")[0])
                        if found and line > 0 and not is_excused(references, found, how, line):
                            linked.failures.append((name, line, how, found))
        except (OverBudgetError, RecursionError):
            linked = linked._replace(is_cut_short=True)
        # After `from x import f as g`, a call of `g` is one of `f`.
        if calls and (name := called_name(bound.get(chain, "")) or called_name(chain)):
            for how in sorted(calls):
                leave(name, hows[how])
    for name, sites in references.get("unbound", {}).items():
        for number, line in zip(sites[::2], sites[1::2], strict=True):
            failure = Failure("unbound", f"{path}::{scopes[number]}", name)
            if not is_excused(references, failure, "use", line):
                linked.failures.append((scopes[number], line, "use", failure))
    # A removed module is reported where it is imported, and where it is used only if this file never imports it.
    imported = {
        value.path for chain, (value, _) in walked.items() if value and value.kind == MISSING and chain[0] == "@"
    }
    walked.clear()  # `walk` refers to itself, so this would otherwise wait for the collector.
    linked.failures[:] = [
        (scope, line, how, failure)
        for scope, line, how, failure in linked.failures
        if failure.kind != "module" or how == "import" or failure.target not in imported
    ]
    return linked


def _is_in_library(resolver: Resolver, chain: str, bound: dict[str, str]) -> bool:
    """Whether the chain is a global of a library. An attribute of one, as of flask's `g`, may be the project's."""
    root, *steps = chain.split(" ")
    root, *steps = *bound.get(root, root).split(" "), *steps
    return root[:1] == "@" and "|" not in root and len(steps) == 1 and resolver.modules.is_library(root[1:])


def is_excused(references: dict[str, Any], failure: Failure, how: str, line: int) -> bool:
    """Whether the file patches or probes for the name, or expects such an error on this line."""
    patched = references["patched"]
    is_variable = failure.kind in ("name", "unbound")
    if not is_variable and failure.name in patched and (patched[failure.name] or failure.kind != "arguments"):
        return True
    errors = ["", "NameError" if is_variable else "TypeError" if failure.kind == "arguments" else "AttributeError"]
    if how == "import":
        errors = ["", "ImportError", "ModuleNotFoundError"]
    return any(first <= line <= last and error in errors for first, last, error in references["guards"])


def _lost_local(resolver: Resolver, path: str, scope: str, name: str) -> Failure | None:
    """The failure for a name that was once a definition nested in this scope, or in a function around it."""
    classes = (resolver.workspace.interface(path) or {}).get("classes", ())
    while scope:
        if agent_id := resolver.workspace.former(fqn := f"{path}::{scope}.{name}"):
            return Failure("name", fqn, name, former_id=agent_id)
        scope = scope.rpartition(".")[0]
        while scope in classes:  # A method does not see the names of its class.
            scope = scope.rpartition(".")[0]
    return None


def _judge(
    resolver: Resolver, is_bare: bool, how: str, value: Value, once_bound: Container[str]
) -> tuple[list[tuple[str, str]], Failure | None]:
    """What one use of `value` links to, each as an fqn and a kind of link, and its failure if it must fail."""
    kind = value.kind
    if kind == MISSING:
        return [], _missing(resolver, is_bare, how, value, once_bound) if value.is_sure else None
    if kind == PROPERTY:
        return [(value.fqn, "c")], None
    if kind == FUNCTION and how == "use":
        return [(value.fqn, "u"), (value.fqn, "n")], None
    if how in _LETTERS:
        is_linked = (kind in _DEFINITIONS and (how != "base" or kind == CLASS)) or (kind == MODULE and how == "import")
        return [(value.fqn, _LETTERS[how])] if is_linked and value.path else [], None
    targets = []
    callee: Value | None = value
    if kind == INSTANCE:
        callee = resolver.step(value, "__call__")
    elif kind == CLASS:
        targets.append((value.fqn, "c"))
        callee = resolver.step(value._replace(kind=INSTANCE), "__init__")
    is_function = callee is not None and callee.kind == FUNCTION
    if callee and is_function:
        targets.append((callee.fqn, "c"))
    if how == "*" or not value.is_sure or (kind == CLASS and not _is_plainly_built(resolver, value)):
        # Of a call that spells its arguments, a written function's are still compared for a likely break.
        return targets + [(fqn, "n") for fqn, _ in targets if how == "*" or not is_function], None
    if callee and is_function:
        function = resolver.function(callee)
        # Taken from the class body by its bare name, a class method or a property is not the function.
        is_checked = callee.is_sure and function.is_plain and (function.binding in ("", "static") or callee.subject)
        if is_checked and (found := mismatch(function.parameters, how, callee.subject is not None)):
            return targets, Failure("arguments", callee.fqn, short_name(callee.name), callee.overridable, found)
    elif kind == CLASS:
        fields = resolver.memo.ask(_generated_parameters, resolver, Value(*value[:3]))
        if fields is None:
            targets.append((value.fqn, "n"))
        # A class without a constructor that is called through `cls` or `type[...]` only stands for its subclasses.
        if fields is not None and (fields or value.is_exact) and (found := mismatch(fields, how, False)):
            overridable = value.overridable if value.is_exact else (*value.overridable, (value.fqn, "__init__"))
            return targets, Failure("arguments", value.fqn, short_name(value.name), overridable, found)
    return targets, None


def _is_plainly_built(resolver: Resolver, value: Value) -> bool:
    """Whether calling the class hands its arguments straight to `__init__`."""
    resolver.memo.consulted.add("__new__")
    lineage = resolver.lineage(value)
    return lineage.is_plain and not lineage.has_new and all(map(_is_plain_base, lineage.outside))


def _is_plain_base(name: str) -> bool:
    module, _, last = name.rpartition(".")
    if module == "builtins":
        return last in ("dict", "list", "set") or (
            last.endswith(("Error", "Exception", "Warning")) and hasattr(builtins, last)
        )
    if module == "typing":
        return last not in ("NamedTuple", "TypedDict")
    return module in ("collections.abc", "collections", "threading", "logging", "unittest", "io", "ast", "argparse")


def _generated_parameters(resolver: Resolver, value: Value) -> str | None:
    """The parameters of a class with no written `__init__`: a dataclass's fields, or "". None if they are unknown."""
    lineage = resolver.lineage(value)
    holder = resolver.members.find(lineage.order, "__init__")[0]
    if lineage.outside or (holder and "__init__" in holder.described.get("members", ())):
        return None
    if holder is None:
        return ""
    order = lineage.order
    resolver.memo.spend_on_classes(len(order))
    holders = Counter(name for each in order for name in each.described.get("members", ()))
    fields = {}
    for each in reversed(order[order.index(holder) :]):
        if each.is_dataclass and "fields" not in each.described:
            return None
        for word in each.described["fields"][1:] if each.is_dataclass else ():
            name = word.rstrip("=")
            resolver.memo.consulted.add(name)
            # A field without a value takes its default from a base.
            fields[name] = name + "=" if holders[name] > 1 else word
    return " ".join(fields.values())


def _missing(resolver: Resolver, is_bare: bool, how: str, value: Value, once_bound: Container[str]) -> Failure | None:
    former, name, owner = resolver.workspace.former, value.name, value.subject
    if owner is None:
        return Failure("module", value.path, name.rpartition("/")[2], former_id=former(value.path), place=name)
    if owner.kind != MODULE:
        order = resolver.lineage(owner).order
        resolver.memo.spend_on_classes(len(order))
        for ancestor in order:
            if agent_id := former(target := f"{ancestor.path}::{ancestor.name}.{name}"):
                if any(_has_naming_member(resolver, each) for each in order):
                    return None
                classes = tuple(short_name(each.name) for each in (*order[:_MOST_CLASSES], ancestor))
                return Failure("member", target, name, value.overridable, former_id=agent_id, classes=classes)
        return None
    agent_id = next(filter(None, (former(f"{each}::{name}") for each in resolver.stars.behind(value.path))), None)
    if is_bare:
        is_known = agent_id is not None or name in once_bound
        return Failure("name", f"{value.path}::{name}", name, former_id=agent_id) if is_known else None
    # With `PYTHONPATH` set somewhere that Remora does not read, a namesake that has the name may be meant.
    others = () if agent_id else (resolver.step(each, name) for each in resolver.modules.namesakes(owner))
    if any(each is None or each.kind != MISSING for each in others):
        return None
    return Failure("export", f"{value.path}::{name}", name, value.overridable, None, agent_id, f"{owner.name}/{name}")


def _has_naming_member(resolver: Resolver, ancestor: Ancestor) -> bool:
    """Whether the class's body makes an object whose `__set_name__` may add members to it."""
    members = ancestor.described.get("members", {})
    resolver.memo.consulted.update(("__set_name__", MADE_MEMBERS))
    made = (resolver.value(ancestor.path, chain) for chain in members.values() if chain.endswith("()"))
    return any(
        each and each.kind == INSTANCE and resolver.members.find(resolver.lineage(each).order, "__set_name__")[0]
        for each in made
    )
