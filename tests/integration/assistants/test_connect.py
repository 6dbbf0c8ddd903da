import json
import os
import shlex
import subprocess
import sys
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remora.assistants import json_text
from remora.assistants.clients import FILES
from remora.assistants.connections import usual_clients
from support import Repo

SERVERS = {".mcp.json": "mcpServers", ".cursor/mcp.json": "mcpServers", ".vscode/mcp.json": "servers"}
HOOKS = ".claude/settings.local.json"
GEMINI = ".gemini/settings.json"


def tree(root):
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}


def load(repo, path):
    return json_text.load((repo.root / path).read_text())


def hook_commands(repo):
    return {
        hook["command"] for each in load(repo, HOOKS)["hooks"].values() for group in each for hook in group["hooks"]
    }


def test_it_shows_and_writes_what_git_will_not_commit_and_only_once(repo):
    before = tree(repo.root)
    preview = repo.run("connect", "--dry-run")
    assert tree(repo.root) == before
    done = repo.run("connect")
    assert (
        '+    "SessionStart": [' in preview.stdout
        and "create .mcp.json" in done.stdout
        and "info/exclude" in done.stderr
    )
    for path, key in SERVERS.items():
        assert "mcp" in load(repo, path)[key]["remora"]["args"]
    assert set(load(repo, HOOKS)["hooks"]) == {"SessionStart", "PreToolUse", "PostToolUse", "Stop"}
    assert repo.git("status", "--porcelain") == ""
    after = tree(repo.root)
    assert repo.json("connect")["changes"] == [] and tree(repo.root) == after


def test_it_says_in_a_few_lines_each_file_event_and_command(repo):
    clients = sorted({file.client for file in FILES})
    planned = repo.json("connect", "--dry-run", *clients)["changes"]
    said = repo.run("connect", *clients).stdout
    assert len(said.splitlines()) == len(planned) + len(FILES)
    assert all(f"{change['action']} {change['path']}\n" in said for change in planned)
    (command,) = hook_commands(repo)
    assert f"{HOOKS}\n  hooks on {', '.join(load(repo, HOOKS)['hooks'])}, which run: {command}\n" in said
    server = load(repo, ".cursor/mcp.json")["mcpServers"]["remora"]
    assert f"which runs: {shlex.join([server['command'], *server['args']])}\n" in said
    assert "git no longer ignores .mcp.json" in repo.run("connect", "claude", "--share").stdout


def test_it_sets_up_only_the_clients_named(repo):
    repo.run("connect", "cursor")
    assert sorted(os.listdir(repo.root)) == [".cursor", ".git"]
    assert "claude, cursor, vscode" in repo.run("connect", "emacs", status=2).stderr


def test_what_is_there_stays_and_comes_back_byte_for_byte(repo):
    theirs = {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}
    files = {
        ".mcp.json": b'\xef\xbb\xbf{\r\n\t"z": 1.50,\r\n\t"mcpServers": {\r\n\t\t"db": {"x": "\xc3\xa9"}\r\n\t}\r\n}',
        ".cursor/mcp.json": b'{"mcpServers":{"db":{"url":"http://a/*b*/"}}}',
        ".vscode/mcp.json": b'// top\n{\n    "servers": {\n        "db": {}, // mine\n    },\n}\n',
        HOOKS: json.dumps({"permissions": {"allow": []}, "hooks": {"PreToolUse": [theirs]}}, indent=4).encode(),
    }
    for path, data in files.items():
        repo.write(path, data).chmod(0o600)
    before = tree(repo.root)
    repo.run("connect")
    for path, key in SERVERS.items():
        assert list(load(repo, path)[key]) == ["db", "remora"]
        assert (repo.root / path).stat().st_mode & 0o777 == 0o600
    written = (repo.root / ".mcp.json").read_bytes()
    assert b'\r\n\t\t"remora": {\r\n\t\t\t"type"' in written and b"\n" not in written.replace(b"\r\n", b"")
    assert '"db": {}, // mine\n' in (repo.root / ".vscode/mcp.json").read_text()
    assert load(repo, HOOKS)["hooks"]["PreToolUse"][0] == theirs
    repo.run("uninstall", "--yes")
    assert tree(repo.root) == before


