"""Break resolved calls one at a time, and see whether Remora reports them."""

import ast
import random
from collections import Counter
from collections.abc import Iterator
from inspect import Parameter, Signature

from benchmark import calls
from benchmark.corpus import fetch
from benchmark.oracle import Oracle, Site, parameters_of
from benchmark.scratch import Scratch, scratch, share
from remora.links import broken_calls

PACKAGES = ["click==8.1.7", "flask==3.0.3", "httpx==0.27.2", "werkzeug==3.1.3", "rich==13.9.4"]
_SIGNATURES = ["remove parameter", "rename parameter", "add required parameter", "make keyword-only"]
_REMOVALS = [f"{verb} {what}" for what in ("function", "method", "class", "module") for verb in ("rename", "delete")]

Texts = list[tuple[str, bytes | None]]


def _variants(kind: str, old: list[Parameter], first: int) -> Iterator[list[Parameter]]:
    for i, each in list(enumerate(old))[first:]:
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            continue
        if kind == "remove parameter":
            yield old[:i] + old[i + 1 :]
        elif kind == "rename parameter":
            yield [*old[:i], each.replace(name=each.name + "_new"), *old[i + 1 :]]
        elif kind == "make keyword-only" and each.kind == each.POSITIONAL_OR_KEYWORD:
            moved = [p.replace(kind=p.KEYWORD_ONLY) if p.kind == each.kind else p for p in old[i:]]
            yield sorted(old[:i] + moved, key=lambda p: p.kind)
    if kind == "add required parameter":
        at = sum(each.kind <= each.POSITIONAL_OR_KEYWORD and each.default is each.empty for each in old)
        yield [*old[:at], Parameter("added", Parameter.POSITIONAL_OR_KEYWORD), *old[at:]]


def _new_header(kind: str, site: Site, rng: random.Random) -> str | None:
    """A `def` line that the call does not fit, if the old one did."""
    node = site.target.node
    if isinstance(node, ast.ClassDef) or site.is_spread or not site.fits(old := parameters_of(node.args)):
        return None
    if not (failing := [each for each in _variants(kind, old, site.is_bound) if not site.fits(each)]):
        return None
    written = {each.arg: each.annotation for each in ast.walk(node.args) if isinstance(each, ast.arg)}
    new = [
        each.replace(annotation=ast.unparse(written[each.name])) if written.get(each.name) else each
        for each in rng.choice(failing)
    ]
    result = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    return f"{'async ' * isinstance(node, ast.AsyncFunctionDef)}def {node.name}{Signature(new)}{result}:"


def _edit(kind: str, site: Site, text: bytes, oracle: Oracle, rng: random.Random) -> Texts | None:
    """None if this kind of edit cannot break this call. Every line keeps its number."""
    node, path = site.target.node, site.target.agent.file_path
    lines = text.splitlines(keepends=True)

    def replaced(first: int, last: int, line: str) -> Texts:
        new = b" " * node.col_offset + line.encode() + b"\n" * (last - first + 1)
        return [(path, b"".join([*lines[: first - 1], new, *lines[last:]]))]

    if kind in _SIGNATURES:
        body = min(each.lineno for each in [node.body[0], *getattr(node.body[0], "decorator_list", ())])
        is_inline = lines[body - 1][: node.body[0].col_offset].strip()
        header = None if is_inline else _new_header(kind, site, rng)
        return replaced(node.lineno, body - 1, header) if header else None
    verb, what = kind.split()
    is_same_file = path == site.caller.agent.file_path
    if what == "module":
        if is_same_file or site.target.agent.node_type == "method" or path.endswith("__init__.py"):
            return None
        return [(path, None), *[(path[:-3] + "_new.py", text)] * (verb == "rename")]
    is_inside = is_same_file and site.target.agent.start_line <= site.call.lineno <= node.end_lineno
    if what != site.target.agent.node_type or oracle.survives_removal(site) or (is_inside and verb == "delete"):
        return None
    if verb == "delete":
        return replaced(min(each.lineno for each in [node, *node.decorator_list]), node.end_lineno, "pass")
    keyword = "class" if what == "class" else "def"
    line = lines[node.lineno - 1].decode().strip().replace(f"{keyword} {node.name}", f"{keyword} {node.name}_new", 1)
    return replaced(node.lineno, node.lineno, line)


def _is_reported(work: Scratch, kind: str, site: Site, everything: dict[str, calls.Code]) -> bool:
    """At the call itself or, for what is gone, at an import of it, which fails first."""
    for each in broken_calls.current(work.db):
        if each.file_path == site.caller.agent.file_path and site.call.lineno <= each.line <= site.call.end_lineno:
            return True
        if kind in _REMOVALS and each.target_path == site.target.agent.file_path and each.file_path in everything:
            imports = [
                n for n in ast.walk(everything[each.file_path].node) if isinstance(n, ast.Import | ast.ImportFrom)
            ]
            is_import = any(node.lineno <= each.line <= node.end_lineno for node in imports)
            if is_import and (each.file_path == site.caller.agent.file_path or each.file_path.endswith("__init__.py")):
                return True
    return False


def _trials(requirement: str, each: int, seed: int) -> Iterator[tuple[str, str, bool, Site]]:
    """The kind of break, the oracle's doubt, whether it was found, and the call."""
    with scratch() as work:
        work.load(fetch(*requirement.split("==")))
        everything, rng = calls.read(work), random.Random(seed)
        oracle = Oracle(everything)
        sites = oracle.sites()
        for kind in _SIGNATURES + _REMOVALS:
            left = each
            for site in rng.sample(sites, len(sites)):
                path = site.target.agent.file_path
                text = (work.project.root / path).read_bytes()
                if not (texts := _edit(kind, site, text, oracle, rng)):
                    continue
                ast.parse(texts[-1][1] or "")
                work.save(texts)
                yield kind, oracle.doubt(site, kind in _REMOVALS), _is_reported(work, kind, site, everything), site
                work.save([(path, text), *[(added, None) for added, _ in texts[1:]]])
                if remaining := broken_calls.current(work.db):
                    raise SystemExit(f"After `{kind}` of {site.target.agent.fqn} was undone, {remaining[0]} remains.")
                if not (left := left - 1):
                    break


def score(packages: list[str], each: int, seed: int, lists_misses: bool) -> None:
    seeded: Counter[str] = Counter()
    found: Counter[str] = Counter()
    for requirement in packages:
        for kind, doubt, is_found, site in _trials(requirement, each, seed):
            for row in ["all", f"in doubt: {doubt}"] if doubt else ["all", "all beyond doubt", kind]:
                seeded[row] += 1
                found[row] += is_found
            if lists_misses and not is_found:
                call = f"{site.caller.agent.file_path}:{site.call.lineno} {ast.unparse(site.call.func)}"
                print(f"missed ({doubt or 'beyond doubt'}): {kind}, {site.target.agent.fqn}, at {call}", flush=True)
    doubts = sorted(row for row in seeded if row.startswith("in doubt"))
    for row in [*_SIGNATURES, *_REMOVALS, "all beyond doubt", *doubts, "all"]:
        print(f"{row:<32} {share(found[row], seeded[row])}")
