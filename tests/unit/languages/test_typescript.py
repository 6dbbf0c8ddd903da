"""Which definitions TypeScript and JavaScript files have."""

import codecs
import random

import pytest

from remora import languages
from remora.base import fqns


def parse(source, path="a.ts"):
    nodes = languages.parse(path, source if isinstance(source, bytes) else source.encode())
    assert nodes[0].error is None
    return nodes


def described(node):
    """Its scope, its node type and kind, its lines, and its parent if that is not the file."""
    parent = fqns.scope_of(node.parent_fqn)
    words = [fqns.scope_of(node.fqn), node.node_type, node.kind, f"{node.start_line}-{node.end_line}"]
    return " ".join(filter(None, [*words, parent and f"in {parent}"]))


ANY = "ts tsx mts cts js jsx mjs cjs"
TYPED = "ts tsx mts cts"
CASES = [
    (ANY, "/** Doc. */\nexport async function f() {\n}\nfunction* g() {}", ["f function 2-3", "g function 4-4"]),
    (ANY, "export const f =\n  (a) => a;\nlet g = function h() {}", ["f function 1-2", "g function 3-3"]),
    (ANY, "const a = 1,\n  f = () => {},\n  g = function* () {}", ["f function 2-2", "g function 3-3"]),
    ("tsx jsx js", "const A = memo(\n  React.forwardRef((p, r) => <a />),\n);", ["A function 1-3"]),
    ("tsx jsx js", "export default memo(function A() { return <a /> })", ["A function 1-1"]),
    (ANY, "function f() {} // F\n// G\nconst g = () => {} /* H */\n\n// I\nh()", ["f function 1-1", "g function 3-3"]),
    (ANY, "export default () => {}", ["default function 1-1"]),
    (ANY, "export default class {\n  m() {}\n}", ["default class 1-3", "default.m method 2-2 in default"]),
    (ANY, "export default {\n  data() {},\n}", ["data method 2-2"]),
    (ANY, "const A = class {\n  m() {}\n}", ["A class 1-3", "A.m method 2-2 in A"]),
    (
        ANY,
        "class A {\n  constructor() {}\n  f = () => {};\n  static #g() {}\n  x = 1\n}",
        ["A class 1-6", "A.constructor method 2-2 in A", "A.f method 3-3 in A", "A.#g method 4-4 in A"],
    ),
    (ANY, "class A {\n  get x() {}\n  set x(v) {}\n}", ["A class 1-4", "A.x method 2-2 in A", "A.x#2 method 3-3 in A"]),
    (ANY, "@d\nexport class A {\n  @e()\n  @f\n  m() {}\n}", ["A class 1-6", "A.m method 3-5 in A"]),
    (
        ANY,
        "const api = {\n  get() {},\n  'a.b': () => {},\n  in: { [Symbol.iterator]: function () {} },\n}",
        ["api.get method 2-2", "api.a%2Eb method 3-3", "api.in.[iterator] method 4-4"],
    ),
    (
        ANY,
        "function f() {\n  each(() => {\n    const g = () => {}\n  })\n}",
        ["f function 1-5", "f.g function 3-3 in f"],
    ),
    (ANY, "each(() => {});\nconst a = wrap(function () {});\n(() => {})()", []),
    (ANY, "exports.a = function () {}\nmodule.exports.b = () => {}", ["a function 1-1", "b function 2-2"]),
    (ANY, "exports['a'] = function () {}\nexports[b] = () => {}", ["a function 1-1"]),
    (ANY, "module.exports = {\n  a() {},\n  b: () => {},\n}", ["a method 2-2", "b method 3-3"]),
    (ANY, "module.exports = function a() {}\nmodule.exports = () => {}", ["a function 1-1", "exports function 2-2"]),
    (ANY, "function A() {}\nA.prototype.m = function () {\n}", ["A function 1-1", "A.m method 2-3 in A"]),
    (
        TYPED,
        "interface A { m(): void }\ntype B = 1\nconst enum C {}",
        ["A class interface 1-1", "B class type 2-2", "C class enum 3-3"],
    ),
    (
        TYPED,
        "export function f(a: 1): 1\n// Or\nexport function f(a: 2): 2\nexport function f(a) {}",
        ["f function 1-4"],
    ),
    (TYPED, "class A {\n  m(a: 1): 1;\n  @d\n  m(a) {}\n}", ["A class 1-5", "A.m method 2-4 in A"]),
    (TYPED, "abstract class A {\n  abstract m(): void\n}", ["A class 1-3", "A.m method 2-2 in A"]),
    (TYPED, "namespace A.B {\n  export function f() {}\n}", ["A.B class namespace 1-3", "A.B.f function 2-2 in A.B"]),
    (
        TYPED,
        "declare function f(): void\ndeclare function f(a): void\ndeclare class A {}",
        ["f function 1-2", "A class 3-3"],
    ),
    (TYPED, "declare module 'm' {\n  function f(): void\n}", ["m class namespace 1-3", "m.f function 2-2 in m"]),
    (TYPED, "declare global {\n  interface Window {}\n}", ["Window class interface 2-2"]),
    (TYPED, "export default function (a: A): void;", ["default function 1-1"]),
    (TYPED, "const f = (() => {}) satisfies F as G", ["f function 1-1"]),
    ("js", "// @flow\ntype A = {| +a: ?B |}\nfunction f(a: ?A): B {}", ["A class type 2-2", "f function 3-3"]),
]


