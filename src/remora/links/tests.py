"""Tests, as their runners name them."""

import re
import sqlite3
from collections.abc import Iterable

from remora import languages
from remora.base import fqns
from remora.links.suite import open_suite
from remora.project import Project
from remora.registry.tables import link_store
from remora.registry.tables.agents import Agent

_SCRIPT_TEST = re.compile(r"[.](?:test|spec|e2e-spec)[.][^/]+\Z|(?:^|/)(?:__tests__|test)/")
_TEST_CODE = re.compile(
    r"(?:^|/)(?:tests?|__\w*tests__|__mocks__|testdata|benchmarks?)/"
    r"|(?:^|/)(?:test_[^/]*\.py|conftest\.py|tests\.(?:py|rs)|[^/]*_test\.(?:py|go)|[^/]*Tests?\.java)\Z"
    r"|[.](?:test|spec|e2e-spec)[.][^/]+\Z"
)


def is_test_code(fqn: str) -> bool:
    """Whether its place suggests a test or a test's helper. That is good enough to order a list, and no more."""
    path = fqns.path_of(fqn)
    is_rust_module = path.endswith(".rs") and not {"test", "tests"}.isdisjoint(fqns.names_of(fqn)[:-1])
    return is_rust_module or _TEST_CODE.search(path) is not None


def ids_of(project: Project, db: sqlite3.Connection, tests: Iterable[Agent]) -> list[str]:
    """The ids under which pytest collects these tests. One may have several, or none."""
    suite = open_suite(db)
    return list(dict.fromkeys(each for test in tests for each in suite.ids(test.fqn)))


def script_test_files(db: sqlite3.Connection, reached: Iterable[Agent]) -> list[str]:
    """The TypeScript and JavaScript test files that hold reached code, or import a reached file at any remove.

    Their tests are anonymous callbacks, and so part of the file.
    """
    scripts = [each for each in reached if languages.named(each.language).family == languages.TYPESCRIPT.family]
    frontier = {each.file_path for each in scripts if each.node_type == "file"}
    paths = set(frontier)
    while frontier:
        frontier = {fqns.path_of(source) for _, source, _ in link_store.incoming(db, frontier)} - paths
        paths |= frontier
    paths.update(each.file_path for each in scripts)
    return sorted(path for path in paths if _SCRIPT_TEST.search(path) and not path.endswith(".d.ts"))
