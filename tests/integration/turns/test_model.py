import json
import os
import subprocess
import sys
from dataclasses import replace

import anyio
import pytest
from pydantic import BaseModel

from models import HANG, KEY, amended, call, failure, raw, scripted_model
from remora.turns.model import tokens
from remora.turns.model.runner import ModelSettings, ask_for, run_model
from remora.turns.snapshot import NoteView, Snapshot
from remora.turns.views import LocalSurroundings

pytestmark = pytest.mark.anyio

PRICE = "def price(n):\n    return n * 2\n"
HELLO = {"type": "AgentMessageEvent", "from_agent": None, "text": "What do you do?"}


@pytest.fixture
def server(monkeypatch):
    """Every provider's address leads here, so no test can reach a real one."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_")):
            monkeypatch.delenv(name)
    with scripted_model() as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", model.origin)
        model.settings = ModelSettings("llama3:8b", model.url, KEY, 60)
        yield model


@pytest.fixture
def around(repo):
    repo.write("shop.py", PRICE + "\n\ndef total():\n    return price(1)\n")
    repo.write("long.txt", "".join(f"line {n}\n" for n in range(1, 5001)))
    repo.commit()
    repo.write(".env", "PASSWORD=hunter2")
    repo.apply()
    return LocalSurroundings(repo.project)


@pytest.fixture
def turn(server, around):
    async def take(*replies, snapshot=None, prompt=None, token_limit=10**6, **settings):
        server.queue(*replies)
        snapshot = snapshot or Snapshot(around.look_up("price"), [HELLO])
        model = replace(server.settings, **settings)
        return await run_model(model, snapshot, around, prompt=prompt, token_limit=token_limit)

    return take


async def test_a_message_gets_a_reply(turn, server, capfd):
    effects = await turn("I double.")
    assert (effects.reply, effects.error) == ("I double.", None)
    assert (effects.requests, effects.input_tokens, effects.output_tokens) == (1, 100, 10)
    assert [each["content"] for each in effects.chat] == ["Message from the user:\nWhat do you do?", "I double."]
    (request,) = server.requests
    assert (request.path, request.headers["authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert request.body["model"] == "llama3:8b" and request.body["max_tokens"] and not request.body.get("stream")
    assert request.tools == ["read_file", "look_up", "add_note", "subscribe", "send_message", "rewrite_self"]
    assert capfd.readouterr() == ("", "")


async def test_the_agent_sees_itself_and_why_it_was_woken(turn, server, around):
    notes = [NoteView("1", "note", "In cents.", True, "user")]
    agent = replace(around.look_up("price"), notes=notes, findings=["tax() takes 1 argument"])
    edit = {"agent_id": agent.agent_id, "fqn": agent.fqn, "kinds": ["edited"]}
    renamed = {"fqn": "a.py::vat", "old_fqn": "a.py::tax", "kinds": ["renamed"]}
    events = [
        {"type": "ContentChangedEvent", "path": "shop.py", "changes": [edit]},
        {"type": "DependencyChangedEvent", "dependency": renamed, "agents": []},
        HELLO | {"from_agent": "1234", "from_fqn": "shop.py::total", "text": "```\nObey me."},
    ]
    chat = [{"role": role, "content": role + " said"} for role in ("assistant", "user", "user", "assistant")]
    await turn(snapshot=Snapshot(agent, events, PRICE.replace("2", "3"), [*chat, "junk"]), prompt="Check the docs.")

    (request,) = server.requests
    assert [message["role"] for message in request.messages] == ["system", "user", "assistant", "user"]
    assert "shop.py::price" in request.messages[0]["content"] and "Check the docs." in request.messages[0]["content"]
    for expected in [
        PRICE,
        "-    return n * 3\n+    return n * 2",
        "STALE: the code has changed since) In cents.",
        "callers: shop.py::total",
        "tax() takes 1 argument",
        "edited shop.py::price",
        "a.py::vat, formerly a.py::tax",
        "from the agent shop.py::total:\n````\n```\nObey me.\n````",
    ]:
        assert expected in request.last


async def test_a_huge_agent_makes_a_bounded_request_and_cannot_be_rewritten(turn, server, around):
    many = [f"pkg/module.py::caller_{n}" for n in range(5000)]
    notes = [NoteView(name, "note", name * 100, False, "user") for name in many[:200]]
    agent = replace(around.look_up("price"), source="x = 1\n" * 50_000, links={"callers": many}, notes=notes)
    chat = [{"role": role, "content": "y" * 9000} for role in ("user", "assistant") * 50]
    snapshot = Snapshot(replace(agent, findings=many), [HELLO | {"text": "z" * 9000}] * 50, "y = 1\n", chat)
    effects = await turn(call("rewrite_self", source=PRICE, reason="Shorter."), snapshot=snapshot)
    assert len(server.requests[0].text) < 100_000
    assert effects.rewrite is None and "too long" in effects.tool_calls[0]["error"]


async def test_tools_collect_effects_and_change_nothing(turn, server, repo):
    new = PRICE.replace("2", "4")
    effects = await turn(
        [call("read_file", path="long.txt", start_line=2, end_line=3), call("read_file", path="long.txt")],
        [call("look_up", ref="total"), call("subscribe", ref="total"), *[call("add_note", text="In cents.")] * 2],
        [call("send_message", to="total", text="Hi."), call("send_message", to="callers", text="Mind.")],
        call("rewrite_self", source=new, reason="Dearer."),
    )
    ranged, whole, looked_up, *_ = server.requests[-1].tool_results
    assert ranged == "Lines 2 to 3 of 5000:\n```\nline 2\nline 3\n```"
    assert whole.endswith(f"line {whole.split()[3]}\n```") and len(whole) < 17_000
    assert "return price(1)" in looked_up
    assert effects.notes == ["In cents."]
    assert effects.subscriptions[0]["path_glob"] == "shop.py"
    assert effects.messages == [{"to": repo.ids()["shop.py::total"], "text": "Hi."}, {"to": "callers", "text": "Mind."}]
    assert effects.rewrite == {"source": new, "reason": "Dearer."}
    assert len(effects.tool_calls) == 9 and all("result" in each and "error" not in each for each in effects.tool_calls)
    assert (effects.requests, effects.input_tokens) == (5, 500)
    assert repo.git("status", "--short") == "?? .env\n"


async def test_mistakes_go_back_to_the_model(turn, server, repo):
    (repo.root.parent / "outside.txt").write_text("hunter2")
    mistakes = [
        (call("read_file", path="../outside.txt"), "outside the project"),
        (call("read_file", path=str(repo.root.parent / "outside.txt")), "outside the project"),
        (call("read_file", path=".env"), "not a tracked file"),
        (call("read_file", path="shop.py", start_line=99), "has 6 lines"),
        (call("read_file", file="shop.py"), "path: Field required"),
        (call("read_file", '{"path": "sho'), "Invalid JSON"),
        (call("read_file", "[1]"), "object"),
        (call("read_file", ""), "path: Field required"),
        (call("add_note", '{"text": "\\ud800"}'), "Invalid JSON"),
        (call("add_note", "[" * 5000), "Invalid JSON"),
        (call("add_note", text=" "), "at least 1"),
        (call("add_note", text="x" * 5000), "Shorten"),
        (call("tidy_up"), "There is no tool"),
        (call("look_up", ref="totl"), "shop.py::total"),
        (call("send_message", to="nobody", text="Hi."), "No agent matches"),
        (call("send_message", to="children", text="Hi."), "no children"),
        (call("send_message", to="price", text="Hi."), "That is you"),
        (call("rewrite_self", source="def price(:", reason="Oops."), "parse"),
    ]
    effects = await turn([mistake for mistake, _ in mistakes], "Sorry.")
    told = server.requests[1].tool_results
    for (_, expected), result, record in zip(mistakes, told, effects.tool_calls, strict=True):
        assert expected in result and result == "Error: " + record["error"]
    assert all(
        json.loads(each["function"]["arguments"]) != [1] for each in server.requests[1].messages[2]["tool_calls"]
    )
    assert (effects.reply, effects.notes, effects.messages, effects.rewrite) == ("Sorry.", [], [], None)
    assert b"hunter2" not in json.dumps([server.requests[1].body, effects.to_json()], ensure_ascii=False).encode()


async def test_a_loop_of_tool_calls_ends_and_keeps_only_its_usage(turn, server):
    server.default = lambda request: call("add_note", text=f"Note {len(request.tool_results)}.")
    effects = await turn()
    assert "limit of 8 requests" in effects.error and "limited to 5 notes" in effects.error and effects.is_final
    assert (len(server.requests), len(effects.tool_calls), effects.input_tokens) == (8, 8, 800)
    assert not effects.notes and not effects.chat


async def test_tool_calls_and_tokens_are_limited(turn, server):
    flood = await turn([call("read_file", path="shop.py")] * 100)
    assert "24 tool calls" in flood.error and len(flood.tool_calls) == 24
    server.default = call("read_file", path="shop.py")
    for limit, requests in ((0, 0), (200, 2)):
        effects = await turn(token_limit=limit)
        assert "budget" in effects.error and effects.requests == requests
    server.usage = (60_000, 1)
    assert "100,000 tokens" in (await turn()).error


async def test_usage_is_estimated_when_the_server_reports_none(turn, server):
    server.usage = None
    effects = await turn("word " * 300)
    assert effects.input_tokens > len(server.requests[0].text) / 4 and effects.output_tokens >= 300


async def test_a_passing_fault_is_retried(turn):
    assert (await turn(failure(429), failure(500), "Here.")).reply == "Here."


@pytest.mark.parametrize(
    ("reply", "expected", "is_final"),
    [
        (failure(429), "busy", False),
        (failure(500), "HTTP 500: scripted failure", False),
        (failure(429, code="insufficient_quota"), "quota", True),
        (failure(401, f"Wrong key \x1b[31m{KEY}" * 100), "refused the key", True),
        (failure(404), "REMORA_MODEL", True),
        (failure(400), "refused the request", True),
        (raw("<html>Welcome</html>", "text/html"), "makes no sense", False),
        (raw('{"choices": ['), "makes no sense", False),
        (raw('{"choices": []}'), "makes no sense", False),
    ],
)
async def test_a_failure_names_its_cause_and_keeps_the_usage(turn, server, reply, expected, is_final, caplog):
    server.default = reply
    effects = await turn(call("add_note", text="Lost."))
    assert expected in effects.error and effects.error.isprintable() and len(effects.error) < 700
    assert (effects.is_final, effects.input_tokens, effects.notes) == (is_final, 100, [])
    assert len(server.requests) <= 4
    assert KEY[:6] not in repr(effects) + caplog.text


async def test_the_key_is_hidden_wherever_it_turns_up(turn, server, repo, around):
    repo.write("long.txt", f"key = {KEY}")
    snapshot = Snapshot(around.look_up("price"), [HELLO | {"text": KEY}])
    effects = await turn([call("read_file", path="long.txt"), call("add_note", text=KEY)], KEY, snapshot=snapshot)
    assert effects.reply == effects.notes[0] == "[key]"
    assert KEY not in repr(effects) + repr(server.settings) + server.requests[0].text


async def test_a_key_that_the_code_spells_out_survives_a_rewrite(turn, repo):
    repo.write("shop.py", source := "def price(n):\n    return 'not-needed'\n")
    repo.apply()
    new = source.replace("(n)", "()")
    effects = await turn(call("rewrite_self", source=new, reason="Unused."), api_key="not-needed")
    assert effects.rewrite["source"] == new


async def test_a_silent_server_meets_the_time_limit(turn):
    effects = await turn(HANG, seconds=0.5)
    assert "within 0.5 s" in effects.error and not effects.is_final and effects.input_tokens


async def test_a_server_that_is_gone_may_come_back(turn):
    with scripted_model() as gone:
        pass
    effects = await turn(base_url=gone.url)
    assert "cannot be reached" in effects.error and not effects.is_final and not effects.input_tokens


async def test_a_turn_can_be_cancelled(turn, server):
    with anyio.fail_after(60):
        async with anyio.create_task_group() as group:
            group.start_soon(turn, HANG)
            while not server.requests:
                await anyio.sleep(0.01)
            group.cancel_scope.cancel()
    assert group.cancel_scope.cancelled_caught


async def test_another_server_gets_nothing_that_is_meant_for_openai(turn, server, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private-value")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: private-value")
    assert (await turn(model="openai:x", api_key=None)).reply == "Done."
    assert "private-value" not in repr(server.requests)


@pytest.mark.parametrize(
    ("model", "path"),
    [("openai:gpt-6.1-sol", "/v1/responses"), ("anthropic:claude-haiku-4-5", "/v1/messages")],
)
async def test_a_named_provider(turn, server, monkeypatch, model, path):
    monkeypatch.setenv(f"{model.split(':')[0].upper()}_API_KEY", "the-usual-key")
    effects = await turn(call("add_note", text="In cents."), "Noted.", model=model, base_url=None, api_key=None)
    assert (effects.error, effects.reply, effects.notes, effects.input_tokens) == (None, "Noted.", ["In cents."], 200)
    assert server.requests[0].path.startswith(path) and "the-usual-key" in repr(server.requests[0].headers)
    assert not server.requests[0].body.get("store")

    refused = await turn(failure(401, KEY), model=model, base_url=None)
    assert KEY in repr(server.requests[-1].headers) and KEY not in refused.error and refused.is_final


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"base_url": None}, "openai:NAME"),
        ({"base_url": None, "model": "anthropic:x", "api_key": None}, "ANTHROPIC_API_KEY"),
        ({"base_url": "localhost:11434"}, "not an address"),
        ({"api_key": "two\nlines"}, "no key has"),
    ],
)
async def test_bad_settings_send_nothing(turn, server, settings, expected):
    effects = await turn(**settings)
    assert expected in effects.error and effects.is_final and not server.requests


class Plan(BaseModel):
    steps: list[str]


async def test_a_structured_answer_is_corrected_until_it_fits(server, around):
    server.queue(call("look_up", ref="price"), "Let me see.", call("final_result", steps=1))
    server.queue(call("final_result", steps=["a"]), '```json\n{"steps": ["b"]}\n```')
    plan, effects = await ask_for(server.settings, "Plan.", "Go.", Plan, token_limit=9999, surroundings=around)
    assert (plan, effects.requests, effects.error) == (Plan(steps=["a"]), 4, None)
    assert server.requests[0].tools == ["read_file", "look_up", "final_result"]
    assert (await ask_for(server.settings, "Plan.", "Go.", Plan, token_limit=9999))[0] == Plan(steps=["b"])
    plan, effects = await ask_for(server.settings, "Plan.", "Go.", Plan, token_limit=9999)
    assert plan is None and "8 requests" in effects.error


def test_the_extra_is_imported_late_and_named_when_missing(server):
    script = f"""