@pytest.mark.parametrize(("suffixes", "source", "expected"), CASES)
def test_definitions(suffixes, source, expected):
    hashes = set()
    for suffix in suffixes.split():
        nodes = parse(source, f"a.{suffix}")
        assert [described(node) for node in nodes[1:]] == expected
        assert {node.language for node in nodes} == {"typescript" if "t" in suffix else "javascript"}
        hashes.add(tuple(node.hash for node in nodes))
    assert len(hashes) == 1


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("export const A =\n  1\nconst f = () => { const b = 1 }", ["A variable variable 1-2"]),
        ("const { a, b: c } = d, [e] = f", [f"{name} variable variable 1-1" for name in "ace"]),
        ("each(() => { const a = 1 }); { let b }; for (let c; ; ) {}", []),
        ("exports.A = 1\nother.B = 2", ["A variable variable 1-1"]),
        ("class A {\n  static b = 1\n  c = () => {}\n}", ["A.b variable field 2-2 in A"]),
        (
            "interface A {\n  b: 1\n}\ntype C = {\n  d: 1\n}",
            ["A.b variable field 2-2 in A", "C.d variable field 5-5 in C"],
        ),
        ("enum A {\n  B,\n  C = 1\n}", ["A.B variable field 2-2 in A", "A.C variable field 3-3 in A"]),
        ("namespace A {\n  export const b = 1\n}", ["A.b variable variable 2-2 in A"]),
        ("const A = 1\ntype A = 1", ["A#2 variable variable 1-1"]),
    ],
)
def test_variables(source, expected):
    assert sorted(map(described, languages.of("a.ts").reader.variables(parse(source)[0]))) == expected


SAMPLE = """\
// Größe
export class Größe {
  maß(a: number) {
    return `é
${a}`;
  }
}
export const Row = ({ a }) => {
  const click = () => send(a, "x");
  return <li onClick={click}>ü
    {a}</li>;
};
interface Item {
  price: number;
}
function last(items) {
  if (items) { return { first() { return items[0] } } }
}
"""


@pytest.mark.parametrize(
    "data",
    [
        SAMPLE.replace("\n", "\r\n").encode(),
        SAMPLE.replace("\n", "\r").encode(),
        SAMPLE.replace("  ", "\t").rstrip().encode(),
        SAMPLE.encode("utf-8-sig"),
        SAMPLE.encode("utf-16"),
        codecs.BOM_UTF16_BE + SAMPLE.encode("utf-16-be"),
        SAMPLE.encode().replace("// Größe".encode(), "// Größe".encode("latin-1")),
    ],
    ids=["crlf", "cr", "tabs", "bom", "utf-16", "utf-16-be", "latin-1 comment"],
)
def test_how_a_file_is_saved_changes_no_node(data):
    saved, clean = ([(described(node), node.hash) for node in parse(each, "a.tsx")[1:]] for each in (data, SAMPLE))
    assert saved == clean


def test_a_half_typed_file_is_broken_or_invents_nobody():
    known = {node.fqn for node in parse(SAMPLE, "a.tsx")}
    chance, lines = random.Random(1), SAMPLE.splitlines(keepends=True)
    texts = [SAMPLE[:end] for end in range(len(SAMPLE))]
    for _ in range(200):
        at = chance.randrange(1, len(lines))
        typed = chance.choice(["if (a) {\n", "f(\n", "}\n}\n}\n", "<<<<<<< HEAD\n", "const a = `\n", "function g(\n"])
        texts.append("".join([*lines[:at], typed, *lines[at:]]))
    results = [languages.parse("a.tsx", text.encode()) for text in texts]
    assert sum(bool(nodes[0].error) for nodes in results) > len(texts) / 2
    assert {node.fqn for nodes in results for node in nodes} <= known


