"""The chain that an expression or a type stands for."""

from collections.abc import Iterator
from functools import partial

from tree_sitter import Node

from remora.languages.trees.tokens import code_in
from remora.languages.typescript.linking import chains
from remora.languages.typescript.linking.chains import CALL, NEW, TYPE, VALUE, Chain, extend
from remora.languages.typescript.reading.model import File, Scope, Slot, Thing

OWN_EXPORTS = (chains.OWN_EXPORTS,)
SEE_THROUGH = frozenset(
    ("parenthesized_expression", "non_null_expression", "satisfies_expression", "instantiation_expression")
)
MEMBERS = frozenset(("member_expression", "nested_identifier"))
_NAMES = frozenset(("identifier", "shorthand_property_identifier", "this", "super"))
_GIVE_THEIR_ARGUMENT = frozenset(("memo", "forwardRef", "useCallback", "Object.freeze", "Object.assign"))
_SAME_TYPE = frozenset(("Readonly", "Partial", "Required", "NonNullable", "Pick", "Omit"))
_TYPE_STEPS = {
    "Promise": chains.PROMISE,
    "Awaited": chains.AWAIT,
    "Array": chains.ARRAY,
    "ReadonlyArray": chains.ARRAY,
    "InstanceType": NEW,
    "ReturnType": CALL,
}
_TYPE_WRAPPERS = frozenset(("type_annotation", "parenthesized_type", "readonly_type"))


def first_in(node: Node | None) -> Node | None:
    return next(iter(code_in(node)), None) if node else None


def value_of(file: File, node: Node | None, scope: Scope) -> Chain | None:
    if node is None:
        return None
    if node.type in _NAMES:
        name = file.text(node)
        slot = scope.find(VALUE + name)
        return OWN_EXPORTS if slot is None and name == "exports" else file.value(slot)
    return file.once(node.id, partial(_value_of, file, node, scope))


def _value_of(file: File, node: Node, scope: Scope) -> Chain | None:
    kind, part = node.type, node.child_by_field_name
    if kind in MEMBERS:
        owner, name = part("object"), file.text(part("property") or node)
        if name == "exports" and owner and is_global(file, owner, scope, "module"):
            return OWN_EXPORTS
        return extend(value_of(file, owner, scope), VALUE + name)
    if kind == "call_expression":
        return _result_of(file, node, scope)
    if kind == "new_expression":
        return extend(value_of(file, part("constructor"), scope), NEW)
    if kind == "object":
        return _object(file, node, scope)
    if kind in SEE_THROUGH:
        return value_of(file, first_in(node), scope)
    if kind == "await_expression":
        return extend(value_of(file, first_in(node), scope), chains.AWAIT)
    if kind == "as_expression":
        value, *cast = code_in(node)
        is_cast = cast and value.type != "object" and value.id not in file.roots
        return instance_of(file, cast[0], scope) if is_cast else value_of(file, value, scope)
    if kind == "subscript_expression" and (index := part("index")):
        step = VALUE + file.name(index) if index.type == "string" else chains.ITEM
        return extend(value_of(file, part("object"), scope), step)
    if kind == "assignment_expression":
        is_exported = value_of(file, part("left"), scope) == OWN_EXPORTS
        return OWN_EXPORTS if is_exported else value_of(file, part("right"), scope)
    return (file.roots[node.id],) if node.id in file.roots else None


def is_global(file: File, node: Node, scope: Scope, name: str) -> bool:
    return node.type == "identifier" and file.text(node) == name and scope.find(VALUE + name) is None


def loaded_by(file: File, call: Node, scope: Scope) -> Chain | None:
    """The module, if this is `import("...")` or `require("...")`."""
    callee, argument = call.child_by_field_name("function"), first_in(call.child_by_field_name("arguments"))
    if callee is None or argument is None or argument.type not in ("string", "template_string"):
        return None
    if callee.type == "import":
        # A second argument holds attributes, which change what is loaded.
        has_attributes = len(code_in(argument.parent or call)) > 1
        return None if has_attributes else (chains.MODULE + file.name(argument),)
    if callee.type != "identifier" or file.text(callee) != "require":
        return None
    # An ES module makes its own, with `createRequire`, at its top level.
    slot = scope.find(".require")
    is_nodes = slot is None or (b"createRequire" in file.data and not slot.declared)
    return (chains.REQUIRED + file.name(argument),) if is_nodes else None


def _result_of(file: File, call: Node, scope: Scope) -> Chain | None:
    if module := loaded_by(file, call, scope):
        return extend(module, chains.PROMISE) if module[0][0] == chains.MODULE else module
    callee, arguments = call.child_by_field_name("function"), call.child_by_field_name("arguments")
    function, argument = value_of(file, callee, scope), first_in(arguments)
    name = file.short_text(callee or call).removeprefix("React.")
    if name.endswith(".bind"):
        return function and function[:-1]
    # A function of this file may share a name with one of React's.
    if arguments and argument and not (function and function[0] in file.things):
        if name in _GIVE_THEIR_ARGUMENT:
            target = value_of(file, argument, scope)
            if name == "Object.assign" and target and len(target) == 1 and target[0] in file.things:
                file.things[target[0]].bases += [partial(value_of, file, n, scope) for n in code_in(arguments)[1:]]
            return target
        if name in ("lazy", "dynamic") and (body := argument.child_by_field_name("body")):
            loaded = value_of(file, body, scope) if body.type == "call_expression" else None
            return extend(loaded, chains.AWAIT, ".default")
    return extend(function, CALL)


