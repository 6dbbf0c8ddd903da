"""Which file the specifier of an import means."""

import posixpath
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from remora.languages.typescript.linking import packages, paths, tsconfig
from remora.languages.typescript.linking.inputs import Inputs


class Doubt(IntEnum):
    """How far a file may differ from the module that an import gets."""

    NONE = 0
    GUESSED = 1
    """It is the likely source of a built file."""
    AMBIGUOUS = 2
    """Another condition of `exports`, a published copy of the package, or a library of that name may be meant."""


class Located(NamedTuple):
    path: str | None = None
    doubt: Doubt = Doubt.NONE
    tried: tuple[str, ...] = ()
    """If there is no such file, those that would have done. None would for a library."""


def locate(inputs: Inputs, user: str, specifier: str) -> Located:
    search = _Search(inputs, is_from_javascript=user.endswith((".js", ".jsx", ".mjs", ".cjs")))
    folder = posixpath.dirname(user)
    if specifier.partition("/")[0] in (".", ".."):
        path = paths.join(folder, specifier)
        return search.folder(path) if specifier.rpartition("/")[2] in ("", ".", "..") else search.anything(path)
    options = inputs.once(("options for", user), lambda: tsconfig.options_for(inputs, user))
    if options.is_broken or not specifier or specifier.startswith("/"):
        return Located()
    places = paths.mapped(options.aliases, specifier) or []
    if options.base_url is not None:
        places.append(paths.join(options.base_url, specifier))
    found = _first(search.anything(paths.join("", place)) for place in places)
    # An alias for this very name is meant to win. `baseUrl` and `"*"` catch a library's name by accident.
    aliased = paths.mapped([each for each in options.aliases if each[0] != "*"], specifier) or []
    is_aliased = any(search.anything(paths.join("", place)).path for place in aliased) if found.path else bool(aliased)
    is_contested = bool(places) and not is_aliased and packages.may_be_installed(inputs, specifier, user)
    if found.path and not is_contested:
        return found
    packaged = inputs.once(
        ("package", folder, specifier, search.is_from_javascript), lambda: search.named(specifier, user)
    )
    if is_contested:
        is_other = found.path and not (packaged and packaged.path == found.path)
        return Located(found.path, Doubt.AMBIGUOUS) if is_other else packaged or Located()
    return _first([found, packaged]) if packaged else Located()


def _first(attempts: Iterable[Located]) -> Located:
    tried: list[str] = []
    for attempt in attempts:
        if attempt.path or attempt.doubt:
            return attempt
        tried += attempt.tried
    return Located(tried=tuple(tried))


class _Search:
    def __init__(self, inputs: Inputs, *, is_from_javascript: bool) -> None:
        self._inputs, self.is_from_javascript = inputs, is_from_javascript

    def anything(self, path: str) -> Located:
        def work_out() -> Located:
            return found if (found := self._file(path)).path else _first([found, self.folder(path)])

        return self._inputs.once(("anything", path, self.is_from_javascript), work_out)

    def folder(self, path: str) -> Located:
        manifest = self._inputs.read(paths.join(path, packages.MANIFEST)) or {}
        if manifest.get("is_broken"):
            return Located(doubt=Doubt.AMBIGUOUS)
        return _first([self._entry(path, manifest.get("entries", ())), self._file(paths.join(path, "index"))])

    def named(self, specifier: str, user: str) -> Located | None:
        """By the `imports` of the user's package, or as a package. None if it is a library that is depended on."""
        enclosing = packages.around(self._inputs, user)
        if specifier.startswith("#"):
            folder, manifest = enclosing[0] if enclosing else ("", {})
            targets = paths.mapped(manifest.get("imports", ()), specifier) or []
            return self._entry(folder, [each for each in targets if each.startswith(".")])
        name, subpath = packages.split(specifier)
        if (package := packages.find(self._inputs, name, user)) is None:
            is_library = any(name in each.get("dependencies", ()) or "is_broken" in each for _, each in enclosing)
            return None if is_library else Located()
        folder, is_sure = package
        manifest = self._inputs.read(paths.join(folder, packages.MANIFEST)) or {}
        if "subpaths" in manifest:
            found = self._entry(folder, paths.mapped(manifest["subpaths"], subpath) or [])
        else:
            found = self.folder(folder) if subpath == "." else self._entry(folder, [subpath])
        return found if is_sure else Located(found.path, Doubt.AMBIGUOUS)

    def _entry(self, folder: str, targets: Iterable[str]) -> Located:
        """The source behind the files that a manifest names for one entry point."""
        attempts = []
        for target in targets:
            found = self._module(paths.join(folder, target))
            if not found.path or paths.is_declarations(found.path):
                guess = _first(self._module(paths.join(folder, each)) for each in paths.sources_for(target))
                found = Located(guess.path, Doubt.GUESSED) if guess.path else _first([found, guess])
            attempts.append(found)
        attempts.sort(key=lambda each: paths.is_declarations(each.path or ""))
        found = _first(attempts)
        is_ambiguous = len({each.path for each in attempts if each.path}) > 1
        return Located(found.path, Doubt.AMBIGUOUS) if is_ambiguous else found

    def _module(self, path: str) -> Located:
        return _first(map(self._file, (path, paths.join(path, "index"))))

    def _file(self, path: str) -> Located:
        files = paths.files_for(path, is_from_javascript=self.is_from_javascript)
        found = next((each for each in files if self._inputs.read(each) is not None), None)
        return Located(found) if found else Located(tried=tuple(files))