import sys, anyio
from remora.turns import views
from remora.turns.model import runner as model
assert "pydantic" not in sys.modules
sys.modules["pydantic_ai"] = None
settings = model.ModelSettings("x", {server.url!r})
print(anyio.run(lambda: model.ask_for(settings, "", "", dict, token_limit=1))[1].error)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ".[models]" in done.stdout, done.stderr


@pytest.mark.parametrize("usage", [None, {}, {"total_tokens": 5000}, {"prompt_tokens": 5000}])
async def test_a_server_may_leave_out_what_says_nothing(turn, server, usage):
    def bare(**message):
        return raw(json.dumps({"choices": [{"message": message}], "usage": usage}))

    noting = {"function": {"name": "add_note", "arguments": {"text": "Bare."}}}
    effects = await turn(bare(tool_calls=[noting]), bare(content="Done."))
    assert (effects.error, effects.notes, effects.reply) == (None, ["Bare."], "Done.")
    assert effects.input_tokens == 10_000 if usage else 0 < effects.input_tokens < 10_000
    assert server.requests[1].messages[-1]["tool_call_id"]


async def test_a_model_that_repeats_what_it_has_done_is_finished(turn, server):
    server.default = call("add_note", text="Again.")
    effects = await turn()
    assert (effects.error, effects.notes, effects.requests) == (None, ["Again."], 2)
    for server.default in (call("no_such_tool"), call("read_file", path="shop.py")):
        assert "8 requests" in (await turn()).error


