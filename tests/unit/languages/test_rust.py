import pytest

import dialects

PATH = "cart.rs"
SAMPLE = """use std::fmt;
mod elsewhere;

pub const LIMIT: usize = 10;
static mut COUNT: u8 = 0;
const _: () = ();

/// A cart.
#[derive(Debug)]
// Its layout is fixed.
#[repr(C)]
pub struct Cart<T> {
    #[serde(default)]
    items: Vec<T>,
    next: Option<Box<Cart<T>>>,
}

impl<T> Cart<T> {
    const EMPTY: usize = 0;

    pub fn new() -> Cart<T> {
        Cart { items: vec![], next: None }
    }

    #[inline]
    fn total(&self) -> usize {
        fn helper() {}
        self.total() + Self::total(&raw mut a) + Cart::total(self)
    }

    fn items(&self) -> &[T] {
        &self.items
    }
}

impl<T> fmt::Display for Cart<T> {
    fn fmt(&self) {}
}

impl<'a, T> fmt::Debug for &'a mut shop::Other<T> {
    type Item = u8;
    fn fmt(&self) {}
}

impl<T> Priced for [T] {
    fn price(&self) {}
}

trait Priced {
    type Unit;
    fn price(&self);
}

enum State {
    Open,
    Closed {
        at: u64,
    },
}

union Bits {}
type Cents = u64;

macro_rules! count {
    () => { 0 };
    ($first:tt $($rest:tt),*) => { 1 + count!($($rest)*) };
}

#[cfg(unix)]
fn open() {}
#[cfg(windows)]
fn open() {}

extern "C" {
    fn abs(n: i32) -> i32;
}

mod tests {
    fn works() {}
}
"""
NAMES = """
    Cart class struct
    Cart.new method
    Cart.total method
    Cart.total.helper function
    Cart.items method
    Cart.fmt method
    Other.fmt method
    slice.price method
    Priced class trait
    Priced.price method
    State class enum
    Bits class union
    Cents class type
    count function macro
    open function
    open#2 function
    abs function
    tests class mod
    tests.works function
    LIMIT variable const
    COUNT variable static
    Cart.items#2 variable field
    Cart.next variable field
    Cart.EMPTY variable const
    Other.Item variable type
    Priced.Unit variable type
    State.Open variable variant
    State.Closed variable variant
    State.Closed.at variable field
"""
CALLS = (
    "#[cfg(any(x))] fn f() { a(); x.b::<u8>(); C::c(); std::assert!(d(x, (y)) == vec![x.e()]); }",
    {name: ["f"] for name in ("a", "b", "c", "assert", "d", "vec", "e")},
)
RENAMES = [("Cart", "Basket"), ("total", "sum"), ("fn items", "fn all"), ("count", "tally"), ("Priced", "Valued")]


def body(*codes):
    return [f"fn f() {{\n{code}\n}}" for code in codes]


