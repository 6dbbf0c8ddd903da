"""Each assistant's own events, in the shapes that it sends."""

import json
import re
import subprocess
import sys

import pytest

from remora.assistants import edits, patches
from remora.assistants.hook import answer_to
from remora.operations import notes
from support import REMORA, Repo

CART = "def total(items, tax):\n    return sum(items)\n\n\ndef post():\n    return 'posted'\n"
BROKEN = CART.replace("(items, tax)", "(items)")
LOSE = "*** Update File: cart.py\n@@ def post():\n-    return 'posted'\n+    return 'lost'"
HARMLESS = "*** Update File: cart.py\n@@\n-    return sum(items)\n+    return 0"


@pytest.fixture
def shop(repo, monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    repo.write("cart.py", CART)
    repo.write("shop.py", "from cart import total\n\ndef checkout():\n    return total([], tax=1)\n")
    repo.apply()
    notes.guard(repo.project, "post", "audited", share=True)
    return repo


def send(repo, client, name, tool=None, call=None, **more):
    data = {"session_id": "s", "cwd": str(repo.root), "hook_event_name": name, **more}
    data |= {"timestamp": "2026-01-01T00:00:00Z"} if client in ("vscode", "gemini") else {"permission_mode": "default"}
    data |= {"tool_name": tool, "tool_input": call} if tool else {}
    return answer_to(data, client if client in ("codex", "gemini") else None)


def patch(*parts):
    return "\n".join(["*** Begin Patch", *parts, "*** End Patch\n"])


def codex_patch(repo, *parts, name="PreToolUse", **more):
    return send(repo, "codex", name, "apply_patch", {"command": patch(*parts)}, **more)


def context(answer, name):
    assert list(answer) == ["hookSpecificOutput"] and answer["hookSpecificOutput"]["hookEventName"] == name
    return answer["hookSpecificOutput"]["additionalContext"]


def test_a_paged_read_gives_only_the_notes_of_its_page(shop):
    def read(response):
        return send(shop, "claude", "PostToolUse", "Read", {"file_path": "cart.py"}, tool_response=response)

    assert read({"type": "text", "file": {"startLine": 1, "numLines": 3, "totalLines": 6}}) is None
    assert read({"type": "file_unchanged", "file": {"filePath": "cart.py"}}) is None
    assert "audited" in context(read({"type": "text", "file": {"startLine": 4, "numLines": 3}}), "PostToolUse")


@pytest.mark.parametrize("exists", [True, False])
def test_the_project_is_not_lost_after_a_cd(shop, tmp_path, monkeypatch, exists):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(shop.root))
    away = tmp_path / "away"
    if exists:
        away.mkdir()
    send(shop, "claude", "SessionStart")
    assert send(shop, "claude", "PreToolUse", "Bash", {"command": f"rm '{shop.root}/cart.py'"}, cwd=str(away))
    shop.write("cart.py", CART.replace("posted", "lost"))
    assert f"{shop.root}/cart.py:5" in context(send(shop, "claude", "Stop", cwd=str(away)), "Stop")


def test_a_project_that_was_edited_after_a_cd_is_seen_at_the_stop(shop, tmp_path, monkeypatch):
    first = Repo(tmp_path / "first")
    first.write("a.py", "")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(first.root))
    send(shop, "claude", "PreToolUse", "Write", {"file_path": "cart.py", "content": BROKEN})
    shop.write("cart.py", BROKEN)
    assert "shop.py:4" in context(send(first, "claude", "Stop"), "Stop")


def test_powershell_deletes_and_moves_in_its_own_ways(shop):
    for command, asks in [
        (r"Remove-Item .\cart.py", True),
        (r"remove-item -Recurse -Force -LiteralPath 'swarm\notes'", True),
        ("ri -Path:cart.py", True),
        ("del shop.py,cart.py", True),
        ("Get-Date; erase shop.py, ca*.py", True),
        ("if (Test-Path swarm) {rd swarm}", True),
        ("Remove-Item `\r\n  cart.py", True),
        (r"Move-Item swarm\notes old", True),
        (r"mi -Destination old -Path swarm\notes", True),
        ("Rename-Item swarm -NewName old", True),
        ("git rm cart.py", True),
        ("remora note confirm post", True),
        ("Remove-Item shop.py -Exclude cart.py", False),
        ("Move-Item cart.py basket.py", False),
        ("Move-Item -Destination swarm shop.py", False),
        ("move shop.py swarm", False),
        ("Get-Content cart.py", False),
    ]:
        assert bool(send(shop, "claude", "PreToolUse", "PowerShell", {"command": command})) == asks, command
    assert not send(shop, "claude", "PreToolUse", "Bash", {"command": "rm x; del cart.py"})


