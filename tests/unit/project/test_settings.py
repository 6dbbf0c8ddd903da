import os
from pathlib import Path

import pytest

from remora.base.errors import RemoraError
from remora.project.settings import Settings, load_settings
from remora.project.settings_files import settings_files


@pytest.fixture
def load(tmp_path):
    def load(own=None, pyproject=None, user=None):
        for path, content in zip(settings_files(tmp_path), (own, pyproject, user), strict=True):
            if content is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_settings(tmp_path)

    return load


def test_defaults(load):
    assert load() == Settings()


def test_each_source_overrides_the_weaker_ones_key_by_key(load, monkeypatch):
    monkeypatch.setenv("REMORA_EXCLUDE", "env, two words")
    monkeypatch.setenv("REMORA_INCLUDE", "")
    assert load(
        own='exclude = ["own"]\ninclude = ["own"]',
        pyproject='[tool.remora]\ninclude = ["pyproject"]\nevent_retention = 2',
        user="event_retention = 1\npoll = true",
    ) == Settings(include=("own",), exclude=("env", "two words"), event_retention=2, poll=True)


def test_variables_are_converted(load, monkeypatch):
    monkeypatch.setenv("REMORA_POLL", "No")
    monkeypatch.setenv("REMORA_EVENT_RETENTION", "7")
    monkeypatch.setenv("REMORA_STATE_DIR", "~/state")
    assert load(own="poll = true") == Settings(event_retention=7, state_dir=Path.home() / "state")


@pytest.mark.parametrize("name", ["REMORA_POLL", "REMORA_EVENT_RETENTION", "REMORA_EXCLUDE"])
def test_a_bad_variable_is_named(load, monkeypatch, name):
    monkeypatch.setenv(name, "../maybe")
    with pytest.raises(RemoraError, match=f"{name} must be .*maybe"):
        load()


@pytest.mark.parametrize("source", [{"own": 'state_dir = "/x"'}, {"pyproject": 'tool.remora.state_dir = "/x"'}])
def test_a_project_cannot_choose_the_state_folder(load, source):
    assert load(**source) == Settings(withheld=("state_dir",))


def test_the_users_state_folder_has_room_for_each_project(load, tmp_path):
    one, other = load(user='state_dir = "/state"').state_dir, load_settings(tmp_path / "other").state_dir
    assert one != other
    assert one.parent == other.parent == Path("/state")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"own": "exlude = []"}, r"remora\.toml: unknown setting 'exlude'\. Did you mean 'exclude'"),
        ({"user": "event-retention = 1"}, r"config\.toml: .*Did you mean 'event_retention'"),
        ({"pyproject": "[tool.remora]\nPOLL = true"}, r"pyproject\.toml \[tool\.remora\]: .*Did you mean 'poll'"),
        ({"own": '"\\u001b[2J" = 1'}, r"'\\x1b\[2J'\. The settings are include"),
        ({"own": "[tool.remora]\npoll = true"}, "remove the table header"),
        ({"own": 'exclude = "build"'}, r"remora\.toml: 'exclude' must be a list"),
        ({"own": "exclude = [1]"}, "'exclude' must be a list"),
        ({"own": 'exclude = ["!a"]'}, 'without "!"'),
        ({"own": 'include = ["../a"]'}, "inside the project"),
        ({"own": "poll = 1"}, "'poll' must be true or false"),
        ({"own": "event_retention = true"}, "whole number"),
        ({"own": "event_retention = 0"}, "1 or more"),
        ({"user": 'state_dir = "\\u0000"'}, "must be a path"),
        ({"own": "\npoll = tru"}, r"remora\.toml is not valid TOML.*line 2"),
        ({"own": "exclude = " + "[" * 5000}, "not valid TOML"),
        ({"own": b'exclude = ["\xe9"]'}, "Save the file as UTF-8"),
        ({"own": b"#" * (2**20 + 1)}, "limit of 1 MiB"),
        ({"pyproject": "[tool.remora]\npoll ="}, r"pyproject\.toml is not valid TOML"),
        ({"pyproject": "[tool]\nremora = 1"}, "must be a table"),
    ],
)
def test_a_fault_names_its_file_key_and_remedy(load, source, message):
    with pytest.raises(RemoraError, match=message):
        load(**source)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_work_however_they_were_saved(load, encoding, newline):
    own = f'# é{newline}exclude = ["é"]{newline}'.encode(encoding)
    pyproject = f"[tool.remora]{newline}poll = true".encode(encoding)
    assert load(own, pyproject) == Settings(exclude=("é",), poll=True)


def test_a_comment_in_another_encoding_does_no_harm(load):
    assert load('# café\nexclude = ["a"]'.encode("latin-1")) == Settings(exclude=("a",))


@pytest.mark.parametrize(
    "content", ["[project\n", b"\xff\xfe\xfd", '<<<<<<< HEAD\ndev = ["remora-swarm"]', 'tool = "remora"']
)
def test_other_tools_faults_in_pyproject_are_not_remoras(load, content):
    assert load(pyproject=content) == Settings()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs FIFOs")
def test_a_fifo_is_not_waited_for(load, tmp_path):
    os.mkfifo(tmp_path / "remora.toml")
    with pytest.raises(RemoraError, match="not a regular file"):
        load()
