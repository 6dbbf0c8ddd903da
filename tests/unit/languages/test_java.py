import pytest

import dialects

PATH = "Cart.java"
SAMPLE = """package shop;

import java.util.List;

@Entity
public class Cart<T> {
    public static final int LIMIT = 10;
    private int width = 1, height;
    static final Comparator<Cart> ORDER = new Comparator<>() {
        public int compare(Object a, Object b) { return 0; }
    };

    static { load(); }

    Cart() { this(1); }
    Cart(final int width) { super(); }

    static Cart of(Cart other) { return new Cart(); }

    @Override
    int total() { return total() + this.total(); }
    int add(int a) { return a; }
    int add(String a) { return 1_000; }
    int width() { return this.width; }

    void start() {
        class Local {}
        run(new Runnable() {
            public void run() {}
        });
        run(() -> {});
    }

    interface Priced {
        int SCALE = 2;
        int price();
    }

    enum State {
        OPEN,
        CLOSED {
            void enter() {}
        };
        void enter() {}
    }

    record Line(int count) {
        Line {}
    }

    @interface Audited {
        String by() default "";
    }
}
"""
NAMES = """
    Cart class
    Cart.ORDER.compare method
    Cart.Cart method constructor
    Cart.Cart#2 method constructor
    Cart.of method
    Cart.total method
    Cart.add method
    Cart.add#2 method
    Cart.width method
    Cart.start method
    Cart.start.Local class
    Cart.start.run method
    Cart.Priced class interface
    Cart.Priced.price method
    Cart.State class enum
    Cart.State.CLOSED.enter method
    Cart.State.enter method
    Cart.Line class record
    Cart.Line.Line method constructor
    Cart.Audited class annotation
    Cart.Audited.by method
    Cart.LIMIT variable field
    Cart.height variable field
    Cart.width#2 variable field
    Cart.ORDER variable field
    Cart.Priced.SCALE variable field
    Cart.State.OPEN variable constant
    Cart.State.CLOSED variable constant
"""
CALLS = (
    "class A { int x = a(); void f() { a(); x.b(C::c); new D(); new p.E<>(); } }",
    {"a": ["A", "A.f"], "b": ["A.f"], "c": ["A.f"], "D": ["A.f"], "E": ["A.f"]},
)
RENAMES = [("Cart", "Basket"), ("total", "sum"), ("width()", "size()"), ("Line", "Row")]


def body(*codes):
    return [f"class A {{ void f() {{\n{code}\n}} }}" for code in codes]


SAME = [
    ("import b.*;\nimport static a.A.a;", "import static a.A.a;\nimport b.*;"),
    ("class A { final static @B int a = 1;; };", "/** Text */ class A { @B static final int a = 1; }"),
    ("enum A { B, C, ; }", "enum A { B, C }"),
    body("int[] a = {1, 2,};", "int[] a = {1, 2};"),
    body("g(a -> a); return (a);", "g((a) -> a); return a;"),
    body("a = 0XFFl + 1E3F;", "a = 0xffL + 1e3f;"),
    body('a = """\n  b \n    c\n  """;', 'a = """\n      b\n        c\n      """;'),
    body("try (A a = b;) {}", "try (A a = b) {}"),
]
DIFFERENT = [
    ("import a.B;", "import static a.B;"),
    ("class A { @B void f() {} }", "class A { void f() {} }"),
    ("class A { public int a; }", "class A { private int a; }"),
    ("class A { void f(int a) {} }", "class A { void f(int... a) {} }"),
    body("for (a();;) {}", "for (;;a()) {}"),
    body("if (a); b();", "if (a) b();"),
    body("a = ((B) c).d;", "a = (B) c.d;"),
    body("a = (new int[1])[0];", "a = new int[1][0];"),
    body("a = b++ + c;", "a = b + ++c;"),
    body("a = (b ? c : d) ? e : f;", "a = b ? c : d ? e : f;"),
    body('a = """\n  b\n  """;', 'a = """\n   b\n  """;'),
]
EXPRESSIONS = (
    body("x = %s;", "g(() -> %s);"),
    ["||", "&&", "|", "^", "&", "== !=", "<= >=", "<< >> >>>", "+ -", "* /"],
    ["-", "!", "~"],
    ["a", "b", "1", "10", "1L", "1.0", "1f", "0x1", '"a"', '"a "', '"A"', "'a'", '"\\n"', "null", "true"],
)
TRIPS = [
    ("import module java.%s;", "base", "sql"),
    ("class G { G() { check(); %s(1); } }", "super", "this"),
    ("class G { void g() { switch (a) { case B _, %s _ -> b(); } } }", "C", "D"),
    ("class G { void g() { switch (a) { case %s B b -> b(); } } }", "final", ""),
    ("class G { boolean g = a instanceof B(%s int b); }", "final", ""),
    ("class G { boolean g = a instanceof %s.B(int b); }", "C", "D"),
    ("class G { void g(String @%s ... a) {} }", "Nullable", "NonNull"),
    ("class G { int g = %s; }", "1__0", "1__1"),
    ("class G { int g = %s; }", "\\u0061", "\\u0062"),
]
TYPING = [
    ("class Cart {\n", typed, below)
    for typed in ("public int add(int n) {\n    return n;\n}", "static class Item {\n}", "private int count = 1;")
    for below in ("\nint total() {}\n}\n", "\n@Override\npublic void run() {}\n}\n", "\nCart() {}\n}\n")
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
