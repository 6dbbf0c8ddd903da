"""Which definitions a tree holds, what encloses each, and what it is called."""

from collections import Counter
from collections.abc import Iterable, Iterator

from tree_sitter import Node, Tree

from remora.base import fqns
from remora.base.nodes import SourceError
from remora.languages.trees.dialect import Definition, Dialect, text_of
from remora.languages.trees.limits import MAX_DEFINITIONS, MAX_NESTING, MAX_SCOPE, check_time

_ROLES = ("class", "function", "method", "variable", "scope")


class _Timed(list[Definition]):
    """Holds a loop over it to the limit of time. In a deep tree, each `node.parent` of a dialect is slow."""

    def __iter__(self) -> Iterator[Definition]:
        for definition in super().__iter__():
            check_time()
            yield definition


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
    if sum(each.role != "variable" for each in found) > MAX_DEFINITIONS:
        raise SourceError(1, f"it has more classes and functions than the limit of {MAX_DEFINITIONS:,}")
    if dialect.refine:
        found = dialect.refine(_Timed(found), data)
    if dialect.refine_calls:
        calls = dialect.refine_calls(calls, data)
    if dialect.prefixes:
        _add_prefixes(found, dialect.prefixes)
    found.sort(key=lambda each: (each.parts[0].start_byte, -each.parts[-1].end_byte))
    return found, calls


def _add_prefixes(found: list[Definition], kinds: frozenset[str]) -> None:
    # A node finds its parent or its sibling by searching down from the root, so each parent is listed only once.
    before: dict[int, list[Node]] = {}
    for definition in found:
        first = definition.parts[0]
        if first.id not in before and (parent := first.parent):
            check_time()
            run: list[Node] = []
            for child in parent.children:
                if child.type in kinds:
                    run.append(child)
                elif not child.is_extra:
                    before[child.id], run = run, []
        definition.parts[:0] = before.get(first.id, ())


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
        if len(definition.scope) > MAX_SCOPE:
            line = definition.node.start_point.row + 1
            raise SourceError(line, f"a qualified name is longer than the limit of {MAX_SCOPE:,} characters")
        if outer and outer.role == "scope":
            definition.context = outer.context
        is_member = bool(outer and outer.role in ("class", "scope") and outer.kind not in dialect.namespaces)
        holder = next((each for each in reversed(around) if each.role != "scope"), None)
        if definition.role == "method" or (is_member and definition.role != "class"):
            definition.owner = fqns.last_name(definition.scope.rpartition(".")[0])
        if definition.role == "variable":
            if all(each.role in ("class", "scope") for each in around):
                variables.append((definition, holder))
        elif definition.role != "scope" and definition.scope:  # In a damaged tree, a name may be missing.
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
