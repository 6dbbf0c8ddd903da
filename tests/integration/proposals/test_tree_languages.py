"""Proposals for code that is read from a tree, and for plain text."""

from types import SimpleNamespace

import pytest

from proposing import accept, propose
from remora import languages
from remora.base.errors import RemoraError
from remora.operations import notes
from remora.proposals import rewrites

CLASS = "class A {\n  m() {\n    return 1;\n  }\n}\n"
ACCEPTED = {
    "fenced": ("a.ts::f", "function f() {}\n", "```ts\nfunction f() { g() }\n```", "function f() { g() }\n"),
    "fenced among prose": (
        "a.ts::f",
        "function f() {}\n",
        "Here\n```\nfunction f(a) {}\n```\nDone",
        "function f(a) {}\n",
    ),
    "a fence in a template": (
        "a.ts::f",
        "function f() {}\n",
        "function f() { return `\n~~~\nx\n~~~\n` }",
        "function f() { return `\n~~~\nx\n~~~\n` }\n",
    ),
    "a fence in a comment": (
        "a.ts::A",
        "type A = 1\n",
        "/**\n```\na\n```\n*/\ntype A = 2",
        "/**\n```\na\n```\n*/\ntype A = 2\n",
    ),
    "hanging": ("a.ts::f", "const f = () => 1\n", "const f = () =>\n  g({\n  })", "const f = () =>\n  g({\n  })\n"),
    "indented": ("a.ts::A.m", CLASS, "m() {\n    return 2;\n}", CLASS.replace("1", "2")),
    "first line stripped": ("a.ts::A.m", CLASS, "m() {\n    return 2;\n  }", CLASS.replace("1", "2")),
    "tabs": (
        "a.js::A.m",
        CLASS.replace("  ", "\t"),
        "m() {\n  return 2;\n}",
        CLASS.replace("  ", "\t").replace("1", "2"),
    ),
    "template": ("a.ts::A.m", CLASS, "m() {\n  return `a\n b\n`;\n}", CLASS.replace("1", "`a\n b\n`")),
    "displaced template": (
        "a.ts::A.m",
        CLASS.replace("1", "`a\n      b`"),
        "m(x) {\n  return `a\n    b`;\n}",
        CLASS.replace("1", "`a\n      b`").replace("m()", "m(x)"),
    ),
    "doc comment": (
        "a.ts::A.m",
        CLASS,
        "/**\n * One.\n */\nm() {\n  return 1;\n}",
        CLASS.replace("  m()", "  /**\n   * One.\n   */\n  m()"),
    ),
    "comma": ("a.js::o.m", "o = {\n  m() {},\n  n: 1\n}\n", "m(a) {}", "o = {\n  m(a) {},\n  n: 1\n}\n"),
    "comma sent": ("a.js::o.m", "o = {\n  m: () => 1,\n}\n", "m: () => 2, // Two", "o = {\n  m: () => 2, // Two\n}\n"),
    "comment sent": ("a.js::o.m", "o = {\n  m() {},\n}\n", "m(a) {} // Two", "o = {\n  m(a) {}, // Two\n}\n"),
    "field": ("a.ts::A.m", "class A {\n  m = () => 1;\n}\n", "m = () => 2", "class A {\n  m = () => 2;\n}\n"),
    "shared line": ("a.js::f", "a(); function f() {} b();\n", "function f(x) {}", "a(); function f(x) {} b();\n"),
    "shared line sent": ("a.js::f", "a(); function f() {}\n", "a(); function f(x) {}", "a(); function f(x) {}\n"),
    "argument": ("a.js::f", "on(1, function f() {\n});\n", "function f(x) {\n}", "on(1, function f(x) {\n});\n"),
    "export": (
        "a.tsx::F",
        "export const F = () => <a />;\n",
        "const F = () => <b />;",
        "export const F = () => <b />;\n",
    ),
    "decorator": ("a.ts::A", "@d()\nexport class A {}\n", "class A { x }", "@d()\nexport class A { x }\n"),
    "method's decorator": ("a.ts::A.m", "class A {\n  @d\n  m() {}\n}\n", "m(a) {}", "class A {\n  @d\n  m(a) {}\n}\n"),
    "new decorator": ("a.ts::A", "@d\nclass A {}\n", "@e\nclass A {}", "@e\nclass A {}\n"),
    "overloads": (
        "a.ts::f",
        "function f(a: 1);\nfunction f(a) {}\n",
        "function f(b) {}",
        "function f(a: 1);\nfunction f(b) {}\n",
    ),
    "go": (
        "a.go::A.M",
        "package a\n\nfunc (a A) M() {\n\tb()\n}\n",
        "func (a A) M() {\n    c()\n}",
        "package a\n\nfunc (a A) M() {\n\tc()\n}\n",
    ),
    "rust": (
        "a.rs::A.m",
        "impl A {\n    #[inline]\n    fn m() {}\n}\n",
        "fn m(a: u8) {}",
        "impl A {\n    #[inline]\n    fn m(a: u8) {}\n}\n",
    ),
    "java": (
        "A.java::A.m",
        "class A {\n  @Override\n  void m() {}\n}\n",
        "int m() {}",
        "class A {\n  @Override\n  int m() {}\n}\n",
    ),
    "file": ("a.js", "#!/bin/node\na()\n", "```js\n#!/bin/node\nb()\n```", "#!/bin/node\nb()\n"),
    "crlf": (
        "a.ts::f",
        "// é\r\nfunction f() {}\r\n",
        "function f() {\n  é()\n}",
        "// é\r\nfunction f() {\r\n  é()\r\n}\r\n",
    ),
}


