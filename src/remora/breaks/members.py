"""The uses of a method, a field or an attribute that its class has lost."""

import posixpath
from collections.abc import Iterator

from remora import languages
from remora.base import fqns
from remora.breaks import dotted, overrides
from remora.breaks.common import is_compound
from remora.breaks.lost import Lost
from remora.breaks.model import Verdict
from remora.languages.seam import Mention

_MOST_FILES_LEFT = 25
"""A one-word name that more files still use is more likely a library's than forgotten in them all."""


def judge(lost: Lost) -> Verdict:
    # In Go and Rust, the type may be declared in another file.
    own_name = fqns.last_name(fqns.parent(lost.change.fqn) if fqns.is_file(lost.owner) else lost.owner)
    declared = [(path, each) for path, each in lost.having("declaration") if lost.is_kin(path)]
    if any(path == lost.home and each.owner == own_name for path, each in declared):
        return Verdict(is_undone=True)
    has_links = languages.of(lost.home).has_links
    if not has_links and any(_is_in_place(lost, each.fqn) for each in lost.namesakes):
        return Verdict(is_undone=True)
    # Without links, nothing tells whether it moved to a base, or to where its bare name still reaches.
    if not has_links and lost.change.successor and not lost.is_renamed:
        return Verdict(is_unsure=any(_uses(lost)))
    if not any(lost.found.values()):
        return Verdict(is_unsure=lost.is_common)

    descendants, ancestors = lost.around.descendants(lost.owner), lost.around.ancestors(lost.owner)
    family = {own_name, *map(fqns.last_name, descendants)}
    declarers = {each.owner for _, each in declared}
    declarers |= {fqns.last_name(fqns.parent(each.fqn)) for each in lost.namesakes}
    is_inherited = any(each.owner == own_name for _, each in lost.having("inherited"))
    if is_inherited or declarers & set(map(fqns.last_name, ancestors)):
        return Verdict(list(overrides.renamed_alone(lost, ancestors)))

    uses = [(path, each) for path, each in _uses(lost) if not lost.around.is_proven(path, lost.name)]
    is_attached = lost.is_method and any(each.text == own_name for _, each in lost.having("store"))
    if lost.may_be_supplied or is_attached:
        return Verdict(is_unsure=bool(uses))
    is_shared = bool(declarers) or lost.change.sort == "wrapper" or _has_other_owners(lost, uses, family)
    is_unsure = is_shared or lost.is_common
    # A library's base class may well have a member with a common name.
    is_vague = lost.is_common and (not lost.is_renamed or lost.change.sort == "wrapper")
    is_vague = is_vague and (not lost.is_method or lost.around.has_outside_base(lost.owner))
    if keepers := {each for each in descendants if fqns.last_name(each) in declarers}:
        family -= set(map(fqns.last_name, keepers.union(*map(lost.around.descendants, keepers))))
        # A base may drop what it leaves to its subclasses.
        is_vague = is_vague or not lost.is_renamed
    sightings = [
        lost.sighting(path, each)
        for path, each in uses
        if (_is_certain(lost, path, each, family) and not is_vague) or not (is_unsure or _is_others(lost, each, family))
    ]
    is_unsure = is_unsure and (lost.is_common or len(sightings) < len(uses))
    for path, each in lost.having("string"):
        if not is_vague and any(names[-1:] == [own_name] for names in dotted.before(each.text, lost.name)):
            sightings.append(lost.sighting(path, each))
    return Verdict([*sightings, *overrides.left_behind(lost, descendants)], is_unsure)


def _is_in_place(lost: Lost, fqn: str) -> bool:
    """Whether this is the lost method. In Go and Rust, it may stand in another file and still be its type's."""
    path, scope = fqns.split(fqn)
    is_near = path == lost.home or fqn == lost.change.successor
    is_near = is_near or (path.endswith(".go") and posixpath.dirname(path) == posixpath.dirname(lost.home))
    return is_near and scope == fqns.scope_of(lost.change.fqn)


def _uses(lost: Lost) -> Iterator[tuple[str, Mention]]:
    """The mentions that would be uses of the lost member, if they are about its class at all."""
    is_field = lost.change.sort == "field"
    is_data = is_field and not lost.is_kept_as_string
    # Code that builds a mapping with this key has given it a life of its own.
    is_a_key = any(lost.is_kin(path) for path, _ in lost.having("entry"))
    for path, each in lost.having("member", "store", "inherited", "name", "field", "key", "entry", "declaration"):
        language = languages.of(path)
        if lost.is_kin(path):
            is_its_field = is_field and (not each.text or _is_own_component(lost, each))
            counts = {"name": bool(each.owner), "field": is_its_field, "key": is_data and not is_a_key}
            is_use = counts.get(each.role, each.role in ("member", "store", "inherited"))
            # Rust calls no field.
            is_use = is_use and not (is_field and each.call and language.name == "rust")
            is_use = is_use and not (each.role == "name" and any(m.role == "binding" for m in lost.found[path]))
        elif language is languages.TEXT and each.role == "member":
            is_use = True
        else:
            # Another language sees an object only as data, and a one-word name there is too easily its own.
            is_use = is_data and not is_a_key and each.role not in ("name", "inherited") and is_compound(lost.name)
        if is_use:
            yield path, each


def _is_own_component(lost: Lost, mention: Mention) -> bool:
    """Whether it is a prop of a component whose file no longer declares the name."""
    homes = {each.file_path for each in lost.around.named(mention.text)} if mention.role == "field" else set()
    return homes == {lost.home} and all(path != lost.home for path, _ in lost.having("declaration"))


def _has_other_owners(lost: Lost, uses: list[tuple[str, Mention]], family: set[str]) -> bool:
    """Whether something else that is no class's declaration has this name: a library, a module or a literal."""
    is_script = languages.of(lost.home).family == "typescript"
    return (
        (len({path for path, _ in uses}) > _MOST_FILES_LEFT and not is_compound(lost.name))
        or any(each.package and _is_others(lost, each, family) and each.role == "member" for _, each in uses)
        or (not lost.is_renamed and any(each.role == "store" and each.owner not in family for _, each in uses))
        or (is_script and any(lost.is_kin(path) for path, _ in lost.having("entry")))
        or any(each.text == dotted.last_part(home) for _, each in uses for home, _ in lost.having("binding"))
    )


def _is_others(lost: Lost, mention: Mention, family: set[str]) -> bool:
    """Whether its receiver is known to be something else. A type that another language declares may be a copy."""
    if mention.package and mention.package not in lost.around.packages:
        return True
    # In Rust and Java, `Calendar.MONTH` names its type, and one that the project lacks is a library's.
    receiver = mention.origin.rpartition("/")[2] or mention.text
    is_type = receiver[:1].isupper() and not receiver.isupper() and receiver not in ("Self", *family)
    if is_type and languages.of(lost.home).name in ("rust", "java") and not lost.classes_named(receiver):
        return True
    # A name that is no class may be an alias of this one.
    return mention.owner not in family and mention.role != "declaration" and bool(lost.classes_named(mention.owner))


def _is_certain(lost: Lost, path: str, mention: Mention, family: set[str]) -> bool:
    if not lost.is_kin(path) or _is_others(lost, mention, family):
        return False
    is_typed = mention.owner in family and len(lost.classes_named(mention.owner)) == 1
    return is_typed or _is_own_component(lost, mention) or lost.was_user(path, mention.line)
