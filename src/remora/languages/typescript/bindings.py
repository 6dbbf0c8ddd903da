"""What each function and class is called, and which statement it takes in.

One that is bound by a declaration, an assignment or a property takes that name. Otherwise it keeps its own, or if it
has none is part of what encloses it. Objects qualify their properties: `const api = { get() {} }` gives `api.get`.
"""

from tree_sitter import Node

from remora.languages.trees.dialect import Definition, text_of
from remora.languages.trees.tokens import code_in

_EXPRESSIONS = frozenset(("arrow_function", "function_expression", "generator_function", "class"))
_SIGNATURES = frozenset(("function_signature", "method_signature", "abstract_method_signature"))
_SEE_THROUGH = frozenset(
    ("parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression", "type_assertion")
)
_COMPONENT_WRAPPERS = ("memo", "forwardRef")
_FIELDS = frozenset(("field_definition", "public_field_definition"))
_STATEMENTS = frozenset(
    ("lexical_declaration", "variable_declaration", "expression_statement", "ambient_declaration", "export_statement")
)
_NO_OWNERS = ("module", "exports", "this", "prototype", "window", "globalThis")


def refine(found: list[Definition], data: bytes) -> list[Definition]:
    variables = [each for each in found if each.role == "variable"]
    named = [each for each in found if each.role != "variable" and _bind(each, data)]
    taken = {each.parts[0].id for each in named}
    variables = [each for each in variables if _name_variable(each, data) and each.parts[0].id not in taken]
    for definition in (*named, *variables):
        # The tokens hold a quoted name by what is between its quotes.
        definition.names += [part for name in definition.names if name.type == "string" for part in name.named_children]
    return _fold_overloads(named) + variables


def _name_variable(definition: Definition, data: bytes) -> bool:
    node = definition.node
    if node.type == "assignment_expression" and not data.startswith((b"exports.", b"module.exports."), node.start_byte):
        return False
    if definition.kind == "variable" and not _is_outermost(node):
        return False
    if name := definition.names[0] if definition.names else _name_of(definition.node):
        definition.name, definition.names = key_text(name, data), [name]
        definition.kind = definition.kind or "field"
        definition.parts = [_whole_statement(definition.node)]
    return name is not None


def _is_outermost(node: Node) -> bool:
    """Whether it stands in a module or a namespace, and not in a callback, a block or a loop."""
    while (parent := node.parent) and parent.type in _STATEMENTS:
        node = parent
    holder = parent.parent if parent else None
    return holder is None or holder.type in ("internal_module", "module", "ambient_declaration")


def _name_of(node: Node) -> Node | None:
    return node.child_by_field_name("name") or node.child_by_field_name("property") or node.child_by_field_name("key")


def _bind(definition: Definition, data: bytes) -> bool:
    """Fill in the definition. Returns whether it has a name."""
    node = definition.node
    own = node.child_by_field_name("name")
    definition.body = node.child_by_field_name("body")
    name, extent, owner_names = own, node, []
    if node.type in _EXPRESSIONS:
        value, binder = _outermost(node, data)
        if target := _target(binder, value):
            name, extent = target, binder
            if target.type in ("member_expression", "subscript_expression"):
                name = target.child_by_field_name("property") or target.child_by_field_name("index")
                definition.owners = _owners(target.child_by_field_name("object"), data)
                owner_names = _spellings(target.child_by_field_name("object"), definition.owners, data)
                if own and name and text_of(name, data) == "exports":
                    name = own
            elif binder.type == "pair":
                definition.owners = _object_names(binder.parent, data)
            is_member = binder.type == "pair" or binder.type in _FIELDS or ".prototype." in text_of(target, data)
            if is_member and definition.role == "function":
                definition.role = "method"
        elif binder.type == "export_statement":
            extent, definition.name = binder, "default"
    elif node.type == "method_definition":
        definition.owners = _object_names(node.parent, data)
    if name:
        *outer, last = text_of(name, data).split(".") if name.type == "nested_identifier" else [key_text(name, data)]
        definition.name = last.strip()
        definition.owners += map(str.strip, outer)
    definition.names = [each for each in (name, own) if each and key_text(each, data) == definition.name]
    definition.names += owner_names
    if node.type == "function_signature" and data.startswith(b"default", node.start_byte):
        definition.name = "default"  # It has no name of its own: a repair gave it one.
    definition.parts = [_whole_statement(extent)]
    return bool(definition.name)


def _outermost(value: Node, data: bytes) -> tuple[Node, Node]:
    """The value with whatever only wraps it, and the parent of that."""
    while parent := value.parent:
        if parent.type in _SEE_THROUGH:
            value = parent
        elif parent.type == "arguments" and (call := parent.parent) and _wraps(call, value, data):
            value = call
        else:
            return value, parent
    return value, value


