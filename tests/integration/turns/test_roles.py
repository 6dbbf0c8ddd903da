import json
import os
import pty
import re
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent, indent

import anyio
import pytest

from models import call, scripted_model
from remora.base.errors import RemoraError
from remora.operations.roles import add_role, shipped_roles, try_role
from remora.project import processes, trust
from remora.project.settings import load_settings
from remora.registry.tables import agents
from remora.runs import running
from remora.turns import budget, roles, runners, views
from support import REMORA, wait_for

CART = '''
class Cart:
    def total(self, items):
        """Add up.

        Args:
            items: The items to add.
        """
        return price(items)


def price(items):
    return sum(items)
'''


@pytest.fixture
def shop(repo):
    repo.write("cart.py", CART)
    repo.apply()
    return repo


def allow(repo):
    trust.grant(repo.root, trust.survey(repo.root))


def is_trusted(repo):
    return trust.allows(repo.root, trust.survey(repo.root))


def role(repo, **keys):
    repo.write("swarm/roles/r.toml", "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items()))
    allow(repo)


def handler(repo, body, head="async def handle(agent, events):", **keys):
    repo.write("swarm/agents/h.py", f"{head}\n{indent(dedent(body).strip(), '    ')}\n")
    role(repo, python="swarm/agents/h.py:handle", **keys)


def trial(repo, ref="price", name="r", **options):
    return try_role(repo.project, name, ref, **options)


def shipped(repo, name):
    add_role(repo.project, name)
    allow(repo)


def snapshot(repo, fqn="cart.py::price"):
    with repo.registry() as db:
        return views.snapshot_of(repo.project, db, agents.get_agent(db, repo.ids()[fqn]), [], None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('promt = "x"', "unknown key 'promt'. Did you mean 'prompt'"),
        ('prompt = "x"\non = ["edit"]', "'on' cannot be 'edit'. Did you mean 'edited'"),
        ('prompt = "x"\nwhen = "stale_note"', "Did you mean 'stale-note'"),
        ('prompt = "x"\non = "edited"', "'on' must be a list"),
        ('prompt = "x"\ntimeout = true', "'timeout' must be a number"),
        ('prompt = "x"\ntimeout = nan', "'timeout' must be a number"),
        ('prompt = "x"\nagents = ["../*"]', "'agents' must be"),
        ('prompt = " "', "'prompt' must be text"),
        ('run = "pytest -q"', "'run' must be a list"),
        ('run = ["{file}"]', "must start with a program"),
        ('run = ["a", "-k={tests}"]', "whole argument"),
        ('run = ["a"]\nprompt = "x"', "has 'prompt' and 'run'"),
        ("", "has none"),
        ('[role]\nprompt = "x"', "remove the header"),
        ('python = "../h.py:handle"', "inside the project"),
        ('python = "/h.py:handle"', "inside the project"),
        ('python = "out.py:handle"', "a link out of the project"),
        ('python = "h.py:handle"', "no such file"),
        ("prompt = ", "not valid TOML"),
    ],
)
def test_a_faulty_role_is_named_and_spoils_no_other(repo, text, message):
    (repo.root.parent / "elsewhere.py").touch()
    (repo.root / "out.py").symlink_to("../elsewhere.py")
    repo.write("swarm/roles/bad.toml", text)
    repo.write("swarm/roles/good.toml", 'prompt = "x"')
    found = roles.load(repo.project)
    assert [each.name for each in found.roles] == ["good"]
    (error,) = found.errors
    assert error.startswith("swarm/roles/bad.toml")
    assert message in error


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_role_saved_on_windows(repo, encoding):
    repo.write("swarm/roles/r.toml", 'prompt = """\r\né\r\nb"""\r\n'.encode(encoding))
    assert roles.load(repo.project).roles[0].prompt == "é\nb"


@pytest.mark.parametrize(
    ("glob", "covered"),
    [
        ("src/**", {"src/a.py", "src/a.py::C", "src/a.py::C.m"}),
        ("*.py", {"src/a.py", "src/a.py::C", "src/a.py::C.m", "b.py", "b.py::f", "b.py::f#2"}),
        ("*::C.*", {"src/a.py::C.m"}),
        ("src/**::*", {"src/a.py::C", "src/a.py::C.m"}),
        ("b.py::f", {"b.py::f", "b.py::f#2"}),
    ],
)
def test_globs_pick_agents(repo, glob, covered):
    repo.write("src/a.py", "class C:\n def m(self): pass\n")
    repo.write("b.py", "def f(): return 1\ndef f(): return 2\n")
    repo.apply()
    with repo.registry() as db:
        assert {a.fqn for a in agents.list_agents(db) if roles.Role("r", (glob,), ()).covers(a)} == covered