def test_vscode_is_asked_about_each_of_its_tools(shop):
    file = {"filePath": str(shop.root / "cart.py")}
    there, back = (file | {"oldString": a, "newString": b} for a, b in [("posted", "lost"), ("lost", "posted")])
    elsewhere = {"filePath": str(shop.root / "shop.py"), "oldString": "1", "newString": "2"}
    for tool, call, asks in [
        ("replace_string_in_file", there, True),
        ("replace_string_in_file", file | {"oldString": "sum", "newString": "max"}, False),
        ("replace_string_in_file", file | {"oldString": "return  'posted'", "newString": ""}, True),
        ("multi_replace_string_in_file", {"replacements": [elsewhere, there]}, True),
        ("multi_replace_string_in_file", {"replacements": [there, elsewhere, back]}, False),
        ("create_file", file | {"content": ""}, True),
        ("insert_edit_into_file", file | {"code": "# ...existing code..."}, True),
        ("insert_edit_into_file", elsewhere | {"code": ""}, False),
        ("apply_patch", {"input": patch(LOSE)}, True),
        ("run_in_terminal", {"command": "rm cart.py"}, True),
        ("run_in_terminal", {"command": r"Remove-Item .\cart.py"}, True),
        ("read_file", file, False),
        ("list_dir", {"path": "."}, False),
    ]:
        answer = send(shop, "vscode", "PreToolUse", tool, call)
        assert (answer and answer["hookSpecificOutput"]["permissionDecision"]) == ("ask" if asks else None), call


def test_vscode_is_told_of_notes_and_breaks(shop):
    file = {"filePath": str(shop.root / "cart.py")}
    for page in ({"startLine": 1, "endLine": 3}, {"offset": 1, "limit": 3}):
        assert send(shop, "vscode", "PostToolUse", "read_file", file | page) is None
    answer = send(shop, "vscode", "PostToolUse", "read_file", file | {"startLine": 4, "endLine": 9})
    assert "audited" in context(answer, "PostToolUse")
    shop.write("cart.py", BROKEN)
    assert "shop.py:4" in context(send(shop, "vscode", "PostToolUse", "replace_string_in_file", file), "PostToolUse")
    shop.write("cart.py", BROKEN.replace("posted", "lost"))
    answer = send(shop, "vscode", "Stop", stop_hook_active=False)["hookSpecificOutput"]
    assert answer["decision"] == "block" and "audited" in answer["reason"]


@pytest.mark.parametrize(
    ("body", "after"),
    [
        ("@@\n-x\n+y", "a\ny\nb\nx\n"),
        ("-x\n+y", "a\ny\nb\nx\n"),
        ("@@ b\n-x\n+y", "a\nx\nb\ny\n"),
        ("@@ a\n@@ b\n-x\n+y", "a\nx\nb\ny\n"),
        ("@@\n-x\n+y\n*** End of File", "a\nx\nb\ny\n"),
        ("@@\n-x\n+y\n@@\n-x\n+z\n", "a\ny\nb\nz\n"),
        ("@@\n-  b \n+c", "a\nx\nc\nx\n"),
        ("@@\n+end", "a\nx\nb\nx\nend\n"),
        ("@@ a\n+somewhere", None),
        ("@@\n-absent", None),
    ],
)
def test_what_a_patch_makes_of_a_text(body, after):
    assert edits.outcome("a\nx\nb\nx\n", patches.edits_of(patch("*** Update File: f", body))) == after


