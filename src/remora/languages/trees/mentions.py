"""The `Mentions` of a language that is read from its tree. Grammars share most of their names for nodes and fields."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress

from tree_sitter import Node

from remora import languages
from remora.base.nodes import CSTNode, SourceError
from remora.languages.seam import Interface, Mention, Parsed, Role
from remora.languages.trees.dialect import text_of
from remora.languages.trees.limits import timed
from remora.languages.trees.origins import Origins, around, is_global
from remora.languages.trees.reader import parse_valid

_ACCESSES = {
    *("member_expression", "nested_type_identifier", "selector_expression", "qualified_type", "field_expression"),
    *("scoped_identifier", "scoped_type_identifier", "field_access", "method_invocation", "method_reference"),
}
_MEMBERS = {
    *("method_definition", "method_signature", "abstract_method_signature", "public_field_definition"),
    *("field_definition", "property_signature", "enum_assignment", "enum_body", "field_declaration"),
    *("method_declaration", "method_elem", "enum_variant", "enum_constant"),
}
_TYPES = {
    *("class", "class_declaration", "abstract_class_declaration", "interface_declaration", "enum_declaration"),
    *("type_alias_declaration", "record_declaration", "type_spec", "struct_item", "enum_item", "trait_item"),
    "impl_item",
}
_BINDERS = {"formal_parameters", "array_pattern", "tuple_pattern", "import_clause", "namespace_import"}
_GO_BINDERS = {"short_var_declaration", "range_clause", "receive_statement"}
_GO_COLLECTIONS = {"map_type", "slice_type", "array_type", "implicit_length_array_type"}
_IMPORTS = {"import_declaration", "use_declaration"}
_NEEDS_RESULT = {"expression_statement", "binary_expression", "subscript_expression", "spread_element"}
_OF_PROMISES = ("then", "catch", "finally")
_LONGEST_STRING = 300


@timed()
def find(path: str, source: str, names: Collection[str]) -> list[Mention]:
    data, valid = parse_valid(CSTNode("file", path, path, path, 1, 1, source=source))
    language = languages.of(path)
    origins = None if language.has_links else Origins(language.name, valid.tree, data)
    found: list[Mention] = []
    for word in re.finditer(rb"(?<![\w$])(?:%s)(?![\w$])" % "|".join(map(re.escape, names)).encode(), data):
        node, name = valid.tree.root_node.descendant_for_byte_range(*word.span()), word[0].decode()
        if node is None or node.parent is None:
            continue
        if "string" in node.type:
            found += _in_string(name, node, data)
        elif "identifier" in node.type and node.byte_range == word.span():
            in_code = _in_code(name, node, node.parent, data, has_implicit_this=language.name == "java")
            found += _with_origins(in_code, node, node.parent, origins) if origins else in_code
    return found


def _with_origins(mentions: Iterable[Mention], node: Node, parent: Node, origins: Origins) -> Iterator[Mention]:
    above = {each.type for each in around(node)}
    before = node.prev_sibling.type if node.prev_sibling else ""
    for each in mentions:
        if parent.type == "mod_item" and not parent.child_by_field_name("body"):
            yield each._replace(role="imported", origin=origins.of_definition(node))
        elif each.role == "binding" and each.text == "import":
            if _ends_import(parent if parent.type in _ACCESSES and not node.next_sibling else node):
                yield each._replace(origin=origins.of_use(node))
        elif each.role == "binding":
            yield each._replace(origin=origins.of_definition(node)) if is_global(parent) else each
        elif each.role not in ("name", "member"):
            yield each
        elif before == "." and parent.type in ("field_expression", "method_invocation", "token_tree"):
            yield each._replace(role="member")
        elif parent.type == "token_tree" and before != "::" and "macro_invocation" in above and "block" not in above:
            # Outside functions, a macro may define what it is given.
            yield each._replace(role="binding", text="macro")
        elif not _is_java_package(node, above):
            role = "member" if before == "::" or "use_list" in above else each.role
            yield each._replace(role=role, origin=origins.of_use(node))


def _ends_import(path: Node) -> bool:
    """An import binds only its alias or the last name of its path, which may be `path::{self}`."""
    names = path.parent and path.parent.child_by_field_name("list")
    is_continued = path.next_sibling is not None and path.next_sibling.type in ("::", ".", "as")
    return not is_continued or (names is not None and any(each.type == "self" for each in names.children))


def _is_java_package(node: Node, above: set[str]) -> bool:
    is_imported = "import_declaration" in above and node.parent is not None and not _ends_import(node.parent)
    return "package_declaration" in above or (is_imported and (node.text or b"").islower())


def _in_code(name: str, node: Node, parent: Node, data: bytes, has_implicit_this: bool) -> Iterator[Mention]:
    line, field = node.start_point.row + 1, _field_of(node, parent)
    above = [each.type for each in around(parent)][:2]
    if parent.type in _ACCESSES and parent.named_children[0] != node and field != "type_arguments":
        yield _member(name, node, parent, data)
    elif node.type in ("shorthand_property_identifier_pattern", "shorthand_field_identifier"):
        yield from (Mention(name, line, "member"), Mention(name, line, "binding"))
    elif parent.type in ("pair_pattern", "field_pattern") and field in ("key", "name"):
        yield Mention(name, line, "member")
    elif node.type == "shorthand_property_identifier" or (parent.type == "pair" and field == "key"):
        yield Mention(name, line, "entry")
    elif (parent.type == "field_initializer" and field == "field") or _is_go_key(parent):
        yield Mention(name, line, "field")
    elif field in ("name", "property", "pattern") and _declares_member(parent, above):
        yield Mention(name, line, "declaration", owner=_type_around(parent, data))
    elif _binds(parent, field, above):
        yield Mention(name, line, "binding")
    elif parent.type == "jsx_attribute":
        if component := parent.parent and parent.parent.child_by_field_name("name"):
            yield Mention(name, line, "field", text_of(component, data))
    else:
        owner = _type_around(node, data) if has_implicit_this else ""
        yield _called(Mention(name, line, "name", owner=owner), node, data)
    if any(each.type in _IMPORTS for each in around(node)) or (parent.type, field) == ("export_specifier", "alias"):
        yield Mention(name, line, "binding", "import")


def _member(name: str, node: Node, access: Node, data: bytes) -> Mention:
    receiver = "".join(re.findall(r"[\w$]+\Z", text_of(access.named_children[0], data)[-100:]))
    is_own = receiver in ("this", "self", "Self", "super")
    role: Role = "inherited" if receiver == "super" else "member"
    if access.parent and access.parent.type == "assignment_expression" and _field_of(access, access.parent) == "left":
        # Only JavaScript makes a member by assigning to it.
        role = ("declaration" if is_own else "store") if access.type == "member_expression" else role
    owner = _type_around(node, data) if is_own else ""
    return _called(Mention(name, node.start_point.row + 1, role, receiver, owner), access, data)


def _declares_member(parent: Node, above: list[str]) -> bool:
    return (
        parent.type in _MEMBERS
        or above[:1] in (["field_declaration"], ["constant_declaration"])
        or above[1:] in (["impl_item"], ["trait_item"], ["record_declaration"])
        or any(child.type == "accessibility_modifier" for child in parent.children)
    )


def _binds(parent: Node, field: str | None, above: list[str]) -> bool:
    if parent.type == "expression_list":
        side = parent.parent and _field_of(parent, parent.parent)
        return side == "alias" or (side == "left" and above[0] in _GO_BINDERS)
    is_use = parent.type in ("method_invocation", "struct_expression", "export_specifier") or "jsx" in parent.type
    return parent.type in _BINDERS or (field in ("name", "pattern", "alias", "parameter", "parameters") and not is_use)


def _is_go_key(parent: Node) -> bool:
    """Whether it names a struct's field. The keys of a map or an array are values."""
    if parent.parent is None or parent.parent.type != "keyed_element" or parent.prev_sibling:
        return False
    literal = parent.parent.parent and parent.parent.parent.parent
    made = literal and literal.child_by_field_name("type")
    return made is None or made.type not in _GO_COLLECTIONS


