"""Where each fuzz target starts from."""

import json
from pathlib import Path

from shop import CART, FILES

_FIXTURES = Path(__file__).parents[1] / "fixtures"
FOUND = _FIXTURES / "fuzzed"
"""Inputs that once raised, each named after its target."""
_SAMPLES = {path: each["source"] for path, each in json.loads((_FIXTURES / "hashes.json").read_bytes()).items()}

_PYTHON = [
    CART,
    "# coding: latin-1\nfrom till import ring as t, Cart\nfrom . import *\n@t(1)\nclass A(Cart, m=1):\n x: int = 1\n"
    " async def f(s, /, a=1, *b, c, **d):\n  'doc'\n  return f'{a!r:>{c}}', t(*b), super().total()\n",
    "try:\n import a.b\nexcept* E:\n def f(): yield\nmatch x:\n case [a, *b] if a:\n  def f(): f(lambda y: y, z=1)\n",
    "type X[T] = list[T]\ndef f[T: int, *U](a: T):\n\treturn f\"{a[\"k\"]}\" t'{a}' \\\n b'\\x00'\r\n__all__ = ['f']",
    CART + "class B:\n  def __init__(self): self.a, b = 1, 2\ntariff = wrap(tariff)\nRATE += 1\ndel Cart.total\n",
    "def f((a, b)):\n    print >>f, `a` <> 0777L, ur'\\d'\n    try: exec 'a' in b\n    except E, e: raise E, 'a'\n",
]
_CELLS = [
    ["%matplotlib inline\n", "x = !ls\n", "tariff?"],
    "%%time\ndef tariff(a):\n    %pwd\n",
    ["%%bash\n", "ls"],
    "a b",
]
_NOTEBOOK = {
    "cells": [{"cell_type": "code", "source": each} for each in _CELLS] + [{"cell_type": "markdown", "source": "#"}],
    "metadata": {"kernelspec": {"language": "python"}, "language_info": {"name": "python"}},
}
_TSCONFIG = {
    "extends": ["./package", "shop/cart"],
    "compilerOptions": {"baseUrl": ".", "rootDirs": ["web", "go"], "paths": {"@/*": ["web/*"], "*": ["./*.ts"]}},
    "references": [{"path": "./web"}],
    "files": ["web/Row.tsx"],
    "include": ["web/**/*"],
    "exclude": ["**/o?d.js"],
}
_PACKAGE = {
    "name": "shop",
    "version": "1.0.0",
    "main": "web/cart.js",
    "workspaces": ["web", "packages/*", "!a/**"],
    "exports": {"./*": {"types": ["./web/*.ts"], "default": None}},
    "imports": {"#cart": "./web/cart.ts"},
    "dependencies": {"shop": "workspace:^1.0"},
}

_STATE = {"agent_id": "@id", "node_type": "function", "file_path": "cart.py", "parent_id": None, "range": [5, 6]}
_MEMORY = {
    "connections": {"cart.py::Cart": "x"},
    "chat_history": [{"role": "user", "content": "why?"}],
    "custom_subscriptions": [{"tags": ["t"], "path_glob": "src/*.py", "to_agent": None}],
    "linked": 1,
    "aliases": ["ab"],
    "status": "active",
    "name": "tariff",
    "last_updated": 1.5,
}

_PATCH = (
    "*** Begin Patch\n*** Update File: cart.py\n@@ def tariff(net):\n-    return net * RATE\n+    return 0\n \n"
    "*** End of File\n*** Add File: a.py\n+x = 1\n*** Update File: go/cart.go\n*** Move to: go/b.go\n@@\n+// a\n"
    "*** Delete File: rates.yaml\n*** End Patch\n"
)
_SHELL = "cd web && (cd ~a; git rm -f 'cart.ts' c*) | sudo mv a b; remora note rm tariff cart.py:5 <<E\n\"\nE"
_POWERSHELL = "sl web; Remove-Item -Path:cart.ts,.\\c[a-z]* `\n -ea 0; { ren rates.yaml -NewName b }"
_REPLACE = {"old_string": "* RATE", "new_string": "* '3'"}
_VSCODE_REPLACE = {"filePath": "web/cart.ts", "oldString": "net *", "newString": "-"}


