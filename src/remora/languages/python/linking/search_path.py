"""Where an absolute import is looked for, by the layout of the folders and by settings files (see `python.context`)."""

import posixpath
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from functools import cached_property

from remora.languages.python.linking.changes import home_input, is_settings, place_of
from remora.languages.seam import EVERYTHING, Workspace

_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
_PROJECT_FILES = ("pyproject.toml", "setup.cfg", "setup.py")


def above(folder: str) -> Iterator[str]:
    """The folder and those above it, up to the root, which is the empty one."""
    while folder:
        yield folder
        folder = folder.rpartition("/")[0]
    yield ""


class SearchPath:
    """Whoever asks consults `SEARCH_PATH` and the `top_level_input` of the name."""

    def __init__(self, workspace: Workspace, changed: Collection[str]) -> None:
        self._workspace, self._changed = workspace, changed
        self._settings: dict[str, dict[str, list[str]]] = {}
        self._homes: dict[str, list[str]] = {}

    def has_file(self, folder: str, name: str) -> bool:
        return self._workspace.interface(posixpath.join(folder, name)) is not None

    def is_package(self, folder: str) -> bool:
        return bool(folder) and self.has_file(folder, "__init__.py")

    def is_project(self, folder: str) -> bool:
        return any(self.has_file(folder, name) for name in _PROJECT_FILES)

    def settings(self, folder: str) -> dict[str, list[str]]:
        """What the settings files in a folder and in those above it say, nearest first."""
        if folder not in self._settings:
            own = [self._workspace.interface(posixpath.join(folder, name)) or {} for name in _SETTINGS]
            merged: dict[str, list[str]] = {}
            for each in (*own, self.settings(folder.rpartition("/")[0]) if folder else {}):
                for key, values in each.items():
                    merged.setdefault(key, []).extend(values)
            self._settings[folder] = merged
        return self._settings[folder]

    def roots(self, folder: str, name: str) -> list[str]:
        """The folders above an importer that are no packages, nearest first, each with `src`; then declared ones."""
        settings = self.settings(folder)
        is_required = name.lower() in settings.get("requires", ())
        roots = [root for each in above(folder) if not self.is_package(each) for root in self._with_src(each)]
        # In a namespace package, a module that is named after a dependency does not hide it.
        roots = [each for each in roots if not (is_required and self.is_inside_sources(each))]
        return roots + settings.get("packages", [])

    def _with_src(self, folder: str) -> tuple[str, str]:
        return folder, posixpath.join(folder, "src")

    def is_declared(self, root: str) -> bool:
        """Whether a folder is known to be searched, and so is no namespace package."""
        settings = self.settings(root)
        is_listed = root in settings.get("packages", ()) or root in settings.get("pythonpath", ())
        return is_listed or posixpath.basename(root) in ("", "src") or self.is_project(root)

    def is_inside_sources(self, root: str) -> bool:
        """Whether a folder lies within its project's `src` or the like, where it is probably a namespace package."""
        declared = next(filter(self.is_declared, above(root)))
        return declared != root and bool(declared) and not self.is_project(declared)

    def project_of(self, root: str) -> str | None:
        """The project that has its packages in this folder."""
        project = next(filter(self.is_project, above(root)), None)
        if project is None or root not in (*self._with_src(project), *self.settings(project).get("packages", ())):
            return None
        return project

    def is_installed(self, project: str, folder: str) -> bool:
        """Whether code in `folder` gets this project from the repository, and not some release of it."""
        settings = self.settings(folder)
        return project in settings.get("local", ()) or any(
            fnmatchcase(project, pattern) for pattern in settings.get("members", ())
        )

    def installed_roots(self, folder: str, name: str) -> list[str]:
        """Where an installed project would have had a module of this name, now that none has."""
        settings = self.settings(folder)
        members = [
            pattern.replace("*", each)
            for pattern in settings.get("members", ())
            for each in (name, name.replace("_", "-"))
        ]
        return [root for each in members + settings.get("local", []) for root in self._with_src(each)]

    def homes(self, name: str) -> list[str]:
        """Every folder that is no package and holds a module or a folder of this name."""
        if name not in self._homes:
            paths = {*self._changed_by_name.get(name, ()), *self._workspace.readers({home_input(name): {EVERYTHING}})}
            folders: dict[str, str] = {}
            for path in paths:
                parts = place_of(path).split("/")
                for folder in ("/".join(parts[:i]) for i, part in enumerate(parts) if part == name):
                    if folder not in folders and self._workspace.interface(path) is not None:
                        folders[folder] = path
            self._homes[name] = sorted(each for each in folders if not self.is_package(each))
        return self._homes[name]

    @cached_property
    def _changed_by_name(self) -> dict[str, list[str]]:
        """These files may not be linked yet, and so have recorded no `home_input`."""
        found: dict[str, list[str]] = {}
        for path in self._changed:
            for name in () if is_settings(path) else place_of(path).split("/"):
                found.setdefault(name, []).append(path)
        return found