def _wraps(call: Node, value: Node, data: bytes) -> bool:
    callee, arguments = call.child_by_field_name("function"), call.child_by_field_name("arguments")
    if callee and callee.type == "member_expression":
        callee = callee.child_by_field_name("property")
    wrappers = ("freeze",) if value.type == "object" else _COMPONENT_WRAPPERS
    return bool(callee and arguments and text_of(callee, data) in wrappers and code_in(arguments)[0] == value)


def _target(binder: Node, value: Node) -> Node | None:
    """The name, key or member that `binder` binds `value` to."""
    if binder.type in ("assignment_expression", "augmented_assignment_expression"):
        left = binder.child_by_field_name("left") if binder.child_by_field_name("right") == value else None
        index = left.child_by_field_name("index") if left else None
        is_named = index.type == "string" if index else left and left.type in ("identifier", "member_expression")
        return left if is_named else None
    is_binder = binder.type in ("variable_declarator", "pair") or binder.type in _FIELDS
    name = _name_of(binder) if is_binder and binder.child_by_field_name("value") == value else None
    return name if name and not name.type.endswith("_pattern") else None


def _owners(node: Node | None, data: bytes) -> list[str]:
    """`["Cart"]` for `Cart.prototype`. Nothing for `module.exports`, or for what is not a plain chain of names."""
    names = []
    while node and node.type == "member_expression":
        names.append(text_of(node.child_by_field_name("property") or node, data))
        node = node.child_by_field_name("object")
    if node is None or node.type not in ("identifier", "this"):
        return []
    return [name for name in (text_of(node, data), *reversed(names)) if name not in _NO_OWNERS]


def _spellings(node: Node | None, owners: list[str], data: bytes) -> list[Node]:
    """Where a chain such as `Cart.prototype` spells these names."""
    links = []
    while node:
        links.append(node.child_by_field_name("property") or node)
        node = node.child_by_field_name("object")
    return [each for each in links if text_of(each, data) in owners]


def _object_names(node: Node | None, data: bytes) -> list[str]:
    """The names that lead to an object literal."""
    names: list[str] = []
    while node and node.type == "object":
        value, binder = _outermost(node, data)
        if (target := _target(binder, value)) is None:
            break
        is_assigned = binder.type.endswith("assignment_expression")
        names[:0] = _owners(target, data) if is_assigned else [key_text(target, data)]
        node = binder.parent if binder.type == "pair" else None
    return names


def key_text(node: Node, data: bytes) -> str:
    """A name however it is quoted. A computed one is its last word in brackets: `[iterator]`."""
    if node.type == "computed_property_name":
        (inner,) = code_in(node)
        if inner.type == "member_expression":
            inner = inner.child_by_field_name("property") or inner
        is_plain = inner.type in ("string", "number", "identifier", "property_identifier")
        return key_text(inner, data) if inner.type == "string" else f"[{text_of(inner, data) if is_plain else ''}]"
    text = text_of(node, data)
    return (text[1:-1] or '""')[:200] if node.type == "string" else text


def _whole_statement(node: Node) -> Node:
    """With the `const`, `declare` and `export` around it, unless those hold something else too."""
    while (parent := node.parent) and parent.type in _STATEMENTS:
        if parent.named_child_count > 1 and any(each != node and each.type != "decorator" for each in code_in(parent)):
            break
        node = parent
    return node


def _fold_overloads(found: list[Definition]) -> list[Definition]:
    """Make each run of signatures part of the function that follows it. A run with none is one definition."""
    found.sort(key=lambda each: each.parts[0].start_byte)
    folded: list[Definition] = []
    for definition in found:
        last = folded[-1] if folded else None
        if (
            last
            and last.node.type in _SIGNATURES
            and last.name == definition.name
            and (between := _between(last, definition)) is not None
        ):
            definition.parts[:0], definition.names = last.parts + between, last.names + definition.names
            folded.pop()
        folded.append(definition)
    return folded


def _between(first: Definition, second: Definition) -> list[Node] | None:
    """The decorators between two overloads. None if other code is between them, or the first is an accessor."""
    decorators: list[Node] = []
    before = second.parts[0].prev_named_sibling
    while before and (before.is_extra or before.type == "decorator"):
        decorators[:0] = [] if before.is_extra else [before]
        before = before.prev_named_sibling
    is_accessor = any(child.type in ("get", "set") for child in first.node.children)
    return decorators if before == first.parts[-1] and first.role == second.role and not is_accessor else None
