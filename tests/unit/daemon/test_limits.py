from pathlib import Path

import pytest

from remora.daemon.limits import remote_mount, watch_limit

MOUNTS = rb"""overlay / overlay rw 0 0
server:/export /home nfs4 rw 0 0
/dev/sda1 /home/local ext4 rw 0 0
host /mnt/my\040code 9p rw 0 0
/dev/sdb1 /work ext4 rw 0 0
grpcfuse /work fuse.grpcfuse rw 0 0
/dev/sdc1 /media/disk fuseblk rw 0 0
fuse-overlayfs /rootless fuse.fuse-overlayfs rw 0 0
"""


@pytest.mark.parametrize(
    ("root", "kind"),
    [
        ("/src", None),
        ("/home/me/src", "nfs4"),
        ("/homely", None),
        ("/home/local/src", None),
        ("/mnt/my code", "9p"),
        ("/work/src", "fuse.grpcfuse"),
        ("/media/disk", None),
        ("/rootless/src", None),
    ],
)
def test_the_nearest_and_latest_mount_decides(tmp_path, root, kind):
    (tmp_path / "mounts").write_bytes(MOUNTS)
    assert remote_mount(Path(root), tmp_path / "mounts") == kind


def test_a_system_without_a_mount_table_is_local(tmp_path):
    assert remote_mount(tmp_path, tmp_path / "missing") is None


def test_the_watch_limit_is_known_where_there_is_one():
    assert bool(watch_limit()) == Path("/proc/sys/fs/inotify").exists()
