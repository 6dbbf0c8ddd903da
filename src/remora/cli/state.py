"""`state`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from remora.base.wording import counted
from remora.cli import output
from remora.cli.command import REF_HELP, Args, Commands, command, group, project_of, text
from remora.cli.output import Line

if TYPE_CHECKING:
    from remora.operations.state import AgentMemory


_MAX_LISTED = 20


def register(commands: Commands) -> None:
    state = group(commands, "state", "export or forget what is stored", "remora state export > state.json")
    command(state, "export", _export, "print every active agent's state as JSON")
    remove = command(state, "rm", _remove, "forget agents and their memory", "remora state rm src/cart.py::Cart.total")
    remove.add_argument("refs", metavar="REF", type=text, nargs="+", help=REF_HELP)
    reset = command(state, "reset", _reset, "forget every agent, subscription and event")
    for parser in (remove, reset):
        parser.add_argument("-y", "--yes", action="store_true", help="do not ask; needed without a terminal")


def _export(args: Args) -> None:
    """The output is JSON with or without --json. It changes nothing."""
    from remora.operations.state import export

    output.write(output.json_line(export(project_of(args))))


def _remove(args: Args) -> None:
    """It says what would be lost, and asks first. Code that still exists gets a blank
    agent at the next `remora apply`.
    """
    from remora.operations import state

    project = project_of(args)
    agents = state.loss_from_removing(project, args.refs)
    number = counted(len(agents), "agent")
    output.note(f"This forgets {number}:", *losses(agents))
    output.confirm(f"Forget {number}?", yes=args.yes)
    state.remove(project, [agent["agent_id"] for agent in agents])
    output.show(args.json, {"removed": agents}, lambda _: [f"Forgot {number}."])


def _reset(args: Args) -> None:
    """It says what would be lost, and asks first. It also works on a damaged registry,
    of which it keeps a copy. Your code is never touched.
    """
    from remora.daemon.control import running
    from remora.operations import state

    project = project_of(args)
    loss = state.loss_from_reset(project)
    if loss["agents"] is None:
        output.note(loss["error"], "This forgets every agent. What memory they hold cannot be read.")
    else:
        held = loss["with_memory"]
        memory = f"The memory of {len(held):,} would be lost:" if held else "None holds any memory."
        output.note(f"This forgets {counted(loss['agents'], 'agent')} and the event log. {memory}", *losses(held))
    output.confirm(f"Reset {project.state_dir}?", yes=args.yes)
    state.reset(project)
    rebuilder = "The daemon" if running(project) else "`remora apply`"
    output.show(args.json, loss, lambda _: [f"The state is reset. {rebuilder} starts afresh."])


def losses(agents: list[AgentMemory]) -> Iterator[Line]:
    for agent in sorted(agents, key=lambda agent: not agent["memory"])[:_MAX_LISTED]:
        yield [f"  {agent['fqn']}: ", ("yellow", ", ".join(agent["memory"])) if agent["memory"] else "no memory"]
    if len(agents) > _MAX_LISTED:
        yield f"  and {len(agents) - _MAX_LISTED:,} more"
    if any(item.endswith(("note", "notes", "guard", "guards")) for agent in agents for item in agent["memory"]):
        yield "Notes and guards lose only their agent: their files stay, until `remora note rm` deletes them."
