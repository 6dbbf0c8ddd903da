"""One walk over a tree, which declares each name in its lexical scope and lists what is used."""

from collections.abc import Callable, Iterable
from functools import partial

from tree_sitter import Node

from remora.languages.trees.dialect import Parsed
from remora.languages.trees.tokens import code_in
from remora.languages.typescript.linking import chains
from remora.languages.typescript.linking.chains import NEW, TYPE, VALUE, Chain, extend
from remora.languages.typescript.reading import assignments, modules
from remora.languages.typescript.reading.assignments import Assignment
from remora.languages.typescript.reading.expressions import (
    MEMBERS,
    OWN_EXPORTS,
    SEE_THROUGH,
    annotate,
    assign,
    declare_method,
    describe_members,
    first_in,
    has_word,
    instance_of,
    is_global,
    loaded_by,
    type_named,
    value_of,
)
from remora.languages.typescript.reading.model import File, Lazy, Scope, Site, Slot, Thing, Use, slots, unknown

_FUNCTION_DECLARATIONS = ("function_declaration", "generator_function_declaration", "function_signature")
_FUNCTION_EXPRESSIONS = ("function_expression", "generator_function")
_METHODS = ("method_definition", "method_signature", "abstract_method_signature")
_SIGNATURES = ("function_type", "constructor_type", "call_signature", "construct_signature")
_BOUND_NAMES = ("identifier", "shorthand_property_identifier_pattern", "this")
_PARAMETERS = ("required_parameter", "optional_parameter")
_EQUALS = ("==", "===", "!=", "!==")
_TESTS = ("typeof", "!", "&&", "||", "??", *_EQUALS)
_MAX_PATTERN_DEPTH = 6
_CALLBACK_GETS = {"then": chains.AWAIT} | dict.fromkeys(
    ("forEach", "map", "flatMap", "filter", "find", "some", "every"), chains.ITEM
)


