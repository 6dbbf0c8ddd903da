"""The terminal face: parse the arguments, call an operation, show its result.

A command's module is imported for other commands too. So each imports its operations inside its handlers, and their
result types under `TYPE_CHECKING`.
"""

import atexit
import gc
import sys
from collections.abc import Sequence

from remora.base.errors import RemoraError
from remora.cli import output


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    words = sys.argv[1:] if argv is None else argv
    atexit.register(gc.freeze)  # Spares the collections at exit.
    if _is_hook(words):
        from remora.assistants import hook

        return hook.main(words)
    from remora.cli.parser import build_parser

    output.prepare_streams()
    try:
        try:
            args = build_parser(words[0] if words else None).parse_args(words)
            output.show_warnings()
            return int(args.handler(args) or 0)
        finally:
            output.flush()
    except BrokenPipeError:
        return 0
    except KeyboardInterrupt:
        output.note("Interrupted.")
    except RemoraError as error:
        output.error(str(error))
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        output.error(f"{place}{error.strerror or error}. Correct that and try again; `remora doctor` may say more.")
    except Exception as error:
        # Operations explain SQLite's errors with the registry's path. This is for any that slip past.
        if "sqlite3" not in sys.modules or not isinstance(error, sys.modules["sqlite3"].Error):
            raise
        output.error(f"A database could not be used: {error}. Run `remora doctor`.")
    return 1


def _is_hook(argv: Sequence[str]) -> bool:
    """`hook` goes round the parser, whose status for wrong usage would block the assistant's tool."""
    words = [word for before, word in zip(["", *argv], argv, strict=False) if word[:1] != "-" and before != "--project"]
    return words[:1] == ["hook"] and not {"-h", "--help"} & set(argv)