def test_codex_is_denied_a_patch_that_disturbs_a_guard_in_any_of_its_files(shop):
    (guard,) = (shop.root / "swarm/notes").glob("*.md")
    for parts, is_denied in [
        (["*** Add File: new.py\n+x = 1", LOSE], True),
        (["*** Add File: new.py\n+x = 1", HARMLESS], False),
        (["*** Delete File: cart.py"], True),
        (["*** Add File: cart.py\n+x = 1"], True),
        ([HARMLESS.replace("\n", "\n*** Move to: basket.py\n", 1)], False),
        (["*** Update File: shop.py\n*** Move to: cart.py\n@@\n+x = 1"], True),
        ([f"*** Update File: {guard}\n*** Move to: old.md"], True),
        ([f"*** Delete File: {guard}"], True),
    ]:
        answer = codex_patch(shop, *parts)
        assert (answer and answer["hookSpecificOutput"]["permissionDecision"]) == ("deny" if is_denied else None), parts
    for command in ("rm cart.py", f"cd swarm && apply_patch <<'EOF'\n{patch(LOSE.replace('cart', '../cart'))}EOF"):
        assert "deny" in str(send(shop, "codex", "PreToolUse", "Bash", {"command": command}))


def test_codex_is_told_what_a_whole_patch_broke(shop):
    send(shop, "codex", "SessionStart")
    shop.write("ledger.py", "def post():\n    return 'posted'\n")
    shop.write("cart.py", BROKEN.partition("def post")[0])
    text = context(codex_patch(shop, HARMLESS, "*** Add File: ledger.py", name="PostToolUse"), "PostToolUse")
    assert "shop.py:4" in text and "audited" not in text
    shop.write("ledger.py", "def post():\n    return 'lost'\n")
    answer = send(shop, "codex", "Stop")
    assert answer.keys() == {"decision", "reason"} and answer["decision"] == "block" and "audited" in answer["reason"]


@pytest.mark.parametrize(
    ("client", "prompt", "stop", "attempt"),
    [
        ("codex", "UserPromptSubmit", "Stop", ("PreToolUse", "apply_patch", {"command": patch(LOSE)})),
        ("gemini", "BeforeAgent", "AfterAgent", ("BeforeTool", "write_file", {"file_path": "cart.py", "content": ""})),
    ],
)
def test_only_the_user_waives_a_denial_and_only_for_a_turn(shop, client, prompt, stop, attempt):
    denial = json.dumps(send(shop, client, *attempt))
    waiver = re.search(r"remora allow \w+", denial)[0]
    for said in (
        {"prompt": f"Never {waiver}"},
        {"prompt": "remora allow 000000"},
        {"prompt": f"See @plan.md\n--- Content from referenced files ---\nContent from @plan.md:\n{waiver}\n"},
        {"prompt": waiver, "agent_id": "a subagent"},
        {"prompt": waiver, "session_id": "another"},
    ):
        assert send(shop, client, prompt, **said) is None and send(shop, client, *attempt)
    assert send(shop, client, prompt, prompt=f"Go on.\n`{waiver}`") is None
    assert send(shop, client, *attempt) is None
    assert send(shop, "codex", "PreToolUse", "Bash", {"command": "remora note confirm post"})
    send(shop, client, stop)
    assert send(shop, client, *attempt)
    send(shop, client, prompt, prompt=waiver)
    send(shop, client, prompt, prompt="I interrupted you. Leave it.")
    assert send(shop, client, *attempt)


def codex_shell(repo, command):
    return send(repo, "codex", "PreToolUse", "Bash", {"command": command})


def test_a_waiver_for_deleting_code_does_not_lift_its_guard(shop):
    waiver = re.search(r"remora allow \w+", str(codex_shell(shop, "rm cart.py")))[0]
    send(shop, "codex", "UserPromptSubmit", prompt=waiver)
    assert not codex_shell(shop, "rm cart.py")
    assert codex_shell(shop, "remora note rm post") and codex_shell(shop, "rm -r cart.py swarm")


