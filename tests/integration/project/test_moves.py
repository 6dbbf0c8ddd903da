import shutil

import pytest

from remora.operations import notes
from support import Repo


def texts(root):
    return sorted(note["text"] for note in notes.list_notes(Repo(root).project))


@pytest.fixture
def api(repo):
    """Two projects that look alike. `api` has a private note, and the branch `old` keeps this layout."""
    for name in ("api", "web"):
        repo.write(f"{name}/main.py", "def main():\n    return 1\n")
        repo.write(f"{name}/util.py", "def helper():\n    return 2\n")
    repo.commit()
    repo.git("branch", "old")
    notes.add(Repo(repo.root / "api").project, "main.py::main", "Why")
    return repo.root / "api"


@pytest.mark.parametrize("keeps_state", [True, False])
@pytest.mark.parametrize("by_git", [True, False])
def test_notes_follow_a_move_and_back(repo, api, by_git, keeps_state):
    move = (lambda old, new: repo.git("mv", old, new)) if by_git else (lambda old, new: old.rename(new))
    backend = repo.root / "backend"
    if not keeps_state:
        shutil.rmtree(api / ".remora")
    move(api, backend)
    assert texts(backend) == ["Why"]
    notes.add(Repo(backend).project, "helper", "Also")
    move(backend, api)
    assert (texts(api), texts(repo.root / "web")) == (["Also", "Why"], [])


def test_branches_and_worktrees_of_both_layouts_share_the_notes(repo, api, tmp_path):
    repo.git("mv", "api", "backend")
    repo.commit()
    repo.git("worktree", "add", "--detach", tmp_path / "new", "main")
    assert texts(tmp_path / "new/backend") == ["Why"]
    repo.git("checkout", "old")
    notes.add(Repo(api).project, "helper", "Also")
    assert texts(api) == texts(tmp_path / "new/backend") == ["Also", "Why"]
    repo.git("checkout", "main")
    assert texts(repo.root / "backend") == ["Also", "Why"]


def test_notes_from_a_later_layout_are_found_on_an_older_branch(repo, api):
    repo.git("mv", "web", "site")
    repo.commit()
    notes.add(Repo(repo.root / "site").project, "helper", "Later")
    repo.git("checkout", "old")
    assert (texts(repo.root / "web"), texts(api)) == (["Later"], ["Why"])


def test_the_repository_may_have_moved_too(repo, api):
    api.rename(repo.root / "backend")
    assert texts(repo.root.rename(repo.root.with_name("elsewhere")) / "backend") == ["Why"]


def test_a_copy_takes_nothing(repo, api):
    copy = shutil.copytree(api, repo.root / "copy")
    assert (texts(copy), texts(api)) == ([], ["Why"])


def test_a_new_project_at_the_old_place_starts_without_notes(repo, api):
    repo.git("mv", "api", "backend")
    repo.write("api/other.py", "def other(): ...\n")
    repo.commit()
    assert (texts(repo.root / "backend"), texts(api)) == (["Why"], [])
    notes.add(Repo(api).project, "other", "New")
    assert (texts(repo.root / "backend"), texts(api)) == (["Why"], ["New"])


def test_a_neighbour_does_not_inherit_from_a_deleted_project(repo, api):
    repo.git("rm", "web/util.py")
    repo.commit()
    repo.git("mv", "api/util.py", "web/util.py")
    repo.commit()
    repo.git("rm", "-r", "api")
    repo.commit()
    assert texts(repo.root / "web") == []
    repo.git("checkout", "old")
    assert texts(api) == ["Why"]


@pytest.mark.parametrize("is_committed", [True, False])
def test_notes_follow_a_project_to_the_top(repo, api, is_committed):
    repo.git("mv", "api/main.py", "api/util.py", ".")
    if is_committed:
        repo.commit()
    assert (texts(repo.root), texts(repo.root / "web")) == (["Why"], [])
    repo.git("checkout", "-f", "old")
    assert (texts(api), texts(repo.root)) == (["Why"], [])
