"""The engine behind every language but Python: its limits, its reuse of trees, threads, and what it loads."""

import json
import random
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import hostile
from remora import languages
from remora.languages.trees import grammar, limits

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps and reports a process's memory")
FUNCTIONS = {
    "go": "func f%d(a int) int {\n\treturn g(a, `é`) * (a + 1)\n}\n",
    "rs": '#[inline]\nfn f%d(a: u8) -> u8 {\n    g!(a, "é") * (a + 1)\n}\n',
    "java": 'class C%d {\n    int f(int a) { return g(a, "é") * (a + 1); }\n}\n',
    "ts": "export const f%d = (a: number) => {\n  return g(a, `é`) * (a + 1)\n}\n",
}


def source(suffix, count=12):
    return "".join(FUNCTIONS[suffix] % number for number in range(count))


def error_of(path, text):
    return languages.parse(path, text.encode())[0].error


@linux_only
@pytest.mark.parametrize("suffix", hostile.FRAMES)
def test_no_hostile_file_crashes_the_reader(suffix):
    done = subprocess.run([sys.executable, hostile.__file__, suffix], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    errors = {each["name"]: each["error"] for each in map(json.loads, done.stdout.splitlines())}
    assert list(errors) == [name for name, _ in hostile.files(suffix, 100)]
    assert all(re.match(r"line \d+: \w", error) for error in errors.values() if error)
    assert all("limit of" in errors[name] for name in ("prefixes", "sum", "definitions", "name"))
    assert errors["garbage"]
    assert errors["unclosed"]


@pytest.mark.parametrize(
    ("path", "make", "expected"),
    [
        ("a.go", lambda: " " * (limits.MAX_BYTES + 1), "2 MiB"),
        ("a.go", lambda: "var x = " + "f(" * (limits.MAX_BYTES // 3), "opening brackets than the limit of 200,000"),
        ("a.ts", lambda: "x = " + "!" * 5000 + "a", "5,000 levels"),
        ("a.ts", lambda: "x = " + "!" * 4900 + "a", None),
        ("a.rs", lambda: "mod a {" * 101 + "}" * 101, "nested deeper than the limit of 100"),
        ("a.rs", lambda: "mod a {" * 100 + "}" * 100, None),
        ("a.java", lambda: f"class {'a' * 2001} {{}}", "2,000 characters"),
        ("a.java", lambda: f'class A {{ String a = "{"a" * (limits.MAX_BYTES - 50)}"; }}', None),
    ],
)
def test_a_limit_is_named(path, make, expected):
    error = error_of(path, make())
    assert expected in error if expected else error is None


def test_garbage_at_the_size_limit_is_given_up(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SECONDS", 0.1)
    assert "longer than the limit of 0.1 s" in error_of("a.go", "a! " * (limits.MAX_BYTES // 3))
    monkeypatch.undo()
    assert error_of("a.go", source("go")) is None


@linux_only
def test_a_parse_that_swells_is_given_up():
    script = """
from remora import languages
from remora.languages.trees import grammar
grammar.MAX_MEMORY = 16 << 20
print(languages.parse("a.java", b"class A { int x = " + b"a<" * 150_000)[0].error)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "more memory than the limit of 16 MiB" in done.stdout


@pytest.mark.parametrize("suffix", FUNCTIONS)
def test_a_reused_tree_gives_the_nodes_of_a_fresh_one(suffix, monkeypatch):
    reused = []
    edited = grammar._edited
    monkeypatch.setattr(grammar, "_edited", lambda *given: reused.append(1) or edited(*given))
    rng, text = random.Random(3), source(suffix)
    for _ in range(60):
        at = rng.choice([*re.finditer(r"\ba\b|\n|é", text)])
        new = text[: at.start()] + rng.choice(["", "b", "(a)", "\n", "//", "/*", "ü", "{", "a*2"]) + text[at.end() :]
        monkeypatch.setattr(grammar, "_WORTH_REUSING", range(1 << 20))
        languages.parse(f"a.{suffix}", text.encode())
        nodes = languages.parse(f"a.{suffix}", new.encode())
        monkeypatch.setattr(grammar, "_WORTH_REUSING", ())
        assert nodes == languages.parse(f"a.{suffix}", new.encode())
        text = text if nodes[0].error else new
    assert len(reused) >= 60


def test_threads_read_what_one_thread_reads(monkeypatch):
    files = [(f"a.{suffix}", source(suffix, count).encode()) for suffix in FUNCTIONS for count in range(10, 20)]
    expected = [languages.parse(*each) for each in files]
    monkeypatch.setattr(grammar, "_WORTH_REUSING", range(1 << 20))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(6) as threads:
            assert list(threads.map(lambda each: languages.parse(*each), files * 3)) == expected * 3
    finally:
        sys.setswitchinterval(interval)


def test_a_grammar_is_loaded_by_the_first_file_that_needs_it():
    script = """
import sys
from remora import languages
for path in ("a.txt", "a.go", "a.rs", "a.java", "a.js", "a.ts"):
    languages.parse(path, b"")
    print(*sorted({name.partition(".")[0][12:] for name in sys.modules if name.startswith("tree_sitter_")}))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    loaded = [set(line.split()) for line in done.stdout.split("\n")[:-1]]
    added = [after - before for before, after in zip([set(), *loaded], loaded, strict=False)]
    assert added == [set(), {"go"}, {"rust"}, {"java"}, {"javascript"}, {"typescript"}]


@pytest.mark.parametrize("suffix", FUNCTIONS)
def test_line_ends_and_a_byte_order_mark_change_nothing(suffix):
    def read(text):
        return [(n.fqn, n.hash, n.start_line, n.end_line) for n in languages.parse(f"a.{suffix}", text.encode())]

    text = source(suffix, 2)
    assert len(read(text)) > 2
    for other in (text.replace("\n", "\r\n"), text.replace("\n", "\r"), "\ufeff" + text, text.rstrip()):
        assert read(other) == read(text)


@pytest.mark.parametrize("suffix", FUNCTIONS)
def test_conflict_markers_break_a_file_at_their_line(suffix):
    one = FUNCTIONS[suffix] % 1
    error = error_of(f"a.{suffix}", f"{one}<<<<<<< ours\n{one}=======\n{one}>>>>>>> theirs\n")
    assert int(error.split()[1][:-1]) - one.count("\n") in (0, 1)
