"""Taking the turn of a role that runs a command or a Python handler."""

import json
import os
import sys
import tempfile
import time
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache, partial

import anyio

from remora import languages
from remora.base.clock import clock_offset
from remora.base.errors import RemoraError
from remora.links.gaps import INDIRECT_TESTS
from remora.project import Project, processes, trust
from remora.runs.running import test_command
from remora.turns.effects import Effects
from remora.turns.roles import PLACEHOLDER, Role
from remora.turns.snapshot import AgentView, Snapshot

_MAX_SHOWN_LINES = 30
_MAX_SHOWN_CHARACTERS = 3000
_MAX_GIST_LINES = 8
_MAX_GIST_CHARACTERS = 600
_MAX_ANSWER_BYTES = 2**25
_MAX_TEST_CHARACTERS = 24_000
"""Windows allows a command line of 32,767."""
NOT_TESTED = "This code is not tested: no test ran."
PARTIAL = f"The list of tests is partial. {INDIRECT_TESTS} `remora test` records them."


async def run_local(project: Project, role: Role, snapshot: Snapshot) -> Effects:
    try:
        survey = trust.survey(project.root)
        if not _is_allowed(project, role, survey):
            return Effects(error=f"The role {role.name} is not trusted as it now stands. Run `remora trust`.")
        if role.lacks(snapshot.agent):
            return Effects()
        seconds = role.timeout or project.settings.turn_seconds
        if role.python:
            return await _run_handler(project, role.python, survey, snapshot, seconds)
        return await _run_command(project, role, snapshot, seconds)
    except RemoraError as error:
        return Effects(error=str(error), is_final=True)
    except OSError as error:
        return Effects(error=f"Cannot run the role {role.name}: {error}.")


def _is_allowed(project: Project, role: Role, survey: trust.Survey) -> bool:
    """Whether the role may run. It was trusted as loaded, so later edits to roles' own files do not stop it."""
    if role.trusted_as is None or role.trusted_as != trust.granted(project.root):
        return False
    changed = {name for name, _ in survey.digests.items() ^ role.trusted_as.items()}
    return all(name.startswith(f"{trust.ROLES}/") and name.endswith(".toml") for name in changed)


def _arguments(project: Project, template: tuple[str, ...], agent: AgentView) -> list[str]:
    values = {
        "file": agent.file_path,
        "fqn": agent.fqn,
        "name": agent.name,
        "line": str(agent.start_line),
        "agent_id": agent.agent_id,
    }
    argv = []
    for word in template:
        if word == "{test_command}":
            argv += test_command(project)
        elif word == "{tests}":
            tests = agent.test_ids
            if sum(len(test) + 3 for test in tests) > _MAX_TEST_CHARACTERS:
                tests = list(dict.fromkeys(map(languages.of(agent.file_path).testing.file_of, tests)))
            argv += map(_not_an_option, tests)
        else:
            filled = PLACEHOLDER.sub(lambda found: values[found[1]], word)
            argv.append(_not_an_option(filled) if PLACEHOLDER.match(word) else filled)
    return argv


def _not_an_option(value: str) -> str:
    """Only a path can start like an option, or like `@file`, which many programs read more arguments from."""
    return f"./{value}" if value.startswith(("-", "+", "@")) else value


@dataclass
class _Run:
    lock: anyio.Lock = field(default_factory=anyio.Lock)
    began: float = 0
    offset: float = 0
    finished: processes.Finished | None = None


@lru_cache(32)
def _last_run(*root_and_argv: str) -> _Run:
    """The agents of one edit often share their tests. A run that began after the edit answers for them all."""
    return _Run()


def _latest_cause(snapshot: Snapshot) -> float:
    times = [datetime.fromisoformat(event["time"]).timestamp() for event in snapshot.events if "time" in event]
    return max(times, default=time.time()) + 0.001  # An event's time is cut to the millisecond.