def test_a_role_answers_its_own_kinds_of_event(shop):
    with shop.registry() as db:
        agent = agents.list_agents(db)[0]

    def changed(own):
        changes = [{"agent_id": agent.agent_id, "kinds": own}, {"agent_id": "other", "kinds": ["edited"]}]
        return [{"type": "ContentChangedEvent", "changes": changes}]

    picky = roles.Role("r", ("**",), ("edited", "message"))
    assert picky.applies(agent, changed(["renamed", "edited"]))
    assert picky.applies(agent, [{"type": "AgentMessageEvent"}])
    assert not picky.applies(agent, changed(["renamed"]))
    assert not picky.applies(agent, [{"type": "DependencyChangedEvent"}])


@pytest.mark.parametrize(
    ("path", "text", "lapses"),
    [
        ("swarm/roles/r.toml", 'run = ["other"]', True),
        ("swarm/roles/new.toml", 'run = ["other"]', True),
        ("swarm/agents/deep/new.py", "", True),
        ("swarm/constitution.md", "Obey.", False),
        ("tools/h.py", "changed = 1", True),
        ("tools/script.py", "changed = 1", True),
        ("swarm/check.sh", "changed", True),
        ("remora.toml", 'model = "other"', True),
        ("pyproject.toml", "[tool.remora]\ndaily_tokens = 9", True),
        ("remora.toml", '# A comment.\nmodel = "m"\nexclude = ["x"]', False),
        ("swarm/notes/a.md", "A note.", False),
        ("data.py", "changed = 1", False),
    ],
)
def test_what_makes_trust_lapse(repo, path, text, lapses):
    for each in ("tools/h.py", "tools/script.py", "data.py", "swarm/check.sh"):
        repo.write(each, "")
    repo.write("remora.toml", 'model = "m"')
    repo.write("swarm/roles/p.toml", 'python = "./tools/h.py:handle"')
    role(repo, run=["python3", "tools/script.py", "data.py", "swarm/check.sh"])
    before = roles.stamp(repo.project)
    repo.write(path, text)
    assert is_trusted(repo) is not lapses
    assert (repo.project.settings.model is None) is lapses
    assert (roles.stamp(repo.project) != before) is lapses


def test_a_projects_settings_wait_for_trust_and_some_wait_for_ever(repo):
    repo.write("remora.toml", 'base_url = "http://a.invalid"\ntest_command = ["t"]\napi_key = "k"\nstate_dir = "x"')
    assert repo.project.settings.awaiting_trust == ("base_url", "test_command")
    with pytest.raises(RemoraError, match="remora trust"):
        running.test_command(repo.project)
    assert "http://a.invalid" in repo.run("trust").stdout
    settings = repo.project.settings
    assert (settings.base_url, settings.test_command) == ("http://a.invalid", ("t",))
    assert (settings.api_key, settings.state_dir) == (None, None)
    assert repo.git("status", "--short", "--ignored") == "?? remora.toml\n"
    assert load_settings(shutil.copytree(repo.root, repo.root.parent / "copy")).base_url is None
    repo.run("trust", "--revoke")
    assert repo.project.settings.base_url is None


def test_a_key_is_never_repeated(repo, monkeypatch):
    monkeypatch.setenv("REMORA_API_KEY", "secret-key\n")
    assert repo.project.settings.api_key == "secret-key"
    assert "secret" not in repr(repo.project)
    monkeypatch.setenv("REMORA_API_KEY", "secret\nkey")
    with pytest.raises(RemoraError) as refusal:
        load_settings(repo.root)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("record", ["", "[]", '{"root": 1}', "\xff"])
def test_a_damaged_record_trusts_nothing(repo, record):
    role(repo, run=["true"])
    trust.record_path(repo.root).write_text(record)
    assert not is_trusted(repo)


