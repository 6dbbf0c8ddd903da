"""Which definitions a tree holds, what encloses each, and what it is called."""

from collections import Counter
from collections.abc import Iterable, Iterator

from tree_sitter import Node, Tree

from remora.base import fqns
from remora.base.nodes import SourceError
from remora.languages.trees.dialect import Definition, Dialect, text_of

MAX_NESTING = 100
_ROLES = ("class", "function", "method", "variable", "scope")


def find(dialect: Dialect, tree: Tree, data: bytes) -> tuple[list[Definition], list[Node]]:
    """The definitions in source order, outer ones first, and the names that are called."""
    found: list[Definition] = []
    calls: list[Node] = []
    for captures, settings in dialect.grammar.matches(tree):
        calls += captures.get("call", ())
        if role := next((role for role in _ROLES if role in captures), None):
            name, owner, receiver, body = (captures.get(key, ()) for key in ("name", "owner", "self", "body"))
            node = captures[role][0]
            definition = Definition(role, settings.get("kind") or "", "", node, [node], body[0] if body else None)
            definition.names = [*name, *owner]
            definition.name = text_of(name[0], data) if name else ""
            definition.owners = [text_of(each, data) for each in owner]
            definition.receiver = text_of(receiver[0], data) if receiver else ""
            found.append(definition)
    if dialect.refine:
        found = dialect.refine(found, data)
    for definition in found if dialect.prefixes else ():
        definition.parts[:0] = _prefixes(definition.parts[0], dialect.prefixes)
    found.sort(key=lambda each: (each.parts[0].start_byte, -each.parts[-1].end_byte))
    return found, calls


def _prefixes(node: Node, kinds: frozenset[str]) -> list[Node]:
    found = []
    while (before := node.prev_sibling) and (before.type in kinds or before.is_extra):
        if not before.is_extra:
            found.append(before)
        node = before
    return found[::-1]


def place(dialect: Dialect, found: list[Definition]) -> Iterator[tuple[Definition, Definition | None]]:
    """Give each its `scope`, and yield it with the class or function that it stands in.

    Variables come last and take the later ordinals, so that no other fqn depends on them. Local ones are left out.
    """
    used: Counter[str] = Counter()
    variables = []
    for definition, around in _with_enclosing(found):
        outer = around[-1] if around else None
        names = [fqns.as_name(name) for name in (*definition.owners, definition.name)]
        definition.name, definition.scope = names[-1], ".".join([outer.scope, *names] if outer else names)
        holder = next((each for each in reversed(around) if each.role != "scope"), None)
        if definition.role == "variable":
            if all(each.role in ("class", "scope") for each in around):
                variables.append((definition, holder))
        elif definition.role != "scope":
            is_member = outer and outer.role in ("class", "scope") and outer.kind not in dialect.namespaces
            if definition.role == "function" and is_member:
                definition.role = "method"
            yield _numbered(definition, used), holder
    yield from ((_numbered(definition, used), holder) for definition, holder in variables)


def _with_enclosing(found: Iterable[Definition]) -> Iterator[tuple[Definition, list[Definition]]]:
    around: list[Definition] = []
    for definition in found:
        while around and around[-1].parts[-1].end_byte <= definition.parts[0].start_byte:
            around.pop()
        if len(around) >= MAX_NESTING:
            line = definition.node.start_point.row + 1
            raise SourceError(line, f"definitions are nested deeper than the limit of {MAX_NESTING}")
        yield definition, around
        if definition.role != "variable":
            around.append(definition)


def _numbered(definition: Definition, used: Counter[str]) -> Definition:
    used[definition.scope] += 1
    if used[definition.scope] > 1:
        definition.scope += f"#{used[definition.scope]}"
    return definition
