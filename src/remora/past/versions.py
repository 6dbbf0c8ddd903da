"""The definitions in one version of one file, with those that a syntax error hides taken from the version before."""

import re
from bisect import bisect
from collections import OrderedDict
from collections.abc import Callable
from functools import cached_property
from hashlib import sha256

from remora import languages
from remora.base import fqns
from remora.base.caches import Memo
from remora.base.nodes import CSTNode
from remora.past.model import Layer
from remora.past.repository import Repository
from remora.project import foreign_code
from remora.project.settings import Settings

_KEPT_CHARACTERS = 6_000_000
"""A version takes about ten times the memory of its text."""
_LOOK_BACK = 50
_COMMENT = re.compile(r"\s*(?://|/\*|\*(?:\s|/|$))")


class Version:
    def __init__(self, blob: str, nodes: list[CSTNode]) -> None:
        """Without nodes, it stands for a file that is absent."""
        self.blob = blob
        self.source = nodes[0].source if nodes else ""
        self.is_damaged = bool(nodes and nodes[0].error)
        start = len(fqns.prefix(nodes[0].fqn, "file")) if nodes else 0
        self.nodes = {node.fqn[start:]: node for node in nodes}
        """By scope."""
        self.hidden: dict[str, str] = {}
        """The texts of those that were taken from the version before."""
        self._digests: dict[str, str] = {}
        if nodes and not nodes[0].hash:
            nodes[0].hash = blob

    @cached_property
    def texts(self) -> dict[str, str]:
        lines, shown = self._lines, (each for each in self.nodes.items() if each[0] not in self.hidden)
        return {
            scope: "\n".join(lines[self.first_line(scope) - 1 : node.end_line]) for scope, node in shown
        } | self.hidden

    def first_line(self, scope: str) -> int:
        """Where Python has a docstring, other languages have a comment just above."""
        node = self.nodes[scope]
        line = min(node.start_line, len(self._lines))
        while line > 1 and node.language != "python" and _COMMENT.match(self._lines[line - 2]):
            line -= 1
        return line

    @cached_property
    def _lines(self) -> list[str]:
        return self.source.split("\n")

    def nested(self, scope: str) -> list[CSTNode]:
        """What stands within its lines, which in Go and Rust a type's methods do not."""
        if not scope:
            return list(self.nodes.values())[1:]
        node, scopes = self.nodes[scope], self._scopes
        return [
            self.nodes[each]
            for each in scopes[bisect(scopes, f"{scope}.") : bisect(scopes, f"{scope}/")]
            if each in self.hidden or node.start_line <= self.nodes[each].start_line <= node.end_line
        ]

    def digest(self, scope: str) -> str:
        """Of its code, with all that is nested in it. A constructor may be renamed with its class."""
        if scope not in self._digests:
            node = self.nodes[scope]
            inner = sorted(
                [each.hash if each.name == node.name else each.name + each.hash for each in self.nested(scope)]
            )
            self._digests[scope] = sha256("".join([node.hash, *inner]).encode()).hexdigest()[:12]
        return self._digests[scope]

    @cached_property
    def _scopes(self) -> list[str]:
        return sorted(self.nodes)

    def mend(self, before: "Version") -> None:
        """An open bracket or string swallows the definitions below it, or puts them into the wrong scope."""
        missing = {scope: node for scope, node in before.nodes.items() if scope not in self.nodes}
        names = {node.name for node in missing.values()}
        self.nodes = {
            scope: node for scope, node in self.nodes.items() if scope in before.nodes or node.name not in names
        }
        for scope, node in missing.items():
            if node.name in self.source or not self.source:
                self.nodes[scope], self.hidden[scope] = node, before.texts[scope]


class Versions:
    """Keeps those that were read last."""

    def __init__(
        self, repository: Repository, settings: Settings, layer: Layer, before: Callable[[str, str], str]
    ) -> None:
        """`before` gives the blob that a path had before this one."""
        self._repository, self._settings, self._layer, self._before = repository, settings, layer, before
        self._kept: OrderedDict[tuple[str, str], Version] = OrderedDict()
        self._size = 0
        self._memo = Memo(_KEPT_CHARACTERS)

    def of(self, path: str, blob: str) -> Version:
        run = [self._kept.get((path, blob)) or self._read(path, blob)]
        while run[-1].is_damaged and (path, run[-1].blob) not in self._kept and len(run) <= _LOOK_BACK:
            earlier = self._before(path, run[-1].blob)
            run.append(self._kept.get((path, earlier)) or self._read(path, earlier))
        for at in reversed(range(len(run))):
            if at + 1 < len(run):
                run[at].mend(run[at + 1])
            self._keep(path, run[at])
        return run[0]

    def _read(self, path: str, blob: str) -> Version:
        if not blob:
            return Version(blob, [])
        data = self._repository.content(path, blob)
        if foreign_code.by_content(self._settings, path, data):
            return Version(blob, [CSTNode("file", path.rpartition("/")[2], path, path, 1, 1, language="text")])
        return Version(blob, languages.skim(path, data, self._memo, with_variables=self._layer == "variables"))

    def _keep(self, path: str, version: Version) -> None:
        if self._kept.pop((path, version.blob), None) is None:
            self._size += len(version.source) + 200
        self._kept[path, version.blob] = version
        while self._size > _KEPT_CHARACTERS and len(self._kept) > 2:
            self._size -= len(self._kept.popitem(last=False)[1].source) + 200