# Each with an edit to the part that the grammar trips on.
TRIPPING = [
    ("ts", "interface A {\n  a: B\n  // Or\n  <T>(x: T): T\n}", "<T>", "<U>"),
    ("ts", "a<B>().c<{\n  d: string\n  [e: string]: string\n}>()", "[e", "[f"),
    ("ts", "interface A<in T, out U, in out V> {}", "in T, out U", "out T, in U"),
    ("ts", "interface A<\n  /** B */\n  out T extends C,\n> {}", "out ", ""),
    ("ts", "export type * from 'x'", "type ", ""),
    ("ts", "export type * as a from 'x'", "type ", ""),
    ("ts", "import defer * as a from 'x'", "defer ", ""),
    ("js", "import source a from 'x'", "source ", ""),
    ("ts", "export import A = require('a')", "export ", ""),
    ("ts", "export { a } from 'x' with { type: 'json' }", "json", "css"),
    ("js", "export * from 'x' with { type: 'json' }", "json", "css"),
    ("ts", "f<typeof import('x')>()", "x", "y"),
    ("ts", "let a: import('x').A<B>[]", "x", "y"),
    ("ts", "let a: keyof readonly B[]", "readonly ", ""),
    ("ts", "declare module 'a' {\n  global {\n    var a: 1\n  }\n}", "1", "2"),
    ("ts", "class A { static accessor a = 1 }", "accessor", "readonly"),
    ("ts", "abstract class A { abstract override readonly a: B }", "override ", ""),
    ("ts", "class A { static [a: string]: B }", "static ", ""),
    ("js", "import.defer('a')", "defer", "source"),
    ("ts", "class A { static declare a }", "declare ", ""),
    ("ts", "function f() { using a: A = b() }", "using", "const"),
    ("ts", "async function f() { for (await using a of b) {} }", "await ", ""),
    ("ts", "interface A {\n  a: B\n  in: C\n  in_d: E\n}", "in_d", "on_d"),
    ("ts", "type A = { abstract: B }", "abstract", "concrete"),
    ("ts", "type A = [symbol: B]", "symbol", "string"),
    ("ts", "type A = (any) => B", "any", "all"),
    ("ts", "using.a(unique < 2)", "unique", "common"),
    ("js", r"String.raw`C:\users\x`", "users", "Users"),
    ("tsx", "const A = styled.a<{\n  b: 'c';\n}>`d: e`", "'c'", "'f'"),
    ("tsx", "const f = (a: A & B) => <p>R&D & more {a && b}</p>", "D & more", "D | more"),
    ("jsx", "<a href='?a=1&&#' />", "&&", "||"),
    ("js", "type A = {| +a: B, ...C, ...D<E> |}", "+a", "-a"),
    ("js", "type A = { a: B, ... }", ", ...", ""),
    ("js", "opaque type A = B", "opaque ", ""),
    ("js", "declare export function f(): void", "declare ", ""),
]


@pytest.mark.parametrize(("suffix", "source", "old", "new"), TRIPPING)
def test_valid_code_that_a_grammar_trips_on_is_tracked_and_hashed(suffix, source, old, new):
    source += "\nfunction last() {}"
    before, after = (parse(each, f"a.{suffix}") for each in (source, source.replace(old, new)))
    assert (before[-1].name, before[-1].start_line) == ("last", source.count("\n") + 1)
    assert [node.hash for node in before] != [node.hash for node in after]


@pytest.mark.parametrize(
    "source",
    [
        "class A { accessor a = 1 }",
        "function f() { using a = b(); await using c = d() }",
        "function f<const T>(a = {} satisfies T) {}",
        "import a from 'a' with { type: 'json' }\nfunction f() {}",
        "const f =\n  // Generic\n  <T,>(a: T) => a & 1",
        "function f(a: typeof import('x'), b: import('x').B) { import('x').then(a) }",
        "function f() { return { abstract: 1, number: 'export type * from' } /* <in T> */ }",
        "const f = () => `<b>${a}</b>` + g<T>`x`",
    ],
)
def test_a_repair_elsewhere_in_the_file_changes_no_hash(source):
    for path in ("a.ts", "a.tsx"):
        assert parse(source, path)[1].hash == parse(source + "\nexport type * from 'x'", path)[1].hash
