"""What a `context` answer holds, and how it spends its budget."""

import json
import re

import pytest

from remora.assistants import context_answer
from remora.assistants.bounded import bounded
from remora.operations import notes
from remora.operations.context import context

TOTAL = "def total(items):\n    return 1\n"


def ask(repo, ref, budget=6000):
    text = context_answer.whole(context(repo.project, ref), budget)
    assert len(text) <= budget
    return json.loads(text)


def pages(repo, ref, section, offset, budget=2000):
    found = context(repo.project, ref)
    while True:
        text = context_answer.part(found, section, offset, budget)
        assert len(text) <= budget
        yield (page := json.loads(text))
        if not (more := re.search(r"offset=(\d+)", page.get("cut", ""))):
            return
        offset = int(more[1])


def test_python_s_calls_are_told_from_their_namesakes(repo):
    repo.write("cart.py", "def rate(\n    day: int,\n) -> int: ...\n\n# In cents.\ndef total(items):\n    rate(1)\n")
    lines = ["from cart import total as add", "def pay(x):", "    add(", "        [1],", "    )", "    x.total()"]
    repo.write("shop.py", "\n".join([*lines, "    add(2)", "    map(add, x)", "    return 'total'\n"]))
    repo.write("a/test_cart.py", "from cart import total\ndef test_it():\n    total(0)\n")
    answer = ask(repo, "total")
    assert (answer["source"], answer["source_line"]) == ("# In cents.\ndef total(items):\n    rate(1)", 5)
    calls = [("shop.py", ["3: add([1])", "7: add(2)"]), ("a/test_cart.py", ["3: total(0)"])]
    assert list(answer["call_sites"].items()) == calls
    assert answer["possible_call_sites"] == {"shop.py": ["6: x.total()"]}
    assert answer["other_uses"]["shop.py"] == ["1: from cart import total as add", "8: map(add, x)"]
    assert answer["mentions"] == {"shop.py": ["9: return 'total'"]}
    assert answer["callee_signatures"] == {"cart.py": ["1: def rate(day: int) -> int"]}
    assert answer["links"]["callers"] == ["shop.py::pay", "a/test_cart.py::test_it"]
    assert answer["test_count"] == 1 and "cut" not in answer


def test_using_a_result_is_no_use_of_the_function(repo):
    repo.write("a.py", "class Cart:\n    size = 1\ndef make() -> Cart: ...\ndef f():\n    c = make()\n    c.size\n")
    assert "other_uses" not in ask(repo, "make")
    assert ask(repo, "Cart")["other_uses"] == {"a.py": ["3: def make() -> Cart: ..."]}


def test_typescript_has_every_call_of_a_scope_and_its_test_files(repo):
    rate = "function rate(o: {\n  day: number\n}): number {\n  return 1\n}\n"
    repo.write("cart.ts", rate + "/** In cents. */\nexport function total(n) {\n  return rate(n)\n}\n")
    repo.write("shop.ts", "import {total} from './cart'\nfunction pay() {\n  total(1)\n  total(2)\n}\n")
    repo.write("a.test.ts", "import {total} from './cart'\ntest('it', () => {\n  total(0)\n})\n")
    answer = ask(repo, "total")
    assert answer["source"].startswith("/** In cents. */\nexport function total")
    calls = [("shop.ts", ["3: total(1)", "4: total(2)"]), ("a.test.ts", ["3: total(0)"])]
    assert list(answer["call_sites"].items()) == calls
    assert answer["callee_signatures"] == {"cart.ts": ["1: function rate(o: { day: number }): number"]}
    assert (answer["test_file_count"], answer["test_files"]) == (1, ["a.test.ts"]) and "test_count" not in answer


@pytest.mark.parametrize(
    ("path", "test_path", "code"),
    [
        ("z.go", "a_test.go", "package p\nfunc %s() {\n\t%s\n}\n"),
        ("z.rs", "tests/a.rs", "// A crate.\nfn %s() {\n    %s;\n}\n"),
        ("Z.java", "ATest.java", "class A {\n  void %s() {\n    %s;\n  }\n}\n"),
    ],
)
def test_languages_without_links_have_calls_by_name(repo, path, test_path, code):
    repo.write(f"lib/{path}", code % ("total", "other()"))
    repo.write(path, code % ("pay", "total(1)"))
    repo.write(test_path, code % ("check", "total(2)"))
    answer = ask(repo, "total")
    assert "other()" in answer["source"] and "test_count" not in answer
    sites = [(each, lines[0].rstrip(";")) for each, lines in answer["possible_call_sites"].items()]
    assert sites == [(path, "3: total(1)"), (test_path, "3: total(2)")]
    assert "does not resolve links" in answer["links"]["not_followed"][0]