SAME = [
    ("use b::{d, c::{e}, self};\nuse a;\nmod z;\nmod y;", "mod y;\nmod z;\nuse a;\nuse b;\nuse b::c::e;\nuse b::d;"),
    ("#[derive(A)]\n#[derive(b::B,)]\nstruct S;", "/// Text\n#[derive(A, b::B)] struct S;"),
    ("pub(in crate) extern fn f<T,>(a: T,) where T: A, {}", 'pub(crate) extern "C" fn f<T>(a: T) where T: A {}'),
    ("macro_rules! m { ($a:expr) => (g(|| { $a },)) }", "macro_rules! m { ($a:expr) => { g(|| $a) }; }"),
    body("match a { | B | C => { d() } E => { return; }, }", "match a { B | C => d(), E => return }"),
    body("match a { B => { if c { d } } }", "match a { B => if c { d }, }"),
    body("g(|a,| { a + 1 })", "g(|a| a + 1)"),
    body("if a { break }", "if a { break; }"),
    body("a();; for b in c {};", "a(); for b in c {}"),
    body("S { a: a, b: 0xff, c: 1.0 }", "S { a, b: 0xFF, c: 1., }"),
    body("assert!(g(|a| { a }, b,),); vec!(1; 2)", "assert!(g(|a| a, b)); vec![1; 2]"),
    body('"a \\\n    b"', '"a b"'),
]
DIFFERENT = [
    ("use a::b;", "pub use a::b;"),
    ("use a::b;", "use ::a::b;"),
    ("use a::{b, c};", "use a::{b as c};"),
    ("#[cfg(a)] use b;\nuse c;", "use b;\n#[cfg(a)] use c;"),
    ("#[cfg(unix)] fn f() {}", "#[cfg(windows)] fn f() {}"),
    ("#[derive(A, B)] struct S;", "#[derive(A)] struct S;"),
    ("type A = (u8,);", "type A = (u8);"),
    ("macro_rules! m { ($($a:tt),*) => {} }", "macro_rules! m { ($($a:tt);*) => {} }"),
    ("macro_rules! m { () => { a; } }", "macro_rules! m { () => { a } }"),
    body("a()", "a();"),
    body("if a { 1 } else { 2 }", "if a { 1 } else { 2 };"),
    body("g(|| a())", "g(|| { a(); })"),
    body("(a,)", "(a)"),
    body("let (a,) = b;", "let (a) = b;"),
    body("[a; 2]", "[a, 2]"),
    body("vec![a; 2]", "vec![a, 2]"),
    body("m!(x => (a,))", "m!(x => (a))"),
    body("m!(a; b c)", "m!(a b; c)"),
    body("(a.b)()", "a.b()"),
    body("(&a).b()", "&a.b()"),
    body("(a..b).c()", "a..b.c()"),
    body("(|| a)()", "|| a()"),
    body('r"\\n"', '"\\n"'),
    body('m!("$a")', 'm!("a")'),
]
EXPRESSIONS = (
    body("x = %s;", "assert!(%s);", "g(|| %s)"),
    ["||", "&&", "== != <= >=", "|", "^", "&", ">>", "+ -", "* /"],
    ["-", "!", "*"],
    ["a", "b", "1", "10", "1.0", "1.01", "1u8", "0x1", '"a"', '"a "', '"A"', "'a'", "b'a'", 'b"a"', 'r"\\n"', '"\\n"'],
)
TRIPS = [
    ('unsafe extern "C" { pub %s fn g(); }', "safe", "unsafe"),
    ('unsafe extern "C" { pub %s static G: u8; }', "unsafe", "safe"),
    ("struct G<T> where T: %s;", "Copy", "Clone"),
    ("fn g() { %s!(a) }", "try", "str"),
    ("fn g() { a as fn(&%s) }", "_", "u8"),
    ("type G = Box<dyn '%s + A>;", "static", "a"),
    ("type G = A<%s>;", "-1", "-2"),
    ("fn g<T: %s +>() {}", "A", "B"),
    ("fn g() { let A::<%s> { a } = b; }", "T", "U"),
    ("fn g() { A { %s, .. } = b; }", "a", "c"),
    ("fn g() { let A { #[cfg(%s)] a, b } = c; }", "x", "y"),
    ("fn g() { let a = #[%s] || 1; }", "cold", "inline"),
    ("macro_rules! g { (%s) => {} }", "~", "$"),
    ("macro_rules! g { () => { ${%s()} } }", "index", "len"),
    ("fn g<T: %s A>() {}", "[const]", ""),
    ("impl<T> const A for G<T> { fn g() { %s } }", "1", "2"),
    ("pub %s trait G {}", "const", "auto"),
    ("fn g() { %s let a = 1; }", "super", ""),
    ("impl A for G { %s type B = u8; }", "default", ""),
    ("fn g() { let %s a = b; }", "box", ""),
    ("trait G = %s;", "A + B", "A"),
    ("trait G { type A: %s = u8; }", "B", "C"),
    ("const G: f16 = %s;", "1f16", "1f128"),
    ("pub macro g($a:%s) { $a }", "expr", "ty"),
    ("macro g { () => { %s } }", "1", "2"),
]
TYPING = [
    ("impl Cart {\n", "pub fn add(&self) -> u8 {\n    1\n}", "\nfn total(&self) {}\n}\n"),
    *(
        ("", typed, below)
        for typed in ("impl A for Cart {\n    fn add() {}\n}", "#[derive(A)]\nstruct Item {\n    n: u8,\n}", "mod a {}")
        for below in ("\nfn total() {}\n", "\nimpl Cart {\n    fn total() {}\n}\n")
    ),
]


def test_names():
    dialects.check_names(PATH, SAMPLE, NAMES)


def test_calls():
    dialects.check_calls(PATH, *CALLS)


def test_each_definition_can_be_read_from_its_own_lines():
    dialects.check_stands_alone(PATH, SAMPLE)


@pytest.mark.parametrize(("one", "other"), SAME)
def test_what_a_formatter_changes_keeps_the_hash(one, other):
    dialects.check_same(PATH, one, other)


@pytest.mark.parametrize(("one", "other"), DIFFERENT)
def test_anything_else_changes_it(one, other):
    dialects.check_differs(PATH, one, other)


def test_an_operator_a_literal_or_a_grouping_always_changes_it():
    dialects.check_expressions(PATH, *EXPRESSIONS)


@pytest.mark.parametrize(("old", "new"), RENAMES)
def test_a_rename_keeps_hashes(old, new):
    dialects.check_rename(PATH, SAMPLE, old, new)


@pytest.mark.parametrize(("template", "old", "new"), TRIPS)
def test_valid_code_that_the_grammar_trips_on(template, old, new):
    dialects.check_repair(PATH, SAMPLE, template, old, new)


@pytest.mark.parametrize(("above", "typed", "below"), TYPING)
def test_half_typed_code_removes_and_invents_nobody(above, typed, below):
    dialects.check_typing(PATH, above, typed, below)


def test_a_repair_of_several_lines_keeps_the_lines_below():
    nodes = dialects.parse(PATH, "macro m(\n    $a:expr\n) {}\nfn f() {}\n")
    assert [(node.name, node.start_line, node.end_line) for node in nodes[1:]] == [("m", 1, 3), ("f", 4, 4)]
