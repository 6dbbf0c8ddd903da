import pytest

from remora.base.errors import RemoraError
from remora.base.sqlite import transaction
from remora.memory import search as full_text
from remora.operations import notes, state
from remora.operations.search import search
from remora.registry.tables import search_index

CODE = "class HTTPCart:\n    def grand_total(self):\n        return 1\n"
CODE += "def total():\n    return 2\ndef größe():\n    pass\n"


@pytest.fixture
def found(repo):
    repo.write("web_shop/cart.py", CODE)
    return lambda *args: [
        each.get("text") or each["fqn"].partition("::")[2] for each in search(repo.project, *args)["items"]
    ]


def test_names_are_split_and_ranked(repo, found):
    assert found("total") == ["total", "HTTPCart.grand_total"]
    assert found("total", 1) == ["total"]
    for query in ("grandTotal", "http tot", "GRAND_TOTAL", "shop grand", "grand nowhere"):
        assert found(query) == ["HTTPCart.grand_total"], query
    assert found("httpcart")[0] == "HTTPCart"
    assert found("größe") == ["größe"]
    assert repo.run("search", "grand", "total").stdout == "web_shop/cart.py::HTTPCart.grand_total  web_shop/cart.py:2\n"


def test_the_index_follows_code_and_notes(repo, found):
    assert found("rounding") == []
    note = notes.add(repo.project, "größe", "Rounds once")
    assert found("rounding") == ["Rounds once"]
    repo.write("web_shop/cart.py", CODE.replace("grand_total", "amount_due").partition("def größe")[0])
    assert (found("grand"), found("due"), found("größe")) == ([], ["HTTPCart.amount_due"], ["Rounds once"])
    state.reset(repo.project)
    assert (found("due"), found("rounds")) == (["HTTPCart.amount_due"], ["Rounds once"])
    notes.remove(repo.project, note["note_id"])
    assert found("rounds") == []


def test_only_new_names_make_a_search_write(repo, found):
    notes.add(repo.project, "größe", "Rounds once")
    assert found("grand") == ["HTTPCart.grand_total"]
    repo.write("web_shop/cart.py", "\n" + CODE.replace("return 1", "return 3"))
    repo.apply()
    with repo.registry() as db, repo.registry() as saving:
        db.execute("PRAGMA busy_timeout = 0")
        with transaction(saving):
            assert len(full_text.search(db, "total", 9)) == 2
    repo.write("web_shop/cart.py", CODE.replace("grand_total", "amount_due"))
    repo.apply()
    with repo.registry() as db:
        queued = db.execute("SELECT fqn FROM search_queue JOIN agents USING (agent_id) WHERE status = 'active'")
        assert [fqn for (fqn,) in queued] == ["web_shop/cart.py::HTTPCart.amount_due"]


@pytest.mark.parametrize("batch", [1, 2, 3])
def test_a_save_and_another_search_get_in_between_batches(repo, found, monkeypatch, batch):
    monkeypatch.setattr(search_index, "_BATCH", 2)
    repo.apply()
    begun = []

    def intrude(statement):
        if statement == "BEGIN IMMEDIATE":
            begun.append(statement)
            if len(begun) == 1 + batch:
                repo.write("web_shop/cart.py", CODE.replace("total", "sum"))
                repo.apply()
                begun.append(found("sum") if batch == 2 else None)

    with repo.registry() as db:
        db.set_trace_callback(intrude)
        assert full_text.search(db, "total", 9) == []
    assert (["sum", "HTTPCart.grand_sum"] if batch == 2 else None) in begun
    assert found("sum") == ["sum", "HTTPCart.grand_sum"]


def test_nothing_typed_is_syntax(found):
    for query in (
        '"grand',
        "grand*)",
        "name:grand",
        "NOT grand",
        "NEAR(grand",
        "grand\0 \ud800",
        "-^grand' OR",
        "⑳ grand",
    ):
        assert found(query) == ["HTTPCart.grand_total"], query
    assert found("") == found('"*"') == []
    with pytest.raises(RemoraError, match="limit of 1,000"):
        found("x" * 1001)
