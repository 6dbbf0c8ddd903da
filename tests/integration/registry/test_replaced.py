"""A registry that is deleted while it is open."""

import os
from contextlib import closing

from remora.registry.database import open_registry


def test_its_successor_has_a_log_of_its_own(repo):
    path = repo.project.registry_path
    with closing(open_registry(repo.project)), open(f"{path}-shm", "rb") as old_index:
        path.unlink()
        with closing(open_registry(repo.project)):
            assert not os.path.samestat(os.fstat(old_index.fileno()), os.stat(f"{path}-shm"))
