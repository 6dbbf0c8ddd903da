"""A hash ignores names, nested definitions, comments and what Prettier may change, and nothing else."""

import random
import re

import pytest

from remora import languages


def hashes(source, path="a.tsx"):
    nodes = languages.parse_text(path, source)
    assert nodes[0].error is None, source
    return [node.hash for node in nodes]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("a();;b()", "a()\nb();"),
        ("""a('"\\'')""", """a("\\"'")"""),
        ("a = { 'b': 1, '1.5': 2, 'c'() {}, }", "a = { b: 1, 1.5: 2, c() {} }"),
        ("a = [1.50, .5, 5., 1E+5, 0XAB, 1.0]", "a = [1.5, 0.5, 5, 1e5, 0xab, 1,]"),
        ("const f = () => {\n} // F\ng()", "const f = () => {\n}; // F\ng();"),
        ("async function f() { await (a) }", "async function f() { await a }"),
        ("class A { private declare b }", "class A { declare private b }"),
        ("a = /* GraphQL */ `query B{c}`", "a = `\n  query B {\n    c\n  }\n`"),
        ("a = /b/ig", "a = /b/gi"),
        ("a(b => b, new C)", "a((b) => b, new C(),)"),
        ("on(a, function b() {})", "on(a, function b() {},)"),
        ("a = b && (c && d) || e % f * g", "a = (b && c && d) || (e % f) * g"),
        ("a = (b?.c)?.d", "a = b?.c?.d"),
        ("type A = | B | (C & D)", "type A = B | C & D"),
        ("type A = typeof b[number]", "type A = (typeof b)[number]"),
        ("interface A { b: 1, c<T,>(): 2 }", "interface A {\n  b: 1\n  c<T>(): 2;\n}"),
        ("enum A { 'B' = 1, 'C', }", "enum A { B = 1, C }"),
        ("let a: import('b').C<D>", 'let a: import("b").C<D>'),
        ("""a = <b c='"'>d  e <f /> g</b>""", """a = (\n<b c="&quot;">\n d\n e{" "}\n<f />{' '}\n g\n</b>)"""),
        ("a = css`b:#FFF;c:.50em 'd'`", 'a = css`\n  b: #fff;\n  c: 0.5em "d";\n`'),
        ("a = styled.b<{c: 'd'}>`e:${f}`", 'a = styled.b<{\n  c: "d";\n}>`\n  e: ${f};\n`'),
        ("a = html`<p b='c'>${d}<br></p>`", 'a = html`<p b="c">\n  ${d}<br />\n</p>`'),
        ("a = gql`{b(c:1,d:2){e}}`", "a = gql`\n{\n  b(c: 1, d: 2) {\n    e\n  }\n}\n`"),
        ("it.each`\na|b\n${1}|${2}`", "it.each`\n  a    | b\n  ${1} | ${2}\n`"),
    ],
)
def test_what_prettier_may_change_does_not_count(one, other):
    assert hashes(one) == hashes(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("(a?.b).c", "a?.b.c"),
        ("new (a())()", "new a()()"),
        ("(await a).b", "await a.b"),
        ("a = [b, , c]", "a = [b, c]"),
        ("a = [b, ,]", "a = [b]"),
        ("a = '/b/'", "a = /b/"),
        ("a = '`b`'", "a = `b`"),
        ("a = '1'", "a = 1"),
        ("a = 10", "a = 1"),
        ("a = `b  c`", "a = `b c`"),
        ("a = sql`b  c`", "a = sql`b c`"),
        ("a = css`b c {}`", "a = css`bc {}`"),
        ("a = css`b: 'c  d'`", "a = css`b: 'c d'`"),
        ("a = <b>c <d /></b>", "a = <b>c\n<d /></b>"),
        ("function f() { return\na }", "function f() { return a }"),
        ("if (a); b()", "if (a) b()"),
        ("for (a; ; ) b", "for (; a; ) b"),
        ("a++\nb", "a\n++b"),
        ("let a = 1", "const a = 1"),
        ("type A = (B | C)[]", "type A = B | C[]"),
        ("type A = (() => B) | C", "type A = () => B | C"),
        ("type A = (keyof B)[]", "type A = keyof B[]"),
        ("function f(a: B) {}", "function f(a?: B) {}"),
        ("function f() {}", "export function f() {}"),
    ],
)
def test_anything_else_counts(one, other):
    assert hashes(one) != hashes(other)