def _in_string(name: str, node: Node, data: bytes) -> Iterator[Mention]:
    text, line = text_of(node, data), node.start_point.row + 1
    holder = next((each for each in around(node) if "string" not in each.type), node)
    if text == name and holder.type == "subscript_expression":
        yield Mention(name, line, "key")
    elif text == name and holder.type == "pair" and _field_of(node.parent or node, holder) == "key":
        yield Mention(name, line, "entry")
    elif text == name and holder.parent and text_of(holder.parent.children[0], data).endswith("spyOn"):
        yield Mention(name, line, "member", text_of(holder.named_children[0], data).rpartition(".")[2])
    elif len(text) <= _LONGEST_STRING and text.split() == [text]:
        yield Mention(name, line, "string", text)


def _called(mention: Mention, callee: Node, data: bytes) -> Mention:
    call = callee.parent
    # A macro's arguments are not parsed.
    if call and call.type == "token_tree" and data.startswith(b"(", callee.end_byte):
        return mention._replace(call="*")
    if call is None or call.type != "call_expression" or _field_of(callee, call) != "function":
        return mention
    return mention._replace(call="*", result="needed" if _needs_result(call, data) else "")


def _needs_result(call: Node, data: bytes) -> bool:
    if call.parent and call.parent.type == "variable_declarator":
        target = call.parent.named_children[0]
        block = next((each for each in around(call) if each.type in ("statement_block", "program")), call)
        uses = [each for each in _identifiers(block, text_of(target, data), data) if each != target]
        return target.type != "identifier" or any(_is_consumed(each, data) for each in uses)
    return _is_consumed(call, data)


