"""Which modules a piece of code relies on.

A module's body runs once, in an `import:` context. Whoever imports it later runs nothing, so import statements are read
from the bytecode, and `importlib.import_module` is watched. A library that imports a module by name, as Django does its
URLs, may keep what it found there, so every later test needs that module.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from types import FrameType

from remora_bytecode import imported_names
from remora_paths import Project
from remora_record import Code, Context, Record

LOADERS = frozenset({"importlib._bootstrap", "_frozen_importlib", "_pytest.assertion.rewrite"})
GO_BETWEENS = sys.stdlib_module_names | {"_pytest", "_frozen_importlib", "_frozen_importlib_external"}
TEST_TOOLS = ("_pytest.", "unittest.mock", "mock.")


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def importers_of(body: FrameType) -> list[FrameType]:
    """The frames around a module's body, out to the first that is neither pytest nor the standard library."""
    frames = []
    frame = body.f_back
    while frame:
        frames.append(frame)
        frame = frame.f_back if module_of(frame).partition(".")[0] in GO_BETWEENS else None
    return frames


def with_parents(name: str) -> Iterator[str]:
    while name:
        yield name
        name = name.rpartition(".")[0]


class Imports:
    def __init__(self, record: Record, project: Project) -> None:
        self._record = record
        self._project = project
        self._by_name: dict[str, Context] = {}
        self.by_path: dict[str, Context] = {}
        self.kept_by_libraries: list[Context] = []
        record.implied.append(self._implied)

    def install(self) -> None:
        for name, module in list(sys.modules.items()):
            self.add_unseen(name, getattr(module, "__dict__", {}).get("__file__"))
        sys.meta_path.append(self)

    def find_spec(self, name: str, folders: Sequence[str] | None = None, target: object = None) -> None:
        """As the last finder it hears of each import that fails, and notes the files that would make it work."""
        try:
            for folder in sys.path if folders is None else folders:
                for ending in (".py", "/__init__.py"):
                    if path := self._project.relative(f"{folder or '.'}/{name.rpartition('.')[2]}{ending}"):
                        self._record.note("files", path)
        except Exception as fault:
            self._record.fail(fault)

    def describe(self, code: Code, frame: FrameType) -> None:
        package = frame.f_globals.get("__package__") or ""
        names = list(imported_names(code.body, package))
        if code.body.co_name == "<module>" and frame.f_back and module_of(frame.f_back) in LOADERS:
            code.is_import = True
            names.append(package)
        code.imports = tuple({parent for name in names for parent in with_parents(name)})

    def begin(self, code: Code, frame: FrameType) -> Context:
        """The context of a module whose body is starting."""
        context = self._by_name[module_of(frame)] = self.by_path[code.path] = self._context(code.path)
        if not code.path.endswith("__init__.py"):  # A package of the same name would take its place.
            self._record.add(context, "files", f"{code.path.removesuffix('.py')}/__init__.py")
        importers = importers_of(frame)
        if any(each.f_code.co_name == "_importconftest" for each in importers):
            return context  # It bears on its own folder, whichever context pytest found it in.
        self._record.note("needs", context)
        if importers and self._record.current is not self._record.session and self._is_library(importers):
            self.kept_by_libraries.append(context)
        return context

    def add_unseen(self, name: str, file: object) -> None:
        """Depend on the whole file of a module whose body cannot be watched: it is compiled, or has already run."""
        if isinstance(file, str) and (path := self._project.relative(file)):
            context = self._by_name[name] = self.by_path[path] = self._context(path)
            self._record.add(context, "files", path)
            self._record.note("needs", context)

    def asked_for(self, frame: FrameType) -> None:
        """`import_module` has been called, perhaps for a module that is loaded."""
        name, package = frame.f_locals["name"], frame.f_locals["package"]
        if not isinstance(name, str):
            return
        if name.startswith(".") and isinstance(package, str):
            rest = name.lstrip(".")
            name = package.rsplit(".", len(name) - len(rest) - 1)[0] + "." + rest
        found = [self._by_name[parent] for parent in with_parents(name) if parent in self._by_name]
        if found and not (frame.f_back and module_of(frame.f_back) == "_pytest.pathlib"):
            for context in found:
                self._record.note("needs", context)

    def _context(self, path: str) -> Context:
        return self._record.context(f"import:{path}")

    def _is_library(self, importers: list[FrameType]) -> bool:
        file = importers[-1].f_code.co_filename
        is_for_a_test = any(module_of(each).startswith(TEST_TOOLS) for each in importers)
        return not is_for_a_test and not file.startswith("<") and self._project.relative(file) is None

    def _implied(self, codes: list[Code], context: Context) -> list[Context]:
        names = {name for code in codes for name in code.imports}
        paths = {code.path for code in codes}
        return [*filter(None, map(self._by_name.get, names)), *filter(None, map(self.by_path.get, paths))]
