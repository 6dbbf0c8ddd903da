"""What assignments add to variables, things and CommonJS exports. They are read once every name is declared."""

from typing import NamedTuple

from tree_sitter import Node

from remora.languages.typescript.linking.chains import MODULE, NEW, REQUIRED, VALUE
from remora.languages.typescript.reading.expressions import OWN_EXPORTS, assign, value_of
from remora.languages.typescript.reading.model import File, Scope, unknown
from remora.languages.typescript.reading.modules import replace_exports


class Assignment(NamedTuple):
    target: Node
    """A name or a member."""
    value: Node | None
    """None if it is unknown."""
    scope: Scope


def settle(file: File, assignments: list[Assignment]) -> None:
    # Variables come first, since finding the owner of a member fixes the values of those that lead to it.
    rest = []
    for each in assignments:
        target, value, scope = each
        slot = None if target.type == "member_expression" else scope.find(VALUE + file.text(target))
        if slot is None:
            rest.append(each)
        elif value:
            assign(file, slot, target, value, scope)
        else:
            slot.values.append(unknown)
    for target, value, scope in rest:
        name = target.child_by_field_name("property")
        if value and value_of(file, target, scope) == OWN_EXPORTS:
            replace_exports(file, name, value, scope)
        elif name:
            _set_member(file, target, name, value, scope)


def _set_member(file: File, target: Node, name: Node, value: Node | None, scope: Scope) -> None:
    owner, step = value_of(file, target.child_by_field_name("object"), scope), VALUE + file.text(name)
    if owner == OWN_EXPORTS:
        file.is_commonjs = True
        assign(file, file.exports[step], name, value, scope)
    elif owner and owner[0][0] in (MODULE, REQUIRED) and owner[1:] in ((), (".default",)):
        file.augments.add(file.text(name))
    elif owner and (thing := file.things.get(owner[0])) and owner[1:] in ((), (NEW,), (".prototype",)):
        assign(file, (thing.instance if owner[1:] else thing.members)[step], name, value, scope)