class Walk:
    def __init__(self, parsed: Parsed) -> None:
        self.file = File(parsed)
        self._agents = {part.id: each.scope for each in parsed.definitions for part in each.parts}
        self._left: list[tuple[Node, Site]] = []
        self._assignments: list[Assignment] = []
        self._later: list[Callable[[], None]] = []
        self._receivers: dict[int, Lazy] = {}
        """What `this` is in a function, by its node's id."""
        self._arguments: dict[int, Lazy] = {}
        """Likewise what its first parameter is, if it is a callback."""
        self._kinds: dict[int, str] = {}
        """How a name or a member is used, where that is more than a mention. Empty for no use at all."""
        self._owners: set[int] = set()
        """The nodes of which only a member is taken."""
        self._loose: list[tuple[Node, Scope]] = []
        """Mentions by which a module's exports could get into other hands."""

        top = Scope(None)
        top.exports, top.names[".this"].declared = self.file.exports, OWN_EXPORTS
        self._enter(parsed.root.named_children, Site(top, ""))
        self._run()

    def _run(self) -> None:
        file, left, agents = self.file, self._left, self._agents
        while left:
            node, site = left.pop()
            if node.id in agents:
                site = Site(site.scope, agents[node.id], site.is_in_try)
            if handler := _HANDLERS.get(node.type):
                handler(self, node, site)
            elif node.named_child_count:
                self._enter(node.named_children, site)
        for step in self._later:
            step()
        is_es_module = bool(file.exports or file.stars)
        assignments.settle(file, self._assignments)
        for node, scope in self._loose if file.is_commonjs or not is_es_module else ():
            is_exports = value_of(file, node, scope) == OWN_EXPORTS
            if is_exports or is_global(file, node, scope, "module") or is_global(file, node, scope, "define"):
                file.is_open = file.is_commonjs = True

    def _enter(self, nodes: Iterable[Node | None], site: Site) -> None:
        self._left += [(node, site) for node in nodes if node][::-1]

    def _enter_but(self, node: Node, site: Site, *fields: str) -> None:
        skipped = [node.child_by_field_name(name) for name in fields]
        self._enter((child for child in node.named_children if child not in skipped), site)

    def _block(self, node: Node, site: Site) -> None:
        self._enter(node.named_children, site.inner())

    def _skip(self, node: Node, site: Site) -> None:
        pass

    def _try(self, node: Node, site: Site) -> None:
        self._enter_but(node, site, "body")
        self._enter([node.child_by_field_name("body")], site._replace(is_in_try=True))

    # Uses

    def _mention(self, node: Node, site: Site) -> None:
        kind = self._kinds.pop(node.id, "u")
        if kind and (kind != "u" or node.type != "this"):
            self.file.uses.append(Use(node, site, kind))
        if kind and node.id not in self._owners:
            self._loose.append((node, site.scope))
        if node.type in MEMBERS and (owner := node.child_by_field_name("object")):
            self._owners.add(owner.id)
            if node.child_by_field_name("optional_chain"):
                self._mark_tested(owner)
            self._left.append((owner, site))

    def _type(self, node: Node, site: Site) -> None:
        named = partial(type_named, self.file, node, site.scope)
        self.file.uses.append(Use(node, site, self._kinds.pop(node.id, "u"), named))

    def _mark(self, node: Node | None, kind: str) -> Node | None:
        while node and (node.type in SEE_THROUGH or node.type in ("generic_type", "await_expression")):
            node = first_in(node)
        if node:
            self._kinds[node.id] = kind
        return node

    def _call(self, node: Node, site: Site) -> None:
        file, scope = self.file, site.scope
        callee = node.child_by_field_name("function")
        argument = first_in(node.child_by_field_name("arguments"))
        if callee and callee.type in ("import", "identifier") and file.text(callee) in ("import", "require"):
            file.uses.append(Use(node, site, "i", partial(loaded_by, file, node, scope)))
        elif callee := self._mark(callee, "n" if callee and callee.type == "super" else "c"):
            if callee.type == "member_expression":
                owner, name = callee.child_by_field_name("object"), file.text(callee.children[-1])
                if name in ("call", "apply"):
                    self._mark(owner, "c")
                elif name in _CALLBACK_GETS and argument:
                    self._arguments[argument.id] = _then(partial(value_of, file, owner, scope), _CALLBACK_GETS[name])
            if has_word(node, "?.") or has_word(node, "optional_chain"):
                self._mark_tested(callee)
        self._enter(node.named_children, site)

    def _new(self, node: Node, site: Site) -> None:
        self._mark(node.child_by_field_name("constructor"), "n")
        self._enter(node.named_children, site)

    def _decorator(self, node: Node, site: Site) -> None:
        self._mark(first_in(node), "c")
        self._enter(node.named_children, site)

    def _element(self, node: Node, site: Site) -> None:
        if name := node.child_by_field_name("name"):
            is_tag = name.type == "identifier" and self.file.text(name)[0].islower()
            self._mark(name, "" if is_tag else "c")
        self._enter(node.named_children, site)

    def _condition(self, node: Node, site: Site) -> None:
        """An `if`, a `? :` or an operator, any of which may ask whether a member is there."""
        operator = node.child_by_field_name("operator")
        if operator is None:
            self._mark_tested(first_in(node))
        elif operator.type == "in":
            self.file.tested.update(self.file.name(each) for each in node.named_children if each.type == "string")
        elif operator.type in _TESTS:
            for each in node.named_children:
                self._mark_tested(each)
                # As in `require.main === module`
                self._owners.update([each.id] if operator.type in _EQUALS else ())
        self._enter(node.named_children, site)

    def _mark_tested(self, node: Node | None) -> None:
        while node and node.type == "parenthesized_expression":
            node = first_in(node)
        if node and node.type == "member_expression":
            self.file.tested.add(self.file.short_text(node))

    # Variables

    def _variables(self, node: Node, site: Site) -> None:
        file, scope = self.file, site.scope
        home = scope.function if node.type == "variable_declaration" else scope
        for declarator in code_in(node):
            name, stated, value = map(declarator.child_by_field_name, ("name", "type", "value"))
            inner = site._replace(agent=self._agents.get(declarator.id, site.agent))
            slot = home.names[VALUE + file.text(name)] if name and name.type == "identifier" else Slot()
            annotate(file, slot, declarator, scope)
            assign(file, slot, name, value, scope)
            if name and name.id in file.named:
                slot.declared = slot.declared or (file.named[name.id],)
            elif name and name.type != "identifier":
                self._bind(name, partial(file.value, slot), home, inner, is_import=_loads(file, value))
            self._enter([stated, value], inner)

    def _bind(self, pattern: Node, source: Lazy, home: Scope | None, site: Site, *, is_import: bool = False) -> None:
        """Declare a pattern's names in `home`. Without one, they are assigned to."""
        file, left = self.file, [(pattern, source, 0)]
        while left:
            node, value, depth = left.pop()
            kind, part = node.type, node.child_by_field_name
            if kind in _BOUND_NAMES and home:
                home.names[VALUE + file.text(node)].values.append(value)
            elif kind in _BOUND_NAMES:
                self._assignments.append(Assignment(node, None, site.scope))
            elif kind == "object_pattern":
                for each in code_in(node):
                    key = each.child_by_field_name("key") or each.child_by_field_name("left") or each
                    is_plain = key.type not in ("rest_pattern", "computed_property_name") and depth < _MAX_PATTERN_DEPTH
                    member = _then(value, VALUE + file.name(key)) if is_plain else unknown
                    target = each.child_by_field_name("value") or each
                    if is_import and not depth and target.type in _BOUND_NAMES:
                        file.uses.append(Use(key, site, "i", member))
                    self._enter([key] if key.type == "computed_property_name" else [], site)
                    left.append((target, member, depth + 1))
            elif kind in ("assignment_pattern", "object_assignment_pattern"):
                self._enter([part("right")], site)
                left.append((code_in(node)[0], value, depth))
            elif kind in ("array_pattern", "rest_pattern"):
                left += [(each, unknown, depth + 1) for each in code_in(node)]
            else:
                self._enter([node], site)
                self._set_in_pattern(node, site.scope)

    def _set_in_pattern(self, target: Node, scope: Scope) -> None:
        """Note a member that is set as in `({ x: exports.x } = all)` or `(exports.x as any) = 1`."""
        while (target.type in SEE_THROUGH or target.type == "as_expression") and (inner := first_in(target)):
            target = inner
        if target.type == "member_expression" and (owner := target.child_by_field_name("object")):
            self._assignments.append(Assignment(target, None, scope))
            self._loose.append((owner, scope))

    def _assignment(self, node: Node, site: Site) -> None:
        target = node.child_by_field_name("left") or node.child_by_field_name("argument") or node
        value, operator = node.child_by_field_name("right"), node.child_by_field_name("operator")
        if target.type in ("identifier", "member_expression"):
            is_plain = operator is None or operator.type in ("??=", "||=")
            self._assignments.append(Assignment(target, value if is_plain else None, site.scope))
            self._kinds[target.id] = ""
            self._enter([target], site)
            if value and (owner := target.child_by_field_name("object")):
                self._receivers[value.id] = partial(_receiver, self.file, owner, site.scope)
                if self.file.data.startswith((b"module.exports", b"exports."), target.start_byte):
                    self._export_quietly(value)
        elif target != node:
            self._bind(target, unknown, None, site)
        self._enter([value], site)

    def _export_quietly(self, value: Node) -> None:
        """Exporting a name does not use it, or a change to it would reach all that import the file."""
        for each in code_in(value) if value.type == "object" else [value]:
            name = (each.child_by_field_name("value") if each.type == "pair" else None) or each
            if name.type in ("identifier", "shorthand_property_identifier"):
                self._kinds[name.id] = ""

    def _loop(self, node: Node, site: Site) -> None:
        inner, part = site.inner(), node.child_by_field_name
        word, target = part("kind"), part("left")
        items = _then(partial(value_of, self.file, part("right"), site.scope), chains.ITEM)
        home = word and (site.scope.function if word.type == "var" else inner.scope)
        if target:
            self._bind(target, items if has_word(node, "of") else unknown, home, inner)
        self._enter_but(node, inner, "left")

    def _catch(self, node: Node, site: Site) -> None:
        inner = site.inner()
        if caught := node.child_by_field_name("parameter"):
            self._bind(caught, unknown, inner.scope, inner)
        self._enter_but(node, inner, "parameter")

    def _object(self, node: Node, site: Site) -> None:
        itself = partial(value_of, self.file, node, site.scope)
        for each in node.named_children:
            function = each.child_by_field_name("value") or each
            if function.type == "method_definition" or function.type in _FUNCTION_EXPRESSIONS:
                self._receivers[function.id] = itself
        self._enter(node.named_children, site)

    # Functions and classes

    def _function(self, node: Node, site: Site) -> None:
        file, kind, part = self.file, node.type, node.child_by_field_name
        name, body, stated = part("name"), part("body"), part("return_type")
        root = file.roots.get(node.id)
        if name and kind in _FUNCTION_EXPRESSIONS:
            site = site.inner()
        if name and name.type == "identifier":
            slot = site.scope.names[VALUE + file.text(name)]
            # An overload's signature has no root of its own.
            slot.values += [lambda: (root,)] if root else []
        elif name and name.type == "computed_property_name":
            self._enter([name], site)
        inner, result = site.inner(is_function=True), Slot()
        scope = inner.scope
        scope.result = result
        receiver = self._receivers.pop(node.id, None)
        if kind != "arrow_function" and kind not in _SIGNATURES:
            is_constructor = root and kind == "function_declaration" and name and file.text(name)[0].isupper()
            scope.names[".this"].annotation = receiver or (lambda: (root, NEW) if root and is_constructor else None)
        self._parameters(node, inner)
        if stated:
            result.annotation = partial(instance_of, file, stated, scope)
        elif body and body.type != "statement_block":
            assign(file, result, None, body, scope)
        if root and not has_word(node, "*"):
            thing, returned = file.things[root], partial(file.value, result)
            thing.returns = _then(returned, chains.PROMISE) if has_word(node, "async") and not stated else returned
            thing.is_getter = has_word(node, "get")
            scope.result = None if stated else result
        self._enter_but(node, inner, "name", "parameter", "parameters")

    def _parameters(self, function: Node, site: Site) -> None:
        listed, single = function.child_by_field_name("parameters"), function.child_by_field_name("parameter")
        source = self._arguments.pop(function.id, unknown)
        for each in code_in(listed) if listed else [single] if single else []:
            pattern = each
            if each.type in _PARAMETERS:
                pattern = each.child_by_field_name("pattern") or each
                if stated := each.child_by_field_name("type"):
                    source = partial(instance_of, self.file, stated, site.scope)
                self._enter_but(each, site, "pattern")
            if pattern.type == "this":
                site.scope.names[".this"].annotation = source
            elif pattern.type not in _PARAMETERS:
                self._bind(pattern, source, site.scope, site)
                if pattern.type == "identifier":
                    # Its stated type holds whatever is assigned to it later.
                    site.scope.names[VALUE + self.file.text(pattern)].annotation = source
            source = unknown

    def _return(self, node: Node, site: Site) -> None:
        if result := site.scope.function.result:
            assign(self.file, result, None, first_in(node), site.scope)
        self._enter(node.named_children, site)

    def _class(self, node: Node, site: Site) -> None:
        file, inner = self.file, site.inner()
        (root, thing), scope = file.thing(node), inner.scope
        if name := node.child_by_field_name("name"):
            names = (scope if node.type == "class" else site.scope).names
            names[VALUE + file.text(name)].declared = names[TYPE + file.text(name)].declared = root
        for heritage in (each for each in node.named_children if each.type == "class_heritage"):
            for clause in code_in(heritage):
                if clause.type == "implements_clause":
                    for each in code_in(clause):
                        self._mark(each, "b")
                else:
                    base = clause.child_by_field_name("value") if clause.type == "extends_clause" else clause
                    self._mark(base, "b")
                    thing.bases.append(partial(value_of, file, base, scope))
        self._enter_but(node, inner, "name", "body")
        sites = {is_static: inner.inner(is_function=True) for is_static in (True, False)}
        for is_static, own in sites.items():
            steps = () if is_static else (NEW,)
            own.scope.names[".this"].declared = (*root, *steps)
            own.scope.names[".super"].annotation = _then(thing.bases[0] if thing.bases else unknown, *steps)
        for member in code_in(node.child_by_field_name("body") or node):
            is_static = member.type == "class_static_block" or has_word(member, "static")
            self._member(member, thing, sites[is_static], is_static=is_static)

    def _member(self, node: Node, owner: Thing, site: Site, *, is_static: bool) -> None:
        file, scope = self.file, site.scope
        name = node.child_by_field_name("name") or node.child_by_field_name("property")
        value = node.child_by_field_name("value")
        self._receivers[(value or node).id] = partial(file.value, scope.names[".this"])
        self._enter([node], site)
        if name is None:
            return
        slot = (owner.members if is_static else owner.instance)[VALUE + file.name(name)]
        if node.type in _METHODS:
            declare_method(file, slot, node)
        elif name.id in file.named:
            slot.declared = (file.named[name.id],)
        else:
            annotate(file, slot, node, scope)
            assign(file, slot, name, value, scope)
        if file.name(name) == "constructor" and (parameters := node.child_by_field_name("parameters")):
            for each in code_in(parameters):
                is_property = any(has_word(each, word) for word in ("accessibility_modifier", "readonly"))
                if is_property and (pattern := each.child_by_field_name("pattern")):
                    slot = owner.instance[VALUE + file.text(pattern)]
                    annotate(file, slot, each, scope)
                    assign(file, slot, None, each.child_by_field_name("value"), scope)

    # Types and namespaces

    def _type_declaration(self, node: Node, site: Site) -> None:
        file, inner, part = self.file, site.inner(), node.child_by_field_name
        (root, thing), name = file.thing(node), file.text(part("name") or node)
        for meaning in (VALUE, TYPE) if node.type == "enum_declaration" else (TYPE,):
            slot = site.scope.names[meaning + name]
            slot.declared = slot.declared or root
        if node.type == "type_alias_declaration":
            thing.alias = partial(instance_of, file, part("value"), inner.scope)
        elif node.type == "interface_declaration" and (body := part("body")):
            describe_members(file, thing, body, inner.scope)
            for clause in (each for each in node.named_children if each.type == "extends_type_clause"):
                for base in code_in(clause):
                    self._mark(base, "b")
                    thing.bases.append(partial(instance_of, file, base, inner.scope))
        elif body := part("body"):
            for member in code_in(body):
                inner.scope.names[VALUE + file.name(member.child_by_field_name("name") or member)] = Slot()
        self._enter_but(node, inner, "name")

    def _type_variable(self, node: Node, site: Site) -> None:
        name, *rest = code_in(node)
        site.scope.names[TYPE + self.file.text(name)] = Slot()
        self._enter(rest, site)

    def _labelled_type(self, node: Node, site: Site) -> None:
        """An index signature or a tuple's member, whose name stands for nothing."""
        self._enter_but(node, site.inner(), "name")

    def _namespace(self, node: Node, site: Site) -> None:
        name, body = node.child_by_field_name("name") or node, node.child_by_field_name("body")
        inner = site.inner(is_function=True)
        inner.scope.exports = slots()
        if name.type == "string":
            self._later.append(lambda: self._augment(inner.scope))
        else:
            self._later.append(lambda: self._merge_namespace(node, name, site.scope, inner.scope))
        self._enter(body.named_children if body else [], inner)

    def _augment(self, scope: Scope) -> None:
        self.file.augments.update(step[1:] for step in (*scope.names, *(scope.exports or ())))

    def _merge_namespace(self, node: Node, name: Node, outer: Scope, own: Scope) -> None:
        """Add its exports to the function, class or earlier namespace of its name, if there is one."""
        file, names = self.file, outer.names
        *path, last = (VALUE + part.strip() for part in file.text(name).split("."))
        for step in path:
            names[step].declared = names[step].declared or file.anonymous()
            names = file.things.get((names[step].declared or ("",))[0], Thing()).members
        slot = names[last]
        if not slot.values:
            slot.declared = slot.declared or file.thing(node)[0]
        root = slot.declared or slot.values[0]()
        if root and root[0] in file.things:
            file.things[root[0]].members.update(own.exports or {})

    def _alias(self, node: Node, site: Site) -> None:
        name, value = code_in(node)
        for meaning in (VALUE, TYPE):
            assign(self.file, site.scope.names[meaning + self.file.text(name)], None, value, site.scope)
        self._enter([value], site)

    def _import(self, node: Node, site: Site) -> None:
        modules.read_import(self.file, node, site)

    def _export(self, node: Node, site: Site) -> None:
        inside = modules.read_export(self.file, node, site)
        self._enter([*node.children_by_field_name("decorator"), inside], site)