@pytest.mark.parametrize(
    "source",
    [
        "export function OLD(n) { return OLD(n - 1) }",
        "function OLD(a: 1); function OLD(a) {}",
        "const OLD = memo(function OLD() { return <OLD></OLD> })",
        "class OLD { static a = new OLD(); m() {} }",
        "class A { OLD() { this.OLD() } }",
        "a = { 'OLD': () => 1 }",
        "exports.OLD = function () {}",
        "OLD.prototype.m = function () {}",
        "interface OLD { next: OLD }",
    ],
)
def test_a_rename_keeps_every_hash(source):
    assert hashes(source) == hashes(source.replace("OLD", "NEW"))


@pytest.mark.parametrize(
    ("around", "nested"),
    [
        ("function f() { HERE a(); HERE }", "const g = () => 1;"),
        ("function f() { switch (a) { case 1: HERE b() } }", "function g() { 1 }"),
        ("class A { HERE x = 2; HERE }", "@d m() { 1 }"),
        ("class A { HERE x = 2; HERE }", "m = () => 1;"),
        ("function f() { return { HERE a, HERE } }", "m() { 1 },"),
        ("namespace A { HERE }", "export type B = 1"),
    ],
)
def test_a_nested_definition_is_no_part_of_its_parents_hash(around, nested):
    versions = [hashes(around.replace("HERE", each))[:2] for each in ("", nested, nested.replace("1", "3"))]
    assert versions[0] == versions[1] == versions[2]


def test_a_comment_counts_nowhere():
    source = (
        "@ d export class A < T > extends B { m ( a : { b : 1 | 2 } , ) { switch ( a ) { case 1 : f ( [ a , ] , ) ; "
        "default : for ( ; a ; ) new C } return ( a && b ) ? { c : css `d` , e ( ) { } } : < F g = { 1 } / > } } "
        "export const h = memo ( ( ) => ( a ?. b ) . c ) ; enum I { J , } function k ( ) ; function k ( ) { }"
    ).replace("/ >", "/>")
    for space in re.finditer(" ", source):
        commented = f"{source[: space.start()]} /* x */ {source[space.end() :]}"
        assert hashes(commented) == hashes(source), commented


BINARY = "+ - * / % ** << >> >>> & | ^ < <= > >= == === != !== && || ?? in instanceof ,".split()  # noqa: SIM905
UNARY = ["!", "-", "+", "~", "typeof", "void", "await"]
LEAVES = ["a", "b", "0", "1", "10", "1.5", "1n", "'a'", "'1'", "''", "' '", "`a`", "/a/", "/a/g", "null", "true"]


def expression(chance, depth):
    """A leaf, or a tuple of an operator and its operands."""
    if not depth or chance.random() < 0.2:
        return chance.choice(LEAVES)
    operators, count = chance.choice([(BINARY, 2), (BINARY, 2), (UNARY, 1), (["?"], 3)])
    return (chance.choice(operators), *(expression(chance, depth - 1) for _ in range(count)))


def written(tree):
    if isinstance(tree, str):
        return tree
    operator, *operands = tree
    form = {1: "{0} ({1})", 2: "({1}) {0} ({2})", 3: "({1}) ? ({2}) : ({3})"}[len(operands)]
    return form.format(operator, *map(written, operands))


def mutants(chance, tree):
    """The trees that differ from it in one operator, literal or grouping."""
    if isinstance(tree, str):
        yield chance.choice([each for each in LEAVES if each != tree])
        return
    operator, *operands = tree
    if others := [each for each in {1: UNARY, 2: BINARY, 3: []}[len(operands)] if each != operator]:
        yield (chance.choice(others), *operands)
    # Prettier itself regroups a chain of one logical operator.
    if isinstance(first := operands[0], tuple) and not (first[0] == operator and operator in ("&&", "||", "??")):
        regrouped = (*first[:-1], (operator, first[-1], *operands[1:]))
        yield from [regrouped] if regrouped != tree else []
    for at, operand in enumerate(operands):
        yield from ((operator, *operands[:at], each, *operands[at + 1 :]) for each in mutants(chance, operand))


@pytest.mark.parametrize("path", ["a.ts", "a.js"])
def test_a_changed_operator_literal_or_grouping_changes_the_hash(path):
    chance = random.Random(1)
    for _ in range(120):
        tree = expression(chance, 3)
        before = hashes(f"async function f() {{ return {written(tree)} }}", path)
        for mutant in mutants(chance, tree):
            assert hashes(f"async function f() {{ return {written(mutant)} }}", path) != before, (tree, mutant)
