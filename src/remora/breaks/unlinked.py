"""The uses of a global or a module that is gone, in the languages that have no linker: Rust, Go and Java."""

import re
from collections.abc import Iterator

from remora import languages
from remora.base import fqns
from remora.breaks.lost import Lost
from remora.breaks.model import Sighting, Verdict
from remora.breaks.modules import Modules
from remora.languages.seam import Mention
from remora.registry.tables import sources

_GLOB = re.compile(r"(?m)^(?:pub\S* )?use [^;]*\*")
_ANY_GLOB = re.compile(r"\buse [^;]*\*")
_JAVA_WILDCARD = re.compile(r"\bimport\s+([\w.]+)\.\*")
_STANDARD = ("std", "core", "alloc")


def judge_global(lost: Lost, modules: Modules) -> Verdict:
    definitions = [
        (path, each.origin)
        for path, each in lost.having("binding", "imported")
        if lost.is_kin(path) and each.origin and not each.text
    ]
    defined = {modules.meant(*each) for each in definitions}
    if any(path == lost.home for path, _ in definitions) or any(modules.is_of(each, lost.home) for each in defined):
        return Verdict(is_undone=True)
    # Java's default package is the same in every folder.
    is_in_default = any(_is_java(path) and origin == "self" for path, origin in definitions)
    is_unique = not (defined or lost.is_common or lost.namesakes or _has_other_source(lost, modules))
    is_supplied = _is_rust(lost.home) and _is_passed_on(lost, modules)

    verdict = Verdict(is_unsure=not lost.is_searched)
    for path, each in _uses(lost):
        module = modules.meant(path, each.origin)
        if module in defined or (is_in_default and each.origin == "self"):
            continue
        if not module:
            is_clear = is_unique and _may_see(lost, path, each, modules)
        elif modules.is_of(module, lost.home):
            is_bare = each.role == "name" and not any(other.text == "import" for other in lost.found[path])
            # A bare name may now be the language's own, or in Java a class that is inherited.
            is_clear = not (is_bare and (lost.is_common or _is_inheritable(lost)))
        elif module == modules.of(lost.home).rpartition("/")[2]:
            # The file does not show which `cart` it means by `cart::total`. What was removed may now be a library's.
            is_clear = is_unique and lost.is_renamed
        elif _is_rust(path) and _crate(module) not in _STANDARD:
            # Any module may have re-exported it, and those above it often do.
            is_clear = is_unique and modules.of(lost.home).startswith(f"{module}/")
        else:
            continue
        if is_clear and not is_supplied:
            verdict.sightings.append(lost.sighting(path, each))
        else:
            verdict.is_unsure = True
    return verdict


def module_uses(lost: Lost, modules: Modules) -> list[Sighting]:
    """The `mod name;` and the paths that lead to a Rust file that is gone. Go and Java name no files."""
    if not _is_rust(lost.home):
        return []
    module = modules.of(lost.home)
    if "/" not in module or module in modules.in_rust or _is_replaced(lost, modules):
        return []
    return [
        lost.sighting(path, each)
        for path, each in (*lost.having("imported"), *_uses(lost))
        if _is_rust(path) and modules.meant(path, f"{each.origin}/{lost.name}") == module
    ]


def _uses(lost: Lost) -> Iterator[tuple[str, Mention]]:
    """Less what is a member of some value, and a name that its file binds itself."""
    bound_in = {path for path, each in lost.having("binding") if each.text != "import"}
    for path, each in lost.having("name", "member"):
        if lost.is_kin(path) and (path not in bound_in if each.role == "name" else each.origin):
            yield path, each


def _is_rust(path: str) -> bool:
    return languages.of(path).name == "rust"


def _is_java(path: str) -> bool:
    return languages.of(path).name == "java"


def _crate(module: str) -> str:
    return module.partition("/")[0]


def _is_passed_on(lost: Lost, modules: Modules) -> bool:
    """Whether its Rust module may now have the name from an import or a macro."""
    paths = modules.in_rust.get(modules.of(lost.home))
    if not paths:
        return _is_replaced(lost, modules)
    if any(each.text for path, each in lost.having("binding") if path in paths):
        return True
    return not lost.is_renamed and any(_GLOB.search(sources.of_file(lost.around.db, path)) for path in paths)


def _is_replaced(lost: Lost, modules: Modules) -> bool:
    """Whether the module above a Rust file that is gone may now have something else of its name."""
    parent, _, name = modules.of(lost.home).rpartition("/")
    text = "\n".join(sources.of_file(lost.around.db, path) for path in modules.in_rust.get(parent, ()))
    word = re.escape(name)
    if re.search(rf"\bmod {word}\s*\{{|\bpath\s*=[^;]*\bmod {word};", text):
        return True
    if re.search(rf"(?m)^[^/\n]*\bmod {word};", text):
        return False
    is_elsewhere = any(each.endswith(f"/{name}") for each in modules.in_rust)
    is_imported = re.search(rf"\b(?:use|extern crate) [^;]*\b{word}\b(?!::\w)", text)
    return bool(is_imported or (is_elsewhere and _GLOB.search(text)))


def _has_other_source(lost: Lost, modules: Modules) -> bool:
    """Whether a type declares the name, a macro may define it, or its crate takes it from another."""
    crate = _crate(modules.of(lost.home))
    return any(
        each.role == "declaration"
        or each.text == "macro"
        or (each.text and _crate(modules.of(path)) == crate != _crate(modules.meant(path, each.origin)))
        for path, each in lost.having("binding", "declaration")
        if lost.is_kin(path) and (_is_rust(path) or each.role == "declaration")
    )


def _is_inheritable(lost: Lost) -> bool:
    classes = (each for each in lost.namesakes if each.node_type == "class")
    return _is_java(lost.home) and any(len(fqns.names_of(each.fqn)) > 1 for each in classes)


def _may_see(lost: Lost, path: str, mention: Mention, modules: Modules) -> bool:
    """Whether a name that no import explains can have been the lost one."""
    own = modules.of(lost.home)
    if not _is_rust(path):
        packages = _JAVA_WILDCARD.findall(sources.of_file(lost.around.db, path))
        is_imported = any(modules.is_of(each.replace(".", "/"), lost.home) for each in packages)
        return is_imported or modules.of(path) == own or lost.is_renamed
    # Patterns bind variables in more ways than mentions tell.
    if lost.name.islower() and not mention.call:
        return False
    is_near = _crate(modules.of(path)) == _crate(own) or lost.is_renamed
    return path == lost.home or (is_near and bool(_ANY_GLOB.search(sources.of_file(lost.around.db, path))))
