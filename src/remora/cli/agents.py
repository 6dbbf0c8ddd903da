"""`agents` and `show`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from remora.base import fqns
from remora.cli import output
from remora.cli.command import REF_HELP, Args, Commands, command, project_of, text
from remora.cli.events import event_line
from remora.cli.notes import summary
from remora.cli.output import Line
from remora.cli.subscribe import subscription_line

if TYPE_CHECKING:
    from remora.operations.agents import ShownAgent
    from remora.registry.tables.agents import AgentJson


def register(commands: Commands) -> None:
    agents = command(
        commands,
        "agents",
        _agents,
        "list the agents as a tree",
        "remora agents --path src/billing --type class",
        "remora agents --status orphaned",
    )
    agents.add_argument(
        "--status", choices=("active", "orphaned", "all"), default="active", help="which to list (default: active)"
    )
    agents.add_argument(
        "--type",
        choices=("file", "class", "function", "method", "variable"),
        action="append",
        help="only this type; repeatable",
    )
    agents.add_argument("--path", type=text, help="only in this file or folder, or in files that match this glob")
    show = command(
        commands,
        "show",
        _show,
        "show one agent, its notes, its subscriptions and its inbox",
        "remora show src/cart.py::Cart.total",
        "remora show src/cart.py:42",
        "remora show Cart.total",
    )
    show.add_argument("ref", metavar="REF", type=text, help=REF_HELP)


def _agents(args: Args) -> None:
    """It reports what is stored, and changes nothing. `remora apply` catches up first."""
    from remora.operations.agents import list_agents

    project = project_of(args)
    agents = list_agents(project, args.status, args.type or (), args.path)
    output.show(args.json, agents, _tree)
    if not agents and not args.json:
        filtered = (args.type or args.path or args.status == "orphaned") and project.registry_path.exists()
        output.note("No agents match." if filtered else "No agents yet. Run `remora apply` or `remora serve`.")


def _show(args: Args) -> None:
    """It catches up with the working tree first, so it needs no daemon."""
    from remora.operations.agents import show

    output.show(args.json, show(project_of(args), args.ref), _details)


def _tree(agents: list[AgentJson]) -> Iterator[Line]:
    """An agent whose parent is filtered out, or is now somewhere else, stands at the margin under its full name."""
    by_id: dict[str | None, AgentJson] = {agent["agent_id"]: agent for agent in agents}
    children: dict[str | None, list[AgentJson]] = {}
    for agent in agents:
        parent = by_id.get(agent["parent_id"])
        nested = parent is not None and fqns.contains(parent["fqn"], agent["fqn"], parent["node_type"])
        children.setdefault(agent["parent_id"] if nested else None, []).append(agent)
    pending = [(0, agent) for agent in reversed(children.get(None, []))]
    while pending:
        depth, agent = pending.pop()
        name = agent["fqn"]
        if depth:
            parent = by_id[agent["parent_id"]]
            name = name.removeprefix(fqns.prefix(parent["fqn"], parent["node_type"]))
        yield [
            ("dim", agent["agent_id"]),
            "  " * (depth + 1),
            ("bold" if agent["node_type"] == "file" else "", name),
            ("dim", f"  {agent['kind'] or agent['node_type']} {agent['start_line']}-{agent['end_line']}"),
            "" if agent["status"] == "active" else ("yellow", f"  {agent['status']}"),
        ]
        pending += [(depth + 1, child) for child in reversed(children.get(agent["agent_id"], []))]


def _details(agent: ShownAgent) -> Iterator[Line]:
    yield [("bold", agent["fqn"])]
    for label, value in (
        ("id", agent["agent_id"]),
        ("type", agent["node_type"]),
        ("kind", agent["kind"]),
        ("language", agent["language"]),
        ("status", agent["status"]),
        ("lines", f"{agent['file_path']}:{agent['start_line']}-{agent['end_line']}"),
        ("parent", agent["parent_id"]),
        ("hash", agent["hash"]),
        ("callers", _callers(agent)),
    ):
        if value:
            yield [("dim", f"  {label:<9}"), value]
    yield [("bold", "Notes"), "" if agent["notes"] else ": none"]
    yield from (["  ", *summary(note)] for note in agent["notes"])
    yield [("bold", "Subscriptions"), "" if agent["subscriptions"] else ": none"]
    yield from (["  ", *subscription_line(subscription)] for subscription in agent["subscriptions"])
    yield [("bold", "Inbox"), "" if agent["inbox"] else ": empty"]
    yield from (["  ", *event_line(event)] for event in agent["inbox"])


def _callers(agent: ShownAgent) -> str | None:
    if agent["node_type"] == "file" or agent["status"] != "active":
        return None
    links = agent["links"]
    counts = f"{len(links['callers']):,} resolved, {len(links['possible_callers']):,} possible"
    return f"{counts}{', and perhaps more' if 'not_followed' in links else ''}; see `remora links`"
