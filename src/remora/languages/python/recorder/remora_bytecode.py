"""Read from a code object what it imports, and whether it keeps a result for later."""

from __future__ import annotations

from collections.abc import Iterator
from dis import Instruction, get_instructions, opmap, stack_effect
from functools import cache
from itertools import pairwise
from types import CodeType, ModuleType
from typing import NamedTuple

STORES = frozenset(opmap[name] for name in ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR", "STORE_SUBSCR"))
STORING_CALLS = frozenset({"setdefault", "setattr", "__setattr__"})
FILLING_METHODS = frozenset({"setdefault", "update", "append", "extend", "add"})
CONSTRUCTORS = frozenset({"__init__", "__post_init__", "__setstate__"})
NOISE = frozenset({"EXTENDED_ARG", "NOP", "NOT_TAKEN", "TO_BOOL"})
IS_FUNCTION = 0x1  # CO_OPTIMIZED, which module and class bodies lack.

Place = tuple[str, ...]  # "global", "local" or "rebound", then a variable, then attributes.


class Keeping(NamedTuple):
    holder: str | None  # The variable whose object keeps the result, or None if there is one for the whole process.
    names: frozenset[str]  # The globals that keep it, through which the rest of the module may read it.
    attributes: frozenset[str]  # The holder's attributes that keep it, which a caller may test in its stead.


def instructions(body: CodeType) -> list[Instruction]:
    return [step for step in get_instructions(body) if step.opname not in NOISE]


def imported_names(body: CodeType, package: str) -> Iterator[str]:
    """Each dotted name that an import statement may load, less those under `if TYPE_CHECKING`."""
    if opmap["IMPORT_NAME"] not in body.co_code[::2]:
        return
    steps = instructions(body)
    unreached = 0
    for index, step in enumerate(steps):
        if step.offset < unreached:
            continue
        if step.opname.endswith("IF_FALSE") and steps[index - 1].argval == "TYPE_CHECKING":
            unreached = step.argval
        elif step.opname == "IMPORT_NAME":
            level, members = steps[index - 2].argval, steps[index - 1].argval
            start = package.rsplit(".", level - 1)[0] if level else ""
            name = ".".join(filter(None, (start, step.argval)))
            yield name
            if isinstance(members, tuple):
                yield from (f"{name}.{member}" for member in members)


@cache
def guarded_names(body: CodeType) -> frozenset[str]:
    """The attributes that code tests directly, as in `if self._data is None` or `self._data or ...`."""
    steps = [step for step in instructions(body) if step.opname not in ("IS_OP", "COPY") and step.argrepr != "None"]
    return frozenset(one.argval for one, two in pairwise(steps) if one.opname == "LOAD_ATTR" and "_IF_" in two.opname)


@cache
def read_names(body: CodeType, *, as_attributes: bool) -> frozenset[str]:
    """The names that code reads, as opposed to those that it only defines."""
    reads = ("LOAD_ATTR", "LOAD_METHOD", *(() if as_attributes else ("LOAD_NAME", "LOAD_GLOBAL", "IMPORT_FROM")))
    return frozenset(step.argval for step in instructions(body) if step.opname in reads)


def keeping(body: CodeType, caller: CodeType | None, module: dict[str, object]) -> Keeping | None:
    """Where a function keeps a result, if it looks like a hand-written cache.

    Any store to a global or into one counts. A store to an attribute or a closure counts only if the function or its
    caller has looked there first, which tells a lazy value from a setter.
    """
    if not body.co_flags & IS_FUNCTION:
        return None
    if STORES.isdisjoint(body.co_code[::2]) and STORING_CALLS.isdisjoint(body.co_names) and not fills_global(body):
        return None
    own = body.co_varnames[0] if body.co_argcount and body.co_name not in CONSTRUCTORS else None
    guarded = guarded_names(caller) if caller and body.co_name in caller.co_names else frozenset()
    holders: list[str | None] = []
    names: set[str] = set()
    kept: set[str] = set()
    for (kind, variable, *attributes), was_read in stores(body):
        if kind == "global" and not attributes:
            # `store.add(...)` fills nothing if `store` is a module.
            names.update([] if type(module.get(variable)) is ModuleType else [variable])
        elif (not was_read and guarded.isdisjoint(attributes)) or (kind == "global" and variable in ("sys", "os")):
            continue
        elif kind == "global" or "__class__" in attributes or (kind == "rebound" and variable in body.co_freevars):
            holders.append(None)
        elif kind == "local" and (variable == own or variable in body.co_freevars):
            holders.append(variable)
            kept.update(attributes)
    if not names and not holders:
        return None
    return Keeping(None if names or None in holders else holders[0], frozenset(names), frozenset(kept))


def fills_global(body: CodeType) -> bool:
    """Whether it is worth looking for `TABLE.update(...)`: globals that keep things are upper case or private."""
    return not FILLING_METHODS.isdisjoint(body.co_names) and any(n.isupper() or n[0] == "_" for n in body.co_names)


def stores(body: CodeType) -> Iterator[tuple[Place, bool]]:
    """Each place that is stored to or into, and whether it was read before some branch that came earlier."""
    steps = instructions(body)
    tops = list(places(steps))
    read: set[Place] = set()
    tested: set[Place] = set()
    has_handler = bool(getattr(body, "co_exceptiontable", b""))
    for index, step in enumerate(steps):
        name, value = step.opname, step.argval
        place = tops[index - 1][-1]
        read.update(tops[index])
        if name == "STORE_GLOBAL":
            yield ("global", value), True
        elif name == "STORE_DEREF":
            yield ("rebound", value), ("local", value) in tested
        elif name == "STORE_ATTR" and place:
            yield (*place, value), (*place, value) in tested or value in body.co_consts  # As for `hasattr`.
        elif name == "STORE_SUBSCR" and (table := table_of(steps[:index], tops)):
            yield table, table in tested
        elif name in ("LOAD_ATTR", "LOAD_METHOD") and value in FILLING_METHODS and place:
            yield place, value == "setdefault" or place in tested
        elif name == "LOAD_GLOBAL" and value == "setattr" and (owner := tops[index + 1][0]):
            yield (*owner, "*"), not {("global", "hasattr"), ("global", "getattr")}.isdisjoint(tested)
        elif "JUMP" in name or name == "POP_BLOCK" or (name == "RETURN_VALUE" and has_handler):
            tested |= read


def places(steps: list[Instruction]) -> Iterator[list[Place]]:
    """For each instruction, the places whose values it leaves on the stack, or one empty place."""
    aliases: dict[str, Place] = {}
    before: Place = ()
    top: Place = ()
    for step in steps:
        name, value = step.opname, step.argval
        values = list(value) if isinstance(value, tuple) else [value]
        if name.startswith("STORE_FAST") and top:
            aliases[values[0]] = top
        found: list[Place] = [()]
        if name in ("LOAD_ATTR", "LOAD_METHOD") and top:
            found = [(*top, value)]
        elif name == "LOAD_GLOBAL":
            found = [("global", value)]
        elif name == "LOAD_DEREF" or "LOAD_FAST" in name:
            found = [aliases.get(each, ("local", each)) for each in values[name.startswith("STORE") :]]
        elif name == "PRECALL":
            yield found
            continue
        elif name.startswith("CALL") and before == ("global", "type") and top:
            found = [(*top, "__class__")]
        yield found
        before, top = top, found[-1]


def table_of(steps: list[Instruction], tops: list[list[Place]]) -> Place:
    """In `table[key] = value`, the place that was loaded before the instructions that make the key."""
    height = 0
    for index in reversed(range(1, len(steps))):
        height += stack_effect(steps[index].opcode, steps[index].arg)
        if height > 0:
            return tops[index - 1][-1] if height == 1 else tops[index][0]
    return ()
