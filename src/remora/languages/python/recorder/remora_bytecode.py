"""Read from a code object what it imports, and whether it keeps a result for later."""

from __future__ import annotations

from collections.abc import Iterator
from dis import Instruction, get_instructions, opmap
from types import CodeType
from typing import NamedTuple

STORES = frozenset(opmap[name] for name in ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR", "STORE_SUBSCR"))
STORING_CALLS = frozenset({"setdefault", "setattr", "__setattr__"})
FILLING_METHODS = frozenset({"setdefault", "update", "append", "extend", "add"})
CONSTRUCTORS = frozenset({"__init__", "__post_init__", "__setstate__"})
NOISE = frozenset({"EXTENDED_ARG", "NOP", "NOT_TAKEN", "TO_BOOL", "PUSH_NULL", "PRECALL"})
IS_FUNCTION = 0x1  # CO_OPTIMIZED, which module and class bodies lack.


class Keeping(NamedTuple):
    holder: str | None  # The variable whose object keeps the result, or None if there is one for the whole process.
    names: frozenset[str]  # The globals that keep it, through which the rest of the module may read it.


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


def keeping(body: CodeType) -> Keeping | None:
    """Where a function keeps a result, if it looks like a hand-written cache.

    Any store to a global or into one counts. A store to an attribute or a closure counts only if the function has
    looked there first, which tells a lazy value from a setter.
    """
    if not body.co_flags & IS_FUNCTION:
        return None
    if STORES.isdisjoint(body.co_code[::2]) and STORING_CALLS.isdisjoint(body.co_names) and not fills_global(body):
        return None
    own = body.co_varnames[0] if body.co_argcount and body.co_name not in CONSTRUCTORS else None
    holders: list[str | None] = []
    names: set[str] = set()
    for (kind, variable, *attributes), was_read in stores(body):
        if kind == "global" and not attributes:
            names.add(variable)
        elif not was_read:
            continue
        elif kind == "global" or "__class__" in attributes or (kind == "rebound" and variable in body.co_freevars):
            holders.append(None)
        elif kind == "local" and (variable == own or variable in body.co_freevars):
            holders.append(variable)
    if names or None in holders:
        return Keeping(None, frozenset(names))
    return Keeping(holders[0], frozenset()) if holders else None


def fills_global(body: CodeType) -> bool:
    """Whether it is worth looking for `TABLE.update(...)`: globals that keep things are upper case or private."""
    return not FILLING_METHODS.isdisjoint(body.co_names) and any(n.isupper() or n[0] == "_" for n in body.co_names)


def stores(body: CodeType) -> Iterator[tuple[tuple[str, ...], bool]]:
    """Each place stored to or into, as (kind, variable, *attributes), and whether it was tested before."""
    read: set[tuple[str, ...]] = set()
    tested: set[tuple[str, ...]] = set()
    texts: set[str] = set()  # For `hasattr(self, "name")` and its kin.
    loaded: list[tuple[str, ...]] = []  # The places that the present statement has loaded.
    place: tuple[str, ...] = ()
    has_handler = bool(getattr(body, "co_exceptiontable", b""))
    for step in instructions(body):
        name, value = step.opname, step.argval
        if name in ("LOAD_ATTR", "LOAD_METHOD") and place:
            if value in FILLING_METHODS:
                yield place, value == "setdefault" or place in tested
            loaded[-1] = place = (*place, value)
            read.add(place)
        elif name == "LOAD_GLOBAL" or name == "LOAD_DEREF" or "LOAD_FAST" in name:
            values = value if isinstance(value, tuple) else (value,)
            for variable in values[name.startswith("STORE") :]:
                place = ("global" if name == "LOAD_GLOBAL" else "local", variable)
                loaded.append(place)
                read.add(place)
        elif name.startswith("CALL") and loaded[-2:-1] == [("global", "type")]:
            loaded[-2:] = [place := (*loaded[-1], "__class__")]
        else:
            if name == "STORE_GLOBAL":
                yield ("global", value), True
            elif name == "STORE_DEREF":
                yield ("rebound", value), ("local", value) in tested
            elif name == "STORE_ATTR" and place:
                yield (*place, value), (*place, value) in tested or value in texts
            elif name == "STORE_SUBSCR":
                # The table is one of the last places loaded, before those that make up its key.
                yield from ((table, table in tested) for table in loaded[-4:] if is_table(table, tested))
            elif name == "POP_TOP" and any(each[-1] in ("setattr", "__setattr__") for each in loaded):
                if not {("global", "hasattr"), ("global", "getattr")}.isdisjoint(tested):
                    yield from (((*each, "*"), True) for each in loaded if each[0] == "local")
            elif name == "LOAD_CONST" and isinstance(value, str):
                texts.add(value)
            elif "JUMP" in name or name == "POP_BLOCK" or (name == "RETURN_VALUE" and has_handler):
                tested |= read
            if name in ("POP_TOP", "STORE_SUBSCR", "STORE_ATTR", "RETURN_VALUE") or "POP_JUMP" in name:
                loaded = []
            place = ()


def is_table(place: tuple[str, ...], tested: set[tuple[str, ...]]) -> bool:
    return place in tested or (place[0] == "global" and (place[1].isupper() or place[1][0] == "_"))
