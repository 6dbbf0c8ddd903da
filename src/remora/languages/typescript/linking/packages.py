"""Finding the project's own packages by name."""

import posixpath
import re

from remora.languages.seam import Interface
from remora.languages.typescript.linking import paths
from remora.languages.typescript.linking.inputs import PACKAGES, Inputs

MANIFEST = "package.json"
_BUILTIN = re.compile(
    r"assert(/strict)?|async_hooks|buffer|child_process|cluster|console|constants|crypto|dgram|diagnostics_channel"
    r"|(dns|fs|inspector|readline|timers)(/promises)?|domain|events|http[2s]?|module|net|os|path(/posix|/win32)?"
    r"|perf_hooks|process|punycode|querystring|repl|stream(/consumers|/promises|/web)?|string_decoder|sys|tls"
    r"|trace_events|tty|url|util(/types)?|v8|vm|wasi|worker_threads|zlib"
)
"""The modules of Node that need no `node:` before them."""


def split(specifier: str) -> tuple[str, str]:
    """The package's name, and the subpath as its `exports` would spell it."""
    parts = specifier.split("/")
    size = 2 if specifier.startswith("@") else 1
    return "/".join(parts[:size]), "/".join([".", *parts[size:]])


def around(inputs: Inputs, path: str) -> list[tuple[str, Interface]]:
    """The folder and the manifest of each package that holds a file, the nearest first."""
    found = ((folder, inputs.read(paths.join(folder, MANIFEST))) for folder in paths.folders_above(path))
    return [(folder, manifest) for folder, manifest in found if manifest is not None]


def may_be_installed(inputs: Inputs, specifier: str, user: str) -> bool:
    """Whether Node, or a package that the file may depend on, answers to this specifier."""
    name = split(specifier)[0]
    return bool(_BUILTIN.fullmatch(specifier)) or any(
        name in each.get("dependencies", ()) or "is_broken" in each for _, each in around(inputs, user)
    )


def find(inputs: Inputs, name: str, user: str) -> tuple[str, bool] | None:
    """The folder of the package that a file means by this name, and whether no published copy could be meant."""
    enclosing = around(inputs, user)
    if enclosing and enclosing[0][1].get("name") == name and "subpaths" in enclosing[0][1]:
        return enclosing[0][0], True
    wishes = (
        (folder, each["dependencies"][name]) for folder, each in enclosing if name in each.get("dependencies", ())
    )
    folder, wanted = next(wishes, ("", "*"))
    if wanted.startswith(("file:", "link:")):
        return paths.join(folder, wanted[5:]), True
    for root in paths.folders_above(user) if not wanted.startswith("npm:") else ():
        if len(found := _members(inputs, root).get(name, [])) == 1:
            version = (inputs.read(paths.join(found[0], MANIFEST)) or {}).get("version")
            return found[0], wanted.startswith("workspace:") or wanted.lstrip("^~") in ("*", version)
    return None


def _members(inputs: Inputs, root: str) -> dict[str, list[str]]:
    """The folders of the packages of the workspace that has its root here, by their names."""

    def work_out() -> dict[str, list[str]]:
        files = (inputs.read(paths.join(root, name)) or {} for name in (MANIFEST, "pnpm-workspace.yaml"))
        patterns = [pattern for file in files for pattern in file.get("workspaces", ())]
        wanted = [paths.join(root, each) for each in patterns if not each.startswith("!")]
        unwanted = [paths.join(root, each[1:]) for each in patterns if each.startswith("!")]
        inputs.consulted.update([PACKAGES] if wanted else ())
        found: dict[str, list[str]] = {}
        for path in inputs.workspace.below(root) if wanted else ():
            folder, name = posixpath.split(path)
            is_member = name == MANIFEST and any(paths.matches(each, folder) for each in wanted)
            if is_member and not any(paths.matches(each, folder) for each in unwanted):
                found.setdefault((inputs.workspace.interface(path) or {}).get("name", ""), []).append(folder)
        return found

    return inputs.once(("members", root), work_out)
