import pytest

import dialects

PATH = "cart.go"
SAMPLE = """package shop

import "fmt"

const Limit = 10
const (
	Open = iota
	Closed
)

var (
	width, height = 1, 2
	_             = fmt.Sprint
	handle        = func() { fmt.Println(new([]int), make(map[int]int)) }
)

func (c *Cart[T]) Total(depth int) int {
	next := func() int { return c.Total(depth - 1) }
	for i := 0; ; i++ {
		var local = 1
		return next() + local
	}
}

type (
	Cart[T any] struct {
		items []T
		next  *Cart[T]
	}
	Store interface {
		Get(key string) int
	}
	Cents = int
)

type Price int

func (Cart[_]) Merge(other Cart[int]) {}
func (e Elsewhere) Run()              {}
func init()                           {}
func init() {
	type row struct{}
}
func fact(n int) int { return n * fact(n-1) }
func inAssembly()
"""
NAMES = """
    handle function
    Cart.Total method
    Cart class struct
    Store class interface
    Cents class type
    Price class type
    Cart.Merge method
    Elsewhere.Run method
    init function
    init#2 function
    init#2.row class struct
    fact function
    inAssembly function
    Limit variable const
    Open variable const
    Closed variable const
    width variable var
    height variable var
    Cart.items variable field
    Cart.next variable field
    Store.Get variable method
"""
CALLS = (
    "package a\nvar x = a()\nfunc (c C) f() { a(); c.b(); Map[int](x); pkg.Pair[int, int](x, y) }",
    {"a": ["", "C.f"], "b": ["C.f"], "Map": ["C.f"], "Pair": ["C.f"]},
)
RENAMES = [("Cart", "Basket"), ("Total", "Sum"), ("fact", "factorial"), ("Limit", "Most"), ("handle", "serve")]


def body(*codes):
    return [f"func f() {{\n{code}\n}}" for code in codes]


SAME = [
    ('import (\n"b"\nx "a"\n"b"\n)', 'import x "a"\nimport "b"'),
    ("func f(a int,\n) (int) {}", "// f is new.\nfunc f(a /* b */ int) int {}"),
    ("func f(a (int)) () {}", "func f(a int) {}"),
    ("type A struct { a int; b int; }", "type (\nA struct {\na int\nb int\n}\n)"),
    body("a(); b();", "a()\nb()"),
    body("a(); ; b();;;", "a()\nb()"),
    body("x = T{\n1,\n2,\n}", "x = T{1, 2}"),
    body("if (a) {}\nswitch ((b)) {}", "if a {}\nswitch b {}"),
    body("if ; a {}", "if a {}"),
    body("for ; a; {}\nfor ;; {}", "for a {}\nfor {}"),
    body("x = 0XFF + 1E3 + 0B1 + 012i", "x = 0xFF + 1e3 + 0b1 + 12i"),
]
DIFFERENT = [
    ('import "a"', 'import _ "a"'),
    ("const A = 1", "var A = 1"),
    ("type A B", "type A = B"),
    ("const (\nA = iota\nB = iota\n)", "const A = iota\nconst B = iota"),
    ("func (c *C) f() {}", "func (c C) f() {}"),
    ('type A struct { a int `json:"a"` }', 'type A struct { a int `json:"b"` }'),
    ("type A struct { a b }", "type A struct { a; b }"),
    ("var c chan (<-chan int)", "var c chan<- chan int"),
    body("for a(); ; {}", "for ; ; a() {}"),
    body("switch a(); {}", "switch a() {}"),
    body("(*a).b()", "*a.b()"),
    body("return\na()", "return a()"),
    body("x = a[1:]", "x = a[:1]"),
    body("x = `a b`", "x = `a  b`"),
]
EXPRESSIONS = (
    body("x = %s", "g(1, %s)"),
    ["||", "&&", "== != <= >=", "+ - | ^", "* / << >> & &^"],
    ["-", "!", "^"],
    ["a", "b", "1", "10", "1.0", "0x1", "1i", '"a"', '"a "', '"A"', "'a'", "`a`", '"\\n"', "`\\n`", "nil", "true"],
)
TRIPS = [
    ("var p = new(%s)", "1 + 2", "1 - 2"),
    ("var p = make(%s)", "f()", "g()"),
    ("func g() { a(); ; %s }", "b()", "c()"),
    ("const ( a = iota; %s )", "b", "b = 2"),
    ("func (p Price) As[T %s]() {}", "any", "comparable"),
]
TYPING = [
    ("package a\n\n", typed, below)
    for typed in ("func (c *Cart) Add(n int) int {\n\treturn n\n}", "type Item struct {\n\tn int\n}")
    for below in ("\n\nfunc (c *Cart) Total() {}\n", "\n\nfunc total() {}\n", "\n\ntype Cart struct{}\n")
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