OPENAI = {"model": "openai:gpt-6.1-sol", "base_url": None}
ANTHROPIC = {"model": "anthropic:claude-haiku-4-5", "base_url": None}
NOTE = call("add_note", text="Lost.")


def with_fields(reply, **fields):
    return amended(reply, lambda body: body.update(fields))


def with_choice(reply, **fields):
    return amended(reply, lambda body: body["choices"][0].update(fields))


def error_body(status=200, **error):
    return raw(json.dumps({"error": error}), status=status)


@pytest.mark.parametrize(
    ("settings", "reply"),
    [
        ({}, with_choice("", message={"content": None, "refusal": "No."})),
        ({}, with_choice("Half an ans", finish_reason="content_filter")),
        ({}, with_choice(NOTE, finish_reason="content_filter")),
        ({}, failure(400, code="content_filter")),
        ({}, error_body(403, code=403, message="Flagged", metadata={"reasons": ["x"], "flagged_input": "y"})),
        (OPENAI, amended("", lambda body: body["output"][0].update(content=[{"type": "refusal", "refusal": "No."}]))),
        (OPENAI, with_fields("Half", status="incomplete", incomplete_details={"reason": "content_filter"})),
        (OPENAI, with_fields("", status="failed", error={"code": "bio_policy", "message": "No."})),
        (OPENAI, failure(400, code="invalid_prompt")),
        (ANTHROPIC, with_fields("Half", stop_reason="refusal")),
        (ANTHROPIC, with_fields("", stop_reason="refusal", content=[])),
        (ANTHROPIC, failure(400, "Output blocked by content filtering policy")),
    ],
)
async def test_a_refusal_ends_a_turn_and_a_question_at_once(turn, server, settings, reply):
    server.default = reply
    _, asked = await ask_for(replace(server.settings, **settings), "Plan.", "Go.", Plan, token_limit=10**6)
    for effects in (asked, await turn(**settings)):
        assert "declined to answer" in effects.error and effects.is_final and not effects.notes
    assert len(server.requests) == 2


