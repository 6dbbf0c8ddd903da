"""`roles` and `trust`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from remora.base.wording import counted, describe_event
from remora.cli import output
from remora.cli.command import REF_HELP, Args, Commands, command, project_of, project_path, subcommands, text
from remora.cli.output import Line

if TYPE_CHECKING:
    from remora.operations.roles import AddedRole, RoleOverview, RoleTrial, ShippedRole
    from remora.turns.roles import RoleJson


def register(commands: Commands) -> None:
    roles = command(
        commands,
        "roles",
        _list,
        "list, add, try and run the roles that make agents act",
        "remora roles",
        "remora roles add tests",
        "remora roles try tests Cart.total",
    )
    actions = subcommands(roles)
    actions.required = False
    add = command(actions, "add", _add, "copy a shipped role into swarm/roles", "remora roles add tests")
    add.add_argument("name", metavar="NAME", type=text, nargs="?", help="without it, the shipped roles are listed")
    trial = command(
        actions,
        "try",
        _try,
        "run a role once, and show its effects without keeping them",
        "remora roles try tests total",
    )
    trial.add_argument("role", metavar="ROLE", type=text, help="the name of its file, without .toml")
    trial.add_argument("ref", metavar="REF", type=text, help=REF_HELP)
    trial.add_argument("--message", metavar="TEXT", type=text, help="have it answer this message")
    run = command(
        actions,
        "run",
        _run,
        "run a role over a branch's changes, as in CI",
        "remora roles run documented-params --base main",
        "remora roles run tests --base origin/main --format github",
    )
    run.add_argument("role", metavar="ROLE", type=text, help="the name of its file, without .toml")
    run.add_argument("--base", metavar="GITREF", type=text, required=True, help="the changes since the merge base")
    run.add_argument("--format", choices=("text", "json", "github"), default="text", help="github gives annotations")
    trust = command(
        commands,
        "trust",
        _trust,
        "let this project's roles and settings run commands and call the model",
        "remora trust",
        "remora trust --revoke",
    )
    trust.add_argument("--revoke", action="store_true", help="take trust back")
    trust.add_argument("--yes", action="store_true", help="do not ask")


def _list(args: Args) -> int:
    """Roles are the files in swarm/roles. The status is 1 if one has an error."""
    from remora.operations.roles import list_roles

    def view(found: RoleOverview) -> Iterator[Line]:
        for role in found["roles"]:
            yield from _role(role, whole=False)
        yield from _faults(found)
        if not found["roles"] and not found["errors"]:
            yield "No roles. `remora roles add` lists some to start with."
        if found["roles"] or found["settings"]:
            since = f", since these changed: {', '.join(found['changed'])}" if found["changed"] else ""
            waiting: Line = [("yellow", "Not trusted"), f"{since}. Nothing here runs until `remora trust`."]
            yield [("green", "Trusted.")] if found["trusted"] else waiting

    found = list_roles(project_of(args))
    output.show(args.json, found, view)
    return 1 if found["errors"] else 0


def _add(args: Args) -> None:
    """The copy is yours to edit, and is never overwritten. It does nothing until `remora trust`."""
    from remora.operations.roles import add_role, shipped_roles

    def choices(roles: list[ShippedRole]) -> Iterator[Line]:
        width = max(len(role["name"]) for role in roles)
        for role in roles:
            marks = (" (needs a model)" if role["needs_model"] else "") + (" (added)" if role["added"] else "")
            yield [("bold", role["name"].ljust(width)), f"  {role['description']}", ("dim", marks)]

    def view(added: AddedRole) -> Iterator[Line]:
        yield from (f"Wrote {path}" for path in added["written"])
        if not added["written"]:
            yield f"The role {added['name']} is there already."
        else:
            yield "Read it, then run `remora trust`. Until then, none of this project's roles run."

    if args.name is None:
        output.show(args.json, shipped_roles(project_of(args)), choices)
    else:
        output.show(args.json, add_role(project_of(args), args.name), view)


def _try(args: Args) -> int:
    """It answers the events that wait in the agent's inbox, or else a made-up one.
    The role really runs: a command does what it does, and a model's tokens count against the budget.
    """
    from remora.operations.roles import try_role

    trial = try_role(project_of(args), args.role, args.ref, args.message)
    output.show(args.json, trial, _effects)
    if trial["error"]:
        output.error(trial["error"])
    return 1 if trial["error"] else 0


def _run(args: Args) -> int:
    """Each agent that the role covers answers the branch as one change, and `old_source` is its source at the base.
    No effect is kept. The status is 1 if a turn reported a finding or failed.
    """
    from remora.cli.check import finding_line, github_lines
    from remora.operations.role_runs import run_role

    project = project_of(args)
    run = run_role(project, args.role, args.base)
    found, taken = run["findings"], [turn for turn in run["turns"] if not turn["skipped"]]
    as_json = args.json or args.format == "json"
    output.show(
        as_json,
        run,
        lambda _: github_lines(project, found, ()) if args.format == "github" else map(finding_line, found),
    )
    for turn in taken:
        if turn["error"]:
            output.error(f"{turn['fqn']}: {turn['error']}")
    if not as_json:
        others = sum(len(turn["notes"]) + len(turn["messages"]) + bool(turn["rewrite"]) for turn in taken)
        unkept = [f"Its notes, messages and proposals ({others:,}) were not kept; --json shows them."] if others else []
        outcome = f"{run['role']} ran for {counted(len(taken), 'agent')}: {counted(len(found), 'finding')}."
        output.note(outcome, *unkept, *run["not_followed"])
    return int(bool(found) or any(turn["error"] for turn in taken))


def _trust(args: Args) -> None:
    """Trust covers the roles, the Python files in swarm/ or named by a role, and the project's
    settings beyond the choice of files. It lapses when any of them changes. Without a terminal, nothing is asked.
    """
    from remora.operations.access import open_despite_settings
    from remora.operations.roles import grant_trust, revoke_trust

    def approve(found: RoleOverview) -> None:
        asks = bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()) and not (args.yes or found["trusted"])
        if asks:
            output.note(*_allowed(found))
            output.confirm("Allow this to run as you, and to use your model and its key?", yes=False)
        elif not args.json:
            output.show(False, found, _allowed)

    if args.revoke:
        revoked = revoke_trust(open_despite_settings(project_path(args))[0])
        output.show(args.json, revoked, lambda _: ["Trust revoked." if revoked["revoked"] else "It was not trusted."])
    else:
        granted = grant_trust(project_of(args), approve)
        output.show(args.json, granted, lambda _: [[("green", "Trusted"), ", until any of this changes."]])


def _allowed(found: RoleOverview) -> Iterator[Line]:
    import json

    for role in found["roles"]:
        yield from _role(role, whole=True)
    for key, value in found["settings"].items():
        warning = "  (your code and your key are sent there)" if key == "base_url" else ""
        yield [("bold", key), f" = {json.dumps(value, ensure_ascii=False)}", ("yellow", warning)]
    for path in found["files"]:
        yield [("dim", "file "), path]
    yield from _faults(found)
    if not (found["roles"] or found["settings"] or found["files"] or found["errors"]):
        yield "This project has no roles, and no settings that need trust."
    if found["changed"]:
        yield f"Changed since you last trusted it: {', '.join(found['changed'])}"


def _role(role: RoleJson, *, whole: bool) -> Iterator[Line]:
    import shlex

    when = f", when {role['when']}" if role["when"] else ""
    yield [("bold", role["name"]), ("dim", f"  {', '.join(role['agents'])} on {', '.join(role['on'])}{when}")]
    if role["run"]:
        yield f"  runs {shlex.join(role['run'])}"
    elif role["python"]:
        yield f"  calls {role['python']}"
    elif role["prompt"]:
        first, *rest = role["prompt"].split("\n")
        yield f"  prompts: {first}" + (" ..." if rest and not whole else "")
        yield from (f"    {line}" for line in rest if whole)


def _faults(found: RoleOverview) -> Iterator[Line]:
    for error in found["errors"]:
        yield [("red", "error: "), error]
    if not found["has_model"] and any(role["needs_model"] for role in found["roles"]):
        yield "Roles that prompt do nothing until you name a model in REMORA_MODEL."


def _effects(trial: RoleTrial) -> Iterator[Line]:
    import json

    def item(label: str, body: str) -> Iterator[Line]:
        first, *rest = body.expandtabs(4).split("\n")
        yield [("bold", f"{label}: "), first]
        yield from (f"  {line}" for line in rest)

    if trial["skipped"]:
        yield f"{trial['role']} has nothing to do for {trial['fqn']}: {trial['skipped']}."
        return
    if not trial["covered"]:
        yield [("yellow", "This agent is outside the role's `agents`, so the daemon would not run it here.")]
    for event in trial["events"]:
        yield from item("event" if event["seq"] else "made-up event", describe_event(event))
    for call in trial["tool_calls"]:
        arguments = json.dumps(call["arguments"], ensure_ascii=False)
        yield from item("called", f"{call['name']} {arguments[:200]}{'...' if len(arguments) > 200 else ''}")
    if trial["reply"]:
        yield from item("reply" if trial["requests"] else "output", trial["reply"])
    if trial["requests"]:
        yield from item("spent", counted(trial["input_tokens"] + trial["output_tokens"], "token"))
    if trial["error"]:
        return
    effects = [
        *(("note", note) for note in trial["notes"]),
        *((f"finding at line {f['line']}" if f["line"] else "finding", f["message"]) for f in trial["findings"]),
        *((f"message to {message['to']}", message["text"]) for message in trial["messages"]),
        *(("subscription", json.dumps(pattern)) for pattern in trial["subscriptions"]),
    ]
    if trial["rewrite"] and trial["diff"]:
        effects.append(("proposal", f"{trial['rewrite']['reason']}\n{trial['diff']}"))
    if trial["store"] is not None:
        effects.append(("store", json.dumps(trial["store"], ensure_ascii=False)))
    for label, body in effects:
        yield from item(label, body)
    yield [("dim", "None of this was kept." if effects else "No effects.")]
