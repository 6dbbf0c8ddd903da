"""Which `tsconfig.json` governs a file, and what it says once its `extends` are followed."""

import posixpath
from typing import Any, NamedTuple

from remora.languages.typescript.linking import packages, paths
from remora.languages.typescript.linking.inputs import Inputs

_OWN_FOLDER = "${configDir}"


class Options(NamedTuple):
    """All paths start at the project's root."""

    is_broken: bool = False
    base_url: str | None = None
    aliases: tuple[tuple[str, list[str]], ...] = ()
    """Its `paths`."""
    included: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    root_dirs: tuple[str, ...] = ()
    """Folders that relative imports see as one."""

    def covers(self, path: str) -> bool:
        def is_in(patterns: tuple[str, ...]) -> bool:
            return any(paths.matches(each, path, or_below=True) for each in patterns)

        return is_in(self.included) and not is_in(self.excluded)


def options_for(inputs: Inputs, path: str) -> Options:
    """Those of the nearest configuration, or of one that it refers to if only that covers the file, as with Vite."""
    for folder in paths.folders_above(path):
        for name in ("tsconfig.json", "jsconfig.json"):
            if (config := inputs.read(place := paths.join(folder, name))) is None:
                continue
            own = _options(inputs, place)
            for reference in () if own.covers(path) else config.get("references", ()):
                target = paths.join(folder, reference)
                other = _options(inputs, target if target.endswith(".json") else paths.join(target, "tsconfig.json"))
                if other.is_broken or (
                    other.covers(path) and (other.aliases or other.root_dirs or other.base_url is not None)
                ):
                    return other
            return own
    return Options()


def _options(inputs: Inputs, place: str) -> Options:
    return inputs.once(("options", place), lambda: _merged(inputs, place))


def _merged(inputs: Inputs, place: str) -> Options:
    home = posixpath.dirname(place)
    settings: dict[str, tuple[str, Any]] = {}
    left, seen = [place], set()
    while left:
        if (path := left.pop()) not in seen and (config := inputs.read(path)) is not None:
            seen.add(path)
            # The first to set a key wins, and the last of several `extends` is read first.
            settings = {key: (posixpath.dirname(path), value) for key, value in config.items()} | settings
            left += [each for name in config.get("extends", ()) for each in _extended(inputs, name, path)]

    def rooted(folder: str, path: str) -> str:
        return (
            paths.join(home, "." + path[len(_OWN_FOLDER) :])
            if path.startswith(_OWN_FOLDER)
            else paths.join(folder, path)
        )

    def listed(key: str) -> tuple[str, ...]:
        folder, patterns = settings.get(key, ("", ()))
        return tuple(rooted(folder, each) for each in patterns)

    base_url = rooted(*settings["baseUrl"]) if "baseUrl" in settings else None
    folder, table = settings.get("paths", ("", ()))
    start = folder if base_url is None else base_url
    aliases = tuple((key, [rooted(start, each) for each in targets]) for key, targets in table)
    included = listed("files") + listed("include") if settings.keys() & {"files", "include"} else (home,)
    return Options(
        "is_broken" in settings, base_url, aliases, included if seen else (), listed("exclude"), listed("rootDirs")
    )


def _extended(inputs: Inputs, name: str, user: str) -> list[str]:
    """The files that an `extends` may mean."""
    if name.startswith("."):
        path = paths.join(posixpath.dirname(user), name)
    else:
        package, subpath = packages.split(name)
        if (found := packages.find(inputs, package, user)) is None:
            return []
        manifest = inputs.read(paths.join(found[0], packages.MANIFEST)) or {}
        path = paths.join(found[0], (paths.mapped(manifest.get("subpaths", ()), subpath) or [subpath])[0])
    return [path] if path.endswith(".json") else [paths.join(path, "tsconfig.json"), path + ".json"]
