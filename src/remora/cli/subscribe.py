"""`subscribe`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from remora.cli import output
from remora.cli.command import REF_HELP, Args, Commands, command, group, project_of, text, whole_number
from remora.cli.output import Parts

if TYPE_CHECKING:
    from remora.registry.tables.subscriptions import SubscriptionJson


_ADD_EXAMPLE = "remora subscribe add Cart.total --path 'src/prices/**'"


def register(commands: Commands) -> None:
    subscribe = group(
        commands,
        "subscribe",
        "choose which events reach an agent",
        _ADD_EXAMPLE,
        "remora subscribe list Cart.total",
        "remora subscribe remove Cart.total 3",
    )
    add = command(subscribe, "add", _add, "subscribe an agent to more events", _ADD_EXAMPLE)
    listing = command(subscribe, "list", _list, "list an agent's subscriptions")
    remove = command(subscribe, "remove", _remove, "remove a custom subscription")
    for parser in (add, listing, remove):
        parser.add_argument("ref", metavar="REF", type=text, help=REF_HELP)
    add.add_argument("--type", type=text, action="append", help="events of this type, such as ContentChangedEvent")
    add.add_argument("--from", dest="senders", metavar="REF", type=text, action="append", help="sent by this agent")
    add.add_argument("--to", metavar="REF", type=text, help="addressed to this agent")
    add.add_argument("--path", metavar="GLOB", type=text, help="about this file or folder, or files that match")
    add.add_argument("--tag", type=text, action="append", help="carrying this tag, or a change of this kind")
    add.set_defaults(usage_error=add.error)
    remove.add_argument("id", metavar="ID", type=whole_number, help="the number that `subscribe list` shows")


def subscription_line(subscription: SubscriptionJson) -> Parts:
    pattern = subscription["pattern"]
    labelled = {
        "type": pattern["event_types"],
        "from": pattern["from_agents"],
        "to": pattern["to_agent"],
        "path": pattern["path_glob"],
        "tag": pattern["tags"],
    }
    conditions = [
        f"{label} {value if isinstance(value, str) else ' or '.join(value)}"
        for label, value in labelled.items()
        if value
    ]
    name = "default" if subscription["is_default"] else subscription["subscription_id"]
    return [("dim", f"{name:<8}"), ", ".join(conditions) or "every event"]


def _add(args: Args) -> None:
    """An event must meet every condition. Repeat --type, --from or --tag to accept
    any of several values.
    """
    from remora.operations.subscriptions import add

    if not (args.type or args.senders or args.to or args.path or args.tag):
        args.usage_error("give at least one of --type, --from, --to, --path and --tag")
    subscription = add(
        project_of(args),
        args.ref,
        event_types=args.type or (),
        senders=args.senders or (),
        recipient=args.to,
        path_glob=args.path,
        tags=args.tag or (),
    )
    output.show(args.json, subscription, lambda added: [subscription_line(added)])


def _list(args: Args) -> None:
    """Every active agent has two by default: messages to it, and changes to it."""
    from remora.operations.subscriptions import list_subscriptions

    output.show(args.json, list_subscriptions(project_of(args), args.ref), lambda found: map(subscription_line, found))


def _remove(args: Args) -> None:
    from remora.operations.subscriptions import remove

    output.show(args.json, remove(project_of(args), args.ref, args.id), lambda _: [f"Removed subscription {args.id}."])
