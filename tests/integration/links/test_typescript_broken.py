"""Which imports of TypeScript and JavaScript are reported as broken, and which are left in doubt."""

import json

import pytest

from remora.links import broken_calls

TOTAL = "export function total(items) { return items.reduce((sum, item) => sum + item.price * item.count, 0) }\n"
OTHER = "export const other = 1\n"
USE = "import { total } from './lib'\n"
GONE = "app.ts imports `total`, which lib.ts no longer exports"


def messages(repo, files):
    for path, text in files.items():
        if text is None:
            (repo.root / path).unlink()
        else:
            repo.write(path, text)
    repo.apply()
    with repo.registry() as db:
        return [each.message for each in broken_calls.current(db)]


@pytest.mark.parametrize(
    ("app", "edit", "message"),
    [
        (USE + "total()", {"lib.ts": OTHER}, GONE),
        (USE, {"lib.ts": TOTAL.removeprefix("export ")}, GONE),
        (USE, {"lib.ts": TOTAL.replace("total", "amount") + OTHER}, f"{GONE} (it is now `amount`)"),
        (USE, {"lib.ts": OTHER, "b.ts": TOTAL}, f"{GONE} (it moved to b.ts)"),
        ("import { total } from './all'", {"lib.ts": OTHER}, GONE),
        ("export { total as t } from './lib.js'", {"lib.ts": OTHER}, GONE),
        ("const { total } = require('./lib')", {"lib.ts": OTHER}, GONE),
        ("import * as l from './lib'; l.total()", {"lib.ts": OTHER}, GONE.replace("imports", "calls")),
        ("import { other } from './lib'", {"lib.ts": TOTAL}, GONE.replace("total", "other")),
        ("", {"app.ts": "import x from './lib'"}, "app.ts imports `default`, which lib.ts does not export"),
        (
            USE,
            {"lib.ts": None, "all.ts": None, "b.ts": TOTAL + OTHER},
            "app.ts imports `./lib`, but lib.ts no longer exists (it is now b.ts)",
        ),
    ],
)
def test_what_is_gone_is_reported_until_it_is_back(repo, app, edit, message):
    start = {"lib.ts": TOTAL + OTHER, "all.ts": "export * from './lib'", "app.ts": app}
    assert messages(repo, start) == []
    assert messages(repo, edit) == [message]
    assert messages(repo, start) == []


DOUBTS = [
    {"lib.ts": "export * from 'library'"},
    {"lib.ts": "export = make()"},
    {"lib.ts": "export type total = 1"},
    {"lib.ts": "export const { a: [total] } = make()"},
    {"lib.ts": "export declare function total(): void"},
    {"lib.js": "exports[name] = 1"},
    {"lib.js": "Object.assign(module.exports, more)"},
    {"lib.js": "module.exports = { ...more }"},
    {"lib.js": "module.exports = make()"},
    {"lib.js": "(function (root) { root.total = 1 })(this)"},
    {"lib.js": "/** @typedef {number} total */\nexport {}"},
    {"lib.js": OTHER, "lib.d.ts": "export const total: 1"},
    {"lib.d.ts": OTHER},
    {"lib.svelte.ts": OTHER, "lib.svelte": "<p/>", "app.ts": "import Lib from './lib.svelte'"},
    {"lib.css.ts": OTHER, "lib.css": "", "app.ts": "import styles from './lib.css'"},
    {"lib/index.ts": OTHER, "lib.vue": "<template/>", "app.ts": "import Lib from './lib'"},
    {"lib/index.ts": OTHER, "lib.js": TOTAL + "//# sourceMappingURL=lib.js.map"},
    {"lib.ts": "export function ("},
    {"lib.ts": "export * from './b'", "b.ts": "export function ("},
    {"lib.ts": OTHER, "app.ts": "// @ts-expect-error\n" + USE},
    {"lib.ts": OTHER, "app.ts": "import * as l from './lib'; if (l.total) l.total()"},
    {"lib.ts": OTHER, "app.ts": "import * as l from './lib'; l.total?.(); (l as any).more()"},
    {"lib.ts": OTHER, "app.ts": "try { const { total } = require('./lib') } catch {}"},
    {"app.ts": "import { total } from './never-seen'"},
    {"lib.ts": OTHER, "app.ts": "import text from './lib.ts' with { type: 'text' }"},
    {"lib.ts": OTHER, "app.ts": "import * as l from './lib.ts' assert { type: 'text' }; l.default"},
    {"lib.ts": OTHER, "app.ts": "export { default } from './lib.ts' with { type: 'text' }"},
    {"lib.ts": OTHER, "app.ts": "const { default: text } = await import('./lib.ts', { with: { type: 'text' } })"},
    {"lib.js": "exports.other = 1; ({ total: exports.total } = all)"},
    {"lib.js": "exports.other = 1; [module.exports.total = 1] = all"},
    {"lib.js": "exports.other = 1; ({ ...exports.total } = all)"},
    {"lib.js": "exports.other = 1; for (exports.total of all) {}"},
    {"lib.js": "exports.other = 1; (exports.total) = 1"},
]


