import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from remora.languages import MAX_BYTES
from remora.project import open_project
from remora.project.worktree import Unreadable, list_files, read_source
from support import Repo

posix = pytest.mark.skipif(os.name != "posix", reason="needs FIFOs and permission bits")


def touch(repo, *paths):
    for path in paths:
        repo.write(path, "")


def listed(repo):
    """The full listing, after checking that a partial listing of any path gives the same verdicts."""
    project = repo.project
    full = list_files(project)
    for path in project.root.rglob("*"):
        scope = path.relative_to(project.root).as_posix()
        if ".git/" in scope or not scope.isprintable():
            continue
        part = list_files(project, [scope])
        for name in ("files", "skipped", "unreadable", "folders"):
            expected = {found for found in getattr(full, name) if f"{found}/".startswith(f"{scope}/")}
            assert set(getattr(part, name)) == expected, (scope, name)
    return full


def agreed(repo):
    """The listed files, after checking them against git."""
    offered = repo.git("ls-files", "-coz", "--exclude-standard").split("\0")
    files = list(listed(repo).files)
    assert files == sorted(path for path in offered if path.endswith(".py"))
    return files


def test_ordinary_files_with_any_name(repo):
    paths = [".hidden/a.py", ".rc.py", "app/[slug].py", "two words/名前.py"]
    touch(repo, *paths, "a.pyc", "a.txt")
    (repo.root / "empty").mkdir()
    assert agreed(repo) == paths
    assert listed(repo).folders == ["", ".hidden", "app", "empty", "two words"]


def test_every_source_of_ignore_rules_in_its_order(repo):
    Repo(Path.home()).write(".config/git/ignore", "global*.py")
    repo.write(".git/info/exclude", "info*.py\n!global_kept.py")
    repo.write(".gitignore", "build/\n/top.py\ngen_*.py\n!info_kept.py\n!build/a.py")
    repo.write("pkg/.gitignore", b"\xef\xbb\xbf!gen_kept.py\r\n/local.py  \r\n")
    kept = ["global_kept.py", "info_kept.py", "pkg/gen_kept.py", "pkg/sub/local.py", "pkg/top.py"]
    touch(repo, *kept, "global.py", "info.py", "top.py", "build/a.py", "build/x/b.py", "pkg/gen_a.py", "pkg/local.py")
    assert agreed(repo) == kept
    assert listed(repo).folders == ["", "pkg", "pkg/sub"]


def test_changes_to_ignore_files_and_configuration_are_noticed(repo):
    touch(repo, "a.py", "b.py", "C.py")
    repo.git("config", "core.ignorecase", "false")
    repo.write(".gitignore", "a.py")
    assert agreed(repo) == ["C.py", "b.py"]
    repo.write(".gitignore", "c.py")
    assert agreed(repo) == ["C.py", "a.py", "b.py"]
    Repo(Path.home()).write("my ignores", "b.py")
    repo.git("config", "--global", "core.excludesFile", "~/my ignores")
    assert agreed(repo) == ["C.py", "a.py"]
    repo.git("config", "core.ignorecase", "true")
    assert agreed(repo) == ["a.py"]


def test_random_ignore_files_agree_with_git(repo):
    chance = random.Random(1)
    names = ["a.py", "ab.py", "é.py", "[a].py", "#a.py", "!a.py", "a b.py"]
    folders = ["", "a/", "b/", "a/a/", "a/b/", "a/b/a/", "b/é/"]
    touch(repo, *(folder + name for folder in folders for name in names))
    parts = [*names, "a", "a", "b", "é", "*", "*", "**", "**", "***", "?", "??", "*.py", "?.py", "a*", "*b*", "[a-b]"]
    parts += ["[!a]*", "[^b].py", "[b-a]", "[[:alpha:]].py", "[", "[]a]", r"\[a\].py", r"\#*", r"\!*", r"a\ *", "a\\"]
    parts += ["[^/]*", "[/a]"]

    def line():
        body = "/".join(chance.choices(parts, k=chance.choice([1, 1, 2, 2, 3])))
        return chance.choice(["", "", "", "!", "!", "/", "!/"]) + body + chance.choice(["", "", "", "/", " "])

    for _ in range(150):
        rules = {folder: "\n".join(line() for _ in range(chance.randrange(6))) for folder in ("", "a/", "a/b/")}
        for folder, text in rules.items():
            repo.write(folder + ".gitignore", text)
        offered = repo.git("ls-files", "-oz", "--exclude-standard").split("\0")
        assert set(list_files(repo.project).files) == {path for path in offered if path.endswith(".py")}, rules


