"""A small project in every language, in which each has a `tariff` and a caller of it."""

import json

CART = (
    "RATE = 2\n\nclass Cart:\n    def total(self, items):\n        return tariff(sum(items))\n\n"
    "def tariff(net):\n    return net * RATE\n"
)
FILES = {
    "cart.py": CART,
    "test_cart.py": "import cart\n\ndef test_total(shop=cart.Cart()):\n    assert shop.total([1]) == cart.tariff(1)\n",
    "till.py": "def ring(basket):\n    return basket.total([1]), basket.RATE\n",
    "sales.ipynb": json.dumps(
        {"cells": [{"cell_type": "code", "source": ["def tariff(x):\n", "  return x"]}]}, indent=1
    ),
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "rates.yaml": "standard: 20\nreduced: 5\nzero: 0\n",
    "package.json": '{"name": "shop", "exports": {"./cart": "./web/cart.ts"}}\n',
    "tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["./web/*"]}}}\n',
    "web/cart.ts": "export const RATE = 2\nexport function tariff(net: number) {\n  return net * RATE\n}\n"
    "export class Cart {\n  total(items: number[]) { return tariff(items.length) }\n}\n",
    "web/Row.tsx": 'import { Cart, tariff } from "@/cart"\nimport { Cart as C } from "shop/cart"\nimport "#cart"\n'
    "export const Row = ({ net }) => <b>{tariff(net) + new Cart().total([]) + new C().total([])}</b>\n",
    "web/old.js": 'const cart = require("./cart")\nfunction tariff(net) { return cart.tariff(net) }\n',
    "go/cart.go": "package shop\n\nconst RATE = 2\n\nfunc tariff(net int) int { return net * RATE }\n",
    "go/till.go": "package shop\n\nfunc ring(net int) int { return tariff(net) + 1 }\n",
    "rust/cart.rs": "const RATE: u8 = 2;\npub fn tariff(net: u8) -> u8 { net * RATE }\n",
    "rust/till.rs": "fn ring(net: u8) -> u8 { crate::cart::tariff(net) + 1 }\n",
    "java/Cart.java": "class Cart {\n  static int RATE = 2;\n  int tariff(int net) { return net * RATE; }\n}\n",
    "java/Till.java": "class Till {\n  int ring(Cart cart) { return cart.tariff(1) + 1; }\n}\n",
}
CARTS = ["cart.py::", "web/cart.ts::", "go/cart.go::", "rust/cart.rs::", "java/Cart.java::Cart."]
"""The places that have a `tariff` and a constant `RATE`."""


def open_shop(repo):
    for path, text in FILES.items():
        repo.write(path, text)
    repo.commit("Open the shop")