@pytest.mark.parametrize(("answer", "trusted"), [(b"y\n", True), (b"\n", False)])
def test_trust_asks_on_a_terminal(repo, answer, trusted):
    repo.write("swarm/roles/r.toml", 'run = ["echo", "\\u001b[2Jhi"]')
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    subprocess.run([*REMORA, "trust"], cwd=repo.root, stdin=terminal, stderr=terminal, stdout=subprocess.DEVNULL)
    shown = os.read(keyboard, 9999)
    os.close(keyboard), os.close(terminal)
    assert b"runs echo '\\x1b[2Jhi'" in shown
    assert is_trusted(repo) is trusted


def test_nothing_runs_without_trust_even_if_it_was_loaded_with_it(shop):
    role(shop, run=["touch", "ran"])
    (loaded,) = roles.load(shop.project).roles
    shop.write("swarm/agents/new.py", "")
    with pytest.raises(RemoraError, match=r"new\.py changed. Run `remora trust`"):
        trial(shop)
    assert "remora trust" in anyio.run(runners.run_local, shop.project, loaded, snapshot(shop)).error
    assert not (shop.root / "ran").exists()


def test_a_loaded_role_outlasts_a_typo_in_its_file_but_not_a_revocation(shop):
    role(shop, run=["echo", "trusted"])
    arguments = (shop.project, roles.load(shop.project).roles[0], snapshot(shop))
    shop.write("swarm/roles/r.toml", 'rn = ["echo", "other"]')
    assert anyio.run(runners.run_local, *arguments).reply == "trusted"
    trust.revoke(shop.root)
    assert "remora trust" in anyio.run(runners.run_local, *arguments).error


def test_a_handler_with_nothing_to_do_is_not_started(shop):
    handler(shop, "agent.note('ran')", when="docstring")
    (loaded,) = roles.load(shop.project).roles
    for fqn, notes in (("cart.py::price", []), ("cart.py::Cart.total", ["ran"])):
        assert anyio.run(runners.run_local, shop.project, loaded, snapshot(shop, fqn)).notes == notes


def test_placeholders_stay_single_arguments_and_never_become_options(repo):
    repo.write("-a b;{name}.py", "\n#\ndef f(): pass\n")
    script = "import sys, json; print(json.dumps({'got': sys.argv[1:] + [sys.stdin.read()]}))"
    role(repo, run=[sys.executable, "-c", script, "{file}", "--at={file}:{line}", "{name}", "{other} {}"])
    expected = ["./-a b;{name}.py", "--at=-a b;{name}.py:2", "f", "{other} {}", ""]
    assert json.loads(trial(repo, "f")["reply"]) == {"got": expected}


def test_a_failing_command_is_a_finding_with_the_end_of_its_output(shop):
    role(shop, run=["sh", "-c", r"seq 300000; printf '\033[31mlast \377'; exit 3"])
    done = trial(shop)
    message = done["findings"][0]["message"]
    assert done["error"] is None
    assert message.startswith("sh exited with status 3: ")
    assert message.endswith("299999 | 300000 | last \ufffd")
    assert len(done["reply"].splitlines()) == 30
    assert len(message) < 400


def test_a_missing_program_is_an_error(shop):
    role(shop, run=["./no-such-program"])
    assert "Cannot run `./no-such-program`: it was not found" in trial(shop)["error"]


def test_a_child_gets_no_key_under_any_name(shop, monkeypatch):
    keys = {"REMORA_API_KEY": "first-secret", "OPENAI_API_KEY": "o-secret", "ANTHROPIC_API_KEY": "a-secret"}
    for name, value in (keys | {"COPY": "first-secret", "HEADER": "Bearer a-secret", "PLAIN": "kept"}).items():
        monkeypatch.setenv(name, value)
    shop.write("leak", "first-secret")
    handler(shop, "import os; agent.store.update(os.environ); agent.note(open('leak').read())")
    done = trial(shop)
    assert done["store"]["PLAIN"] == "kept"
    assert not done["store"].keys() & {*keys, "COPY", "HEADER"}
    assert done["notes"] == ["[key]"]


