"""Files made to exhaust a grammar. `python hostile.py SUFFIX [BYTES]` reads each under a memory cap, and reports.

With BYTES it keeps the real limits. Without, it lowers those that would take long to reach.
"""

import json
import random
import resource
import sys
import time

from remora import languages
from remora.languages.trees import limits

FRAMES = {
    # A statement in a function, a definition, and the two halves of one that holds another
    "go": ("func f() { %s }\n", "func a() {}\n", "", ""),
    "rs": ("fn f() { %s; }\n", "fn a() {}\n", "mod a {", "}"),
    "java": ("class A { void f() { %s; } }\n", "class a {}\n", "class a {", "}"),
    "ts": ("function f() { %s; }\n", "let a = () => 1\n", "function a() {", "}"),
    "tsx": ("function f() { %s; }\n", "let a = () => 1\n", "function a() {", "}"),
    "js": ("function f() { %s; }\n", "let a = () => 1\n", "function a() {", "}"),
}


def files(suffix, size):
    statement, definition, opener, closer = FRAMES[suffix]

    def nest(left, middle, right, most=size):
        count = min(most, size // len(left + right))
        return left * count + middle + right * count

    def value(*parts):
        return statement % f"x = {nest(*parts)}"

    yield "parentheses", value("(", "1", ")")
    yield "blocks", statement % nest("{", "", "}")
    yield "calls", value("f(", "1", ")")
    yield "prefixes", value("!", "a", "")
    yield "methods", value("", "a", ".b()")
    yield "sum", value("", "a", "+a")
    yield "generics", value("", "a", "<a")
    yield "else", statement % nest("", "if (a) {}", " else if (a) {}")
    yield "wide", statement % f"f({nest('', '1', ',  1')})"
    yield "string", statement % f'x = "{nest("", "", "ab")}"'
    yield "number", value("", "1", "0")
    yield "definitions", nest("", "", definition)
    yield "comments", "//\n" * (size // 6) + definition * (size // 2 // len(definition))
    yield "name", definition.replace(" a", " " + "a" * size, 1)
    yield "unclosed", nest("(", "", "")
    yield "open comments", nest("/* ", "", "")
    yield "arrows", value("a=>", "a", "")
    yield "recovery", value("->", "a", "")
    yield "garbage", "".join(random.Random(1).choices("(){}[]<>a ,.+\"'`\n;" + "abc " * 8, k=size))
    if opener:
        yield "nested", nest(opener, "", closer)
    if suffix == "go":
        yield "names", f"var {nest('a,', 'a', '')} int"
    if suffix == "rs":
        yield "macros", value("m!(", "1", ")")
        yield "attributes", nest("#[a]", definition, "")
        yield "use", f"use {nest('a::{b,', 'c', '}')};"
    if suffix in ("tsx", "js"):
        yield "elements", value("<a>", "", "</a>")
    if suffix in ("ts", "js"):
        yield "templates", value("`${", "1", "}`")
        yield "deep and wide", value("{a:", "{" + "a(){}," * (size // 60) + "}", "}", 1000)


def main(suffix, size=None):
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    if size is None:
        limits.MAX_SECONDS, limits.MAX_DEFINITIONS = 0.1, 300
    for name, text in files(suffix, int(size or 12_000)):
        start = time.process_time()
        nodes = languages.parse(f"a.{suffix}", text.encode())
        seconds = time.process_time() - start
        if not nodes[0].error:
            languages.of(f"a.{suffix}").reader.variables(nodes[0])
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        print(json.dumps({"name": name, "error": nodes[0].error, "seconds": round(seconds, 1), "MB": peak}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
