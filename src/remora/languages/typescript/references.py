"""What a file offers to others, and what it uses. `linking/chains.py` describes the interface.

The uses are `{"chains": [[chain, [[kind, scope, line, is_checked]]]], "unresolved": {name: {scope: [line]}}}`. A use is
checked if it must fail when its last step finds nothing. `unresolved` has the calls that lead to no chain. A chain has
only the first of its like uses in a scope. `repeats` has the rest, as `[[number of the chain, kind, scope, line]]`.
"""

import json
import re
from typing import Any

from remora.languages.moved_imports import RELATIVE
from remora.languages.seam import Interface
from remora.languages.trees.dialect import Parsed
from remora.languages.typescript.linking.chains import ANONYMOUS, MODULE, REQUIRED, Chain
from remora.languages.typescript.linking.paths import is_declarations
from remora.languages.typescript.reading.expressions import is_global, value_of
from remora.languages.typescript.reading.model import File, Slots, Thing, Use
from remora.languages.typescript.reading.walk import Walk

_EXCUSE = re.compile(r"@ts-(?:expect-error|ignore)|\$Flow(?:FixMe|ExpectedError)")
_MOCKED = re.compile(r"""\.(?:mock|doMock|unstable_mockModule)\(\s*["'`]([^"'`\n]+)["'`]\s*,""")
_JSDOC_TYPE = re.compile(r"@(?:typedef|callback)\b")
_BUILTINS = frozenset(
    ("Array", "Date", "Error", "JSON", "Map", "Math", "Number", "Object", "Promise", "Reflect", "Set", "console")
)
_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def references(parsed: Parsed) -> str:
    file = Walk(parsed).file
    # The uses come first, since working them out finds more things.
    used = _uses(file, parsed)
    offered = _interface(file, parsed) | _present(**{RELATIVE: _relative_imports(used["chains"])})
    return f"{_to_json(offered)}\n{_to_json(used)}"


def _relative_imports(chains: list[Any]) -> dict[str, list[str]]:
    found: dict[str, set[str]] = {}
    for (root, *steps), sites in chains:
        if root[0] in (MODULE, REQUIRED) and root[1:2] == "." and any(site[0] == "i" for site in sites):
            found.setdefault(root[1:], set()).update(step[1:] for step in steps[:1])
    return {specifier: sorted(names) for specifier, names in found.items()}


def _uses(file: File, parsed: Parsed) -> dict[str, Any]:
    excuses = _Excuses(file, parsed)
    found: dict[Chain, dict[tuple[str, str, bool], int]] = {}
    unresolved: dict[str, dict[str, list[int]]] = {}
    repeats: list[tuple[Chain, str, str, int]] = []
    # Inner expressions come first, so that a long chain of calls is worked out from its start.
    for use in sorted(file.uses, key=lambda each: each.node.end_byte):
        node, site = use.node, use.site
        chain = use.value() if use.value else value_of(file, node, site.scope)
        name = node.child_by_field_name("property") or node
        line = name.start_point.row + 1
        if chain:
            is_written_here = use.kind == "i" or node.type in ("member_expression", "nested_type_identifier")
            is_checked = is_written_here and chain[0][0] in (MODULE, REQUIRED) and not excuses.cover(use, chain, line)
            if found.setdefault(chain, {}).setdefault((use.kind, site.agent, is_checked), line) != line:
                repeats.append((chain, use.kind, site.agent, line))
        elif use.kind in "cn" and name.type != "super" and not _is_builtin(file, use):
            unresolved.setdefault(file.text(name), {}).setdefault(site.agent, []).append(line)
    listed = [
        [chain, [[kind, scope, line, int(is_checked)] for (kind, scope, is_checked), line in sites.items()]]
        for chain, sites in found.items()
    ]
    numbers = {chain: number for number, chain in enumerate(found)}
    again = [[numbers[chain], kind, scope, line] for chain, kind, scope, line in repeats]
    return {"chains": listed, "unresolved": unresolved, "repeats": again}


def _is_builtin(file: File, call: Use) -> bool:
    """Whether it is a call such as `JSON.parse()` or `new Map()`."""
    start = call.node.child_by_field_name("object") or call.node
    return (name := file.short_text(start)) in _BUILTINS and is_global(file, start, call.site.scope, name)


class _Excuses:
    """The ways in which a file says that a use may fail, or that something else supplies it."""

    def __init__(self, file: File, parsed: Parsed) -> None:
        source = parsed.file.source
        self._file = file
        self._is_unchecked = "@ts-nocheck" in source or is_declarations(parsed.file.file_path)
        self._mocked = set(_MOCKED.findall(source))
        self._lines: set[int] = set()
        is_excused = False
        for number, line in enumerate(source.split("\n") if _EXCUSE.search(source) else (), 1):
            self._lines.update([number] if is_excused else ())
            # The compiler passes over blank lines and other comments.
            is_excused = bool(_EXCUSE.search(line)) or (is_excused and line.strip()[:2] in ("", "//"))
        for statement in parsed.root.named_children if self._lines else ():
            if statement.start_point.row + 1 in self._lines and statement.child_by_field_name("source"):
                self._lines.update(range(statement.start_point.row + 1, statement.end_point.row + 2))

    def cover(self, use: Use, chain: Chain, line: int) -> bool:
        is_loaded_late = chain[0][0] == REQUIRED or use.kind == "i" or "await" in chain
        may_be_absent = use.kind != "i" and bool(self._file.tested & {chain[-1][1:], self._file.short_text(use.node)})
        return (
            self._is_unchecked
            or line in self._lines
            or chain[0][1:] in self._mocked
            or may_be_absent
            or (use.site.is_in_try and is_loaded_late)
        )


def _interface(file: File, parsed: Parsed) -> Interface:
    exports = {step: file.value(slot) for step, slot in file.exports.items()}
    whole = file.value(file.whole)
    things: dict[str, Interface] = {}
    # Describing a thing may find further ones.
    while len(things) < len(file.things):
        things |= {root: _described(file, thing) for root, thing in list(file.things.items())[len(things) :]}
    has_hidden_types = parsed.file.language == "javascript" and _JSDOC_TYPE.search(parsed.file.source)
    return _present(
        exports=exports,
        things={root: each for root, each in things.items() if each or root[0] != ANONYMOUS},
        stars=file.stars,
        whole=whole,
        is_commonjs=file.is_commonjs,
        is_open=bool(file.is_open or has_hidden_types or is_declarations(parsed.file.file_path)),
        augments=sorted(file.augments),
    )


def _described(file: File, thing: Thing) -> Interface:
    def values(members: Slots) -> dict[str, Chain | None]:
        # A member that is unknown matters only where it hides one of a base.
        return {step: chain for step, slot in members.items() if (chain := file.value(slot)) or thing.bases}

    return _present(
        members=values(thing.members),
        instance=values(thing.instance),
        bases=[chain for base in list(thing.bases) if (chain := base())],
        returns=thing.returns(),
        alias=thing.alias(),
        is_getter=thing.is_getter,
    )


def _present(**entries: object) -> Interface:
    return {key: value for key, value in entries.items() if value}
