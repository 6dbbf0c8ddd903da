import sqlite3
from contextlib import closing

import pytest

from histories import commit
from remora.base.errors import RemoraError
from remora.base.sqlite import transaction
from remora.memory import search as by_name
from remora.operations import notes, state
from remora.operations.search import search
from remora.past import cache
from remora.past import search as in_messages

CODE = "class HTTPCart:\n    def grand_total(self):\n        return 1\n"
CODE += "def total():\n    return 2\ndef größe():\n    pass\n"
MIXED = {
    "src/web/__init__.py": "def jsonify(): ...\n",
    "src/web/app.py": "class Blueprint:\n    def url_for(self): ...\ndef url_from_app(): ...\n",
    "src/web/config.py": "class Config:\n    def from_file(self): ...\n    def from_pyfile(self): ...\n",
    "src/web/sessions.py": "def open_session(): ...\ndef round_up(): ...\ndef bound(): ...\n",
    "src/web/sans/app.py": "def blueprint(): ...\n",
    "src/web/ui/effect.ts": "export class Effect { run() {} #stop() {} }\nexport function $() {}\n",
    "src/web/ui/effect.spec.ts": "class Effect { run() {} }\n",
    "src/web/store/db.go": "package store\ntype DB struct{}\nfunc (d *DB) Close() {}\nfunc Open() {}\n",
    "src/web/walk.rs": "mod tests { fn scan() {} }\nmod deep { mod er { fn scan() {} } }\nfn visit() {}\n",
    "src/web/org/Gson.java": "class Gson { void toJson() {} void toJson(int a) {} }\n",
    "tests/test_config.py": "class Config:\n    def from_file(self): ...\ndef test_config_from_file(): ...\n",
    "tests/app.py": "def jsonify(): ...\n",
}


@pytest.fixture
def found(repo):
    repo.write("web_shop/cart.py", CODE)
    return lambda *args: [
        each.get("text") or each["fqn"].partition("::")[2] for each in search(repo.project, *args)["items"]
    ]


@pytest.fixture
def mixed(repo):
    """Gives a query's results as `match fqn`, without the folder that most files are in."""
    for path, text in MIXED.items():
        repo.write(path, text)
    return lambda query: [
        f"{each['match']} {each['fqn'].removeprefix('src/web/')}" for each in search(repo.project, query)["items"]
    ]


def test_names_are_split_and_ranked(repo, found):
    assert found("total") == ["total", "HTTPCart.grand_total"]
    assert found("total", 1) == ["total"]
    for query in (
        "grandTotal",
        "http tot",
        "GRAND_TOTAL",
        "shop grand",
        "ShopCart grand",
        "grand nowhere",
        "grand totals",
    ):
        assert found(query) == ["HTTPCart.grand_total"], query
    assert found("httpcart")[0] == "HTTPCart"
    assert found("größe") == found("GROSSE") == ["größe"]
    assert repo.run("search", "grand", "total").stdout == "web_shop/cart.py::HTTPCart.grand_total  web_shop/cart.py:2\n"


def test_a_place_that_is_spelled_out_comes_first(repo, mixed):
    cases = {
        "app.py": ["src/web/app.py", "./src/web/app.py:2", "WEB\\App.py", "web.app", f"{repo.root}/src/web/app.py"],
        "sans/app.py": ["sans/app.py"],
        "tests/app.py": ["tests/app.py"],
        "config.py": ["config.py"],
        "config.py::Config.from_file": ["Config.from_file", "config.FROM_FILE()", "config.py::Config.from_file"],
        "tests/test_config.py::Config.from_file": ["test_config.py::Config::from_file"],
        "__init__.py::jsonify": ["jsonify", "web.jsonify"],
        "__init__.py": ["src/web/"],
        "app.py::Blueprint": ["Blueprint", "web.Blueprint", "web.app:Blueprint"],
        "sans/app.py::blueprint": ["blueprint"],
        "sessions.py::open_session": ["sessions.open_session"],
        "ui/effect.ts::Effect.run": ["Effect.run", "effect.ts::effect.run"],
        "ui/effect.ts::Effect.#stop": ["Effect.#stop"],
        "ui/effect.ts::$": ["$"],
        "store/db.go::Open": ["store.Open"],
        "store/db.go::DB.Close": ["DB.Close"],
        "walk.rs::visit": ["crate::walk::visit"],
        "walk.rs::deep.er.scan": ["scan"],
        "org/Gson.java::Gson.toJson": ["org.Gson#toJson", "Gson.toJson()", "Gson.toJson(Object, Type)"],
    }
    for first, queries in cases.items():
        for query in queries:
            assert mixed(query)[0] == f"exact {first}", query
    assert mixed("app.py")[:3] == ["exact app.py", "exact sans/app.py", "exact tests/app.py"]
    assert mixed("file from")[0] == "words config.py::Config.from_file"


