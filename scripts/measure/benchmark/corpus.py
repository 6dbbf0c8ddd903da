"""Releases of real packages, fetched once into the user's cache. Nothing in them is ever built or run."""

import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

DJANGO = "5.2.7"
EFFECT = "3.17.0"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "remora-bench"


def fetch(package: str, version: str, *, source: bool = False) -> Path:
    """A release's wheel, or its source archive with the tests, unpacked. Copy it before use."""
    target = CACHE / f"{package}-{version}-{'source' if source else 'wheel'}"
    if target.exists():
        return target
    print(f"Fetching {package} {version} into {CACHE}...", file=sys.stderr)
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE, prefix="fetch-") as name:
        tree = Path(name) / "tree"
        (_unpack_source if source else _unpack_wheel)(f"{package}=={version}", tree)
        tree.rename(target)
    return target


def fetch_npm_source(package: str, version: str) -> Path:
    """A folder with the `src` of a package from npm. Copy it before use."""
    target = CACHE / f"{package}-{version}-npm"
    if not target.exists():
        print(f"Fetching {package} {version} into {CACHE}...", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=CACHE, prefix="fetch-") as name:
            pack = ["npm", "pack", "--silent", "--ignore-scripts", f"{package}@{version}"]
            subprocess.run(pack, cwd=name, stdout=sys.stderr, check=True)
            shutil.unpack_archive(next(Path(name).glob("*.tgz")), name)
            Path(name, "tree").mkdir()
            Path(name, "package/src").rename(Path(name, "tree/src"))
            Path(name, "tree").rename(target)
    return target


def _unpack_wheel(requirement: str, tree: Path) -> None:
    # An environment made by uv has no pip.
    if not (CACHE / "env/bin/pip").exists():
        venv.create(CACHE / "env", symlinks=True, with_pip=True)
    pip = [CACHE / "env/bin/python", "-m", "pip", "download", "--quiet", "--disable-pip-version-check", "--no-deps"]
    options = ["--only-binary=:all:", "--ignore-requires-python", "--dest", tree.parent]
    subprocess.run([*pip, *options, "--", requirement], stdout=sys.stderr, check=True)
    shutil.unpack_archive(next(tree.parent.glob("*.whl")), tree, "zip")
    for metadata in tree.glob("*.dist-info"):
        shutil.rmtree(metadata)


def _unpack_source(requirement: str, tree: Path) -> None:
    """pip would run the archive's build code. unearth, from the `scoring` group, only unpacks it."""
    from unearth import PackageFinder

    finder = PackageFinder(
        index_urls=[os.environ.get("PIP_INDEX_URL", "https://pypi.org/simple/")], no_binary=[":all:"]
    )
    if not (best := finder.find_best_match(requirement).best):
        raise OSError(f"The index has no source archive for {requirement}.")
    finder.download_and_unpack(best.link, tree)