def test_tracked_files_count_although_ignored(repo):
    repo.write(".gitignore", "build/\nlocal.py")
    touch(repo, "local.py", "build/kept/a.py", "build/kept/b.py", "build/other/c.py")
    assert agreed(repo) == []
    repo.git("add", "-f", "local.py", "build/kept/a.py")
    assert agreed(repo) == ["build/kept/a.py", "local.py"]
    assert listed(repo).folders == ["", "build", "build/kept"]


def test_other_repositories_are_projects_of_their_own(repo, tmp_path):
    library = Repo(tmp_path / "library")
    library.git("init")
    touch(library, "lib.py")
    library.commit()
    touch(repo, "a.py", "stray/.git/nothing", "stray/b.py")
    repo.commit()
    repo.git("worktree", "add", "side")
    repo.git("clone", str(library.root), "nested")
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.root), "module")
    repo.write(".git/info/exclude", "private.py")
    touch(repo, "side/private.py", "module/private.py")
    assert agreed(repo) == agreed(Repo(repo.root / "side")) == ["a.py", "stray/b.py"]
    assert agreed(Repo(repo.root / "module")) == ["lib.py", "private.py"]
    assert listed(repo).folders == ["", "stray"]


def test_a_project_inside_a_repository_inherits_its_rules(repo):
    repo.write(".gitignore", "/é/app/a.py\ngen/\nkept.py")
    repo.write("é/.gitignore", "app/b.py")
    touch(repo, *(f"é/app/{name}" for name in ("a.py", "b.py", "c.py", "gen/d.py", "kept.py")))
    repo.git("add", "-f", "é/app/kept.py")
    assert agreed(Repo(repo.root / "é/app")) == ["c.py", "kept.py"]


def test_a_project_that_the_repository_around_it_ignores_still_has_files(repo):
    repo.write(".gitignore", "*")
    touch(repo, "app/a.py")
    assert list(listed(Repo(repo.root / "app")).files) == ["a.py"]


@pytest.mark.parametrize("repository", [True, False])
def test_without_git(repo, monkeypatch, repository):
    repo.write(".gitignore", "b.py")
    touch(repo, "a.py", "b.py")
    repo.commit()
    if not repository:
        shutil.rmtree(repo.root / ".git")
    monkeypatch.setenv("PATH", "")
    assert list(listed(repo).files) == ["a.py"]


def test_environments_state_and_litter_are_left_out_silently(repo, monkeypatch):
    monkeypatch.setenv("REMORA_STATE_DIR", "var/state")
    touch(repo, "env/pyvenv.cfg", "env/lib/a.py", "conda/conda-meta/history", "conda/a.py")
    touch(repo, "var/state/a.py", ".remora/a.py", "a.py", "._a.py", ".~a.py", "a.py~", "#a.py#", ".a.py.swp")
    (repo.root / ".#a.py").symlink_to("me@host.123")
    listing = listed(repo)
    assert (list(listing.files), listing.skipped, listing.folders) == (["a.py"], {}, ["", "var"])


def test_a_project_that_is_itself_an_environment(repo):
    touch(repo, "pyvenv.cfg", "lib/mine.py", "lib/python3.11/site-packages/a.py")
    assert list(listed(repo).files) == ["lib/mine.py"]


def test_include_and_exclude(repo):
    repo.write("remora.toml", 'include = ["src/app", "/top.py", "tools/*.py"]\nexclude = ["migrations", "*_pb2.py"]')
    kept = ["src/app/a.py", "src/app/x/b.py", "tools/c.py", "top.py"]
    touch(repo, *kept, "src/app/migrations/m.py", "src/app/a_pb2.py", "src/other/a.py", "src/a.py", "docs/top.py")
    listing = listed(repo)
    assert list(listing.files) == kept
    assert listing.folders == ["", "src", "src/app", "src/app/x", "tools"]


def test_a_partial_listing_takes_any_paths(repo):
    touch(repo, "a.py", "pkg/b.py", "pkg/c.py", "../outside.py")
    scopes = ["gone/x.py", "A.py", "a.py/x.py", "../outside.py", "./pkg/", "pkg/b.py"]
    listing = list_files(repo.project, scopes)
    assert (list(listing.files), listing.folders) == (["pkg/b.py", "pkg/c.py"], ["pkg"])
    assert list_files(repo.project, []).files == {}
    assert list_files(repo.project, ["."]).folders == ["", "pkg"]