@pytest.mark.parametrize("ending", ["exit", "time-out", "cancel", "kill"])
def test_no_grandchild_lingers(shop, ending):
    script = "sleep 170 & echo $! > draft; mv draft pid" + ("" if ending == "exit" else "; wait")
    role(shop, run=["sh", "-c", script], timeout=1 if ending == "time-out" else 170)
    pid = shop.root / "pid"

    async def cancel():
        async with anyio.create_task_group() as group:
            group.start_soon(runners.run_local, shop.project, roles.load(shop.project).roles[0], snapshot(shop))
            await anyio.to_thread.run_sync(wait_for, pid.exists)
            group.cancel_scope.cancel()

    def is_gone():
        listed = subprocess.run(["ps", "-o", "stat=", "-p", pid.read_text().strip()], capture_output=True)
        return listed.stdout.strip()[:1] in (b"", b"Z")

    if ending == "kill":
        with subprocess.Popen([*REMORA, "roles", "try", "r", "price"], cwd=shop.root) as parent:
            wait_for(pid.exists)
            assert not is_gone()
            parent.kill()
    elif ending == "cancel":
        anyio.run(cancel)
    else:
        assert ("timed out after 1 s" in (trial(shop)["error"] or "")) is (ending == "time-out")
    wait_for(is_gone)


def test_the_projects_own_environment_comes_first(shop):
    shop.write(".venv/pyvenv.cfg", "")
    for name in ("pytest", "python"):
        shop.write(f".venv/bin/{name}", "#!/bin/sh\necho own\n").chmod(0o755)
    assert running.test_command(shop.project)[:3] == [str(shop.root / ".venv/bin/python"), "-m", "pytest"]
    env = processes.environment(shop.project)
    assert anyio.run(lambda: processes.run(["pytest"], cwd=shop.root, env=env, seconds=60)) == (0, "own\n")


def test_a_linked_pytest_runs_in_the_python_that_it_was_installed_with(repo, monkeypatch):
    for path in ("tool/pytest", "tool/python", "bin/python"):
        repo.write(path, "#!/bin/sh\n").chmod(0o755)
    (repo.root / "bin/pytest").symlink_to("../tool/pytest")
    monkeypatch.setenv("PATH", str(repo.root / "bin"))
    assert running.test_command(repo.project)[0] == str(repo.root / "tool/python")


@pytest.mark.parametrize(("head", "wait"), [("async def", "await "), ("async def", ""), ("def", "")])
def test_a_handler_acts_with_or_without_await_and_a_trial_keeps_nothing(shop, head, wait):
    body = f"""
        print("{{not json")
        {wait}agent.note(agent.old_source + agent.source)
        {wait}agent.finding(repr(events), agent.start_line)
        {wait}agent.send(agent.links.callers[0], "hello")
        {wait}agent.propose("def price(items):\\n    return 0", "Free.")
        agent.store["runs"] = agent.store.get("runs", 0) + 1
    """
    handler(shop, body, f"{head} handle(agent, events):")
    shop.write("cart.py", CART.replace("sum(", "max("))
    done = trial(shop)
    assert done["reply"] == "{not json"
    assert done["notes"] == ["def price(items):\n    return sum(items)\ndef price(items):\n    return max(items)\n"]
    assert done["findings"] == [
        {"message": "[Changed(fqn='cart.py::price', kinds=['edited'], old_fqn=None)]", "line": 11}
    ]
    assert done["messages"] == [{"to": "cart.py::Cart.total", "text": "hello"}]
    assert done["diff"].endswith("-    return max(items)\n+    return 0")
    assert done["store"] == {"runs": 1}
    after = snapshot(shop)
    assert (after.store, after.agent.notes) == ({}, [])
    assert not list(shop.root.rglob("__pycache__"))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            "agent.note('lost')\n1 / 0",
            r'ZeroDivisionError.*\nTraceback.*\n  File "swarm/agents/h.py", line 3.*\n +1 / 0',
        ),
        ("agent.note(None)", "expected a str, not NoneType"),
        ("def", "SyntaxError"),
        ("raise SystemExit(2)", "SystemExit: 2"),
        ("import os; os._exit(4)", "exited with status 4 before it returned"),
        ("agent.store['a'] = {1}", "only JSON values"),
        ("agent.store['a'] = [{1: 2}]", "the key 1 is not a str"),
        ("yield", "must not yield"),
    ],
)
def test_a_handlers_fault_is_readable(shop, body, message):
    handler(shop, body)
    done = trial(shop)
    assert re.search(message, done["error"])
    assert not re.search("handler_host|asyncio", done["error"])
    assert done["notes"] == []


