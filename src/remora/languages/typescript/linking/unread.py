"""Whether a file on the disk that linking has not read may supply what seems to be missing."""

import json
import os
import re
from pathlib import Path

from remora import languages
from remora.languages.typescript.linking import paths

_CODE = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")
_OTHER_MODULES = (".json", ".node", ".vue", ".svelte", ".coffee", ".wasm", ".mdx")
_VARIANTS = ("", ".d", ".native", ".ios", ".android", ".web")
_TEST_PATH = re.compile(r"(?<![a-z])(?:test|spec|mock|stories)|Test|Spec|Mock")


def could_supply(root: str, place: str, user: str, successor: str | None) -> bool:
    name, files = json.loads(place)
    if name is None:
        return any(os.path.isfile(os.path.join(root, each)) for each in _namesakes(files, _CODE + _OTHER_MODULES))
    # The compiler, or a bundler for another platform, may choose a namesake over the module that was read.
    stem = paths.stem(files[0])
    modules = [files[0], stem.removesuffix("/index")]
    # `./Card.svelte` means that file and not `Card.svelte.ts`, and `./Card` may mean `Card.vue` before `Card/index.ts`.
    foreign = _namesakes(modules[1:], _OTHER_MODULES) if stem.endswith("/index") else set()
    if "." in os.path.basename(stem):
        foreign.add(stem)
    if any(os.path.isfile(os.path.join(root, each)) for each in foreign):
        return True
    if _is_mocked(root, [*modules, *files], user, name):
        return True
    others = _namesakes(modules, _CODE) - {files[0]}
    return any(_mentions(root, each, name) for each in others) or any(
        _is_half_typed(root, each, name) for each in files[1:]
    )


def _is_mocked(root: str, modules: list[str], user: str, name: str) -> bool:
    """Whether a test may get the name from a manual mock, which Jest and Vitest load in place of the module."""
    if not (_TEST_PATH.search(user) or _mentions(root, user, ".mock(") or _mentions(root, user, ".doMock(")):
        return False
    mocks = [paths.join(folder, f"__mocks__/{base}") for folder, base in map(os.path.split, modules)]
    mocks = [each for each in mocks if os.path.isdir(os.path.join(root, os.path.dirname(each)))]
    # A mock may also pass on, or compute, names that it does not spell.
    signs = (name, "export *", "module.exports", "exports[")
    return any(_mentions(root, each, sign) for each in _namesakes(mocks, _CODE) for sign in signs)


def _namesakes(files: list[str], suffixes: tuple[str, ...]) -> set[str]:
    return {
        stem + variant + suffix for stem in set(map(paths.stem, files)) for variant in _VARIANTS for suffix in suffixes
    }


def _mentions(root: str, path: str, name: str) -> bytes | None:
    """The file's bytes, if the name is among them."""
    file = Path(root, path)
    try:
        data = file.read_bytes() if file.is_file() and file.stat().st_size <= languages.MAX_BYTES else b""
    except OSError:
        return None
    return data if name.encode() in data else None


def _is_half_typed(root: str, path: str, name: str) -> bool:
    """What is stored of a file behind an `export *` is its last good text, which may lack a name that it has now."""
    data = _mentions(root, path, name)
    return data is not None and bool(languages.parse(path, data)[0].error)