@posix
def test_links_and_special_files_are_skipped_with_a_reason(repo, tmp_path):
    touch(repo, "a.py", "folder.py/b.py", "../outside/c.py")
    links = {"link.py": "a.py", "dangling.py": "nothing", "loop.py": "loop.py", "up": ".", "out": tmp_path / "outside"}
    for name, target in (links | {"README": "a.py"}).items():
        (repo.root / name).symlink_to(target)
    os.mkfifo(repo.root / "pipe.py")
    os.mkfifo(repo.root / ".gitignore")
    listing = listed(repo)
    assert list(listing.files) == ["a.py", "folder.py/b.py"]
    assert set(listing.skipped) == {*links, "pipe.py", "folder.py"}
    assert all("symbolic link" in listing.skipped[name] for name in links)
    assert listing.unreadable == set()
    assert list_files(repo.project, ["out/c.py"]).files == {}
    for name, reason in {
        "link.py": "link",
        "dangling.py": "link",
        "pipe.py": "regular",
        "folder.py": "regular",
    }.items():
        with pytest.raises(Unreadable, match=reason):
            read_source(repo.root, name)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_undecodable_names(repo):
    touch(repo, "a.py", *map(os.fsdecode, [b"caf\xe9.py", b"\xff/a.py", b"\xfe.txt"]))
    listing = listed(repo)
    assert (list(listing.files), listing.folders) == (["a.py"], [""])
    assert listing.skipped == dict.fromkeys([r"caf\xe9.py", r"\xff"], "its name is not valid UTF-8")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere names do not depend on the locale")
def test_a_command_in_an_ascii_locale_orphans_nobody(repo):
    touch(repo, "é.py")
    code = "from remora.project import open_project as o, worktree as w; print(ascii(w.list_files(o()).unreadable))"
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"}
    assert subprocess.check_output([sys.executable, "-c", code], cwd=repo.root, env=environment) == b"{'\\xe9.py'}\n"


def test_the_size_limit(repo):
    os.truncate(repo.write("fits.py", ""), MAX_BYTES)
    os.truncate(repo.write("big.py", ""), MAX_BYTES + 1)
    listing = listed(repo)
    assert (list(listing.files), listing.unreadable) == (["fits.py"], {"big.py"})
    assert "5 MiB" in listing.skipped["big.py"]
    assert len(read_source(repo.root, "fits.py")[0]) == MAX_BYTES
    with pytest.raises(Unreadable, match="5 MiB"):
        read_source(repo.root, "big.py")


def test_read_source(repo):
    repo.write("a.py", b"x = 1\r\n")
    data, status = read_source(repo.root, "a.py")
    assert (data, status.st_mtime_ns) == (b"x = 1\r\n", listed(repo).files["a.py"].st_mtime_ns)
    for path in ("gone.py", "a.py/b.py"):
        with pytest.raises(FileNotFoundError):
            read_source(repo.root, path)


def test_a_vanished_root_is_not_an_empty_project(tmp_path):
    project = open_project(tmp_path)
    tmp_path.rmdir()
    assert list_files(project).unreadable == {""}


UNPRIVILEGED = """
import json, os, pathlib
from remora.project import Project, Settings
from remora.project.worktree import Unreadable, list_files, read_source

if os.getuid() == 0:
    os.setuid(65534)
# Relative, because the folders above a test's own are closed to other users.
project = Project(pathlib.Path("."), pathlib.Path(".remora"), Settings())
full, part = list_files(project), list_files(project, ["closed/a.py"])
try:
    read_source(project.root, "secret.py")
except Unreadable as error:
    print(json.dumps([list(full.files), full.skipped, sorted(full.unreadable), list(part.unreadable), error.reason]))
"""


@posix
def test_unreadable_files_and_folders_keep_their_agents(repo):
    touch(repo, "closed/a.py", "names_only/a.py", "open/a.py", "secret.py")
    modes = {".": 0o755, "open": 0o755, "closed": 0, "names_only": 0o444, "secret.py": 0}
    for path, mode in modes.items():
        (repo.root / path).chmod(mode)
    done = subprocess.run([sys.executable, "-c", UNPRIVILEGED], cwd=repo.root, stdout=subprocess.PIPE, check=True)
    for path in modes:
        (repo.root / path).chmod(0o755)
    denied, kept = "cannot be read: Permission denied", ["closed", "names_only/a.py"]
    assert json.loads(done.stdout) == [
        ["open/a.py", "secret.py"],
        dict.fromkeys(kept, denied),
        kept,
        ["closed"],
        denied,
    ]


@pytest.mark.parametrize(
    ("config", "is_ignored"),
    [
        ("[core]\nignorecase = yes", True),
        ("[core]\nignoreCase", True),
        ('[core] ignorecase = "1"', True),
        ("[include]\npath = more", True),
        ("[core]\nignorecase = true\nignorecase = off", False),
        ("[other]\nignorecase = true", False),
    ],
)
def test_git_says_whether_letter_case_is_ignored(repo, config, is_ignored):
    repo.write(".git/more", "[core]\nignorecase = on\n")
    repo.write(".git/config", f"{(repo.root / '.git/config').read_text()}{config}\n")
    repo.write(".gitignore", "BUILD/")
    touch(repo, "build/a.py")
    assert list(listed(repo).files) == ([] if is_ignored else ["build/a.py"])
