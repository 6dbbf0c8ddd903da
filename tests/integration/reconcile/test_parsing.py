import os
import subprocess
import sys
import threading

import pytest

from remora.languages import parse
from remora.reconcile import parsing

ITEMS = [(f"m{i}.py", f"def f{i}(): return {i}\n#{'x' * 30_000}\n".encode()) for i in range(40)]
ITEMS.append(("broken.py", b"def f(:"))


def by_path(results):
    return sorted(results, key=lambda nodes: nodes[0].fqn)


EXPECTED = by_path(parse(*item) for item in ITEMS)


@pytest.fixture
def started(monkeypatch):
    """The real worker processes that a test starts, on two cores whatever the machine has."""
    processes = []

    class Recorded(subprocess.Popen):
        def __init__(self, *args, **options):
            super().__init__(*args, **options)
            processes.append(self)

    monkeypatch.setattr(subprocess, "Popen", Recorded)
    monkeypatch.setattr(parsing, "_cores", lambda: 2)
    yield processes
    assert all(process.returncode is not None for process in processes)
    assert not any(thread.name == "remora-parse" for thread in threading.enumerate())


def test_a_few_files_start_no_process(started):
    assert list(parsing.parse_many([])) == []
    assert list(parsing.parse_many(ITEMS[:3])) == [parse(*item) for item in ITEMS[:3]]
    assert started == []


def test_workers_do_the_work_and_import_nothing_from_the_project(started, tmp_path, monkeypatch):
    for name in "ast", "pickle", "remora", "sitecustomize":
        (tmp_path / f"{name}.py").write_text("open('imported', 'w')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.delattr(parsing, "parse")
    assert by_path(parsing.parse_many(ITEMS)) == EXPECTED
    assert len(started) == 2
    assert not (tmp_path / "imported").exists()


def test_a_crash_costs_one_file(started, monkeypatch):
    crash = (
        "import os, remora.languages as s; real = s.parse; "
        "s.parse = lambda path, data: os._exit(9) if path in ('m4.py', 'm5.py', 'm39.py') else real(path, data); "
    )
    monkeypatch.setattr(parsing, "_START", parsing._START.replace("from remora", crash + "from remora"))
    found = by_path(parsing.parse_many(ITEMS))
    lost = [nodes[0] for nodes, wanted in zip(found, EXPECTED, strict=True) if nodes != wanted]
    assert [node.fqn for node in lost] == ["m39.py", "m4.py", "m5.py"]
    assert all("crashed" in node.error for node in lost)


@pytest.mark.parametrize("fault", ["no interpreter", "exits at once"])
def test_files_are_parsed_even_if_no_worker_starts(started, monkeypatch, tmp_path, fault):
    if fault == "no interpreter":
        monkeypatch.setattr(sys, "executable", str(tmp_path / "gone"))
    else:
        monkeypatch.setattr(parsing, "_START", "raise SystemExit(1)")
    assert by_path(parsing.parse_many(ITEMS)) == EXPECTED


def test_closing_early_leaves_no_child(started):
    results = parsing.parse_many(ITEMS * 50)
    assert next(results) in EXPECTED
    results.close()
    assert started
    assert all(process.returncode is not None for process in started)


def test_a_script_without_a_main_guard_runs_once(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from remora.reconcile.parsing import parse_many\n"
        "print(len(list(parse_many([(f'{i}.py', b'#' * 99_999) for i in range(20)]))))\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("20\n", "")


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_a_worker_ignores_ctrl_c_and_ends_with_its_input():
    command = [sys.executable, "-P", "-c", "from remora.reconcile.parse_worker import main; main()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as worker:
        assert worker.stdout.read(1)
        worker.send_signal(2)
        assert worker.communicate()[1] == b""
    assert worker.returncode == 0