def _is_consumed(value: Node, data: bytes) -> bool:
    """Whether the value is dropped, or used in a way that makes no sense for a promise."""
    parent = value.parent
    if parent is None:
        return False
    if parent.type == "parenthesized_expression":
        is_condition = parent.parent is not None and _field_of(parent, parent.parent) == "condition"
        return is_condition or _is_consumed(parent, data)
    if parent.type == "member_expression":
        return text_of(parent.named_children[-1], data) not in _OF_PROMISES
    if parent.type == "unary_expression":
        return parent.children[0].type != "void"
    return parent.type in (*_NEEDS_RESULT, "template_substitution", "for_in_statement")


def _identifiers(block: Node, name: str, data: bytes) -> Iterator[Node]:
    for word in re.compile(rb"\b%s\b" % re.escape(name).encode()).finditer(data, block.start_byte, block.end_byte):
        node = block.descendant_for_byte_range(*word.span())
        if node and node.type == "identifier":
            yield node


def _field_of(node: Node, parent: Node) -> str | None:
    return next((parent.field_name_for_child(at) for at, child in enumerate(parent.children) if child == node), None)


def _type_around(node: Node, data: bytes) -> str:
    owner = next((each for each in around(node) if each.type in _TYPES), None)
    name = owner and (owner.child_by_field_name("name") or owner.child_by_field_name("type"))
    return text_of(name, data).partition("<")[0] if name else ""


def sort_of(code: Parsed) -> str:
    return code.node_type


def other_names(
    path: str, before: Interface, source: Callable[[], str], words: Collection[str]
) -> Iterator[tuple[str, str, str]]:
    if not words:
        return
    with suppress(SourceError):
        for each in find(path, source(), words):
            if each.role == "declaration" and each.owner:
                yield each.owner, each.name, "attribute" if each.text else "field"
            elif each.role == "binding" and each.origin and not each.text:
                yield "", each.name, "variable"


def may_have(interface: Interface, scope: str, name: str) -> bool:
    return False


def is_open(interface: Interface, scope: str) -> bool:
    return False


def is_abstract(signature: str) -> bool:
    return False


def count_bases(signature: str) -> int:
    return signature.count("extends")


def may_break_uses(before: str, after: str) -> bool:
    """Arguments and overrides are left to the compiler, which does not mind a promise that is dropped."""
    old, new = (re.findall(r"\w+", json.loads(each).get("header", "")) for each in (before, after))
    return "async" in new and not {"async", "Promise", "Future"} & set(old)


def wrong_use(before: str, after: str, use: Mention, is_method: bool) -> str | None:
    return "is now async, and must be awaited" if use.result and may_break_uses(before, after) else None


def may_break_overrides(before: str, after: str) -> bool:
    return False


def wrong_override(before: str, after: str, override: str, uses: Iterable[Mention]) -> str | None:
    return None
