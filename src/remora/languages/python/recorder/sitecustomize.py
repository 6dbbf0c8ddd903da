"""Start the recorder as Python starts, then run the `sitecustomize` that this one hides."""

import os
import sys
from importlib.machinery import PathFinder


def record() -> None:
    if sys.version_info[:2] >= (3, 10):  # noqa: UP036 (A test may start any Python.)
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