def test_a_slip_of_one_letter_finds_the_name_and_says_so(repo, mixed):
    cases = {
        "__init__.py::jsonify": ["jsonfy", "jsonnify", "jsomify", "sjonify", "web.jsonfy"],
        "app.py::Blueprint": ["Bluprint"],
        "app.py::Blueprint.url_for": ["urlfor", "url_fro.", "Bluprint.url_fr"],
        "config.py::Config.from_file": ["Cnofig.form_file"],
        "sessions.py": ["sesions.py", "sessions.p", "src/wbe/sessions.py"],
        "app.py": ["src/web/ap.py"],
        "ui/effect.ts": ["efect.ts"],
    }
    for first, queries in cases.items():
        for query in queries:
            assert mixed(query)[0] == f"near {first}", query
    assert all("sessions.py" in each for each in mixed("sesions.py"))
    assert mixed("jsonfy " * 8)[0] == "near __init__.py::jsonify"
    assert mixed("jsonfy " * 9) == []
    assert mixed("zebra BLUEPRINT")[-1] == "partial app.py::Blueprint.url_for"
    assert mixed("round") == ["words sessions.py::round_up"]
    assert mixed("url_fr") == ["words app.py::url_from_app", "near app.py::Blueprint.url_for"]
    assert repo.run("search", "jsonfy").stdout.startswith("Near matches, a letter away from what you typed:\nsrc/")
    assert repo.run("search", "jsonify", "zebra").stdout.startswith("Partial matches, with only some of the words:\n")


def test_a_word_that_is_nearly_everywhere_finds_nothing_by_itself(repo, mixed):
    notes.add(repo.project, "open_session", "Keep the cookie")
    for query in ("zebra.py", "zebra.ts", "src/web/zebra.py", "the zebra", "ts", "src"):
        assert mixed(query) == [], query
    assert mixed("py") == ["words config.py::Config.from_pyfile"]
    assert "Most paths have" in search(repo.project, "src")["not_followed"][0]
    assert "pinned" in search(repo.project, "MAX_RETRIES")["not_followed"][0]
    assert mixed("src visit rs") == ["words walk.rs::visit"]


def test_words_are_found_in_scripts_without_spaces(repo, found, monkeypatch):
    monkeypatch.setattr(in_messages, "_SECONDS", 600)
    commit(repo, "Add", {"订单管理/退款.py": "def 计算运费ForVIP(): ...\ndef ship(): ...\n"})
    commit(repo, "修复关税的Rounding问题\n\n荷物のラベルを直す แก้ที่อยู่", {"web_shop/cart.py": CODE.replace("2", "3")})
    texts = {
        "这个函数不能删除，因为支付系统依赖它": ["支付系统", "支付", "删", "系统 删除", "删除支付系统"],
        "これはStripeのウェブフックで使う": ["stripe", "フック", "ﾌｯｸ", "Stripeの", "使"],
        "결제시스템이 ระบบชำระเงิน": ["시스템", "ชำระ"],
    }
    for text, queries in texts.items():
        notes.add(repo.project, "ship", text)
        for query in queries:
            assert found(query) == [text], query
    for query in ("运费", "费", "vip", "管理 计算", "计算运废ForVIP"):
        assert found(query) == ["计算运费ForVIP"], query
    assert search(repo.project, "退款.py")["items"][0]["fqn"] == "订单管理/退款.py"
    for query in ("关税", "税", "rounded", "ラベル", "ที่อยู่"):
        assert found(query) == ["total"], query
    assert search(repo.project, "ラベル")["items"][0]["excerpt"].startswith("荷物")
    assert found("税关") == found("付支") == []


def test_it_follows_code_and_notes(repo, found):
    assert found("rounding") == []
    note = notes.add(repo.project, "größe", "Rounds the copy once")
    assert found("rounding") == found("copies") == ["Rounds the copy once"]
    repo.write("web_shop/cart.py", CODE.replace("grand_total", "round_amount_due").partition("def größe")[0])
    assert (found("grand"), found("größe")) == ([], ["Rounds the copy once"])
    state.reset(repo.project)
    assert found("round") == ["Rounds the copy once", "HTTPCart.round_amount_due"]
    notes.remove(repo.project, note["note_id"])
    assert found("once") == []


def test_a_first_search_writes_nothing_to_the_registry(repo, found):
    notes.add(repo.project, "größe", "Rounds once")
    with repo.registry() as db, repo.registry() as saving:
        db.execute("PRAGMA busy_timeout = 0")
        with transaction(saving):
            assert len(by_name.search(db, "total", 9).first) == 2


def test_commits_are_listed_only_for_a_message_that_matches(repo, found, monkeypatch):
    monkeypatch.setattr(in_messages, "_SECONDS", 600)
    commit(repo, "Handle customs", {})
    assert search(repo.project, "zebra")["items"] == []
    with closing(sqlite3.connect(cache.path_of(repo.project))) as db:
        assert db.execute("SELECT count(*) FROM changes").fetchone() == (0,)
    assert "total" in found("customs")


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
        "%grand_",
    ):
        assert found(query) == ["HTTPCart.grand_total"], query
    assert found("") == found('"*"') == found("%") == found(".") == []
    with pytest.raises(RemoraError, match="limit of 1,000"):
        found("x" * 1001)