def assign(file: File, slot: Slot, name: Node | None, value: Node | None, scope: Scope) -> None:
    """Add a value to those of a slot, which the node `name` names."""
    if name and (root := file.named.get(name.id)):
        slot.values.append(lambda: (root,))
    elif value and value.type not in ("null", "undefined"):
        slot.values.append(partial(value_of, file, value, scope))


def annotate(file: File, slot: Slot, node: Node, scope: Scope) -> None:
    """Give a slot the type that its declaration states, unless its value is spelled out there and so says more."""
    stated, name, value = map(node.child_by_field_name, ("type", "name", "value"))
    is_typeof = (inner := first_in(stated)) and inner.type == "type_query"
    if stated and not (name and name.id in file.named) and not (value and (value.type == "object" or is_typeof)):
        slot.annotation = partial(instance_of, file, stated, scope)


def properties(node: Node) -> Iterator[tuple[Node | None, Node]]:
    """An object's keys and values. A spread or a computed property has no key."""
    for each in code_in(node):
        key = each.child_by_field_name("key") or each.child_by_field_name("name") or each
        is_plain = key.type not in ("spread_element", "computed_property_name")
        yield key if is_plain else None, each.child_by_field_name("value") or each


def _object(file: File, node: Node, scope: Scope) -> Chain:
    root, thing = file.thing(node)
    for key, value in properties(node):
        if key and value.type == "method_definition":
            declare_method(file, thing.members[VALUE + file.name(key)], value)
        elif key:
            assign(file, thing.members[VALUE + file.name(key)], key, value, scope)
        elif value.type == "spread_element":
            thing.bases.insert(0, partial(value_of, file, first_in(value), scope))
    return root


def declare_method(file: File, slot: Slot, node: Node) -> None:
    """Of a getter and a setter, the getter stands for both."""
    if (root := file.roots.get(node.id)) and (not slot.declared or has_word(node, "get")):
        slot.declared = (root,)


def has_word(node: Node, word: str) -> bool:
    return any(child.type == word for child in node.children)


def type_named(file: File, node: Node | None, scope: Scope) -> Chain | None:
    """The class, interface or alias that a type's name stands for."""
    if node is None:
        return None
    part = node.child_by_field_name
    if node.type == "generic_type":
        return type_named(file, part("name"), scope)
    if node.type == "nested_type_identifier":
        return extend(value_of(file, part("module"), scope), TYPE + file.text(part("name") or node))
    if node.type == "member_expression":
        # As in `import("./cart").Cart`
        module = extend(value_of(file, part("object"), scope), chains.AWAIT)
        return extend(module, TYPE + file.text(part("property") or node))
    return file.value(scope.find(TYPE + file.text(node))) if node.type == "type_identifier" else None


def instance_of(file: File, node: Node | None, scope: Scope) -> Chain | None:
    """A value of this type."""
    return file.once(-node.id, partial(_instance_of, file, node, scope)) if node else None


def _instance_of(file: File, node: Node, scope: Scope) -> Chain | None:
    kind, parts = node.type, code_in(node)
    if kind in _TYPE_WRAPPERS:
        return instance_of(file, parts[0], scope)
    if kind == "array_type":
        return extend(instance_of(file, parts[0], scope), chains.ARRAY)
    if kind == "type_query":
        return extend(value_of(file, parts[0], scope), chains.LIKE)
    if kind == "this_type":
        return file.value(scope.find(".this"))
    if kind == "union_type":
        real = [each for each in parts if each.type != "literal_type"]
        return instance_of(file, real[0], scope) if len(real) == 1 else None
    if kind == "lookup_type" and (key := first_in(parts[-1])) and key.type == "string":
        return extend(instance_of(file, parts[0], scope), VALUE + file.name(key))
    if kind in ("object_type", "intersection_type"):
        root, thing = file.thing(node)
        if kind == "object_type":
            describe_members(file, thing, node, scope)
        else:
            thing.bases += [partial(instance_of, file, each, scope) for each in parts]
        return extend(root, NEW)
    if kind == "generic_type" and scope.find(TYPE + (name := file.text(parts[0]))) is None:
        if name in _SAME_TYPE:
            return instance_of(file, first_in(parts[-1]), scope)
        if name in _TYPE_STEPS:
            return extend(instance_of(file, first_in(parts[-1]), scope), _TYPE_STEPS[name])
    return extend(type_named(file, node, scope), NEW)


def describe_members(file: File, thing: Thing, body: Node, scope: Scope) -> None:
    """Those of an interface or of an object's type."""
    for member in body.named_children:
        if name := member.child_by_field_name("name"):
            slot = thing.instance[VALUE + file.name(name)]
            declare_method(file, slot, member)
            if member.type == "property_signature":
                annotate(file, slot, member, scope)
