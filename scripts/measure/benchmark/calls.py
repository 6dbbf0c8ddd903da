"""A scratch project's calls as `ast` sees them, beside the call links that Remora stored."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

from benchmark.scratch import Scratch
from remora.registry.tables import link_store
from remora.registry.tables.agents import Agent, list_agents

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


@dataclass
class Code:
    agent: Agent
    node: Definition | ast.Module
    owner: "Code | None"
    callees: list[str] = field(default_factory=list)
    calls: list[ast.Call] = field(default_factory=list)
    """Those in its own code, decorators and defaults included. A bare decorator is a call too."""


def read(work: Scratch) -> dict[str, Code]:
    """Every agent's code, by fqn."""
    agents = list_agents(work.db, "active")
    by_end = {(each.file_path, each.name, each.end_line): each for each in agents if each.node_type != "file"}
    found: dict[str, Code] = {}

    def visit(node: ast.AST, code: Code) -> None:
        if isinstance(node, Definition) and (agent := by_end.get((code.agent.file_path, node.name, node.end_lineno))):
            code = found[agent.fqn] = Code(agent, node, code)
            bare = [each for each in node.decorator_list if not isinstance(each, ast.Call)]
            code.calls += [ast.copy_location(ast.Call(each, [ast.Starred(each)], []), each) for each in bare]
        elif isinstance(node, ast.Call):
            code.calls.append(node)
        for child in ast.iter_child_nodes(node):
            visit(child, code)

    for agent in agents:
        if agent.node_type == "file":
            found[agent.fqn] = Code(agent, ast.parse((work.project.root / agent.file_path).read_bytes()), None)
            visit(found[agent.fqn].node, found[agent.fqn])
    for target, source, kinds in link_store.incoming(work.db, found):
        if "c" in kinds and source in found:
            found[source].callees.append(target)
    for code in found.values():
        code.callees.sort()
    return found


def last_name(node: ast.AST) -> str:
    """`c` for `a.b.c`, `a.b.c()` and `a.b.c[T]`."""
    if isinstance(node, ast.Call | ast.Subscript):
        return last_name(node.func if isinstance(node, ast.Call) else node.value)
    return getattr(node, "attr", None) or getattr(node, "id", "")


def named_calls(code: Code) -> Iterator[ast.Call]:
    return (call for call in code.calls if isinstance(call.func, ast.Name | ast.Attribute))
