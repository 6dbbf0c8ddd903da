"""Whether a file on the disk that linking has not read may supply what seems to be missing."""

import json
import os
from pathlib import Path

from remora import languages
from remora.languages.typescript.linking import paths

_CODE = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")
_OTHER_MODULES = (".json", ".node", ".vue", ".svelte", ".coffee", ".wasm", ".mdx")
_VARIANTS = ("", ".d", ".native", ".ios", ".android", ".web")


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
    others = _namesakes(modules, _CODE) - {files[0]}
    return any(_mentions(root, each, name) for each in others) or any(
        _is_half_typed(root, each, name) for each in files[1:]
    )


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