@pytest.mark.parametrize(("fqn", "old", "sent", "new"), ACCEPTED.values(), ids=ACCEPTED)
def test_a_proposal_takes_its_definitions_place(repo, fqn, old, sent, new):
    file = repo.write(fqn.partition("::")[0], old.encode())
    accept(repo, propose(repo, fqn, sent))
    assert file.read_bytes().decode() == new


def written(path, source, name="f", node_type="function"):
    return SimpleNamespace(
        language=languages.of(path).name, file_path=path, fqn=path, source=source, name=name, node_type=node_type
    )


@pytest.mark.parametrize(
    ("old", "sent", "reason"),
    [
        ("function f() {}\n", " ", "is empty"),
        ("function f() {}\n", "function f() {\n  a(\n}", r"does not parse \(line \d"),
        ("function f() {}\n", "function g() {}", "cannot rename"),
        ("function f() {}\n", "class f {}", "cannot rename"),
        ("function f() {}\n", "import a from 'a'\nfunction f() {}", "something else"),
        ("function f() {}\n", "function f() {}\nfunction f(a) {}", "something else"),
        ("a(); function f() {}\n", "b(); function f() {}", "something else"),
        ("export function f() {}\n", "function f() {}", "`export` that are left out are kept"),
        ("if (a) { function f() {}\n", "function f(a) {}", "shares a line"),
    ],
)
def test_a_refusal_says_what_to_send(old, sent, reason):
    with pytest.raises(RemoraError, match=reason):
        rewrites.check(written("a.ts", old), sent)


@pytest.mark.parametrize(
    ("old", "sent", "new"),
    [
        ("a: 1\n", "```yaml\n  a: 2\n```", "  a: 2\n"),
        ("# A\n", "# B\n```\ncode\n```\n\n", "# B\n```\ncode\n```\n\n"),
        ("```\na\n```\n", "```\nb\n```", "```\nb\n```\n"),
    ],
)
def test_plain_text_is_taken_as_it_is_but_for_a_fence_around_it(old, sent, new):
    assert rewrites.check(written("a.md", old, "a.md", "file"), sent) == new


BASE = "function walk(n) {\n  log('walk', `\n a`);\n  return n ? walk(n - 1) : start(n);\n}\n"


def inside_a_block(source):
    return "{\n" + "".join(f"  {line}" if line[:2] != " a" else line for line in source.splitlines(True)) + "}\n"


@pytest.mark.parametrize(
    "change",
    [
        lambda source: source.replace("walk(", "visit("),
        lambda source: source.replace("function walk", "function visit"),
        inside_a_block,
    ],
    ids=["renamed", "header renamed", "indented"],
)
def test_a_proposal_follows_its_code(repo, change):
    file = repo.write("a.ts", BASE.encode())
    proposal = propose(repo, "a.ts::walk", BASE.replace("- 1", "- 2"))
    file.write_text(change(BASE))
    repo.apply()
    accept(repo, proposal)
    assert file.read_text() == change(BASE.replace("- 1", "- 2"))


@pytest.mark.parametrize(("old", "new"), [("start", "stop"), ("\n a", "\n   a")])
def test_a_proposal_for_code_that_changed_is_outdated(repo, old, new):
    file = repo.write("a.ts", BASE.encode())
    proposal = propose(repo, "a.ts::walk", BASE.replace("- 1", "- 2"))
    file.write_text(BASE.replace(old, new))
    repo.apply()
    with pytest.raises(RemoraError, match="has changed"):
        accept(repo, proposal)


def test_a_pinned_text_file_can_be_rewritten(repo):
    file = repo.write("a.yaml", "a: 1\n")
    repo.apply()
    notes.add(repo.project, "a.yaml", "Mind this.")
    accept(repo, propose(repo, "a.yaml", "a: 2"))
    assert file.read_text() == "a: 2\n"


def test_doc_comments_and_headers():
    editor = languages.of("a.ts").editor
    source = "  /** One. */\n  @d\n  m({ a }: {b: 1},\n    c) {\n    // Two\n  }\n"
    comment, definition = source.split("\n", 1)
    assert editor.has_docstring(definition, "method", comment)
    assert not editor.has_docstring(definition, "method", "}")
    assert editor.header(source) == "  m({ a }: {b: 1},\n    c) {"
