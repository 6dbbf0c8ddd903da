"""Start the recorder as Python starts, then run the `sitecustomize` that this one hides."""

import os
import sys
from importlib.machinery import FileFinder, PathFinder, SourceFileLoader
from types import CodeType, ModuleType


def unfiled(code: CodeType) -> CodeType:
    """The code with a name that is no file's, which coverage tools leave out of their reports."""
    inner = tuple(unfiled(each) if isinstance(each, CodeType) else each for each in code.co_consts)
    return code.replace(co_filename="<remora>", co_consts=inner)


class UnfiledLoader:
    def __init__(self, name: str, path: str) -> None:
        self._source = SourceFileLoader(name, path)

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        code = self._source.get_code(module.__name__)
        if code:
            exec(unfiled(code), module.__dict__)


def record() -> None:
    if sys.version_info[:2] >= (3, 10):  # noqa: UP036 (A test may start any Python.)
        for function in (unfiled, UnfiledLoader.__init__, UnfiledLoader.create_module, UnfiledLoader.exec_module):
            function.__code__ = unfiled(function.__code__)
        folder = os.path.dirname(__file__)
        sys.path_importer_cache[folder] = FileFinder(folder, (UnfiledLoader, [".py"]))  # type: ignore[arg-type]

        import remora_process

        remora_process.start()


def run_hidden() -> None:
    others = [folder for folder in sys.path if not os.path.isfile(os.path.join(folder, "remora_recorder.py"))]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


try:  # noqa: SIM105 (Each import slows every Python that a test starts.)
    record()
except Exception:  # The run is over and its folder gone, say. The program must go on as if we were not here.
    pass
run_hidden()