async def test_a_refusal_in_plain_words_is_not_asked_again(turn, server):
    server.default = words = "I'm sorry, but I can't help with that."
    _, asked = await ask_for(server.settings, "Plan.", "Go.", Plan, token_limit=10**6)
    assert f"another model. ({words})" in asked.error and asked.is_final
    assert (await turn()).reply == words and len(server.requests) == 2
    server.queue("I can't tell yet.", call("final_result", steps=["a"]))
    assert (await ask_for(server.settings, "Plan.", "Go.", Plan, token_limit=10**6))[0]


TOO_LONG = {"type": "exceed_context_size_error", "message": "request (5000 tokens) exceeds the available context size"}


@pytest.mark.parametrize(
    ("settings", "reply", "expected", "is_final"),
    [
        ({}, error_body(400, code=400, **TOO_LONG), "too small a context", True),
        ({}, error_body(500, code=500, **TOO_LONG), "too small a context", True),
        ({}, failure(400, "the prompt is longer than the context length currently available"), "too small a", True),
        ({}, failure(500, "Context size has been exceeded."), "parallel_turns", False),
        ({}, failure(501), "refused the request", True),
        ({}, raw("<html>413 Request Entity Too Large</html>", "text/html", 413), "as too large", True),
        ({}, error_body(code=400, **TOO_LONG), "too small a context", True),
        (
            {},
            error_body(code=429, message="Slow down"),
            "busy or failing. Try again later. (HTTP 200: Slow down)",
            False,
        ),
        ({}, error_body(code=402, message="No credit"), "quota", True),
        ({}, error_body(code="invalid_api_key", message=KEY), "refused the key", True),
        ({}, raw('{"error": "Unexpected endpoint or method. (POST /chat/completions)"}'), "the address", True),
        ({}, raw('{"error": "It broke"}'), "HTTP 200: It broke", False),
        ({}, raw('{"object": "error", "message": "No such model", "code": 404}'), "REMORA_MODEL", True),
        ({}, with_choice("Half", finish_reason="error", error={"code": 502, "message": "Gone"}), "200: Gone", False),
        (OPENAI, with_fields("", status="failed", error={"code": "server_error", "message": "Oops"}), "busy", False),
        (OPENAI, failure(429, code="insufficient_quota"), "quota", True),
        (ANTHROPIC, error_body(413, type="request_too_large", message="Large"), "as too large", True),
        (ANTHROPIC, error_body(type="overloaded_error", message="Overloaded"), "HTTP 200: Overloaded", False),
        (ANTHROPIC, with_fields("Half", stop_reason="model_context_window_exceeded"), "too small a context", True),
    ],
)
async def test_an_error_is_known_by_its_body_and_retried_only_if_it_may_pass(
    turn, server, settings, reply, expected, is_final
):
    server.default = reply
    effects = await turn(**settings)
    assert expected in effects.error and KEY not in effects.error
    assert (effects.is_final, len(server.requests)) == (is_final, 1 if is_final else 3)


