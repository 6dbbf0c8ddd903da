"""A task's state: its validators, its file and its versions."""

import json
from datetime import UTC, datetime
from pathlib import PurePosixPath

import pytest

from remora.base.errors import RemoraError
from remora.tasks import checkpoints, prompts
from remora.tasks.checkpoints import load_checkpoint, save_checkpoint
from remora.tasks.state import TaskState
from remora.tasks.validation import TaskModel, new_state, transition_state
from remora.turns.messages import MAX_TEXT

STEPS = [{"id": n, "agent_id": n * 16, "fqn": f"a.py::f{n}", "instruction": "Do."} for n in "12"]
V1 = {
    "schema_version": "1.0.0",
    "phase": "implement",
    "constitution": "Be kind.",
    "governance_passes": True,
    "feature_description": "Währung 💶",
    "spec": "Prices have a currency.",
    "clarifications": ["Euros"],
    "plan": "Add it.",
    "data_model": "Money",
    "contracts": {"price": {"takes": ["amount", 2, None]}},
    "tasks": STEPS,
    "completed_tasks": ["1"],
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "001-test.json"


def test_the_dict_and_the_model_have_the_same_fields():
    assert list(TaskState.__annotations__) == list(TaskModel.model_fields)


def test_checkpoint_roundtrip(path):
    state = new_state(constitution="...", governance_passes=True, phase="specify")
    save_checkpoint(state, path)
    loaded = load_checkpoint(path)
    assert type(loaded) is dict and loaded == state
    with pytest.raises(ValueError, match="needs spec"):
        TaskModel(**{**loaded, "phase": "plan"})


def test_a_full_state_survives_as_readable_json(path):
    results = {"1": {"reply": "Done.", "proposal_id": "ab"}}
    state = new_state(**V1, created_at=datetime.now(UTC), results=results, research="- a.py", error="Stopped.")
    save_checkpoint(state, path)
    assert load_checkpoint(path) == state
    assert '\n  "feature_description": "Währung 💶",' in path.read_text(encoding="utf-8")
    assert list(path.parent.iterdir()) == [path]


def test_contracts_of_any_type_are_stored(path):
    save_checkpoint(new_state(contracts={"a": ({"b": PurePosixPath("x/y"), 3: [int]}, 1.5, True)}), path)
    assert load_checkpoint(path)["contracts"] == {"a": [{"b": "x/y", "3": ["<class 'int'>"]}, 1.5, True]}


@pytest.mark.parametrize(
    ("phase", "updates", "fault"),
    [
        ("specify", {"constitution": " "}, "needs constitution"),
        ("specify", {"governance_passes": False}, "needs governance_passes"),
        ("plan", {"spec": ""}, "needs spec"),
        ("plan", {"feature_description": ""}, "needs feature_description"),
        ("plan", {"unknowns": ["Which?"]}, "no unknowns"),
        ("implement", {"plan": ""}, "needs plan"),
        ("implement", {"data_model": ""}, "needs data_model"),
        ("implement", {"constitution": ""}, "needs constitution"),
        ("implement", {"outcome": "accepted"}, "only a complete"),
        ("complete", {}, "all tasks completed"),
        ("init", {"clarifications": ["Euros", " "]}, "none may be empty"),
        ("init", {"completed_tasks": ["9"]}, "9 is not among"),
        ("init", {"tasks": STEPS[:1] * 2}, "same id"),
        ("init", {"parallel_batches": [["1"]]}, "every step once"),
        ("init", {"parallel_batches": [["1", "2"]]}, "later batch"),
        ("init", {"task_dependencies": {"2": ["9"]}}, "later batch"),
        ("done", {}, "phase"),
    ],
)
def test_an_invalid_state_is_neither_reached_nor_saved(path, phase, updates, fault):
    state = new_state(**V1)
    save_checkpoint(state, path)
    with pytest.raises(ValueError, match=fault):
        transition_state(state, phase, updates)
    with pytest.raises(ValueError, match=fault):
        save_checkpoint({**state, **updates, "phase": phase}, path)
    assert load_checkpoint(path) == state


def test_a_transition_makes_a_new_state():
    state = new_state(**V1)
    assert transition_state(state, "complete", {"completed_tasks": ["2", "1"]})["phase"] == "complete"
    assert state == new_state(**V1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_version_1_migrates(path, encoding):
    path.write_text(json.dumps(V1), encoding=encoding)
    state = load_checkpoint(path)
    assert {key: state[key] for key in V1} == V1 | {"schema_version": "2.0.0"}
    assert (state["research"], state["unknowns"]) == ("", [])
    assert (state["task_dependencies"], state["parallel_batches"]) == ({"2": ["1"]}, [["1"], ["2"]])


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (json.dumps({"schema_version": "10.0.0", "novel": 1}), "version 10.0.0.*Upgrade"),
        (json.dumps(V1 | {"schema_version": ["x"]}), "not a known version"),
        (json.dumps(V1)[:90], "Invalid JSON"),
        (json.dumps(V1 | {"spec": ""}), "needs spec"),
        (json.dumps(V1 | {"tasks": 3}), "list of steps"),
        (json.dumps(V1 | {"pahse": "plan"}), "pahse"),
        ("[]", "not a valid checkpoint"),
        ("", "not a valid checkpoint"),
    ],
)
def test_a_newer_or_garbled_checkpoint_is_refused_and_left(path, content, fault):
    path.write_text(content)
    with pytest.raises(RemoraError, match=fault):
        load_checkpoint(path)
    assert path.read_text() == content


def test_names_are_safe_and_numbers_are_not_reused(tmp_path):
    def create(description, used=()):
        return checkpoints.create(tmp_path, new_state(feature_description=description), used)

    assert create("Add a ../Currency!").name == "001-add-a-currency.json"
    assert create("通貨", ["007"]).name == "008-task.json"
    for name in ("8", "008", "008-task", "008-task.json"):
        assert checkpoints.find(tmp_path, name).name == "008-task.json"
    with pytest.raises(RemoraError, match="no task"):
        checkpoints.find(tmp_path, "")


@pytest.mark.parametrize("count", [1, 40])
def test_a_brief_fits_one_message_and_keeps_every_signature(count):
    state = new_state(**V1 | {"spec": "s" * 12_000})
    earlier = {f"a.py::g{n}": f"def g{n}(currency):\n" + "    pass\n" * 3000 for n in range(count)}
    brief = prompts.brief(STEPS[0], "c" * 8000, prompts.background(state), earlier)
    assert len(brief) <= MAX_TEXT and "c" * 8000 in brief and "Add it." in brief
    assert all(f"def g{n}(currency)" in brief for n in range(count))