_VALUES = st.recursive(
    st.none() | st.integers() | st.text('a"/*,]}\\', max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab", max_size=2), inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, database=None)
@given(st.dictionaries(st.text("ab", max_size=2), _VALUES, max_size=3), st.sampled_from([None, 2, "\t"]), _VALUES)
def test_json_text_edits_mean_what_they_say(data, indent, value):
    text = json.dumps(data, indent=indent)
    added = json_text.add(text, [], "new", value)
    assert json.loads(added) == data | {"new": value}
    assert json_text.remove(added, ["new"]) == text
    for key in data:
        assert json.loads(json_text.remove(text, [key])) == {k: v for k, v in data.items() if k != key}


@pytest.mark.parametrize("text", ["{oops", "[]", '{"servers": []}', "[" * 100_000])
def test_a_file_that_cannot_be_edited_stops_everything(repo, text):
    repo.write(".vscode/mcp.json", text)
    before = tree(repo.root)
    assert ".vscode/mcp.json" in repo.run("connect", status=1).stderr
    assert tree(repo.root) == before


def test_it_does_not_write_through_a_link_out_of_the_project(repo, tmp_path):
    (tmp_path / "outside").mkdir()
    (repo.root / ".cursor").symlink_to(tmp_path / "outside")
    assert "symbolic link" in repo.run("connect", status=1).stderr
    assert not os.listdir(tmp_path / "outside") and not (repo.root / ".mcp.json").exists()


def test_tracked_files_get_nothing_that_fails_without_remora(repo, tmp_path):
    repo.write(".mcp.json", '{"mcpServers": {}}')
    repo.write(HOOKS, "{}")
    repo.write(".gitignore", "!.vscode/mcp.json\n")
    repo.commit()
    said = repo.run("connect").stderr
    assert "claude mcp add" in said and "--share" in said
    assert repo.git("status", "--porcelain") == f" M {HOOKS}\n"
    (command,) = hook_commands(repo)
    assert sys.prefix not in command
    done = subprocess.run(["/bin/sh", "-c", command], env={"PATH": str(tmp_path)}, input=b"{}", capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_share_makes_a_portable_entry_that_uninstall_leaves_once_committed(repo):
    repo.run("connect", "claude")
    repo.run("connect", "claude", "--share")
    assert repo.git("status", "--porcelain") == "?? .mcp.json\n"
    assert load(repo, ".mcp.json") == {
        "mcpServers": {"remora": {"type": "stdio", "command": "remora", "args": ["mcp"]}}
    }
    repo.commit()
    assert "is committed" in repo.run("uninstall", "--yes").stderr
    assert repo.git("status", "--porcelain", "--ignored") == ""


def test_an_entry_of_the_users_own_stays(repo):
    text = '{"mcpServers": {"remora": {"command": "uvx", "args": ["remora", "mcp"]}}}'
    path = repo.write(".mcp.json", text)
    repo.run("connect", "claude")
    repo.run("uninstall", "--yes")
    assert path.read_text() == text


def test_the_written_hook_runs_where_remora_is_not_on_the_path(repo, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"])
    path = repo.write("a.py", "def f(): pass\n")
    repo.run("note", "add", "f", "a reason")
    repo.run("connect", "claude")
    (command,) = hook_commands(repo)
    event = {"hook_event_name": "PostToolUse", "tool_name": "Read", "tool_input": {"file_path": str(path)}}
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    assert "a reason" in subprocess.check_output(command, shell=True, input=json.dumps(event), text=True)


def test_each_worktree_keeps_its_own_exclusions(repo, tmp_path):
    repo.commit()
    repo.git("worktree", "add", "-q", str(tmp_path / "other"))
    other = Repo(tmp_path / "other")
    repo.run("connect")
    other.run("connect")
    repo.run("uninstall", "--yes")
    assert (other.root / ".mcp.json").exists() and other.git("status", "--porcelain") == ""


def test_a_bare_connect_adds_codex_and_gemini_only_for_those_who_have_them(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("HOME", str(tmp_path))
    repo.write(".gemini/settings.json", '{"theme": "a teammate\'s"}')
    assert usual_clients(repo.root) == ["claude", "cursor", "vscode"]
    (tmp_path / ".codex").mkdir()
    assert usual_clients(repo.root)[3:] == ["codex"]
    repo.write(".gemini/settings.json", '{"mcpServers": {"remora": {}}}')
    assert usual_clients(repo.root)[3:] == ["codex", "gemini"]


@pytest.mark.parametrize("toml", [None, b'model = "x"', b'# Mine.\r\n[mcp_servers.db]\r\ncommand = "db"\r\n'])
def test_codex_and_gemini_get_a_server_and_hooks_and_give_them_back(repo, toml):
    if toml:
        repo.write(".codex/config.toml", toml)
        repo.write(GEMINI, '{\n  // Mine.\n  "mcpServers": {"db": {}}\n}\n')
    before = tree(repo.root)
    assert "/hooks" in repo.run("connect", "codex", "gemini").stderr
    assert tomllib.loads((repo.root / ".codex/config.toml").read_text())["mcp_servers"]["remora"]["args"][-1] == "mcp"
    assert load(repo, GEMINI)["mcpServers"]["remora"]["args"][-1] == "mcp"
    for path, event, client, timeout in [
        (".codex/hooks.json", "UserPromptSubmit", "codex", 10),
        (GEMINI, "BeforeAgent", "gemini", 10_000),
    ]:
        (hook,) = load(repo, path)["hooks"][event][0]["hooks"]
        assert f"remora hook --client {client} " in hook["command"] and hook["timeout"] == timeout
    assert repo.git("status", "--porcelain") == "" and repo.json("connect", "codex", "gemini")["changes"] == []
    repo.run("uninstall", "--yes")
    assert tree(repo.root) == before


def test_a_tracked_file_of_both_gets_hooks_and_a_server_only_if_shared(repo):
    repo.write(GEMINI, "{}")
    repo.write(".codex/config.toml", "")
    repo.commit()
    said = repo.run("connect", "codex", "gemini").stderr
    assert "codex mcp add" in said and "~/.gemini/settings.json" in said and list(load(repo, GEMINI)) == ["hooks"]
    assert repo.git("status", "--porcelain") == f" M {GEMINI}\n"
    repo.commit()
    repo.run("connect", "gemini", "--share")
    assert "mcpServers" in load(repo, GEMINI) and sys.prefix not in (repo.root / GEMINI).read_text()
    assert "is committed" in repo.run("uninstall", "--yes").stderr and repo.git("status", "--porcelain") == ""


def test_codexs_server_is_brought_up_to_date_unless_it_is_the_users_own():
    (file,) = (each for each in FILES if each.path.endswith(".toml"))
    old = file.adding("a = 1", ["/old/\U0001f600/python", "-P", "-m", "remora"]) + "[later]\nb = 2\n"
    new = {"a": 1, "later": {"b": 2}, "mcp_servers": {"remora": {"command": "remora", "args": ["mcp"]}}}
    assert tomllib.loads(file.adding(old, ["remora"])) == new
    own = file.adding("", ["remora"]) + "enabled = false\n"
    assert file.adding(own, ["remora"]) == file.removing(own) == own
    for text in ("= oops", "mcp_servers = {}", "mcp_servers = 3"):
        with pytest.raises(ValueError):
            file.adding(text, ["remora"])


@pytest.mark.parametrize(("matcher", "is_updated"), [("Edit|MultiEdit|Write|Bash", True), ("Edit", False)])
def test_an_earlier_matcher_is_brought_up_to_date_and_the_users_own_stays(repo, matcher, is_updated):
    repo.run("connect", "claude")
    path = repo.root / HOOKS
    path.write_text(path.read_text().replace("Edit|MultiEdit|Write|Bash|PowerShell", matcher))
    repo.run("connect", "claude")
    (group,) = load(repo, HOOKS)["hooks"]["PreToolUse"]
    assert group["matcher"] == matcher + ("|PowerShell" if is_updated else "")


def test_a_file_in_place_of_a_clients_folder_stops_everything(repo):
    repo.write(".codex", "")
    before = tree(repo.root)
    assert ".codex is not a folder" in repo.run("connect", "claude", "codex", status=1).stderr
    assert tree(repo.root) == before


def test_uninstall_names_the_settings_that_git_would_then_commit(repo):
    repo.run("connect", "claude", "codex")
    with open(repo.root / ".codex/config.toml", "a") as stream:
        stream.write('env = {TOKEN = "mine"}\n')
    assert "git no longer ignores them: .codex/config.toml." in repo.run("uninstall", "--yes").stderr