def test_doubts_are_silent(repo):
    repo.apply()
    files = {f"{n}/{path}": text for n, case in enumerate(DOUBTS) for path, text in ({"app.ts": USE} | case).items()}
    assert messages(repo, files | {"lib.ts": OTHER, "app.ts": USE}) == [
        GONE.replace("no longer exports", "does not export")
    ]


@pytest.mark.parametrize(
    "excuse",
    [
        {"more.ts": "declare module './lib' { export function total(): void }"},
        {"more.js": "require('./lib').total = 1"},
        {"more.js": "const lib = require('./lib'); [lib.total] = all"},
        {"tsconfig.json": '{"compilerOptions": {"paths": '},
        {"b.ts": "export function total("},
        {"lib.ts": None, "lib.vue": "<template />"},
    ],
)
def test_another_file_can_put_it_in_doubt(repo, excuse):
    config = '{"compilerOptions": {"paths": {"@/*": ["./*"]}}}'
    lib = "export * from './b'\n"
    messages(repo, {"tsconfig.json": config, "lib.ts": lib + TOTAL, "b.ts": OTHER, "app.ts": USE.replace(".", "@")})
    assert messages(repo, {"lib.ts": lib}) == [GONE]
    assert messages(repo, excuse) == []


@pytest.mark.parametrize(
    ("wanted", "exports", "is_reported"),
    [
        ("workspace:*", "./dist/lib.js", True),
        ("^0.9.0", "./dist/lib.js", False),
        ("*", {"node": "./src/lib.ts", "default": "./src/web.ts"}, False),
    ],
)
def test_a_package_is_judged_only_if_it_must_be_the_one_meant(repo, wanted, exports, is_reported):
    files = {
        "package.json": json.dumps({"workspaces": ["p"], "dependencies": {"p": wanted}}),
        "p/package.json": json.dumps({"name": "p", "version": "1.0.0", "exports": exports}),
        "p/src/lib.ts": TOTAL + OTHER,
        "p/src/web.ts": TOTAL,
        "app.ts": "import { total, addedByTheBuild } from 'p'",
    }
    messages(repo, files)
    expected = [GONE.replace("lib.ts", "p/src/lib.ts")] if is_reported else []
    assert messages(repo, {"p/src/lib.ts": OTHER}) == expected


def test_a_manual_mock_supplies_only_tests(repo):
    repo.apply()
    files = {
        "lib.ts": OTHER,
        "all.ts": "export * from './lib'",
        "__mocks__/lib.js": TOTAL,
        "app.ts": USE,
        "a.test.ts": USE + "import { absent } from './lib'",
        "__tests__/b.ts": "import { total } from '../all'",
        "check.ts": USE + "vi.mock('./lib')",
    }
    assert sorted(messages(repo, files)) == [
        "a.test.ts imports `absent`, which lib.ts does not export",
        "app.ts imports `total`, which lib.ts does not export",
    ]


@pytest.mark.parametrize("options", [{"baseUrl": "src"}, {"paths": {"*": ["./src/*"]}}])
def test_a_file_named_like_a_library_is_in_doubt(repo, options):
    repo.apply()
    names = ["path", "fs/promises", "react", "react/client", "util/own"]
    modules = {f"src/{name}.ts": OTHER for name in names}
    files = {
        "tsconfig.json": json.dumps({"compilerOptions": options}),
        "package.json": json.dumps({"dependencies": {"react": "19"}}),
        "app.ts": "".join(USE.replace("./lib", name) for name in names),
    }
    assert messages(repo, files | modules) == ["app.ts imports `total`, which src/util/own.ts does not export"]
    assert messages(repo, dict.fromkeys(modules)) == ["app.ts imports `util/own`, but src/util/own.ts no longer exists"]
