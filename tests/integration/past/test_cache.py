"""The past is a cache: the daemon fills it, and no answer depends on who did, or on whether it is there."""

import os
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from daemons import serving
from histories import SHIP, TOTAL, commit, told
from remora.daemon.past import read_history
from remora.operations.why import why
from remora.past import cache, filling
from support import wait_for


def progress(repo):
    return cache.progress(repo.project) or {"commits": -1, "read": 0}


def import_edits(repo, count):
    script = ""
    for number in range(count):
        text = TOTAL.replace("1000", str(number)) + SHIP
        script += f"commit refs/heads/main\ncommitter Test <t@example.invalid> {number + 1} +0000\ndata 4\nEdit\n"
        script += f"M 100644 inline a.py\ndata {len(text)}\n{text}\n"
    subprocess.run(["git", "fast-import", "--quiet"], cwd=repo.root, input=script.encode(), check=True)
    repo.git("reset", "-q", "--hard")


def test_the_daemon_reads_each_new_commit_and_tells_nobody(repo):
    commit(repo, "Add", {"a.py": TOTAL})
    with serving(repo) as daemon:
        daemon.wait_for(lambda: progress(repo) == {"commits": 1, "read": 1})
        repo.commit("Nothing")
        daemon.wait_for(lambda: progress(repo) == {"commits": 2, "read": 2})
        assert "2 of 2 commits read" in repo.run("status").stdout and daemon.events() == []
        cache.discard(repo.project)
        daemon.wait_for(lambda: progress(repo) == {"commits": 2, "read": 2})


@pytest.mark.anyio
async def test_the_setting_turns_that_off(repo):
    commit(repo, "Add", {"a.py": TOTAL, "remora.toml": "read_history = false\n"})
    await read_history(repo.project)
    assert cache.progress(repo.project) is None


def test_filling_ends_with_its_input_and_goes_on_from_there(repo):
    import_edits(repo, 1500)
    repo.apply()
    with subprocess.Popen(filling.command(repo.project), stdin=subprocess.PIPE) as process:
        wait_for(lambda: progress(repo)["commits"] > 0, 120)
        assert os.name != "posix" or process.poll() is not None or os.getpriority(os.PRIO_PROCESS, process.pid) == 19
    assert process.returncode == 0
    with subprocess.Popen(filling.command(repo.project), stdin=subprocess.PIPE) as process:
        wait_for(lambda: progress(repo)["read"], 120)
        process.kill()
    assert len(told(repo, "total")) == 1500
    fill(repo)
    assert progress(repo) == {"commits": 1500, "read": 1500}


def test_the_daemon_starts_again_if_the_cache_is_deleted_under_it(repo):
    import_edits(repo, 600)
    with serving(repo) as daemon:
        daemon.wait_for(lambda: progress(repo)["commits"] > 0)
        cache.path_of(repo.project).unlink()
        assert told(repo, "ship") == ["Edit: created"]
        wait_for(lambda: progress(repo) == {"commits": 600, "read": 600}, 180)


def test_a_checkout_during_a_question_spoils_nothing(repo):
    first = commit(repo, "Add", {"a.py": TOTAL})
    commit(repo, "Move", {"a.py": None, "b.py": TOTAL})
    commit(repo, "Edit", {"b.py": TOTAL.replace("1000", "5")})
    stages = []

    def intrude(stage, *_):
        stages.append(stage)
        if stages.count("Reading commits") == 1:
            repo.git("checkout", "-q", first)
            repo.run("search", "word")
            repo.git("checkout", "-q", "main")

    for answer in (why(repo.project, "total", draw=intrude), why(repo.project, "total")):
        assert [each["kinds"] for each in answer["commits"]] == [["edited"], ["moved"], ["created"]]


def fill(repo):
    with subprocess.Popen(filling.command(repo.project), stdin=subprocess.PIPE) as process:
        assert process.wait() == 0


@pytest.mark.parametrize("damage", [lambda data: b"junk" * 2000, lambda data: data[:5000], lambda data: b""])
def test_a_damaged_cache_is_made_anew(repo, damage):
    commit(repo, "Add", {"a.py": TOTAL})
    told(repo, "total")
    path = cache.path_of(repo.project)
    path.write_bytes(damage(path.read_bytes()))
    repo.run("status")
    assert told(repo, "total") == ["Add: created"]


def test_another_version_s_cache_is_made_anew(repo, monkeypatch):
    commit(repo, "Add", {"a.py": TOTAL})
    repo.apply()
    fill(repo)
    monkeypatch.setattr(cache, "_VERSION", 0)
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda _: told(repo, "total"), range(4))) == [["Add: created"]] * 4
    assert progress(repo)["read"] == 0


def test_a_question_without_time_is_pending_until_the_cache_has_its_answer(repo):
    commit(repo, "Add", {"a.py": TOTAL})
    assert why(repo.project, "total", seconds=0)["is_pending"]
    whole = why(repo.project, "total")
    assert why(repo.project, "total", seconds=0) == whole and not whole["is_pending"]


@pytest.mark.parametrize("seed", range(3))
def test_random_histories_are_told_truly_whoever_read_them(repo, seed):
    chance = random.Random(seed)
    code = [{"name": f"job{n}", "path": f"m{n % 3}.py", "step": 0, "commits": ["Add"]} for n in range(6)]

    def files():
        texts = {f"m{n}.py": f"MODULE = {n}\n" for n in range(3)}
        for n, each in enumerate(code):
            calls = "".join(f"    data = stage_{n}_{line}(data, 'mode {n} {line}')\n" for line in range(4))
            texts[each["path"]] += f"def {each['name']}(data):\n{calls}    return data + {each['step']}\n"
        return texts

    commit(repo, "Add", files())
    for number in range(1, 16):
        for n in chance.sample(range(6), 2):
            others = sorted({"m0.py", "m1.py", "m2.py"} - {code[n]["path"]})
            code[n].update([chance.choice([("name", f"job{n}_{number}"), ("path", others[0]), ("step", number)])])
            code[n]["commits"].insert(0, str(number))
        commit(repo, str(number), files())
    lazily = [why(repo.project, each["name"]) for each in code]
    assert [[c["subject"] for c in answer["commits"]] for answer in lazily] == [each["commits"] for each in code]
    cache.discard(repo.project)
    fill(repo)
    assert [why(repo.project, each["name"]) for each in code] == lazily
