"""Remora as a user installs it: in an environment of its own, far from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support import Repo

CHECKOUT = Path(__file__).resolve().parents[2]
# Taken before HOME is isolated, so that uv finds its cache and its index settings.
UV_ENV = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_INDEX_FILE")}

pytestmark = pytest.mark.skipif(os.name != "posix", reason="scripts/ needs a POSIX shell")


def run(*command, cwd=CHECKOUT, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def uv(*args):
    return run(CHECKOUT / "scripts/uv", *args, env=UV_ENV)


def install(requirement, folder):
    """Return the `remora` of a new environment, with dependencies at their locked versions."""
    locked = folder / "locked.txt"
    locked.write_text(uv("export", "--frozen", "--all-extras", "--no-dev", "--no-emit-project", "--no-hashes"))
    uv("venv", "--python", sys.executable, folder / "env")
    uv("pip", "install", "--python", folder / "env/bin/python", "--constraints", locked, requirement)
    return folder / "env/bin/remora"


def check_works(remora, repo, env):
    repo.write("shop.py", "class Cart:\n    def total(self):\n        return 0\n")
    env = {name: value for name, value in env.items() if name != "PYTHONPATH"}

    applied = json.loads(run(remora, "apply", "--json", cwd=repo.root, env=env))
    agents = json.loads(run(remora, "agents", "--json", cwd=repo.root, env=env))

    assert applied["summary"]["create"] == 3
    assert {agent["fqn"] for agent in agents} == {"shop.py", "shop.py::Cart", "shop.py::Cart.total"}


@pytest.fixture
def source(tmp_path):
    """A committed copy of the checkout's package as it now stands, so that uncommitted edits are tested too."""
    copy = Repo(tmp_path / "source")
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(CHECKOUT / name, copy.root)
    shutil.copytree(CHECKOUT / "src", copy.root / "src", ignore=shutil.ignore_patterns("__pycache__"))
    copy.git("init", "-q")
    copy.commit()
    return copy.root


def test_the_wheel_is_complete_and_works_outside_the_checkout(source, repo, tmp_path):
    uv("build", "--python", sys.executable, "--out-dir", tmp_path / "dist", source)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    migrations = {
        f"remora/registry/migrations/{path.name}" for path in source.glob("src/remora/registry/migrations/*.sql")
    }
    shutil.rmtree(source)

    with zipfile.ZipFile(wheel) as archive:
        assert migrations
        assert migrations | {"remora/py.typed"} <= set(archive.namelist())
    check_works(install(f"{wheel}[all]", tmp_path), repo, os.environ)


def test_an_install_from_a_git_url_works_outside_the_checkout(source, repo, tmp_path):
    remora = install(f"remora-swarm[all] @ git+{source.as_uri()}", tmp_path)
    shutil.rmtree(source)

    check_works(remora, repo, os.environ)


def test_the_launcher_sets_up_a_fresh_clone_and_runs_in_the_callers_folder(source, repo, tmp_path):
    shutil.copy(CHECKOUT / "uv.lock", source)
    shutil.copytree(CHECKOUT / "scripts", source / "scripts")
    clone = source.rename(tmp_path / "a clone")
    link = tmp_path / "remora"
    link.symlink_to(clone / "scripts/remora")
    cache = uv("cache", "dir").strip()
    path = os.pathsep.join([os.environ["PATH"], str(CHECKOUT / ".tools")])

    check_works(link, repo, {**os.environ, "PATH": path, "UV_CACHE_DIR": cache, "UV_PYTHON": sys.executable})

    assert (clone / ".venv/bin/remora").exists()
    assert not (clone / ".venv/bin/pytest").exists()
