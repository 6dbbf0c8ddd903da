"""`task`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from remora.base.errors import RemoraError
from remora.base.wording import counted, shortened
from remora.cli import output
from remora.cli.command import Args, Commands, command, group, project_of, text
from remora.cli.output import Line, Style

if TYPE_CHECKING:
    from remora.operations.tasks import ShownTask, TaskJson


_EXAMPLE = 'remora task new "add a currency to every price function"'
_STYLES: dict[str, Style] = {"accepted": "green", "rejected": "dim", "failed": "red", "unreadable": "red"}
_DIFF_STYLES: dict[str, Style] = {"+": "green", "-": "red", "@": "dim"}
_NEXT = {
    "awaiting-answers": 'It awaits your answers: `remora task answer {0} "..."`, with one argument for each question.',
    "awaiting-approval": "It awaits your approval: `remora task approve {0}`, or `remora task reject {0}`.",
    "awaiting-acceptance": "No file has changed yet: `remora task accept {0}`, or `remora task reject {0}`.",
    "interrupted": "`remora task resume {0}` goes on from here.",
    "failed": "`remora task resume {0}` goes on from here.",
}


def register(commands: Commands) -> None:
    task = group(commands, "task", "have many agents make one change", _EXAMPLE)
    new = command(task, "new", _new, "specify and plan a change", _EXAMPLE)
    new.add_argument("description", metavar="DESCRIPTION", type=text, help="what you want done")
    command(task, "list", _list, "list the tasks", "remora task list")
    show = command(task, "show", _show, "show a task's specification, plan and proposals", "remora task show 1")
    answer = command(task, "answer", _answer, "answer a task's questions", 'remora task answer 1 "Euros" "Yes"')
    approve = command(task, "approve", _approve, "let a task's plan run", "remora task approve 1")
    resume = command(task, "resume", _resume, "go on with a task that stopped", "remora task resume 1")
    accept = command(task, "accept", _accept, "apply all of a task's proposals", "remora task accept 1")
    reject = command(
        task, "reject", _reject, "end a task, and change nothing", 'remora task reject 1 --reason "Too wide"'
    )
    for parser in (show, answer, approve, resume, accept, reject):
        parser.add_argument("id", metavar="ID", type=text, help="the task's number")
    answer.add_argument("answers", metavar="ANSWER", type=text, nargs="+", help="one for each question, in order")
    reject.add_argument("--reason", metavar="TEXT", type=text, help="why, for the agents to remember")


def _new(args: Args) -> None:
    """The model writes a specification and a plan, under swarm/constitution.md. No step runs
    until you approve the plan, and no file changes until you accept the result.
    """
    from remora.operations import tasks

    _attend(args, tasks.new(project_of(args), args.description, output.note))


def _answer(args: Args) -> None:
    """You may answer a few at a time. The task goes on after the last."""
    from remora.operations import tasks

    _attend(args, tasks.answer(project_of(args), args.id, args.answers, output.note))


def _approve(args: Args) -> None:
    """Each step is one turn of the agent that owns the code. The result is a set of proposals."""
    from remora.operations import tasks

    _attend(args, tasks.approve(project_of(args), args.id, output.note))


def _resume(args: Args) -> None:
    """No finished step runs again."""
    from remora.operations import tasks

    _attend(args, tasks.resume(project_of(args), args.id, output.note))


def _accept(args: Args) -> None:
    """If any of them no longer fits the code, none is applied."""
    from remora.operations import tasks

    def view(task: ShownTask) -> Iterator[Line]:
        files = counted(len({each["file_path"] for each in task["proposals"]}), "file")
        yield f"Accepted task {task['task_id']}: {counted(len(task['proposals']), 'proposal')} in {files}."

    output.show(args.json, tasks.accept(project_of(args), args.id), view)


def _reject(args: Args) -> None:
    """It works in any phase, and rejects whatever has been proposed so far."""
    from remora.operations import tasks

    task = tasks.reject(project_of(args), args.id, args.reason)
    output.show(args.json, task, lambda _: [f"Rejected task {task['task_id']}."])


def _list(args: Args) -> None:
    from remora.operations import tasks

    def view(found: list[TaskJson]) -> Iterator[Line]:
        for task in found:
            yield _heading(task)
            yield from _indented(task["error"] or "")

    found = tasks.list_tasks(project_of(args))
    output.show(args.json, found, view)
    if not found and not args.json:
        output.note("No tasks. `remora task new DESCRIPTION` starts one.")


def _show(args: Args) -> None:
    from remora.operations import tasks

    task = tasks.show(project_of(args), args.id)
    output.show(args.json, task, lambda _: [*_view(task, whole=True), *_section("Stopped", task["error"] or "")])
    _say_what_is_next(args, task)


def _attend(args: Args, task: ShownTask) -> None:
    """Show where a task stands. On a terminal, ask for what it awaits, and go on."""
    from remora.operations import tasks

    can_ask = not args.json and all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))
    task_id = task["task_id"]
    if task["error"]:
        output.show(args.json, task, lambda _: [_heading(task)])
        raise RemoraError(f"Task {task_id} stopped. {task['error']}\n{_NEXT['failed'].format(task_id)}")
    output.show(args.json, task, _view)
    while can_ask and task["questions"] and (said := _typed(task["questions"][0], "Answer, or Enter to stop here: ")):
        task = tasks.answer(project_of(args), task_id, [said], output.note)
        if not task["questions"]:
            return _attend(args, task)
    is_planned = task["status"] == "awaiting-approval"
    if can_ask and is_planned and _typed("", "Run this plan? [y/N] ").lower() in ("y", "yes"):
        return _attend(args, tasks.approve(project_of(args), task_id, output.note))
    return _say_what_is_next(args, task)


def _typed(question: str, prompt: str) -> str:
    output.note("", *question.splitlines())
    print(prompt, end="", file=sys.stderr, flush=True)
    return sys.stdin.buffer.readline().decode(sys.stdin.encoding, "replace").strip()


def _say_what_is_next(args: Args, task: ShownTask) -> None:
    if args.json or task["status"] not in _NEXT:
        return
    hint = "{1} `remora task reject {0}` closes it." if task["obstacle"] else _NEXT[task["status"]]
    output.note("", hint.format(task["task_id"], task["obstacle"]))


def _heading(task: TaskJson) -> Line:
    progress = f"{task['steps_done']}/{task['steps_total']}  " if task["steps_total"] else ""
    status = "paused" if task["paused"] else "out-of-budget" if task["out_of_budget"] else task["status"]
    return [
        ("bold", task["task_id"]),
        "  ",
        (_STYLES.get(status, "yellow"), status),
        "  ",
        progress,
        shortened(" ".join(task["description"].split()), 100),
    ]


def _view(task: ShownTask, whole: bool = False) -> Iterator[Line]:
    yield _heading(task)
    if whole or task["phase"] != "complete":
        yield from _section("Specification", task["spec"])
        yield from _section("Clarifications", "\n".join(task["clarifications"]))
        yield from _section("Questions", "\n".join(f"{n}. {each}" for n, each in enumerate(task["questions"], 1)))
        yield from _section("Plan", task["plan"])
        yield from _section("Data model", task["data_model"])
        yield from _section("Contracts", "\n".join(f"{name}: {each}" for name, each in task["contracts"].items()))
    if task["steps"]:
        yield ""
        yield [("bold", "Steps")]
    for step in task["steps"]:
        after = f"  after {', '.join(step['depends_on'])}" if step["depends_on"] else ""
        state = "" if not step["done"] else "  done" if step["proposal_id"] else "  proposed nothing"
        yield [f"  {step['id']}. {step['fqn']}", ("dim", after), ("green" if step["proposal_id"] else "yellow", state)]
        yield from _indented(step["instruction"], 5)
        for guard in step["guards"]:
            yield ["     ", ("yellow", f"guarded: {shortened(' '.join(guard.split()), 200)}")]
        if step["reply"] and not step["proposal_id"]:
            yield from _indented(f"It said: {step['reply']}", 5)
    for proposal in task["proposals"]:
        yield ""
        yield [("bold", proposal["fqn"]), ("dim", f"  {proposal['proposal_id']} {proposal['status']}")]
        for line in proposal["diff"].removesuffix("\n").split("\n"):
            yield [(_DIFF_STYLES.get(line[:1], ""), line.removesuffix("\r").expandtabs(4))]


def _section(title: str, body: str) -> Iterator[Line]:
    if body:
        yield ""
        yield [("bold", title)]
        yield from _indented(body)


def _indented(body: str, width: int = 2) -> Iterator[Line]:
    return (" " * width + line.expandtabs(4) for line in body.splitlines())
