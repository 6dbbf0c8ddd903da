import pytest

from remora.core import get_agent_dir, get_agent_state_path, get_agent_workspace_path


def test_paths_are_deterministic(tmp_path):
    assert get_agent_dir(tmp_path, "abcdef") == tmp_path / "agents/ab/abcdef"
    assert get_agent_state_path(tmp_path, "abcdef") == tmp_path / "agents/ab/abcdef/state.jsonl"
    assert get_agent_workspace_path(tmp_path, "abcdef") == tmp_path / "agents/ab/abcdef/workspace.db"


@pytest.mark.parametrize("agent_id", ["", "..", "..x", "a/b", "a\\b", "a\0", "a\n", "C:x", "x" * 300])
def test_an_unsafe_id_never_becomes_a_path(tmp_path, agent_id):
    with pytest.raises(ValueError, match="not safe"):
        get_agent_dir(tmp_path, agent_id)