async def _run_command(project: Project, role: Role, snapshot: Snapshot, seconds: float) -> Effects:
    argv = _arguments(project, role.run or (), snapshot.agent)
    started = time.time()
    run = partial(processes.run, argv, cwd=project.root, env=processes.environment(project), seconds=seconds)
    is_test_run = not {"{tests}", "{test_command}"}.isdisjoint(role.run or ())
    last = _last_run(str(project.root), *argv) if is_test_run else _Run()
    async with last.lock:
        # Once the clock has been set back, a run from before an edit would seem to come after it.
        began = last.began + min(0, round(clock_offset() - last.offset))
        if last.finished is None or last.finished.status is None or began <= _latest_cause(snapshot):
            last.finished, last.began, last.offset = None, time.time(), clock_offset()
            last.finished = await run()
        status, output = last.finished
    shown = _ending(project, output)
    name = "pytest" if argv[1:3] == ["-m", "pytest"] else os.path.basename(argv[0])
    outcome = "ran out of time" if status is None else _ended(status)
    effects = Effects()
    effects.tool_calls.append(
        {"name": "run", "arguments": argv, "result": outcome, "started_at": started, "completed_at": time.time()}
    )
    if status is None:
        effects.error = _timed_out(f"`{name}`", seconds, shown)
        return effects
    remarks = [NOT_TESTED] if is_test_run and languages.test_runner().ran_nothing(status, output) else []
    remarks += [PARTIAL] if role.runs_tests and not snapshot.agent.has_all_tests else []
    # The remarks come first, since a log shows only the start of a reply.
    effects.reply = "\n".join([*remarks, shown]).strip()
    if status:
        effects.findings.append({"message": f"{name} {outcome}: {_gist(shown) or 'no output'}", "line": None})
    return effects


def _gist(output: str) -> str:
    """A finding is one line: the tests that the runner lists as failed, or else the last lines."""
    failed = languages.test_runner().failures(output)
    lines = failed or [line.strip() for line in output.splitlines() if line.strip()]
    text = " | ".join(lines[-_MAX_GIST_LINES:])
    return text if len(text) <= _MAX_GIST_CHARACTERS else f"...{text[-_MAX_GIST_CHARACTERS:]}"


async def _run_handler(
    project: Project, handler: str, survey: trust.Survey, snapshot: Snapshot, seconds: float
) -> Effects:
    path, _, function = handler.rpartition(":")
    # Latin-1 carries any bytes through JSON, and leaves it to Python to read the file's own encoding.
    code = {name: content.decode("latin-1") for name, content in survey.files.items() if name.endswith(".py")}
    request = json.dumps({"path": path, "function": function, "code": code, "snapshot": snapshot.to_json()}).encode()
    with tempfile.TemporaryFile(buffering=0) as exchange:
        exchange.write(request)
        exchange.seek(0)
        status, output = await processes.run(
            [sys.executable, "-P", "-u", "-m", "remora.turns.handler_host"],
            cwd=project.root,
            env=processes.environment(project) | {"PYTHONIOENCODING": "utf-8:backslashreplace"},
            seconds=seconds,
            stdin=exchange,
        )
        exchange.seek(0)
        answer = exchange.read(_MAX_ANSWER_BYTES)
    printed = _ending(project, output)
    if status is None:
        return Effects(error=_timed_out("The handler", seconds, printed))
    try:
        effects = Effects(**json.loads(processes.without_keys(project, answer.decode())))
    except (ValueError, TypeError):
        return Effects(error=f"The handler's process {_ended(status)} before it returned.\n{printed}".strip())
    effects.reply = printed
    return effects


def _ended(status: int) -> str:
    return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"


def _timed_out(subject: str, seconds: float, shown: str) -> str:
    return f"{subject} timed out after {seconds:g} s. Raise `timeout` in the role if it needs longer.\n{shown}".strip()


def _ending(project: Project, output: str) -> str:
    lines = processes.without_keys(project, output).strip().split("\n")[-_MAX_SHOWN_LINES:]
    return "\n".join(lines)[-_MAX_SHOWN_CHARACTERS:]
