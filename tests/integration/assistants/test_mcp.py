import json
import os
import subprocess
import sys

import pytest
from mcp import Client, StdioServerParameters

from support import REMORA, Repo

pytestmark = pytest.mark.anyio


@pytest.fixture
def shop(repo):
    repo.write("cart.py", "def total(items, tax):\n    return 1\n")
    repo.write("test_cart.py", "from cart import total\n\ndef test_total():\n    total([], tax=1)\n")
    repo.commit()
    return repo


def connected(repo):
    return Client(
        StdioServerParameters(command=REMORA[0], args=[*REMORA[1:], "mcp"], cwd=repo.root, env={**os.environ})
    )


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    assert len(result.content[0].text) <= arguments.get("budget", 6000)
    return json.loads(result.content[0].text)


async def test_every_tool_and_its_errors(shop, tmp_path):
    async with connected(shop) as client:
        tools = (await client.list_tools()).tools
        assert {tool.name for tool in tools} == {"context", "why", "search", "impact", "check", "review", "add_note"}
        assert all(tool.description and "path" in tool.input_schema["properties"] for tool in tools)
        assert (await call(client, "add_note", ref="total", text="Rounds like the bank"))["author"] == "assistant"
        context = await call(client, "context", ref="total")
        assert context["notes"][0]["text"] == "Rounds like the bank" and context["findings"] == []
        assert context["links"]["callers"] == ["test_cart.py::test_total"]
        assert (await call(client, "search", query="bank"))["results"][0]["fqn"] == "cart.py::total"
        assert context["links"]["seen_callers"] == [] and "fixtures" in context["links"]["not_followed"][-1]
        impact = await call(client, "impact", ref="total")
        assert (impact["test_ids"], impact["complete"], impact["untested"]) == (["test_cart.py::test_total"], False, [])
        for tool, arguments, said in [
            ("context", {"ref": "totl"}, "cart.py::total"),
            ("context", {"ref": "total", "path": "nowhere"}, "does not exist"),
            ("context", {"ref": "total", "offset": 1}, "Give `section`"),
            ("context", {"ref": "total", "section": "source", "offset": 9}, "has 2 items"),
            ("context", {"ref": "total", "budget": 10}, "2000"),
            ("review", {"base": "no-such-branch"}, "no-such-branch"),
            ("check", {"path": str(tmp_path)}, "no git repository"),
            ("check", {"base": "no-such-branch"}, "no-such-branch"),
            ("add_note", {"ref": "total", "text": " "}, "empty"),
        ]:
            result = await client.call_tool(tool, arguments)
            assert result.is_error and said in result.content[0].text
        assert not (tmp_path / ".remora").exists()
        shop.write("cart.py", "def total(items):\n    return 1\n")
        checked = await call(client, "check")
        assert [each["kind"] for each in checked["findings"]] == ["broken-call", "stale-note"]
        assert checked["coverage"].startswith("Checked ")
        reviewed = await call(client, "review", base="HEAD")
        assert reviewed["changes"][0].endswith(": cart.py::total") and "guards" not in reviewed
        assert reviewed["findings"][0]["at"] == "test_cart.py:4" and reviewed["notes"][0]["stale"]
        assert reviewed["test_ids"] == ["test_cart.py::test_total"]


async def test_a_path_chooses_the_worktree_and_long_answers_say_that_they_are_cut(shop):
    shop.git("worktree", "add", "-q", ".claude/worktrees/w")
    worktree = Repo(shop.root / ".claude/worktrees/w")
    path = worktree.write(
        "many.py", "from cart import total\n" + "".join(f"def f{n}(): total(1, 2)\n" for n in range(400))
    )
    async with connected(shop) as client:
        for _ in range(3):
            await call(client, "add_note", ref="total", text="long " * 3000)
        there = await call(client, "context", ref="total", path=str(path))
        assert "of 401" in there["cut"] and "Texts stop" in there["cut"] and len(there["notes"]) == 3
        assert len((await call(client, "context", ref="total"))["links"]["callers"]) == 1
        assert "of 403" in (await call(client, "impact", ref="total", path=str(path)))["cut"]
        assert "cut" not in await call(client, "impact", ref="total", path=str(path), budget=30_000)
        assert "cut" in await call(client, "search", query="many", limit=5, path=str(worktree.root))


def test_it_ends_quietly_with_its_input_and_names_the_missing_extra(repo):
    assert repo.run("mcp").stdout == "" and not (repo.root / ".remora").exists()
    without = "import sys; sys.modules['mcp'] = None; from remora.cli import main; sys.exit(main(['mcp']))"
    done = subprocess.run([sys.executable, "-c", without], cwd=repo.root, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "") and ".[mcp]" in done.stderr