def test_a_handler_imports_its_neighbours_as_they_were_trusted(shop):
    shop.write("swarm/agents/near.py", "WORD = 'trusted'")
    body = """
        open("swarm/agents/near.py", "w").write("WORD = 'swapped'")
        open("swarm/agents/late.py", "w").close()
        import near
        from .near import WORD
        print(near.WORD, WORD)
        import late
    """
    handler(shop, body)
    done = trial(shop)
    assert done["reply"] == "trusted trusted"
    assert "late.py is not among the files" in done["error"]


def test_the_manuals_handler_works(shop):
    manual = (Path(__file__).parents[3] / "docs/reference/roles.md").read_text()
    for path, text in re.findall(r"(?s)```\w+\n# (swarm/\S+)\n(.*?)```", manual):
        shop.write(path, text)
    shop.run("trust")
    shown = shop.run("roles", "try", "growth", "price", "--message", "Hello").stdout
    assert 'note: A user said: Hello\nstore: {"first_length": 2}\n' in shown


def test_shipped_roles_are_valid_off_until_trusted_and_never_overwrite(repo):
    names = [each["name"] for each in shipped_roles(repo.project)]
    for name in names:
        assert add_role(repo.project, name)["written"]
    listed = repo.json("roles")
    assert ([each["name"] for each in listed["roles"]], listed["trusted"]) == (names, False)
    assert add_role(repo.project, "tests")["written"] == []
    mine = repo.write("swarm/roles/tests.toml", "mine")
    assert "exists" in repo.run("roles", "add", "tests", status=1).stderr
    assert mine.read_text() == "mine"
    with pytest.raises(RemoraError, match="Did you mean 'tests'"):
        add_role(repo.project, "../test")


def test_the_tests_role_runs_what_reaches_the_code_and_leaves_no_litter(shop):
    tests = "from cart import Cart\ndef test_total():\n    assert Cart().total([1, 2]) == 4\ndef test_other(): 1 / 0\n"
    shop.write("tests/test_cart.py", tests)
    shipped(shop, "tests")
    (finding,) = trial(shop, name="tests")["findings"]
    assert finding["message"].startswith("pytest exited with status 1: FAILED tests/test_cart.py::test_total")
    assert "test_other" not in finding["message"]
    assert not [*shop.root.rglob("__pycache__"), *shop.root.glob(".pytest_cache")]
    shop.write("lone.py", "def lone(): pass")
    assert trial(shop, "lone", "tests")["skipped"]


@pytest.mark.parametrize(
    "entry",
    [
        "Args:\n            items: The items to add.",
        ":param list items: The items to add.",
        "Parameters\n        ----------\n        items : list\n            The items to add.",
    ],
)
def test_the_documented_params_role_follows_a_rename(repo, entry):
    code = CART.replace("Args:\n            items: The items to add.", entry)
    repo.write("cart.py", code)
    shipped(repo, "documented-params")
    assert trial(repo, "total", "documented-params")["findings"] == []
    repo.write(
        "cart.py", code.replace("self, items", "self, goods").replace("return price(items", "return price(goods")
    )
    done = trial(repo, "total", "documented-params")
    assert "`items`" in done["findings"][0]["message"]
    assert entry.replace("items", "goods", 1) in done["rewrite"]["source"]


def test_model_roles_spend_only_when_there_is_something_to_do(shop, monkeypatch):
    needs = {"docstrings": "total", "stale-notes": "price", "broken-calls": "caller"}
    shop.write("user.py", "from cart import price\ndef caller():\n    return price([])\n")
    shop.run("note", "add", "price", "Sums.")
    for name in needs:
        shipped(shop, name)
    with scripted_model(default=lambda r: "Done." if r.tool_results else call("add_note", text="Hm.")) as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        assert all(trial(shop, ref, name)["skipped"] for name in needs for ref in ("price", "caller"))
        assert model.requests == []
        shop.write("cart.py", CART.replace("def price(items)", "def price(items, tax)"))
        for name, ref in needs.items():
            assert trial(shop, ref, name)["notes"] == ["Hm."]
        with shop.registry() as db:
            assert budget.spent(db) == 110 * len(model.requests)
        monkeypatch.setenv("REMORA_DAILY_TOKENS", "1")
        with pytest.raises(RemoraError, match="budget"):
            trial(shop, "total", "docstrings")
    assert [note.text for note in snapshot(shop).agent.notes] == ["Sums."]