def _event(client, name, tool=None, prompt="", **call):
    return {"client": client, "hook_event_name": name, "tool_name": tool, "tool_input": call, "prompt": prompt}


EVENTS = [
    _event("claude", "SessionStart"),
    _event("claude", "Stop"),
    _event("claude", "PostToolUse", "Read", file_path="cart.py", offset=2, limit=9),
    _event("claude", "PostToolUse", "Edit", file_path="cart.py", **_REPLACE),
    _event("claude", "PreToolUse", "Write", file_path="cart.py", content=CART + "x = 1\n"),
    _event("claude", "PreToolUse", "MultiEdit", file_path="cart.py", edits=[_REPLACE]),
    _event("claude", "PreToolUse", "Bash", command=_SHELL),
    _event("claude", "PreToolUse", "PowerShell", command=_POWERSHELL),
    _event("codex", "UserPromptSubmit", prompt="Go on.\nremora allow 12ab34 cd56ef"),
    _event("codex", "PreToolUse", "apply_patch", command=_PATCH),
    _event("codex", "PreToolUse", "Bash", command=f"cd '.' && apply_patch <<'E'\n{_PATCH}E\nrm cart.py"),
    _event("gemini", "BeforeTool", "replace", file_path="@cart.rs", **_REPLACE),
    _event("gemini", "BeforeTool", "run_shell_command", command="rm cart.go", dir_path="go"),
    _event("gemini", "AfterTool", "read_file", file_path="rates.yaml", start_line=1, end_line=2),
    _event("vscode", "PreToolUse", "multi_replace_string_in_file", replacements=[_VSCODE_REPLACE]),
    _event("vscode", "PostToolUse", "apply_patch", input=_PATCH),
    _event("vscode", "PostToolUse", "read_file", filePath="java/Cart.java", startLine=3, endLine=1),
]


def _buffer(path, line, character, *command, text=None):
    return {"path": path, "text": text or FILES[path], "line": line, "character": character, "command": command}


BUFFERS = [
    _buffer("cart.py", 6, 5, "remora.openStory", "cart.py::tariff", text=CART.replace("* R", "+ R") + "# note: 😀\r\n"),
    _buffer("cart.py", 0, 3, "remora.callers", "cart.py::tariff", text=f"\ufeff# guard: why\n{CART}"),
    _buffer("web/Row.tsx", 3, 37, "remora.dismiss", "web/cart.ts:2"),
    _buffer("web/cart.ts", 0, 14, "remora.confirm", "0123abcd"),
    _buffer("go/till.go", 2, 33, "remora.callers", "go/cart.go::tariff"),
    _buffer("rates.yaml", 1, 0, "remora.addNote", "ring", "Why"),
]
TOOL_CALLS = [
    {"name": name, "arguments": arguments}
    for name, arguments in [
        ("context", {"ref": "cart.py::tariff", "budget": 1000}),
        ("context", {"ref": "web/cart.ts:1", "section": "source", "offset": 1}),
        ("context", {"ref": "rates.yaml"}),
        ("why", {"ref": "go/cart.go::RATE", "diff": True, "skip": 0}),
        ("search", {"query": "open the tariff", "limit": 5}),
        ("impact", {"ref": "cart.py::Cart.total"}),
        ("impact", {"base": "HEAD"}),
        ("check", {"base": "@{0}"}),
        ("review", {"base": "HEAD~0"}),
        ("add_note", {"ref": "ring", "text": "Why"}),
    ]
]

