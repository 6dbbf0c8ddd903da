"""`ask`, `send`, `turns`, `pause` and `resume`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from remora.base.wording import counted, shortened
from remora.cli import output
from remora.cli.command import REF_HELP, Args, Commands, command, project_of, project_path, text, whole_number
from remora.cli.output import Line, Style

if TYPE_CHECKING:
    from remora.operations.turns import Usage
    from remora.registry.tables.turn_queue import TurnJson


_STYLES: dict[str, Style] = {"done": "green", "failed": "red", "skipped": "dim"}


def register(commands: Commands) -> None:
    ask = command(commands, "ask", _ask, "put a question to an agent", 'remora ask Cart.total "Why do you round?"')
    send = command(commands, "send", _send, "leave an agent a message", 'remora send Cart.total "Add a docstring."')
    for parser in (ask, send):
        parser.add_argument("ref", metavar="REF", type=text, help=REF_HELP)
        parser.add_argument("text", metavar="TEXT", type=text, help="what to say")
    turns = command(commands, "turns", _turns, "list agents' turns", "remora turns", "remora turns Cart.total --retry")
    turns.add_argument("ref", metavar="REF", nargs="?", type=text, help=REF_HELP)
    turns.add_argument("--limit", metavar="N", type=whole_number, default=50, help="show the latest N (50)")
    turns.add_argument("--retry", action="store_true", help="first queue again your messages whose turns failed")
    command(commands, "pause", _pause, "stop all turns at once")
    command(commands, "resume", _resume, "let turns run again")


def _ask(args: Args) -> None:
    """It runs one turn of the model now, with or without a daemon, and prints the reply."""
    from remora.operations.turns import ask

    answer = ask(project_of(args), args.ref, args.text)
    output.show(args.json, answer, lambda _: answer["reply"].expandtabs(4).splitlines())
    if answer["remark"]:
        output.note([("yellow", "warning: "), answer["remark"]])
    if answer["proposal_id"] and not args.json:
        output.note(f"It proposes a rewrite, {answer['proposal_id']}. `remora proposals` shows it.")


def _send(args: Args) -> None:
    """The daemon runs the turn, and `remora turns` shows the reply."""
    from remora.operations.turns import send

    sent = send(project_of(args), args.ref, args.text)
    output.show(args.json, sent, lambda _: [f"Sent to {sent['fqn']}."])
    if sent["waiting"]:
        output.note(sent["waiting"])


def _turns(args: Args) -> None:
    """Each comes with its cause, role, tool calls, tokens, and reply or error. With
    a REF, replies and errors are shown in full.
    """
    from remora.operations.turns import list_turns, retry

    project = project_of(args)
    if args.retry:
        retry(project, args.ref)
    turns = list_turns(project, args.ref, args.limit)
    output.show(args.json, turns, lambda _: (line for turn in turns for line in _turn_lines(turn, bool(args.ref))))
    if not turns and not args.json:
        output.note("No turns yet. A message starts one, and so does a change to which a role applies.")


def _turn_lines(turn: TurnJson, in_full: bool) -> Iterator[Line]:
    from datetime import datetime

    yield [
        ("dim", f"{datetime.fromisoformat(turn['created_at']).astimezone():%Y-%m-%d %H:%M:%S}  "),
        (_STYLES.get(turn["status"], "yellow"), f"{turn['status']:<8}"),
        ("bold", turn["fqn"] or turn["agent_id"]),
        f" as {turn['role']}" if turn["role"] else "",
        ("dim", f"  {counted(turn['tokens'], 'token')}" if turn["tokens"] else ""),
        ("dim", f"  {turn['attempts']} attempts" if turn["attempts"] > 1 else ""),
    ]
    tools = ", ".join(f"{call['name']} (refused)" if call["error"] else call["name"] for call in turn["tool_calls"])
    fields = {
        "cause": turn["cause"],
        "tools": tools,
        "reply": turn["reply"],
        "proposal": turn["proposal_id"],
        "error": turn["error"],
    }
    for label, value in fields.items():
        if value:
            lines = value.expandtabs(4).splitlines() if in_full else [shortened(" ".join(value.split()), 160)]
            for number, line in enumerate(lines):
                yield [("dim", f"  {label if number == 0 else '':<9}"), line]


def _pause(args: Args) -> None:
    """Running turns are cut off, and run again after `remora resume`. The daemon keeps
    watching. A pause outlasts a restart.
    """
    from remora.operations.access import open_despite_settings
    from remora.operations.turns import pause

    paused = pause(open_despite_settings(project_path(args))[0])
    output.show(args.json, paused, lambda _: ["Paused. `remora resume` lets turns run again."])


def _resume(args: Args) -> None:
    from remora.operations.turns import resume

    output.show(args.json, resume(project_of(args)), lambda _: ["Resumed."])


def usage_lines(usage: Usage) -> Iterator[Line]:
    tokens = f"{usage['tokens_today']:,} of {usage['daily_tokens']:,} tokens used today"
    yield [
        ("dim", "model   "),
        f"{usage['model'] or 'none'}; {tokens}" if usage["model"] or usage["tokens_today"] else "none",
    ]
    if usage["paused"]:
        yield [("dim", "turns   "), ("yellow", "paused"), "; `remora resume` lets them run again"]
    if usage["running"] or usage["queued"]:
        yield [("dim", "turns   "), f"{usage['running']:,} running, {usage['queued']:,} queued"]
    if usage["failed"]:
        yield [("red", "failed  "), f"{counted(usage['failed'], 'turn')}; `remora turns` says why"]