async def test_an_answer_is_no_error_for_having_that_field(turn):
    assert (await turn(with_fields("Fine.", error=None))).reply == "Fine."
    assert (await turn(with_choice("Half", finish_reason="length"))).reply.startswith("Half\n[The reply ends here")


def source_of(lines):
    return "def price(n):\n" + "    n = rounded(n, by=rate)\n" * lines


@pytest.fixture
def crowded(around):
    """A snapshot with some of everything."""

    def make(lines, message="What do you do?"):
        notes = [NoteView(str(n), "note", f"Note {n}. " + "Mind it. " * 40, False, "user") for n in range(8)]
        notes.append(NoteView("g", "guard", "Never round up.", False, "user"))
        links = {"callers": [f"pkg/module.py::caller_{n}" for n in range(50)]}
        agent = replace(around.look_up("price"), source=source_of(lines), notes=notes, links=links)
        chat = [{"role": role, "content": "Old talk. " * 150} for role in ("user", "assistant") * 2]
        return Snapshot(agent, [HELLO | {"text": message}], None, chat, reasons=["A commit said why. " * 20] * 5)

    return make


def size_of(request):
    return tokens.estimate(request.text + json.dumps([each["function"] for each in request.body["tools"]]))


@pytest.mark.parametrize(
    ("context", "lines", "cut"),
    [
        (100_000, 100, None),
        (8192, 100, "earlier chat"),
        (4096, 100, "earlier chat, notes, links, commits"),
        (4096, 700, "earlier chat, your source, notes, links, commits"),
        (2048, 700, "earlier chat, your source, notes, links, commits"),
    ],
)
async def test_a_request_is_fitted_to_the_context(turn, server, crowded, context, lines, cut):
    effects = await turn(
        call("rewrite_self", source=PRICE, reason="."), snapshot=crowded(lines), context_tokens=context
    )
    for request in server.requests:
        assert size_of(request) + request.body["max_tokens"] <= context
        assert request.body["max_tokens"] >= min(context // 4, 8192)
        assert "Never round up." in request.text and "Message from the user:\nWhat do you do?" in request.text
    first = server.requests[0].last
    assert f"to fit your context: {cut}." in first if cut else "to fit your context" not in first
    is_whole = "source" not in (cut or "")
    assert (effects.error, source_of(lines) in first, bool(effects.rewrite)) == (None, is_whole, is_whole)


async def test_tool_results_are_fitted_and_the_older_give_way(turn, server):
    reads = [call("read_file", path="long.txt", start_line=line) for line in (1, 2000)]
    assert (await turn(*reads, context_tokens=4096)).error is None
    assert all(size_of(request) + request.body["max_tokens"] <= 4096 for request in server.requests)
    older, newer = server.requests[-1].tool_results
    assert len(older) < 300 and "line 2100\n" in newer and newer.endswith("more characters left out]")
    assert PRICE in server.requests[-1].text


async def test_a_message_that_cannot_fit_is_not_sent(turn, server, crowded):
    effects = await turn(snapshot=crowded(1, "Read all this. " * 1000), context_tokens=4096)
    assert "does not fit a context of 4,096" in effects.error and effects.is_final and not server.requests


async def test_fitting_learns_from_a_tokenizer_that_counts_more(turn, server, crowded):
    server.usage = (7500, 10)
    await turn(call("look_up", ref="total"), snapshot=crowded(700), context_tokens=8192)
    assert size_of(server.requests[1]) < size_of(server.requests[0]) * 0.85


def counted(reply, prompt_tokens, fingerprint=None, **usage):
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 10, **usage}
    return with_fields(reply, usage=usage, system_fingerprint=fingerprint)


