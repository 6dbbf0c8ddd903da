"""From what a model or a handler wrote to source that can take an agent's place. There is no I/O here."""

import ast
import re

from remora.base.errors import RemoraError
from remora.base.nodes import SourceError
from remora.languages import MAX_BYTES
from remora.languages.python import indentation
from remora.languages.python.tokens import Definition
from remora.turns.snapshot import AgentView

_FENCE = re.compile(r"^[ \t]*(?:```|~~~).*$\n?", re.MULTILINE)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def check(agent: AgentView, source: str) -> str:
    """The source as it would stand in the agent's place. A refusal says what to send instead."""
    if len(source) > MAX_BYTES:
        raise RemoraError(f"The new source is larger than the limit of {MAX_BYTES >> 20} MiB. Send less.")
    is_file = agent.node_type == "file"
    source = _parsable(source.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"), agent)
    source = indentation.fit(source, agent.source, keep_levels=is_file)
    if not is_file:
        source = _one_definition(agent, source)
    if source.strip() == agent.source.strip():
        hint = " Decorators that are left out are kept." if agent.source.lstrip().startswith("@") else ""
        raise RemoraError(
            f"The new source is the same as the old, so it is unchanged.{hint} Change it, or leave it be."
        )
    return source


def carry_over(base: str, source: str, old_name: str, now: str, name: str, node_type: str) -> str | None:
    """`source`, which was written to replace `base`, fitted to replace `now`.

    None unless `now` is `base` but for its indentation and its name.
    """
    if now == base:
        return source
    if node_type == "file":
        return None
    old = re.escape(old_name)
    header = rf"(?:def|class)[ \t]+{old}\b"
    use = {"method": rf"(?:self|cls)\.{old}\b", "function": rf"(?<!\.){old}(?=\()"}.get(node_type, rf"(?<!\.){old}\b")
    # A rename may or may not have reached the definition's uses of its own name.
    for places in (f"{header}|{use}", header):
        before, after = (_renamed(text, places, old_name, name) for text in (base, source))
        if _without_blanks(indentation.fit(before, now)) == _without_blanks(now):
            return indentation.fit(after, now)
    return None


def _renamed(source: str, places: str, old: str, new: str) -> str:
    def rename(found: re.Match[str]) -> str:
        return found[0].removesuffix(old) + new if found["place"] else found[0]

    return re.sub(rf"{indentation.TEXT}|\b(?P<place>{places})", rename, source, flags=re.DOTALL)


def _without_blanks(source: str) -> str:
    """Some editors indent empty lines along with the code. In a string, they count."""
    return re.sub(rf"({indentation.TEXT})|(?<=\n)[ \t]+(?=\n)", lambda found: found[1] or "", source, flags=re.DOTALL)


def _parsable(text: str, agent: AgentView) -> str:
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


def _one_definition(agent: AgentView, source: str) -> str:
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
