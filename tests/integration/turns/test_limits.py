"""The scheduler over a real registry, driven round by round. Each test supplies the effects of its turns."""

import sys
from contextlib import ExitStack
from dataclasses import replace

import anyio
import pytest

from models import HANG, call, scripted_model
from remora.daemon.live_config import LiveConfig
from remora.folders import agentfs
from remora.memory import findings, notes
from remora.operations import proposals, subscriptions, turns
from remora.project import trust
from remora.registry.tables import events, inbox, turn_queue
from remora.turns import budget, direct, execution, intake, landing, roles, scheduler
from remora.turns.effects import OUT_OF_BUDGET, Effects
from remora.turns.roles import Role

REVIEW = Role("review", ("**",), ("edited", "restored"), prompt="Review.")
LINT = Role("lint", ("**",), ("edited",), run=("true",))


def code(value=0, count=2):
    return "".join(
        f"def f{number}():\n    return {value if number == 0 or count > 2 else 0}\n" for number in range(count)
    )


class Swarm:
    def __init__(self, repo, held):
        self.repo = repo
        self._held = held

    def start(self, *roles, **settings):
        settings = {"model": "any", "quiet_seconds": 0} | settings
        self.project = replace(self.repo.project, settings=replace(self.repo.project.settings, **settings))
        self.db = self._held.enter_context(self.repo.registry())
        self.scheduler = scheduler.Scheduler(self.project, self.db, events.last_seq(self.db))
        self.scheduler.switch(self.project, {role.name: role for role in roles})

    def save(self, text, **options):
        self.repo.write("a.py", text)
        self.repo.apply(**options)

    def lease(self):
        self.scheduler.look()
        job = self.scheduler.advance()
        if job:
            self._held.enter_context(job.lease)
        return job

    def drain(self, answer=lambda job, snapshot: Effects()):
        """Take turns until none is left. Returns their snapshots."""
        taken = []
        while job := self.lease():
            taken.append(execution.prepare(self.project, self.db, job.turn))
            self.scheduler.settle(job, answer(job, taken[-1]))
            assert len(taken) < 100
        return taken

    def findings(self):
        return [each.message for each in findings.current(self.project, self.db)]


@pytest.fixture
def swarm(repo, monkeypatch):
    monkeypatch.setattr(scheduler, "_COOLDOWN_SECONDS", 0)
    monkeypatch.setattr(scheduler, "_BACKOFF_SECONDS", (0, 0))
    repo.write("a.py", code())
    repo.apply()
    with ExitStack() as held:
        yield Swarm(repo, held)


def finding(message):
    return lambda *_: Effects(findings=[{"message": message, "line": None}])


def test_a_backlog_starts_nothing_and_later_saves_coalesce(swarm):
    swarm.save(code(1))
    swarm.start(REVIEW)
    assert swarm.drain() == []
    swarm.save(code(2))
    swarm.save(code(3))
    (snapshot,) = swarm.drain()
    assert (snapshot.old_source, snapshot.agent.source) == ("def f0():\n    return 1\n", "def f0():\n    return 3\n")
    assert inbox.pending(swarm.db, snapshot.agent.agent_id) == []


def test_nothing_starts_within_the_quiet_spell_or_the_cooldown_but_a_users_message(swarm, monkeypatch):
    monkeypatch.setattr(scheduler, "_COOLDOWN_SECONDS", 1000)
    swarm.start(REVIEW, quiet_seconds=1000)
    swarm.save(code(1))
    assert swarm.drain() == []
    for _ in range(2):
        turns.send(swarm.project, "f1", "Hello")
        assert len(swarm.drain(lambda *_: Effects(messages=[{"to": "f1", "text": "Echo"}]))) == 1


@pytest.mark.parametrize(("count", "to", "expected"), [(2, "other", 8), (30, "everyone", 20)])
def test_agents_that_wake_each_other_come_to_rest(swarm, count, to, expected):
    def answer(job, snapshot):
        number = int(snapshot.agent.name[1:])
        others = [1 - number] if to == "other" else [(number * 7 + each) % count for each in range(count)]
        return Effects(messages=[{"to": f"f{other}", "text": "Wake up"} for other in others])

    swarm.save(code(0, count))
    swarm.start()
    turns.send(swarm.project, "f0", "Begin")
    assert len(swarm.drain(answer)) == expected
    assert turn_queue.select(swarm.db, "status = 'skipped' AND error LIKE '%at most%'")


def test_an_edit_of_everything_starts_a_bounded_number_of_turns(swarm, caplog, monkeypatch):
    monkeypatch.setattr(intake, "_ROWS_PER_ROUND", 30)
    swarm.save(code(0, 50))
    swarm.start(LINT)
    swarm.save(code(1, 50))
    assert swarm.drain() == []  # It has not read them all yet.
    assert len(swarm.drain()) == 20
    assert "30 more" in caplog.text
    statements = []
    swarm.db.set_trace_callback(statements.append)
    assert swarm.drain() == []
    assert statements == ["PRAGMA data_version"]


