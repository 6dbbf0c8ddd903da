import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from remora.base.errors import RemoraError
from remora.base.sqlite import transaction
from remora.memory import notes
from remora.registry.tables import agents, memories
from remora.turns.snapshot import Snapshot
from remora.turns.views import LocalSurroundings, snapshot_of
from support import Repo

CART = "class Cart:\n    def total(self):\n        return price(1)\n\n\ndef price(n):\n    return n * 2\n"


@pytest.fixture
def shop(repo):
    repo.write("shop.py", CART)
    repo.write("test_shop.py", "from shop import price\n\n\ndef test_price():\n    assert price(1) == 2\n")
    repo.write("docs/guide.md", b"\xef\xbb\xbfone\r\ntwo\r\n")
    repo.commit()
    repo.apply()
    return repo


def test_a_snapshot_holds_what_the_agent_knows_and_survives_json(shop):
    ids = shop.ids()
    with shop.registry() as db:
        total = agents.get_agent(db, ids["shop.py::Cart.total"])
        notes.add(shop.project, db, total, "One item only.")
        notes.add(shop.project, db, agents.get_agent(db, ids["shop.py::Cart"]), "Audited.", kind="guard")
        with transaction(db):
            memories.add_chat(db, total.agent_id, [{"role": "user", "content": "Hello"}])
    shop.write("shop.py", CART.replace("price(1)", "price(1, 2)"))
    shop.apply()
    with shop.registry() as db, transaction(db):
        snapshot = snapshot_of(shop.project, db, agents.get_agent(db, total.agent_id), [{"type": "X"}], "old")

    view = snapshot.agent
    assert view.source == "    def total(self):\n        return price(1, 2)\n"
    assert (view.parent, view.links["callees"]) == ("shop.py::Cart", ["shop.py::price"])
    assert [(note.kind, note.stale) for note in view.notes] == [("note", True), ("guard", True)]
    assert len(view.findings) == 1 and "price" in view.findings[0]
    assert snapshot.chat_history == [{"role": "user", "content": "Hello"}]
    assert Snapshot.from_json(json.loads(json.dumps(snapshot.to_json()))) == snapshot


def test_looking_up_works_from_any_thread_and_finds_only_living_code(shop):
    around = LocalSurroundings(shop.project)
    with ThreadPoolExecutor() as pool:
        price, file, test = pool.map(around.look_up, ["price", "shop.py", "test_price"])
    assert price.test_ids == test.test_ids == ["test_shop.py::test_price"]
    assert file.children == ["shop.py::Cart", "shop.py::price"]
    shop.write("test_shop.py", "x = 1\n")
    shop.apply()
    with pytest.raises(RemoraError, match="has been removed"):
        around.look_up("test_price")


def test_tracked_files_are_read_however_they_were_saved(shop):
    shop.write("new.py", "# coding: latin-1\nname = 'é'\n".encode("latin-1"))
    shop.apply()
    around = LocalSurroundings(shop.project)
    assert around.read_file("./docs//guide.md") == "one\ntwo\n"
    assert "'é'" in around.read_file("new.py")


def test_nothing_else_is_read(shop):
    outside = shop.root.parent / "outside"
    outside.mkdir()
    (outside / "guide.md").write_text("secret")
    for name in (".env", "committed.env", "gone.txt"):
        shop.write(name, "secret")
    shop.write("logo.png", b"\x89PNG\0")
    shop.write("huge.txt", b"x" * (2**20 + 1))
    (shop.root / "link.txt").symlink_to(".env")
    shop.write(".gitignore", ".env\n")
    shop.commit()
    shop.write(".gitignore", "*.env\nlocal_settings.py\n")
    shop.write("local_settings.py", "KEY = 'secret'\n")
    shop.write("untracked.txt", "secret")
    (shop.root / "gone.txt").unlink()
    (shop.root / "docs").rename(shop.root / "old_docs")
    (shop.root / "docs").symlink_to(outside)
    shop.apply()

    refusals = {
        "not a tracked file": [".env", "committed.env", "local_settings.py", "untracked.txt", "*.py", "docs", ":/"],
        "outside the project": ["../outside/guide.md", str(outside / "guide.md"), "a/../shop.py", "C:\\shop.py"],
        "private": [".git/config", ".remora/swarm_state.db", ".GIT/config"],
        "symbolic link": ["link.txt", "docs/guide.md"],
        "not the path": ["", ".", "a\0b", "\ud800", "a" * 5000],
        "not text": ["logo.png"],
        "larger than": ["huge.txt"],
        "deleted": ["gone.txt"],
    }
    for reason, paths in refusals.items():
        for path in paths:
            with pytest.raises(RemoraError, match=reason):
                LocalSurroundings(shop.project).read_file(path)


def test_without_git_only_the_registry_decides(tmp_path):
    plain = Repo(tmp_path.resolve() / "plain")
    plain.write("a.py", "x = 1\n")
    plain.write(".env", "secret")
    plain.apply()
    assert LocalSurroundings(plain.project).read_file("a.py") == "x = 1\n"
    with pytest.raises(RemoraError, match="not a tracked file"):
        LocalSurroundings(plain.project).read_file(".env")
