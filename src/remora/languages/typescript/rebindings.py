"""The declarations and assignments of a script that bind a definition's name again, or that of what holds it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from remora import languages
from remora.languages.rebindings import TWIN, Binding, Placed, Rebinding, digest_of
from remora.languages.trees import tokens, validity
from remora.languages.trees.dialect import text_of
from remora.languages.trees.limits import check_time, timed
from remora.languages.typescript.dialect import dialects

_FUNCTIONS = ("function_declaration", "generator_function_declaration", "method_definition")
_FUNCTION_VALUES = ("arrow_function", "function_expression", "generator_function")
_FIELDS = ("field_definition", "public_field_definition")
_CLASSES = ("class_declaration", "abstract_class_declaration")
_NAMED = (*_FUNCTIONS, *_FIELDS, *_CLASSES, "pair", "variable_declarator", "internal_module")
_VAR_SCOPES = (*_FUNCTIONS, *_FUNCTION_VALUES, "class_body", "object", "internal_module", "program")
_BLOCK_SCOPES = (*_VAR_SCOPES, "statement_block", "for_statement", "switch_body")
_DEFINING_VALUES = (*_FUNCTION_VALUES, "object", "class")
_SPECIFIERS = ("import_specifier", "export_specifier")
_WRAPPERS = ("parenthesized_expression", "as_expression", "non_null_expression")
_PATTERNS = ("array_pattern", "object_pattern", "rest_pattern")
_PARAMETERS = ("required_parameter", "optional_parameter", "assignment_pattern")
_BRANCHES = ("if_statement", "try_statement", "switch_statement")
_DEFINERS = re.compile(r"(?:Object|Reflect)\.(?:assign|defineProperty|defineProperties|set|deleteProperty)")
_NO_OWNERS = ("module", "exports", "prototype", "window", "globalThis")


class _Site(NamedTuple):
    target: list[str]
    """`["Cart", "total"]` for `Cart.prototype.total = ...`."""
    node: Node
    scope: Node | None
    """Where it declares its name. An assignment declares none."""


class File:
    def __init__(self, path: str, text: str) -> None:
        self._data = text.encode(errors="replace") + b"\n"
        with timed():
            self._valid = validity.parse(dialects(path), path, self._data)

    def rebindings(self, names: list[str], code: Placed) -> Iterator[Rebinding]:
        with timed():
            sites = list({(site.node.id, *site.target): site for site in self._sites([*names, "exports"])}.values())
            owns = _own_sites(sites, names, code)
            scopes = [(own and own.scope) or self._valid.tree.root_node for own in owns]
            local = {site.scope for site in sites if site.target == names[:1]} - {scopes[0]}
            for depth, (own, scope) in enumerate(zip(owns, scopes, strict=True), 1):
                for site in sites:
                    if site in owns:
                        continue
                    if site.scope:
                        replaces = (site.target, site.scope) == ([names[depth - 1]], scope) and _clashes(site, own)
                    else:
                        is_local = site.target[:1] == names[:1] and not local.isdisjoint(_ancestors(site.node))
                        replaces = not is_local and self._assigns(site, names[:depth], own, code)
                    if replaces:
                        yield self._rebinding(site, own, names)

    def bindings(self, names: list[str]) -> Iterator[Binding]:
        """All but the definitions that bind this dotted name, or a start of it."""
        with timed():
            for site in self._sites(names):
                if site.scope and site.scope.type not in ("program", "class_body", "object"):
                    continue
                holders = (each.child_by_field_name("name") for each in _ancestors(site.node) if each.type in _NAMED)
                target = [*reversed([self._text(each) for each in holders if each and site.scope]), *site.target]
                value = site.node.child_by_field_name("value") or site.node.child_by_field_name("right")
                if target and target == names[: len(target)] and value and value.type not in _DEFINING_VALUES:
                    yield self._binding(site.node, self._chain(value) or [])
            for node, name in self._mentions(names[:1]):
                specifier = node.parent
                if specifier and specifier.type in _SPECIFIERS and self._text(specifier.named_children[-1]) == name:
                    source = _scope(node, ("import_statement", "export_statement")).child_by_field_name("source")
                    module = languages.without_suffix(self._text(source)[1:-1]) if source else ""
                    imported = self._text(specifier.named_children[0])
                    if source or imported != name:
                        yield self._binding(specifier, [*re.findall(r"[^/.]+", module), imported])

    def _binding(self, node: Node, origin: list[str]) -> Binding:
        code = tokens.walk([node], self._valid.dialect, self._data, ())[0]
        return Binding(node.start_point.row + 1, digest_of([*code, *origin], ()), origin)

    def _assigns(self, site: _Site, names: list[str], own: _Site | None, code: Placed) -> bool:
        right = site.node.child_by_field_name("right")
        value = self._text(right) if right else ""
        if not site.target:  # `module.exports = ...` drops all that was exported before.
            is_exported = own is not None and self._text(own.node).startswith(("exports.", "module.exports"))
            return is_exported and site.node.start_point.row >= code.end_line
        if site.target == ["this", names[-1]] and own and (body := own.scope) and body.type == "class_body":
            is_method = own.node.type == "method_definition" and not _modifiers(own.node)
            is_inside = next((each for each in _ancestors(site.node) if each.type == "class_body"), None) == body
            return is_method and is_inside and not value.startswith(f"this.{names[-1]}.bind(")
        if code.node_type == "class" and names[-1] == code.name and site.target[:-1] == names:
            is_outside = not code.start_line <= site.node.start_point.row + 1 <= code.end_line
            return is_outside and _scope(site.node, _VAR_SCOPES).type == "program"
        is_export = len(names) == 1 and value == names[0]  # `exports.total = total`
        return site.target == names and not is_export

    def _rebinding(self, site: _Site, own: _Site | None, names: list[str]) -> Rebinding:
        line = site.node.start_point.row + 1
        if own and own.node.type == site.node.type and _branching(site.node) & _branching(own.node):
            return Rebinding(line, TWIN, False)
        code = tokens.walk([site.node], self._valid.dialect, self._data, ())[0]
        return Rebinding(line, digest_of(code, names), False)

    def _sites(self, words: list[str]) -> Iterator[_Site]:
        return filter(None, (self._site(node, word) for node, word in self._mentions(words)))

    def _mentions(self, words: list[str]) -> Iterator[tuple[Node, str]]:
        pattern = rf"(?<![\w$])(?:{'|'.join(map(re.escape, words))})(?![\w$])".encode()
        for found in re.finditer(pattern, self._data):
            check_time()
            node = self._valid.tree.root_node.descendant_for_byte_range(*found.span())
            if node and node.byte_range == found.span():
                name = node.parent if node.type == "string_fragment" else node
                if name:
                    yield name, found[0].decode()

    def _site(self, node: Node, name: str) -> _Site | None:
        """What this mention of a name binds, if anything."""
        first = node
        while (parent := node.parent) and _continues(parent, node):
            node = parent
        if parent is None:
            return None
        whole = node if node.type in ("member_expression", "subscript_expression", *_WRAPPERS) else None
        is_left = parent.child_by_field_name("left") == node and "assignment_expression" in parent.type
        if is_left or (parent.type == "unary_expression" and parent.children[0].type == "delete"):
            target = self._chain(whole) if whole else [name]
            return None if target is None else _Site(target, parent, None)
        if parent.type == "arguments" and first.type == "string":
            return self._defined_by_call(parent, name)
        if whole:
            return None
        is_parameter = parent.type in _PARAMETERS and node in map(parent.child_by_field_name, ("pattern", "left"))
        if is_parameter or parent.type == "formal_parameters":
            holder = _scope(node, ("formal_parameters", "program"))
            return _Site([name], node, holder.parent) if holder.parent else None
        if parent.child_by_field_name("parameter") == node:
            return _Site([name], node, parent)
        is_name = parent.type in _NAMED and node in map(parent.child_by_field_name, ("name", "key", "property"))
        if not is_name and node.type != "shorthand_property_identifier":
            return None
        member = parent if is_name else node
        is_lexical = member.type in _CLASSES or bool(member.parent and member.parent.type == "lexical_declaration")
        scope = _scope(member, _BLOCK_SCOPES if is_lexical else _VAR_SCOPES)
        if scope.type == "object" and scope.parent and scope.parent.type == "arguments":
            return self._defined_by_call(scope.parent, name) or _Site([name], member, scope)
        return _Site([name], member, scope)

    def _defined_by_call(self, arguments: Node, name: str) -> _Site | None:
        """`Object.assign(Cart.prototype, { total })` and the like."""
        if (call := arguments.parent) and _DEFINERS.fullmatch(self._text(call.children[0])):
            owner = self._chain(arguments.named_children[0])
            return None if owner is None else _Site([*owner, name], call, None)
        return None

    def _chain(self, node: Node | None) -> list[str] | None:
        """Its names, less those such as `prototype`, which no fqn has. None unless it is a plain chain of names."""
        names = []
        while node and node.type not in ("identifier", "this"):
            if node.type in _WRAPPERS:
                node = node.named_children[0]
                continue
            key = node.child_by_field_name("property") or node.child_by_field_name("index")
            if key is None or key.type == "identifier":
                return None
            names.append(self._text(key).strip("'\""))
            node = node.child_by_field_name("object")
        return [name for name in (self._text(node), *reversed(names)) if name not in _NO_OWNERS] if node else None

    def _text(self, node: Node) -> str:
        return text_of(node, self._data)


def _own_sites(sites: list[_Site], names: list[str], code: Placed) -> list[_Site | None]:
    """What binds each of the names in the first place. In `Cart.prototype.add = ...`, nothing there binds `Cart`."""
    around = [site for site in sites if _holds(site.node, code)]
    owns: list[_Site | None] = []
    for name in names:
        owns.append(next((site for site in around if site.target[-1:] == [name] and site not in owns), None))
    return owns


def _continues(parent: Node, child: Node) -> bool:
    """Whether `parent` is more of the chain or the pattern that `child` is in."""
    if parent.type == "subscript_expression":
        return child.type == "string" or parent.child_by_field_name("object") == child
    if parent.type == "pair_pattern":
        return parent.child_by_field_name("value") == child
    return parent.type in ("member_expression", *_WRAPPERS, *_PATTERNS)


def _clashes(site: _Site, own: _Site | None) -> bool:
    """Whether this declaration, in the same scope as the definition's own, may win over that."""
    if not own:
        return False
    mine, other = own.node, site.node
    modifiers = _modifiers(mine) ^ _modifiers(other)
    if "static" in modifiers or modifiers == {"get", "set"} or "internal_module" in (mine.type, other.type):
        return False
    if other.type == "variable_declarator" and not other.child_by_field_name("value"):
        return False
    # A function is hoisted and a field hides a method, so those lose to another kind wherever that stands.
    is_other_kind = own.scope is not None and other.type != mine.type
    return other.start_byte > mine.start_byte or is_other_kind or bool(_branching(mine))


def _modifiers(node: Node) -> set[str]:
    return {word for child in node.children for word in child.type.split() if word in ("static", "get", "set")}


def _holds(node: Node, code: Placed) -> bool:
    """Decorators, overloads and `export` may come before a definition's own node, but nothing comes after it."""
    return node.start_point.row < code.end_line <= node.end_point.row + 1


def _ancestors(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield (node := parent)


def _scope(node: Node, kinds: tuple[str, ...]) -> Node:
    return next(each for each in _ancestors(node) if each.type in kinds)


def _branching(node: Node) -> set[int]:
    return {each.id for each in _ancestors(node) if each.type in _BRANCHES}