def test_a_stash_and_its_return_start_nothing(swarm, tmp_path):
    repo = swarm.repo
    repo.git("init", "-q")
    repo.commit()
    swarm.save(code(1))
    swarm.start(REVIEW)
    patch = tmp_path / "stash.patch"
    patch.write_text(repo.git("diff"))
    for command in (("checkout", "--", "."), ("apply", str(patch))):
        repo.git(*command)
        assert repo.apply().events
        assert swarm.drain() == []


def test_a_finding_follows_the_version_of_the_code_that_it_is_about(swarm):
    swarm.start(LINT)
    swarm.save(code(1))
    swarm.drain(finding("One is bad."))
    swarm.save(code(2))
    assert swarm.findings() == ["One is bad."]
    swarm.drain(finding("Two is bad."))
    assert swarm.findings() == ["Two is bad."]
    swarm.save(code(3))
    swarm.drain()
    assert swarm.findings() == []
    swarm.save(code(1))
    assert swarm.drain() == []
    assert swarm.findings() == ["One is bad."]
    swarm.save("def f1():\n    return 0\n")
    assert swarm.findings() == []


def test_an_accepted_edit_does_not_wake_its_author(swarm):
    swarm.start(REVIEW)
    swarm.save(code(1))
    swarm.drain(lambda *_: Effects(rewrite={"source": "def f0():\n    return 9\n", "reason": "Nine."}))
    proposals.accept(swarm.project, turn_queue.listed(swarm.db)[0]["proposal_id"])
    assert (swarm.repo.root / "a.py").read_text() == code(9)
    assert swarm.drain() == []


def test_a_failing_role_repeats_no_other_and_its_tokens_count(swarm):
    swarm.start(REVIEW, LINT)
    swarm.save(code(1))
    swarm.drain(lambda job, _: Effects(error="Down.", input_tokens=5) if job.role is REVIEW else Effects())
    shown = [(each["role"], each["status"], each["attempts"]) for each in turn_queue.listed(swarm.db, limit=9)]
    assert shown == [("review", "failed", 3), ("lint", "done", 1)]
    assert budget.spent(swarm.db) == 15


def test_parallel_turns_share_the_budget_and_commands_outlast_it(swarm):
    swarm.start(REVIEW, LINT, daily_tokens=1000)
    for name in ("f0", "f1"):
        turns.send(swarm.project, name, "Hello")
    job = swarm.lease()
    assert (job.turn.reserved_tokens, swarm.lease()) == (1000, None)
    execution.prepare(swarm.project, swarm.db, job.turn)
    swarm.scheduler.settle(job, Effects(input_tokens=1000))
    swarm.save(code(1))
    assert len(swarm.drain()) == 1
    shown = [(each["role"], each["status"]) for each in turn_queue.listed(swarm.db, limit=3)]
    assert shown == [(None, "queued"), ("review", "skipped"), ("lint", "done")]


@pytest.mark.parametrize(("error", "status"), [(OUT_OF_BUDGET, "queued"), ("The model declined.", "failed")])
def test_only_what_the_budget_cut_short_waits_for_tomorrow(swarm, error, status):
    swarm.start(daily_tokens=1000)
    turns.send(swarm.project, "f0", "Hello")
    swarm.drain(lambda job, snapshot: Effects(input_tokens=1000, error=error, is_final=True))
    assert [each["status"] for each in turn_queue.listed(swarm.db, limit=3)] == [status]


def test_a_subscription_brings_turns(swarm):
    subscriptions.add(swarm.repo.project, "f1", path_glob="a.py")
    swarm.start(replace(REVIEW, agents=("a.py::f1",)))
    swarm.save(code(1))
    assert [snapshot.agent.name for snapshot in swarm.drain()] == ["f1"]


def test_a_pause_outlasts_a_restart_and_a_message_outlasts_its_agents_absence(swarm):
    turns.send(swarm.repo.project, "f0", "Hello")
    turns.pause(swarm.repo.project)
    swarm.start()
    assert swarm.drain() == []
    swarm.save("def f1():\n    return 0\n")
    turns.resume(swarm.project)
    assert swarm.drain() == []
    swarm.save(code())
    assert [snapshot.events[0]["text"] for snapshot in swarm.drain()] == ["Hello"]


def test_files_are_completed_after_a_crash_and_a_second_landing_changes_nothing(swarm):
    swarm.start()
    turns.send(swarm.project, "f0", "Hello")
    job = swarm.lease()
    execution.prepare(swarm.project, swarm.db, job.turn)
    for _ in range(2):
        effects = Effects(notes=["Kept."], store={"n": 1}, messages=[{"to": "parent", "text": "Up"}])
        landing.land(swarm.project, swarm.db, job.turn, effects)
    job.lease.close()
    swarm.start()
    assert [len(snapshot.events) for snapshot in swarm.drain()] == [1]
    assert [note.text for note in notes.select(swarm.db)] == ["Kept."]
    assert agentfs.read_store(swarm.project.state_dir, job.turn.agent_id) == {"n": 1}


