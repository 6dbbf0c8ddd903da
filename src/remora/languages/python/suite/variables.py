"""Following module-level variables. Each goes by the fqn that a definition of its name would have."""

import posixpath
from collections.abc import Iterable, Iterator

from remora.base import fqns
from remora.languages.python.linking.model import MODULE
from remora.languages.python.linking.search_path import above
from remora.languages.python.references import called_name
from remora.languages.python.suite import usage
from remora.languages.python.suite.code import Code


class Variables:
    def __init__(self, code: Code) -> None:
        self._code = code

    def differing(self, path: str, other_source: str | None) -> list[str]:
        """Those that the other source of the file sets otherwise. Without one, all but its imports."""
        own = self._code.usage(path).statements
        if other_source is None:
            names = {name for each in own for name in each.sets if not self._binding(path, name).startswith("@")}
        else:
            now, then = _by_name(own), _by_name(usage.read(other_source).statements)
            names = {name for name in now.keys() | then.keys() if now.get(name) != then.get(name)}
        return [fqns.join(path, name) for name in names]

    def set_with(self, path: str, target: str) -> list[str]:
        """Those that a module sets in statements which name this definition, or the class that a call builds."""
        name = fqns.last_name(target)
        names = {name, fqns.last_name(fqns.parent(target))} if name.startswith("__") else {name}
        bound = self._code.interface(path).get("names", {})
        return self._set_with(path, names | {alias for alias, chain in bound.items() if called_name(chain) in names})

    def readers(self, fqn: str) -> Iterator[str]:
        """The scopes that read the variable, and the variables that import it or are made from it."""
        home, name = fqns.path_of(fqn), fqns.last_name(fqn)
        if len(fqns.names_of(fqn)) > 1 or self._binding(home, name) == "=" + name:
            return
        chains = self._code.usage(home).reads if name in self._code.source(home) else ()
        yield from self._scopes(home, name, (chain for chain in chains if chain.partition(" ")[0] == name))
        packages = (posixpath.join(folder, "__init__.py") for folder in above(posixpath.dirname(home)))
        for path in {path for module in (home, *packages) for path in self._code.importers(module)} - {home}:
            bound = self._code.interface(path).get("names", {})
            if name not in bound and home in self._code.starred(path):
                yield fqns.join(path, name)
            if name not in self._code.source(path):
                continue
            for alias, chain in bound.items():
                if any(self._passes(path, each, home, name) for each in chain.split("|")):
                    yield fqns.join(path, alias)
            chains = self._code.usage(path).reads
            yield from self._scopes(path, name, (chain for chain in chains if self._passes(path, chain, home, name)))

    def _binding(self, path: str, name: str) -> str:
        found: str = self._code.interface(path).get("names", {}).get(name, "")
        return found

    def _passes(self, path: str, chain: str, home: str, name: str) -> bool:
        """Whether the chain takes this name from the module `home`."""
        steps = chain.split(" ") if name in chain else []
        for number, step in enumerate(steps):
            if number and step.lstrip(":") == name:
                module = self._code.value(path, " ".join(steps[:number]))
                if module and (module.kind, module.path) == (MODULE, home):
                    return True
        return False

    def _scopes(self, path: str, name: str, chains: Iterable[str]) -> Iterator[str]:
        for scope in {scope for chain in chains for scope in self._code.usage(path).reads[chain]}:
            yield fqns.join(path, scope)
            if not scope:
                yield from self._set_with(path, {name})

    def _set_with(self, path: str, words: set[str]) -> list[str]:
        statements = (each for each in self._code.usage(path).statements if not words.isdisjoint(each.words))
        return [fqns.join(path, name) for each in statements for name in each.sets]


def _by_name(statements: list[usage.Statement]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for each in statements:
        for name in each.sets:
            found.setdefault(name, []).append(each.tokens)
    return found
