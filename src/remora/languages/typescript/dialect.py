"""The three grammars of TypeScript, TSX and JavaScript."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path

from remora.languages.trees.dialect import Dialect
from remora.languages.typescript.bindings import refine
from remora.languages.typescript.references import references
from remora.languages.typescript.repairs import FLOW_REPAIRS, REPAIRS, ScriptGrammar
from remora.languages.typescript.shapes import SHAPES


def dialects(path: str) -> Sequence[Dialect]:
    if path.endswith((".ts", ".mts", ".cts")):
        return (_dialect("typescript"),)
    return (_dialect("tsx"),) if path.endswith(".tsx") else (_dialect("javascript"), _flow())


@cache
def _flow() -> Dialect:
    """JavaScript with Flow's annotations is mostly valid TSX."""
    return replace(_dialect("tsx"), repairs=(*REPAIRS, *FLOW_REPAIRS))


@cache
def _dialect(name: str) -> Dialect:
    def load() -> object:
        if name == "javascript":
            return import_module("tree_sitter_javascript").language()
        return getattr(import_module("tree_sitter_typescript"), f"language_{name}")()

    queries = ("javascript.scm", "fields.scm" if name == "javascript" else "typescript.scm")
    return Dialect(
        ScriptGrammar(load, map(Path(__file__).with_name, queries)),
        SHAPES,
        wrappers=(
            "class OWNER {\nSOURCE}",
            "const OWNER = {\nSOURCE}",
            "const OWNER = [\nSOURCE]",
        ),
        prefixes=frozenset({"decorator"}),
        namespaces=frozenset({"namespace"}),
        own_methods=(("this", "."),),
        repairs=REPAIRS,
        refine=refine,
        references=references,
    )
