"""The three grammars of TypeScript, TSX and JavaScript, and the valid code that they trip on."""

import re
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from pathlib import Path

from remora.languages.trees.dialect import Dialect, Repair
from remora.languages.trees.grammar import Grammar
from remora.languages.typescript.bindings import refine
from remora.languages.typescript.references import references
from remora.languages.typescript.shapes import SHAPES

_REPAIRS = (
    # A generic call signature after a member with no semicolon
    Repair(re.compile(rb"\n[ \t]*([ \t])(?=<(?:const )?[A-Z\n])"), b";"),
)


def dialects(path: str) -> Sequence[Dialect]:
    if path.endswith((".ts", ".mts", ".cts")):
        return (_dialect("typescript"),)
    # JavaScript with Flow's annotations is mostly valid TSX.
    return (_dialect("tsx"),) if path.endswith(".tsx") else (_dialect("javascript"), _dialect("tsx"))


@cache
def _dialect(name: str) -> Dialect:
    def load() -> object:
        if name == "javascript":
            return import_module("tree_sitter_javascript").language()
        return getattr(import_module("tree_sitter_typescript"), f"language_{name}")()

    queries = ("javascript.scm", "fields.scm" if name == "javascript" else "typescript.scm")
    return Dialect(
        Grammar(load, map(Path(__file__).with_name, queries)),
        SHAPES,
        wrappers=("class OWNER {\nSOURCE}", "const OWNER = {\nSOURCE}"),
        prefixes=frozenset({"decorator"}),
        namespaces=frozenset({"namespace"}),
        own_methods=(("this", "."),),
        repairs=_REPAIRS,
        refine=refine,
        references=references,
    )