def test_a_direct_turn_with_a_key_runs_once(swarm):
    with scripted_model("First.") as model:
        swarm.start(model="scripted", base_url=model.url)
        agent_id = swarm.repo.ids()["a.py::f0"]
        first, second = (anyio.run(lambda: direct.take_turn(swarm.project, agent_id, "Go", key="k")) for _ in range(2))
    assert (first, first.reply, len(model.requests)) == (second, "First.", 1)


def test_agents_for_which_a_role_has_nothing_to_do_use_up_no_turns(swarm):
    documented = 'def last():\n    """Says."""\n    return {}\n'
    swarm.save(code(0, 30) + documented.format(0))
    swarm.start(replace(REVIEW, when="docstring"))
    swarm.save(code(1, 30))
    assert (swarm.drain(), swarm.scheduler.expects_model) == ([], False)
    swarm.save(code(1, 30) + documented.format(0))
    swarm.drain()
    swarm.save(code(2, 30) + documented.format(1))
    assert [each.agent.name for each in swarm.drain(finding("Untrue."))] == ["last"]
    swarm.save(code(2, 30) + "def last():\n    return 1\n")
    assert (swarm.drain(), swarm.findings()) == ([], [])


def test_a_message_that_no_role_has_a_use_for_goes_to_the_model(swarm):
    swarm.start(replace(LINT, on=("message",), when="docstring"))
    turns.send(swarm.project, "f0", "Hello")
    assert swarm.lease().role is None


def test_a_model_is_expected_within_the_quiet_spell(swarm):
    swarm.start(REVIEW, quiet_seconds=1000)
    swarm.save(code(1))
    assert (swarm.drain(), swarm.scheduler.expects_model) == ([], True)


def test_a_command_that_keeps_rewriting_its_agent_comes_to_rest(swarm, caplog):
    values = iter(range(2, 200))
    swarm.start(LINT)
    swarm.save(code(1))
    assert len(swarm.drain(lambda *_: swarm.save(code(next(values))) or Effects())) == intake.MAX_DEPTH
    assert "keeps rewriting" in caplog.text
    swarm.db.execute("UPDATE turns SET finished_at = finished_at - 1")  # A file's clock is coarse.
    swarm.save(code(-1))
    assert len(swarm.drain()) == 1


def test_a_turn_that_is_cut_off_pays_for_its_tokens(swarm):
    async def cut_off(job, snapshot):
        async with anyio.create_task_group() as group:
            group.start_soon(execution.execute, job.project, job.turn, None, snapshot, job.meter)
            while len(model.requests) < 2:
                await anyio.sleep(0.01)
            group.cancel_scope.cancel()

    with scripted_model(call("add_note", text="Lost."), HANG, usage=(9000, 0)) as model:
        swarm.start(model="scripted", base_url=model.url)
        turns.send(swarm.project, "f0", "Hello")
        job = swarm.lease()
        anyio.run(cut_off, job, execution.prepare(swarm.project, swarm.db, job.turn))
    swarm.scheduler.settle(job, None)
    assert budget.spent(swarm.db) == turn_queue.listed(swarm.db)[0]["tokens"] > 9000


def answered_here(job, snapshot):
    return anyio.run(execution.execute, job.project, job.turn, job.role, snapshot)


def test_a_roles_timeout_holds_for_a_model(swarm):
    with scripted_model(default=HANG) as model:
        swarm.start(replace(REVIEW, timeout=0.05), model="scripted", base_url=model.url)
        swarm.save(code(1))
        swarm.drain(answered_here)
    assert "within 0.05 s" in turn_queue.listed(swarm.db)[0]["error"]


def test_the_agents_of_one_edit_share_a_run_of_the_same_tests(swarm, tmp_path):
    log = tmp_path / "runs"
    swarm.save(code(0, 3))
    swarm.repo.write("swarm/roles/tests.toml", 'run = ["{test_command}"]')
    trust.grant(swarm.repo.root, trust.survey(swarm.repo.root))
    command = (sys.executable, "-c", "import sys; print(end='x', file=open(sys.argv[1], 'a')); exit('Bad')", str(log))
    swarm.start(*roles.load(swarm.repo.project).roles, test_command=command)
    for edits in (1, 2):
        swarm.save(code(edits, 3))
        swarm.drain(answered_here)
        assert (len(swarm.findings()), log.read_text()) == (3, "x" * edits)


def test_revoking_trust_stops_roles_even_while_the_settings_have_a_typo(repo):
    repo.write("swarm/roles/lint.toml", 'run = ["true"]')
    trust.grant(repo.root, trust.survey(repo.root))
    config = LiveConfig(repo.project)
    config.reload()
    repo.write("remora.toml", "exclud = []")
    assert not config.reload() and config.roles
    trust.revoke(repo.root)
    assert config.reload() and not config.roles
