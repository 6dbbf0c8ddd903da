import sqlite3

import pytest

from remora.base.errors import RemoraError
from remora.operations.doctor import doctor


def faults(repo):
    return {each["check"]: each["message"] for each in doctor(repo.root) if not each["ok"]}


def test_an_old_sqlite_is_named(repo, monkeypatch):
    assert faults(repo) == {}
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(RemoraError, match=r"SQLite 3\.35 or later.*has 3\.34\.1"):
        repo.apply()
    assert "3.34.1" in faults(repo)["sqlite"]


def test_a_repository_that_git_refuses_is_named(repo, monkeypatch):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert "dubious ownership" in faults(repo)["git"]