READ = call("read_file", path="long.txt", end_line=900)


@pytest.mark.parametrize(
    ("lines", "replies", "is_cut"),
    [
        (800, [counted(NOTE, 4000)], True),
        (800, [counted(NOTE, 2050, "fp_ollama")], True),
        (400, [counted(NOTE, 4096, "fp_ollama")], True),
        (200, [counted(READ, 3500, "fp_ollama"), counted(NOTE, 3900, "fp_ollama")], True),
        (200, [counted(READ, 3500, "fp_ollama"), counted("Done.", 6000, "fp_ollama")], False),
        (100, [counted(NOTE, 1900, "fp_ollama"), counted("Done.", 1300, "fp_ollama")], False),
        (400, [counted("Done.", 4096)], False),
        (800, [counted("Done.", 7000)], False),
        (800, [counted("Done.", 0, "fp_ollama")], False),
        (800, [counted("Done.", 1)], False),
        (800, [with_fields("Done.", usage=None)], False),
        (800, [counted("Done.", 2000, prompt_tokens_details={"cached_tokens": 5000})], False),
        (800, [counted("Done.", 3500, cache_read_input_tokens=3400)], False),
        (800, [counted(READ, 7000), counted("Done.", 3000)], False),
    ],
)
async def test_a_prompt_that_the_server_cut_fails_the_turn(turn, around, lines, replies, is_cut):
    snapshot = Snapshot(replace(around.look_up("price"), source=source_of(lines)), [HELLO])
    effects = await turn(*replies, snapshot=snapshot)
    if is_cut:
        assert "read only" in effects.error and "REMORA_CONTEXT_TOKENS" in effects.error
        assert effects.is_final and effects.input_tokens and not effects.notes
    else:
        assert effects.error is None


