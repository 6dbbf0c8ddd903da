"""Proving that a module or one of its exports is missing, and saying so."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from remora.base import fqns
from remora.languages.seam import BrokenUse, Interface
from remora.languages.typescript.linking.chains import DEFINITION, TYPE, VALUE
from remora.languages.typescript.linking.resolver import Resolver
from remora.languages.typescript.linking.specifiers import Doubt

_VERBS = {"i": "imports", "u": "uses", "b": "extends"}
_OF_ANY_MODULE_OBJECT = ("default", "__esModule", "hasOwnProperty", "toString", "constructor")


class Missing(NamedTuple):
    name: str
    """An export's name, or a module's specifier."""
    target: str
    former_id: str | None
    once_worked: bool
    files: Sequence[str]
    """Those that were looked in for an export, or looked for as a module."""

    def used(self, path: str, scope: str, line: int, kind: str) -> BrokenUse:
        target_path, export = fqns.split(self.target)
        start = f"{scope or path.rpartition('/')[2]} {_VERBS.get(kind, 'calls')} `{self.name}`"
        gone = f"{start}, but {target_path} no longer exists"
        return BrokenUse(
            scope=scope,
            line=line,
            target=self.target,
            name=self.name,
            has_wrong_arguments=False,
            detail=self.name if export else f"{self.name} module",
            once_worked=self.once_worked,
            message=f"{start}, which {target_path} does not export" if export else gone,
            message_if_once_worked=f"{start}, which {target_path} no longer exports" if export else gone,
            doubts=self.name if export else "",
            former_id=self.former_id,
            place=json.dumps([self.name if export else None, self.files]),
        )


def find(resolver: Resolver, before: Mapping[str, Interface | None], path: str, chain: Sequence[str]) -> Missing | None:
    """What the chain's last step fails to find, if that is beyond doubt."""
    if len(chain) == 1:
        return _module(resolver, path, chain[0][1:])
    module = resolver.value(path, chain[:-1])
    if module is None or not module.is_module or chain[-1][0] not in (VALUE, TYPE):
        return None
    name = chain[-1][1:]
    if any(resolver.exporter(module.path, meaning + name) for meaning in (VALUE, TYPE)):
        return None
    workspace, starred = resolver.inputs.workspace, resolver.starred(module.path)
    interface = workspace.interface(module.path) or {}
    # To an ES module, all of a CommonJS module is its default export. So is a script, which exports nothing.
    is_object = interface.get("is_commonjs") or (module.path.endswith((".js", ".cjs")) and "exports" not in interface)
    doubt = max(module.doubt, starred.doubt)
    if (
        resolver.is_cut_short
        or starred.is_open
        or doubt is Doubt.AMBIGUOUS
        or (is_object and name in _OF_ANY_MODULE_OBJECT)
    ):
        return None
    files = [module.path] if name == "default" else starred.files
    for file in files:
        target = fqns.join(file, fqns.as_name(name))
        old = (before.get(file) or {}).get("exports", {})
        # The old export tells which definition stood behind the name, as for a default export.
        root = next((each[0] for each in (old.get(VALUE + name), old.get(TYPE + name)) if each and len(each) == 1), "")
        scope = root[1:] if root.startswith(DEFINITION) else fqns.as_name(name)
        resolver.inputs.consulted.add(DEFINITION + scope)
        is_still_defined = DEFINITION + scope in (workspace.interface(file) or {}).get("things", ())
        former_id = None if is_still_defined else workspace.former(fqns.join(file, scope))
        was_exported = VALUE + name in old or TYPE + name in old
        if former_id or was_exported or (is_still_defined and not doubt):
            return Missing(name, target, former_id, bool(former_id or was_exported), files)
    # Where the module is a guess, only a name that it is known to have had counts as missing.
    return Missing(name, fqns.join(module.path, fqns.as_name(name)), None, False, files) if name and not doubt else None


def _module(resolver: Resolver, user: str, specifier: str) -> Missing | None:
    tried = resolver.locate(user, specifier).tried
    for file in tried:
        if former_id := resolver.inputs.workspace.former(file):
            return Missing(specifier, file, former_id, True, tried)
    return None
