"""Python's `Editor`: from what a model or a handler wrote to source that can take a definition's place."""

import ast
import re
import warnings
from typing import Any

from remora.base.errors import RemoraError
from remora.base.nodes import SourceError
from remora.languages.python import indentation
from remora.languages.python.source import is_notebook
from remora.languages.python.tokens import Definition
from remora.languages.seam import Written

_FENCE = re.compile(r"^[ \t]*(?:```|~~~).*$\n?", re.MULTILINE)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def fit(code: Written, source: str) -> str:
    if is_notebook(code.file_path):
        raise RemoraError(f"{code.file_path} is a notebook, and Remora never rewrites one. Say what to change instead.")
    is_file = code.node_type == "file"
    source = indentation.fit(_parsable(source, code), code.source, keep_levels=is_file)
    return source if is_file else _one_definition(code, source)


def unchanged_hint(code: Written) -> str:
    return " Decorators that are left out are kept." if code.source.lstrip().startswith("@") else ""


def has_docstring(source: str, node_type: str, above: str) -> bool:
    is_indented = node_type != "file" and source.lstrip("\f").startswith((" ", "\t"))
    try:
        with warnings.catch_warnings(action="ignore"):
            node: Any = ast.parse(f"if 1:\n{source}" if is_indented else source)
        if is_indented:
            node = node.body[0]
        if node_type != "file":
            node = node.body[0]
        return bool(ast.get_docstring(node))
    except (SyntaxError, ValueError, RecursionError, TypeError, IndexError, AttributeError):
        # The code may be written for a newer Python than this one.
        return '"""' in source or "'''" in source


def header(source: str) -> str | None:
    found = re.search(r"^[ \t]*((async +)?def|class) .*?:(?=\s*$|\s+#| \.\.\.)", source, re.M | re.S)
    return found[0] if found else None


def carry_over(base: str, source: str, old_name: str, now: str, name: str, node_type: str) -> str | None:
    if now == base:
        return source
    if node_type == "file":
        return None
    old = re.escape(old_name)
    own_name = rf"(?:def|class)[ \t]+{old}\b"
    use = {"method": rf"(?:self|cls)\.{old}\b", "function": rf"(?<!\.){old}(?=\()"}.get(node_type, rf"(?<!\.){old}\b")
    # A rename may or may not have reached the definition's uses of its own name.
    for places in (f"{own_name}|{use}", own_name):
        before, after = (_renamed(text, places, old_name, name) for text in (base, source))
        if _without_blanks(indentation.fit(before, now)) == _without_blanks(now):
            return indentation.fit(after, now)
    return None


def _renamed(source: str, places: str, old: str, new: str) -> str:
    def rename(found: re.Match[str]) -> str:
        return found[0].removesuffix(old) + new if found["place"] else found[0]

    return re.sub(rf"{indentation.TEXT}|\b(?P<place>{places})", rename, source, flags=re.DOTALL)


def _without_blanks(source: str) -> str:
    """Empty the lines that hold only whitespace, which some editors indent. Those in a string are left alone."""
    return re.sub(rf"({indentation.TEXT})|(?<=\n)[ \t]+(?=\n)", lambda found: found[1] or "", source, flags=re.DOTALL)


def _parsable(text: str, agent: Written) -> str:
    """The first reading that parses: as it is, out of a code fence, or with its first line's indentation put back."""
    fences = list(_FENCE.finditer(text))
    readings = [text]
    if fences:
        readings.append(text[fences[0].end() : fences[-1].start() if len(fences) > 1 else None])
    refusal: Exception | None = None
    for reading in readings:
        reading = reading.rstrip() + "\n"
        if agent.node_type != "file":
            reading = re.sub(r"\A\s*\n", "", reading)
        if not reading.strip():
            raise RemoraError(f"The new source is empty. Send the whole of `{agent.name}`.")
        place = indentation.style(agent.source)
        attempts = [reading, place[0] + reading]
        # Four spaces are what a model writes, wherever the code is to go.
        was_stripped = indentation.style(attempts[1]) == place and indentation.style(reading)[1] != "    "
        for attempt in reversed(attempts) if was_stripped else attempts:
            try:
                indentation.statements(attempt)
            except SourceError as error:
                refusal = error if attempt == reading else refusal
            else:
                return attempt
    raise RemoraError(f"The new source does not parse ({refusal}). Send the whole of `{agent.name}` as plain Python.")


def _one_definition(agent: Written, source: str) -> str:
    """Refuse anything but the agent's own definition, and put back the decorators and overloads that it leaves out."""
    old, new = indentation.statements(agent.source), indentation.statements(source)
    keyword = "class" if agent.node_type == "class" else "def"
    own = [
        each
        for each in new
        if isinstance(each, _DEFINITIONS)
        and each.name == agent.name
        and isinstance(each, ast.ClassDef) == (keyword == "class")
    ]
    if not own:
        raise RemoraError(
            f"The new source must be the whole definition `{keyword} {agent.name}`, under that name and with nothing "
            "around it. A rewrite cannot rename or remove it."
        )
    # Other code can stand between a function's overloads.
    between = {ast.dump(each) for each in old[1:-1]}
    stray = [each for each in new if each not in own and ast.dump(each) not in between]
    if stray := stray or [each for each in own[:-1] if not _is_overload(each) and len(own) > len(old)]:
        raise RemoraError(
            f"The new source must be the one definition `{keyword} {agent.name}`, but line {stray[0].lineno} starts "
            "something else. Put imports and helpers inside the definition, or leave them out."
        )
    last, was = own[-1], old[-1]
    if len(new) > 1 or not isinstance(was, _DEFINITIONS):
        return source
    kept = was.lineno - 1 if not last.decorator_list else (old[-2].end_lineno or 0) if len(old) > 1 else 0
    at = 0 if last.decorator_list else last.lineno - 1
    lines = source.split("\n")
    return "\n".join(lines[:at] + agent.source.split("\n")[:kept] + lines[at:])


def _is_overload(definition: Definition) -> bool:
    return any(ast.unparse(each).endswith("overload") for each in definition.decorator_list)