def test_tests_crowd_out_no_caller_and_the_rest_can_be_had(repo):
    repo.write("cart.py", TOTAL)
    repo.write("a/test_a.py", "from cart import total\n" + "".join(f"def test_{n}(): total({n})\n" for n in range(200)))
    repo.write("z.py", "from cart import total\n" + "".join(f"def f{n}(): total({n})\n" for n in range(30)))
    answer = ask(repo, "total")
    assert len(answer["call_sites"]["z.py"]) == len(answer["links"]["callers"]) == 30
    assert (answer["test_count"], len(answer["links"]["tests"])) == (200, 3)
    assert "call_sites 30 of 230 (rest in tests)" in answer["cut"] and "tests 3 of 200" in answer["cut"]
    rest = [line for page in pages(repo, "total", "call_sites", 30) for line in page["call_sites"]["a/test_a.py"]]
    assert rest == [f"{n + 2}: def test_{n}(): total({n})" for n in range(200)]
    assert "cut" not in ask(repo, "total", 50_000)


def test_long_code_is_outlined_or_paged(repo):
    body = "".join(f"        x = {n} + 1000000\n" for n in range(400))
    code = f"class Cart(dict):\n    size = 1\n    def big(self):\n{body}    def small(self): ..."
    repo.write("cart.py", code + "\n")
    answer = ask(repo, "Cart")
    assert answer["outline"] == ["3-403 def big(self)", "404-404 def small(self)"]
    assert answer["source"] == "class Cart(dict):\n    size = 1" and "source 2 of 404 lines" in answer["cut"]
    assert ask(repo, "cart.py")["outline"][1] == "  3-403 def big(self)"
    assert ask(repo, "Cart", 30_000)["source"] == code
    start = ask(repo, "big")
    rest = pages(repo, "big", "source", int(re.search(r"source (\d+) of", start["cut"])[1]))
    assert "\n".join(each["source"] for each in (start, *rest)) == f"    def big(self):\n{body}".rstrip()


def test_guards_come_first_and_none_is_dropped_in_silence(repo):
    repo.write("cart.py", "".join(f"def f{n}(): return {n}\n" for n in range(8)))
    notes.add(repo.project, "cart.py", "long " * 1000)
    for n in range(8):
        notes.guard(repo.project, f"f{n}", "Agreed with the bank. " * 5)
    answer = ask(repo, "cart.py")
    assert [each["kind"] for each in answer["notes"]] == ["guard"] * 8 + ["note"] and "Texts stop" in answer["cut"]
    small = ask(repo, "cart.py", 2000)
    assert f"({8 - len(small['notes'])} guards left out)" in small["cut"]
    assert "8 guards" in next(pages(repo, "cart.py", "source", 0))["cut"]
    assert "is shortened" in next(pages(repo, "cart.py", "notes", 8))["cut"]
    assert "cut" not in next(pages(repo, "cart.py", "notes", 8, 6000))


def test_a_constant_a_broken_file_and_code_that_is_gone(repo):
    repo.write("cart.py", "LIMIT = 3\n" + TOTAL)
    repo.write("shop.py", "import cart\nprint(cart.LIMIT)\n" + "x" * 9000 + " = cart.LIMIT\n")
    answer = ask(repo, "LIMIT")
    assert answer["source"] == "LIMIT = 3" and answer["mentions"]["shop.py"][0] == "2: print(cart.LIMIT)"
    assert "test_count" not in answer
    assert answer["mentions"]["shop.py"][1].endswith("x = cart.LIMIT")
    repo.write("cart.py", "def total(:\n")
    assert "the last that parsed" in ask(repo, "total")["links"]["not_followed"][0]
    repo.write("cart.py", "LIMIT = 3\n")
    gone = ask(repo, "total")
    assert gone["source"] == TOTAL.rstrip() and "is gone" in gone["links"]["not_followed"][0]


def test_other_answers_fill_their_budget_and_count_what_they_leave_out():
    text = bounded({"guards": ["g" * 50] * 20, "changes": ["c" * 50] * 500})
    answer = json.loads(text)
    assert 5500 < len(text) <= 6000 and len(answer["guards"]) == 20
    assert answer["cut"] == f"changes: the first {len(answer['changes'])} of 500. Ask with a larger `budget`."
