"""What TypeScript and JavaScript link to."""

import json

import pytest

from remora import languages
from remora.links import graph
from remora.registry.tables import link_store

LIB = """
export function total() {}
export default function main() {}
export const api = { get() { this.put() }, put: () => {}, inner: { deep() {} } }
export class Base { constructor() {} pay() {} }
export class Cart extends Base { add() {} static empty(): Cart {} get base(): Base {} }
export interface Shape { cart: Cart }
export type Either = Cart | null
export async function load() { return new Cart() }
export namespace Geo.Flat { export function area() {} }
export const Button = memo(() => null)
"""
IMPORTS = 'import main, { total, api, Base, Cart, Shape, Either, load, Geo, Button } from "./lib"\n'
NEW = "Cart Base.constructor"
F = "export function f() {}"


def scan(repo, files):
    for path, text in files.items():
        repo.write(path, text if isinstance(text, str) else json.dumps(text))
    assert not repo.apply().failed


def linked(repo, fqn, kind="c"):
    with repo.registry() as db:
        found = link_store.incoming(db, repo.ids())
        return {target for target, source, kinds in found if source == fqn and kind in kinds}


CALLS = [
    ("function f() { total(); main() }", "total main"),
    ("function f() { [1].map(() => total()) }", "total"),
    ("function f() { total.call(null); (main as any).x() }", "total"),
    ("function f() { api.get(); api.inner.deep(); const { put } = api; put() }", "api.get api.inner.deep api.put"),
    ("function f() { new Cart().pay() }", f"{NEW} Base.pay"),
    ("function f() { Cart.empty().base.pay() }", "Cart.empty Base.pay"),
    ("function f(c?: Cart | undefined) { c?.add() }", "Cart.add"),
    ("function f(c: Either) { c!.add() }", "Cart.add"),
    ("function f({ cart }: Shape) { cart.add() }", "Cart.add"),
    ("function f(all: Cart[]) { for (const c of all) c.add(); all.forEach((c) => c.pay()) }", "Cart.add Base.pay"),
    ("function f(all: Cart[]) { all.add() }", ""),
    ("async function f() { (await load()).add(); load().pay() }", "load Cart.add"),
    ("function f() { Geo.Flat.area() }", "Geo.Flat.area"),
    ("function f() { return <Button><total /></Button> }", "Button"),
    ("import * as lib from './lib'; const f = () => <lib.Button />", "Button"),
    ("async function f() { const { total: t } = await import('./lib'); t() }", "total"),
    ("function f() { import('./lib').then((m) => m.default()) }", "main"),
    ("const Late = lazy(() => import('./lib')); const f = () => <Late />", "main"),
    ("function f() { require('./lib').total() }", "total"),
    ("class A extends Cart { f() { this.add(); super.pay() } }", "Cart.add Base.pay"),
    ("class A extends Cart { static f() { this.empty() } }", "Cart.empty"),
    ("class A extends Cart { f() { run(function () { this.add() }) } }", ""),
    ("class A { constructor(private c: Cart) {} f = () => this.c.add() }", "Cart.add"),
    ("class A { c = new Cart(); d: Base; f() { this.c.add(); this.d.pay() } }", "Cart.add Base.pay"),
    ("class A { constructor() { this.c = new Cart() } f() { this.c.add() } }", "Cart.add"),
    ("function f() { let c = new Cart(); c = other; c.add() }", NEW),
    ("function f(total, { a: [main] }, ...load) { total(); main(); load() }", ""),
    ("function f() { total(); { var total } }", ""),
    ("function f() { { let total } total() }", "total"),
    ("function f() { try {} catch (total) { total() } for (const main of x) main() }", ""),
    ("function f() { run(function total() { }, (main) => main()) }", ""),
    ("function f(t: typeof total, c: InstanceType<typeof Cart>) { t(); c.add() }", "Cart.add"),
    ("function f<Cart>(c: Cart) { c.add() }", ""),
    ("function f() { const a = b, b = a; a() }", ""),
]


def test_calls(repo):
    scan(repo, {"lib.tsx": LIB} | {f"case{n}.tsx": IMPORTS + code for n, (code, _) in enumerate(CALLS)})
    for n, (code, expected) in enumerate(CALLS):
        found = linked(repo, f"case{n}.tsx::{'A.f' if code.startswith('class') else 'f'}")
        assert found == {f"lib.tsx::{name}" for name in expected.split()}, code


def test_bases_uses_imports_and_reach(repo):
    app = "class A extends Cart implements Shape { constructor() { super() } }\nfunction f(x: Either) { run(total) }"
    scan(repo, {"lib.tsx": LIB, "app.ts": IMPORTS + app + "\nexport const g = () => f()"})
    assert linked(repo, "app.ts::A", "b") == {"lib.tsx::Cart", "lib.tsx::Shape"}
    assert linked(repo, "app.ts::A.constructor") == {"lib.tsx::Base.constructor"}
    assert linked(repo, "app.ts::f", "u") == {"lib.tsx::Either", "lib.tsx::total"}
    assert linked(repo, "app.ts", "i") > {"lib.tsx", "lib.tsx::total", "lib.tsx::Shape"}
    assert linked(repo, "lib.tsx::api.get") == {"lib.tsx::api.put"}
    ids = repo.ids()
    with repo.registry() as db:
        assert graph.reach(db, [ids["lib.tsx::total"]])[ids["app.ts::g"]] == 2