def _then(value: Lazy, *steps: str) -> Lazy:
    return lambda: extend(value(), *steps)


def _receiver(file: File, owner: Node, scope: Scope) -> Chain | None:
    """What `this` is in a function that is assigned to a member of `owner`."""
    found = value_of(file, owner, scope)
    return (*found[:-1], NEW) if found and found[-1] == ".prototype" else found


def _loads(file: File, value: Node | None) -> bool:
    if value and value.type == "await_expression":
        value = first_in(value)
    callee = value.child_by_field_name("function") if value else None
    return callee is not None and callee.type in ("import", "identifier") and file.text(callee) in ("import", "require")


_HANDLERS: dict[str, Callable[[Walk, Node, Site], None]] = {
    kind: handler
    for kinds, handler in (
        (("identifier", "shorthand_property_identifier", "this", "super", *MEMBERS), Walk._mention),
        (("type_identifier", "nested_type_identifier"), Walk._type),
        (("statement_block", "for_statement", "switch_body", "conditional_type"), Walk._block),
        (("string", "jsx_closing_element", "jsx_namespace_name"), Walk._skip),
        (("try_statement",), Walk._try),
        (("call_expression",), Walk._call),
        (("new_expression",), Walk._new),
        (("decorator",), Walk._decorator),
        (("jsx_opening_element", "jsx_self_closing_element"), Walk._element),
        (("if_statement", "ternary_expression", "unary_expression", "binary_expression"), Walk._condition),
        (("lexical_declaration", "variable_declaration", "using_declaration"), Walk._variables),
        (("assignment_expression", "augmented_assignment_expression", "update_expression"), Walk._assignment),
        (("for_in_statement",), Walk._loop),
        (("catch_clause",), Walk._catch),
        (("object",), Walk._object),
        (("arrow_function", *_FUNCTION_DECLARATIONS, *_FUNCTION_EXPRESSIONS, *_METHODS, *_SIGNATURES), Walk._function),
        (("return_statement",), Walk._return),
        (("class", "class_declaration", "abstract_class_declaration"), Walk._class),
        (("interface_declaration", "type_alias_declaration", "enum_declaration"), Walk._type_declaration),
        (("type_parameter", "infer_type", "mapped_type_clause"), Walk._type_variable),
        (("index_signature", *_PARAMETERS), Walk._labelled_type),
        (("internal_module", "module"), Walk._namespace),
        (("import_alias",), Walk._alias),
        (("import_statement",), Walk._import),
        (("export_statement",), Walk._export),
    )
    for kind in kinds
}
