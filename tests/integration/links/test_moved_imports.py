"""Relative imports that come to another folder, with their file, with a function or by themselves."""

import pytest

from remora.links import broken_calls

TOTAL = "def total(items):\n    return sum(item.price * item.count for item in items)\n"
SHOW = "def show(cart):\n    print('The total is', total(cart.items), cart.currency)\n"
USE = "from .money import total\n"
SHOP = {"shop/__init__.py": "RATE = 1", "shop/money.py": TOTAL, "shop/ui/__init__.py": "", "shop/ui/page.py": "x = 1"}
TS_TOTAL = "export function total(items) { return items.reduce((sum, item) => sum + item.price, 0) }\n"
TS_SHOW = "export function show(cart) { console.log('The total is', total(cart.items), cart.currency) }\n"
TS_USE = "import { total } from './money'\n"


def messages(repo, files):
    for path, text in files.items():
        if text is None:
            (repo.root / path).unlink()
        else:
            repo.write(path, text)
    repo.apply()
    with repo.registry() as db:
        return [each.message for each in broken_calls.current(db)]


def stranded(repo, files):
    return [each.split("`")[1] for each in messages(repo, files) if "another folder" in each]


@pytest.mark.parametrize(
    ("code", "to", "extra", "expected"),
    [
        (USE, "shop/ui", {}, [".money"]),
        (USE, "shop/plain", {}, [".money"]),
        ("from .money import *\n", "shop/ui", {}, [".money"]),
        ("from .ui.page import x\n", "shop/ui", {}, [".ui.page"]),
        ("from . import money, RATE\n", "shop/plain", {}, [".RATE", ".money"]),
        ("def late():\n from .money import total\n", "shop/ui", {}, [".money"]),
        (USE, "shop/ui", {"shop/money.py": None, "shop/cash/money.py": TOTAL}, [".money"]),
        (USE, "shop/ui", {"shop/money.py": None, "shop/ui/money.py": TOTAL}, []),
        ("from ._version import version\n", "shop/ui", {}, []),
        ("try:\n from .money import total\nexcept ImportError: ...\n", "shop/ui", {}, []),
        (USE, "shop/ui", {"shop/ui/money.pyx": ""}, []),
        (USE, "shop/ui", {"shop/ui/__init__.py": "__path__.append(PARENT)"}, []),
        (USE, "shop/ui", {"boot.py": "import sys\nsys.modules['shop.ui.money'] = money"}, []),
        (USE, "plugin/shop", {}, []),
    ],
)
def test_a_moved_python_file(repo, code, to, extra, expected):
    messages(repo, {**SHOP, "shop/view.py": code + SHOW})
    assert stranded(repo, {"shop/view.py": None, f"{to}/view.py": code + SHOW, **extra}) == expected


@pytest.mark.parametrize(
    ("code", "extra", "expected"),
    [
        (TS_USE, {}, ["./money"]),
        ("export * from './money.js'\n", {}, ["./money.js"]),
        ("const { total } = require('./money')\n", {}, ["./money"]),
        ("const late = () => import('./money')\n", {}, ["./money"]),
        (TS_USE, {"a/money.ts": None, "b/money.ts": TS_TOTAL}, []),
        (TS_USE, {"b/money.json": "{}"}, []),
        (TS_USE, {"tsconfig.json": '{"compilerOptions": {"rootDirs": ["a", "b"]}}'}, []),
        (TS_USE, {"tsconfig.json": '{"compilerOptions": {"rootDirs": [".", "types"]}}'}, ["./money"]),
        ("// @ts-ignore\n" + TS_USE, {}, []),
        ("import { routes } from './routes.gen'\n", {}, []),
    ],
)
def test_a_moved_typescript_file(repo, code, extra, expected):
    messages(repo, {"a/money.ts": TS_TOTAL, "a/view.ts": code + TS_SHOW})
    assert stranded(repo, {"a/view.ts": None, "b/view.ts": code + TS_SHOW, **extra}) == expected


@pytest.mark.parametrize(
    ("suffix", "total", "use", "show", "message"),
    [
        (".py", TOTAL, USE, SHOW, "`.money`, which was written for another folder: there is no b/money.py"),
        (".ts", TS_TOTAL, TS_USE, TS_SHOW, "`./money`, which was written for another folder: there is no b/money"),
    ],
    ids=["python", "typescript"],
)
@pytest.mark.parametrize("moved", ["function", "line"])
def test_what_is_cut_and_pasted_is_reported_until_it_is_mended(repo, suffix, total, use, show, message, moved):
    view, page, expected = "a/view" + suffix, "b/page" + suffix, [f"page{suffix} imports {message}"]
    messages(repo, {"a/money" + suffix: total, view: use + show, page: "x = 1\n"})
    left, pasted = (use, use + show) if moved == "function" else (show, use)
    assert [each for each in messages(repo, {view: left, page: pasted + "x = 1\n"}) if "folder" in each] == expected
    assert messages(repo, {view: None, page: pasted + "x = 2\n"}) == expected
    assert messages(repo, {"b/money" + suffix: total}) == []


def test_a_moved_folder_loses_only_the_imports_that_leave_it(repo):
    files = {
        "__init__.py": "from .view import show",
        "view.py": "from ..money import total\n" + SHOW,
        "index.ts": "export * from './view'",
        "view.ts": TS_USE.replace("./", "../") + TS_SHOW,
    }
    messages(repo, {**SHOP, "shop/money.ts": TS_TOTAL, **{f"shop/cart/{name}": text for name, text in files.items()}})
    change = {f"shop/cart/{name}": None for name in files} | {f"shop/ui/cart/{k}": v for k, v in files.items()}
    assert stranded(repo, change) == ["..money", "../money"]


def test_an_import_of_a_built_module_is_not_blamed_on_code_that_moves_in(repo):
    messages(repo, {**SHOP, "shop/view.py": USE + SHOW, "shop/ui/page.py": USE})
    assert stranded(repo, {"shop/view.py": "", "shop/ui/page.py": USE + SHOW}) == []