def aliases(table, **options):
    return {"compilerOptions": {"paths": table, **options}}


def workspace(**manifest):
    return {"package.json": {"workspaces": ["libs/*"]}, "libs/a/package.json": {"name": "@x/a", **manifest}}


@pytest.mark.parametrize(
    ("specifier", "target", "files"),
    [
        ("./a", "src/a/index.tsx", {}),
        ("./a.js", "src/a.ts", {"src/a.js": F}),
        ("../a.mjs", "a.mts", {}),
        (".", "src/index.js", {"src.ts": F}),
        (
            "./a",
            "src/b.ts",
            {"src/a.ts": "export * from './c'", "src/c.ts": "export * from './a'; export * from './b'"},
        ),
        ("./a", "src/b.ts", {"src/a.ts": "import * as b from './b'; const { f: g } = b; export { g as f }"}),
        (
            "./a",
            "src/b.ts",
            {"src/a.js": "export { default as f } from './c'", "src/c.js": "export { f as default } from './b'"},
        ),
        ("./a", "src/b.ts", {"src/a.cjs": "module.exports = require('./b')"}),
        ("./a", "src/b.ts", {"src/a.cjs": "const { f } = require('./b'); module.exports = { f }"}),
        ("./a", "src/b.ts", {"src/a.cjs": "exports.f = require('./b').f"}),
        ("a", "lib/a.ts", {"jsconfig.json": '{// why\n"compilerOptions": {"baseUrl": "./lib", /* "x" */},}'}),
        ("@/x/a", "two/a.ts", {"tsconfig.json": aliases({"@/*": ["*"], "@/x/*": ["one/*", "two/*"]}), "x/a.ts": F}),
        (
            "~/a",
            "cfg/lib/a.ts",
            {
                "tsconfig.json": {"extends": ["outside", "./cfg/tsconfig.base"]},
                "cfg/tsconfig.base.json": aliases({"~/*": ["lib/*"]}) | {"extends": "../tsconfig.json"},
            },
        ),
        (
            "@/a",
            "src/a.ts",
            {
                "tsconfig.json": {"files": [], "references": [{"path": f"./tsconfig.{n}.json"} for n in ("n", "app")]},
                "tsconfig.n.json": aliases({"@/*": ["./*"]}) | {"include": ["vite.config.ts"]},
                "tsconfig.app.json": aliases({"@/*": ["./src/*"]}) | {"include": ["src/**/*.ts"]},
                "a.ts": F,
            },
        ),
        ("@x/a", "libs/a/src/main.ts", workspace(main="dist/main.js")),
        ("@x/a/b", "libs/a/src/b.ts", workspace(exports={"./*": {"import": {"types": "./dist/esm/*.d.ts"}}})),
        ("@x/a", "libs/a/index.ts", workspace() | {"package.json": {}, "pnpm-workspace.yaml": "packages:\n- 'libs/*'"}),
        ("#a", "lib/a.ts", {"package.json": {"imports": {"#*": "./lib/*.js"}}}),
    ],
)
def test_a_specifier_finds_its_file(repo, specifier, target, files):
    scan(repo, files | {target: F, "src/app.ts": f"import {{ f }} from '{specifier}'; f()"})
    assert linked(repo, "src/app.ts") == {f"{target}::f"}


def test_commonjs(repo):
    files = {
        "a.js": "function Old() {}\nOld.prototype.run = function () {}\nmodule.exports = Old",
        "b.js": "exports.one = function () { exports.two() }\nmodule.exports.two = () => {}",
        "c.js": "const Old = require('./a'), b = require('./b'); new Old().run(); b.one()",
    }
    scan(repo, files)
    assert linked(repo, "c.js") == {"a.js::Old", "a.js::Old.run", "b.js::one"}
    assert linked(repo, "b.js::one") == {"b.js::two"}


def test_cycles_and_deep_chains_end(repo):
    files = {f"m{n}.ts": f"export {{ f }} from './m{n + 1}'" for n in range(150)}
    files["m150.ts"] = F
    files["loop.ts"] = "export { g } from './loop'; class A extends B {} class B extends A {}; new A().x(); type T = T"
    files["long.ts"] = F + "".join(f"\nconst a{n} = a{n + 1}.b" for n in range(1000)) + "\nf()" + ".x()" * 1000
    scan(repo, files)
    assert "m150.ts::f" in linked(repo, "m130.ts", "i")
    assert linked(repo, "loop.ts") == {"loop.ts::A"}
    assert linked(repo, "long.ts") == {"long.ts::f"}


def test_calls_that_lead_nowhere_are_kept_by_name():
    file = languages.parse_text("a.ts", "function f(x) {\n x.save(); f()\n g() }")[0]
    assert json.loads(file.references.split("\n")[1])["unresolved"] == {"save": {"f": [2]}, "g": {"f": [3]}}


def test_a_folder_of_typescript_is_no_package_to_python(repo):
    app = "from tools import a\na.f()"
    scan(repo, {"x/tools/b.ts": F, "tools/a.py": "def f(): ...", "x/app.py": app})
    assert linked(repo, "x/app.py") == {"tools/a.py::f"}