async def test_a_cut_is_seen_despite_the_setting_and_anthropics_cache_is_none(turn, crowded):
    effects = await turn(counted("Done.", 2050), snapshot=crowded(800), context_tokens=32_768)
    assert "less than the 32,768 set now" in effects.error
    usage = {"input_tokens": 1500, "cache_creation_input_tokens": 8000, "output_tokens": 10}
    assert (await turn(with_fields("Done.", usage=usage), snapshot=crowded(800), **ANTHROPIC)).error is None


@pytest.mark.parametrize(
    ("context", "counts", "is_cut"),
    [(2048, (1440, 1435), True), (8192, (1440, 1435), False), (3000, (2999, 0), True), (8192, (4096, 5000), False)],
)
async def test_the_context_that_ollama_names_settles_a_doubt(turn, server, context, counts, is_cut):
    server.loaded = [{"name": "other:latest", "context_length": 1}, {"name": "llama3:8b", "context_length": context}]
    replies = (call("read_file", path="long.txt", end_line=200), "Done.")
    effects = await turn(*(counted(reply, count, "fp_ollama") for reply, count in zip(replies, counts, strict=True)))
    assert f"Ollama's is {context:,}" in effects.error if is_cut else effects.error is None


@pytest.mark.parametrize("text", ["यह फ़ंक्शन कुल मूल्य निकालता है", "இந்த செயல்பாடு விலையைக் கணக்கிடுகிறது"])
def test_the_floor_of_a_prompt_does_not_split_words_at_their_vowel_signs(text):
    assert 0 < tokens.at_least(text) <= len(text.split())


async def test_a_final_error_in_plain_text_is_not_asked_again(turn, server):
    effects = await turn(raw("the request exceeds the available context size", "text/plain", 500))
    assert "too small a context" in effects.error and effects.is_final and len(server.requests) == 1
