"""Refresh the dashboard's copies of its libraries from the npm registry: `python scripts/dev/vendor.py`. Needs npm."""

import re
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

TARGET = Path(__file__).resolve().parents[2] / "src/remora/web/static/vendor"
GRAMMARS = ("python", "clike", "markup", "javascript", "typescript", "jsx", "tsx", "go", "rust", "java")
"""Prism's. The others build on `clike` and `markup`."""
PACKAGES = {
    "d3-hierarchy@3.1.3": {"dist/d3-hierarchy.min.mjs": "d3-hierarchy.js"},
    "htm@3.1.1": {"dist/htm.mjs": "htm.js"},
    "preact@11.3.0": {"dist/preact.mjs": "preact.js", "hooks/dist/hooks.mjs": "preact-hooks.js"},
    "prismjs@1.30.0": {
        "components/prism-core.min.js": "prism.js",
        **{f"components/prism-{name}.min.js": f"prism-{name}.js" for name in GRAMMARS},
    },
}


def read(archive: Path, name: str) -> str:
    with tarfile.open(archive) as tar:
        member = tar.extractfile(f"package/{name}")
        assert member is not None
        return member.read().decode()


def for_browser(script: str) -> str:
    """A bare import would need an inline import map, which the page's policy forbids. Source maps are not shipped."""
    script = script.replace('from"preact"', 'from"./preact.js"')
    return re.sub(r"^//# sourceMappingURL=.*", "", script, flags=re.MULTILINE).rstrip() + "\n"


def main() -> None:
    files, licences = {}, []
    with tempfile.TemporaryDirectory() as folder:
        for package, wanted in PACKAGES.items():
            command = [shutil.which("npm") or "npm", "pack", "--silent", "--ignore-scripts", package]
            archive = Path(folder, subprocess.check_output(command, cwd=folder, text=True).strip())
            files |= {name: for_browser(read(archive, source)) for source, name in wanted.items()}
            licences.append(f"{package}: {', '.join(wanted.values())}\n\n{read(archive, 'LICENSE').strip()}\n")
    files["LICENSES.txt"] = f"\n{'=' * 80}\n\n".join(licences)
    shutil.rmtree(TARGET, ignore_errors=True)
    TARGET.mkdir(parents=True)
    for name, text in files.items():
        (TARGET / name).write_bytes(text.encode())


if __name__ == "__main__":
    main()