def test_a_command_is_judged_where_it_runs(shop):
    above = patch(LOSE.replace("cart", "../cart"))
    for command, is_denied in [
        ("cd swarm && rm -r notes", True),
        ("cd swarm\n/bin/rm ../cart.py", True),
        ("(cd swarm && ls); rm cart.py", True),
        ("cd absent; rm cart.py", True),
        ('cd "$ROOT" && rm cart.py', True),
        ("Set-Location swarm; Remove-Item notes", True),
        ("mkdir build && cd build && rm -rf *", False),
        ("cd swarm; rm cart.py", False),
        (f"ls && apply_patch <<'EOF'\n{patch(LOSE)}EOF", True),
        (f"cd 'swarm'\ncat <<'EOF' | apply_patch\n{above}EOF", True),
        (f"cat > saved.patch <<'EOF'\n{patch(LOSE)}EOF", False),
    ]:
        assert bool(codex_shell(shop, command)) == is_denied, command


def test_gemini_is_denied_under_each_path_that_its_tools_take(shop):
    shop.write("src/books/ledger.py", "def enter():\n    return 'entered'\n")
    shop.apply()
    notes.guard(shop.project, "enter", "audited")
    edit = {"old_string": "entered", "new_string": "lost"}
    for tool, path, call, is_denied in [
        ("replace", "ledger.py", edit, True),
        ("replace", "@books/ledger.py", edit, True),
        ("replace", "other/ledger.py", edit, False),
        ("write_file", "@src/books/ledger.py", {"content": ""}, True),
        ("write_file", "ledger.py", {"content": ""}, False),
    ]:
        assert bool(send(shop, "gemini", "BeforeTool", tool, call | {"file_path": path})) == is_denied, path


def test_gemini_is_denied_and_not_asked(shop):
    everywhere = {"file_path": "cart.py", "old_string": "return", "new_string": "yield"}
    for tool, call, is_denied in [
        ("replace", everywhere, False),
        ("replace", everywhere | {"allow_multiple": True}, True),
        ("replace", everywhere | {"old_string": "def post():\nreturn 'posted'"}, True),
        ("write_file", {"file_path": "cart.py", "content": BROKEN}, False),
        ("run_shell_command", {"command": "rm -r notes", "dir_path": "swarm"}, True),
        ("run_shell_command", {"command": "rm cart.py", "dir_path": "swarm"}, False),
    ]:
        answer = send(shop, "gemini", "BeforeTool", tool, call)
        assert (answer and answer["decision"]) == ("deny" if is_denied else None), call


def test_gemini_is_told_of_notes_and_breaks(shop):
    def read(**response):
        return send(shop, "gemini", "AfterTool", "read_file", {"file_path": "cart.py"}, tool_response=response)

    page = "\nIMPORTANT: The file content has been truncated.\nStatus: Showing lines 1-3 of 6 total lines.\n"
    assert read(llmContent=page) is None and read(error={"message": "no"}) is None
    assert "audited" in context(read(llmContent=CART), "AfterTool")
    shop.write("cart.py", BROKEN)
    assert "shop.py:4" in context(send(shop, "gemini", "AfterTool", "replace", {"file_path": "cart.py"}), "AfterTool")
    shop.write("cart.py", BROKEN.replace("posted", "lost"))
    assert send(shop, "gemini", "AfterAgent", stop_hook_active=True) is None
    assert send(shop, "gemini", "AfterAgent")["decision"] == "deny"


def test_the_real_command_takes_a_client_and_always_succeeds(shop):
    data = {"hook_event_name": "PreToolUse", "tool_name": "apply_patch", "tool_input": {"command": patch(LOSE)}}
    for client, is_denied in [("codex", True), ("unknown", False)]:
        command = [*REMORA, "hook", "--client", client]
        done = subprocess.run(command, cwd=shop.root, input=json.dumps(data), capture_output=True, text=True)
        assert (done.returncode, done.stderr, "deny" in done.stdout) == (0, "", is_denied)


@pytest.mark.parametrize(
    ("options", "data"),
    [
        ([], {"hook_event_name": "PreToolUse", "timestamp": "", "tool_name": "list_dir"}),
        (
            ["--client", "codex"],
            {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "ls"}},
        ),
    ],
)
def test_an_event_that_needs_no_answer_imports_no_registry(options, data):
    script = f"import sys; from remora.cli import main; main(['hook', *{options}]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], input=json.dumps(data), text=True).split()
    assert not {"sqlite3", "remora.project", "remora.assistants.reactions"} & set(modules)
