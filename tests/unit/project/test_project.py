import pytest

from remora.base.errors import RemoraError
from remora.project import find_root, open_project, prepare_state_dir


@pytest.mark.parametrize("marker", [".git", ".git/HEAD", ".remora/swarm_state.db"])
def test_the_nearest_marked_folder_is_the_root(repo, marker, monkeypatch):
    repo.write(f"inner/{marker}", "")
    monkeypatch.chdir(repo.write("inner/a/b/c.py", "").parent)
    assert open_project().root == repo.root / "inner"


def test_an_unmarked_folder_is_its_own_root_and_opening_writes_nothing(tmp_path):
    assert find_root(tmp_path) == tmp_path.resolve()
    assert open_project(tmp_path).registry_path == tmp_path.resolve() / ".remora/swarm_state.db"
    assert list(tmp_path.iterdir()) == []


def test_a_given_path_is_the_root_even_inside_a_repository(repo, tmp_path):
    folder = repo.write("sub/a.py", "").parent
    (tmp_path / "link").symlink_to(folder)
    assert open_project(tmp_path / "link").root == folder


@pytest.mark.parametrize(("name", "cause"), [("nothing", "does not exist"), ("a.py", "is not a folder")])
def test_a_bad_project_path(repo, name, cause):
    repo.write("a.py", "")
    with pytest.raises(RemoraError, match=f"{name} {cause}"):
        open_project(repo.root / name)


def test_a_deleted_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tmp_path.rmdir()
    with pytest.raises(RemoraError, match="no longer exists"):
        open_project()


@pytest.mark.parametrize("target", [".git", "nowhere", ".remora"])
def test_a_linked_state_folder_is_refused(repo, target):
    (repo.root / ".remora").symlink_to(target)
    with pytest.raises(RemoraError, match="symbolic link"):
        open_project(repo.root)


@pytest.mark.parametrize("layout", ["--index-version=2", "--index-version=4", "--split-index"])
def test_a_tracked_state_folder_is_refused_until_it_is_untracked(repo, layout):
    for path in (".readthedocs.yaml", ".remora/swarm_state.db", "docs/.remora/example"):
        repo.write(path, "")
    repo.commit()
    repo.git("update-index", layout)
    with pytest.raises(RemoraError, match="tracked by git"):
        open_project(repo.root)
    repo.git("rm", "-r", "--cached", ".remora")
    assert open_project(repo.root).state_dir == repo.root / ".remora"


def test_a_file_in_the_state_folders_place(repo):
    repo.write(".remora", "mine")
    with pytest.raises(RemoraError, match="not a folder"):
        open_project(repo.root)
    with pytest.raises(RemoraError, match="Cannot create the state folder"):
        prepare_state_dir(repo.root / ".remora")


def test_the_state_folder_can_move(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("REMORA_STATE_DIR", str(tmp_path / "state"))
    assert repo.project.daemon_path == tmp_path.resolve() / "state/daemon.json"
    monkeypatch.setenv("REMORA_STATE_DIR", "var/state")
    assert repo.project.state_dir == repo.root / "var/state"


@pytest.mark.parametrize("place", [".", ".."])
def test_the_state_folder_cannot_hold_the_project(repo, monkeypatch, place):
    monkeypatch.setenv("REMORA_STATE_DIR", place)
    with pytest.raises(RemoraError, match="holds the project"):
        open_project(repo.root)


def test_the_state_folder_ignores_itself(repo):
    prepare_state_dir(repo.project.state_dir)
    repo.write(".remora/agents/a", "")
    assert repo.git("status", "--porcelain") == ""
    repo.write(".remora/.gitignore", "")
    prepare_state_dir(repo.project.state_dir)
    assert repo.git("status", "--porcelain") == ""


def test_an_existing_ignore_file_is_kept(repo):
    mine = repo.write("state/.gitignore", "mine\n")
    prepare_state_dir(mine.parent)
    assert mine.read_text() == "mine\n"


def test_the_state_folder_cannot_be_one_of_the_projects_own(repo, monkeypatch):
    repo.write("Swarm/agents/review.py", "")
    repo.commit()
    monkeypatch.setenv("REMORA_STATE_DIR", "Swarm")
    with pytest.raises(RemoraError, match="git tracks"):
        open_project(repo.root)
