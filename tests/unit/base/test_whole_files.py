import os
import stat

import pytest

from remora.base.whole_files import write_whole

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs modes and links")


@pytest.mark.parametrize(("given", "expected"), [(None, 0o640), (0o600, 0o600)])
def test_a_file_keeps_its_mode_unless_one_is_given(tmp_path, given, expected):
    (path := tmp_path / "file").write_bytes(b"old")
    path.chmod(0o640)
    write_whole(path, tmp_path / "draft", b"new", mode=given)
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"new", expected)
    assert os.listdir(tmp_path) == ["file"]


def test_a_link_in_the_place_of_the_draft_is_not_followed(tmp_path):
    (other := tmp_path / "other").write_bytes(b"other")
    (tmp_path / "draft").symlink_to(other)
    write_whole(tmp_path / "file", tmp_path / "draft", b"new")
    assert (other.read_bytes(), (tmp_path / "file").read_bytes()) == (b"other", b"new")


def test_a_failure_leaves_no_draft(tmp_path):
    (tmp_path / "folder").mkdir()
    with pytest.raises(IsADirectoryError):
        write_whole(tmp_path / "folder", tmp_path / "draft", b"new")
    assert os.listdir(tmp_path) == ["folder"]


@pytest.mark.parametrize("mode", [None, 0o600])
def test_a_disk_that_refuses_to_change_modes_is_still_written(tmp_path, monkeypatch, mode):
    def refuse(*_):
        raise PermissionError

    (path := tmp_path / "file").write_bytes(b"old")
    monkeypatch.setattr(type(path), "chmod", refuse)
    write_whole(path, tmp_path / "draft", b"new", mode=mode)
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"new", 0o600)
