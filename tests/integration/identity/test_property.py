"""Every id follows its code through random refactorings. IDENTITY_SEEDS=200 tries more of them."""

import os

import pytest

from refactorings import REFACTORINGS, Codebase


@pytest.mark.parametrize("seed", range(int(os.environ.get("IDENTITY_SEEDS", "6"))))
def test_every_id_follows_its_code(repo, seed):
    code = Codebase(repo.root, seed)
    repo.commit()
    id_of = {}

    def check():
        ids, story = repo.ids(), "\n".join(code.log)
        assert ids.keys() == code.truth.keys(), story
        used = set(id_of.values())
        faults = []
        for fqn, mark in code.truth.items():
            if mark not in id_of and ids[fqn] in used:
                faults.append(f"{fqn} is new, but has a used id")
            if id_of.setdefault(mark, ids[fqn]) != ids[fqn]:
                faults.append(f"{fqn} has {'the id of another' if ids[fqn] in used else 'a new id'}")
        assert not faults, story

    repo.apply()
    check()
    for paths in code.saves():
        # The daemon passes over the paths that changed, and `apply` over all.
        assert not repo.apply(paths=paths if seed % 2 else None).failed
        check()
    assert len(code.log) > len(REFACTORINGS) * 2 / 3, "too few refactorings found a subject"
    assert repo.apply().actions == []