SEEDS = {
    "source": _PYTHON,
    "notebook": [FILES["sales.ipynb"], json.dumps(_NOTEBOOK, indent=1)],
    "typescript": [
        FILES["web/cart.ts"] + "Cart.prototype.total = tariff\n",
        _SAMPLES["cart.ts"],
        _SAMPLES["legacy.cjs"],
    ],
    "tsx": [FILES["web/Row.tsx"], _SAMPLES["Row.tsx"]],
    "javascript": [FILES["web/old.js"] + "tariff = wrap(tariff)\n", _SAMPLES["legacy.cjs"], FILES["web/Row.tsx"]],
    "go": [FILES["go/cart.go"] + "const (\n\tA = iota\n\tB\n)\nvar a, b = func() {}, 1\n", _SAMPLES["cart.go"]],
    "rust": [FILES["rust/cart.rs"] + "mod a { impl<T> B for &[T] { fn f() { m!(a, b) } } }\n", _SAMPLES["cart.rs"]],
    "java": [FILES["java/Cart.java"] + "record R(int a) { R { new B() { void f() {} }; } }\n", _SAMPLES["Cart.java"]],
    "text": [FILES["rates.yaml"], "\ufeffa: tariff\r\n{{ cart.total }}\n"],
    "tsconfig": [json.dumps(_TSCONFIG), '// a\n{"include": ["web",], /* b */}'],
    "package": [json.dumps(_PACKAGE), "packages:\n  - 'web/*' # a\n  - \"!b\"\n"],
    "pyproject": [
        FILES["pyproject.toml"]
        + 'testpaths = ["."]\npython_files = "t*.py"\n[project]\ndependencies = ["a @ file:./b"]'
        '\n[tool.uv]\nworkspace.members = ["*"]\nsources.a.path = "go"\n[tool.hatch.build]\npackages = ["a/b"]\n',
        "[tool:pytest]\npythonpath = . 'a b'\npython_functions = test_*\n[options]\npackage_dir =\n  = src\n",
    ],
    "state": [
        json.dumps(_STATE),
        json.dumps(_STATE | {"custom_subscriptions": [{"tags": ["\ud800"]}]}),
        json.dumps(_STATE | {"format": 1}) + "\n" + json.dumps(_STATE | _MEMORY) + "\n{",
    ],
    "note": [
        "---\ncode: cart.py::tariff\n---\nBy hand\n",
        '---\nkind: guard\ncode: "cart.py::vat"\ntype: function\nauthor: \'a\'\nwritten: "2025-01-01T00:00:00Z"\n'
        'hash: 1f\nnested: 2e\nwas:\n  - "3d cart.py::f"\nnot:\n  - "4c a.py::g"\nown: 1\n---\n\nWhy\n\n'
        "```python as-noted\ndef vat(net):\n    return net * 2\n```\n",
        "---\n<<<<<<< a\ncode: cart.py\n=======\ncode: b.py\n>>>>>>> b\n---\ntext",
        "---\ncode: go/cart.go::Cart.VAT\ntype: variable\nhash: 1f\n---\nWhy\n\n```go as-noted\nconst VAT = 2\n```\n",
        "---\nkind: guard\ncode: a.yaml\ntype: file\nhash: 1f\n---\nWhy\n\n```text as-noted\nzero: 0\n```\n",
    ],
    "ref": ["tariff", "Cart.total", "cart.py::Cart.total#2", "./cart.py:3:1", "../project/cart.py", "abcdef01", "totl"],
    "query": ["cart.py::Cart.total", "totl", "go/cart.go", 'open "the" sh* OR -law NEAR(a)', "税は法律 tax支付"],
    "commit": [
        "A <a@example.invalid> 1700000000 +0100\n\nRaise the tariff (#12)\n\nBy law.\r\n\nSigned-off-by: B <b@c>\n",
        'É <> 0 -1200\nencoding ISO-8859-1\n\nRevert "fix: tariff"\n\nThis reverts commit 0123456789abcdef.\n',
    ],
    "checker": [path.read_text(encoding="utf-8") for path in sorted(_FIXTURES.glob("checkers/*.txt"))],
    "report": [
        "test_cart.py\ntest_total[a::b]\ntariff\nrates.yaml\nweb",
        "web/é.txt\nA::B::test\n<module>\n/a/../b\n",
    ],
    "hook": list(map(json.dumps, EVENTS)),
    "editor": list(map(json.dumps, BUFFERS)),
    "mcp": list(map(json.dumps, TOOL_CALLS)),
}


def inputs(name):
    """What once raised comes twice, since it may have tripped on what it had left in the registry."""
    found = [path.read_bytes() for path in sorted(FOUND.glob(f"{name}-*"))]
    return [seed.encode() for seed in SEEDS[name]] + 2 * found
