"""Passes in a project that is large enough to take other ways, or to show a cost that grows with it."""

from remora.core import AgentState, get_agent_dir, get_agent_state_path, get_agent_workspace_path
from remora.reconcile.reconciler import reconcile
from support import Repo


def functions(count):
    return "".join(f"def f{number}():\n    return {number}\n" for number in range(count))


def test_the_registry_works_no_harder_on_a_save_in_a_larger_project(tmp_path):
    def steps(bystanders):
        repo = Repo(tmp_path / str(bystanders))
        repo.write("others.py", functions(bystanders))
        repo.write("a.py", "def g(a):\n    return a\n\ndef h():\n    return g(1)\n")
        repo.apply()
        counted = []
        with repo.registry() as db:
            db.set_progress_handler(lambda: counted.append(None), 1)
            for text in ("def g(a, b):\n    return b\n\ndef h():\n    return g(1)\n", "def k(a, b):\n    return b\n"):
                repo.write("a.py", text)
                assert reconcile(repo.project, db, paths=["a.py"], cause="save").events
        return len(counted)

    assert steps(1000) < 1.1 * steps(10)


def test_among_many_new_folders_one_that_is_blocked_fails_alone(repo, tmp_path):
    clone = Repo(tmp_path / "clone")
    for each in (repo, clone):
        each.write("a.py", functions(600))
    clone.apply()
    ids = clone.ids()
    state_dir = repo.root / ".remora"
    blocked = ids.pop("a.py::f7")
    get_agent_dir(state_dir, blocked).parent.mkdir(parents=True)
    get_agent_dir(state_dir, blocked).write_text("mine")

    assert [action.agent_id for action in repo.apply().actions if action.error] == [blocked]
    assert get_agent_dir(state_dir, blocked).read_text() == "mine"
    for agent_id in ids.values():
        assert AgentState.load(get_agent_state_path(state_dir, agent_id)).agent_id == agent_id
        assert get_agent_workspace_path(state_dir, agent_id).is_file()
