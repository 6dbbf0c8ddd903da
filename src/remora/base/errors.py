"""The one exception that is meant for users."""


class RemoraError(Exception):
    """A failure whose message names the cause and the next step. Faces show it without a traceback."""


def how_to_install(extra: str) -> str:
    """Remora is not on PyPI, where its name could fetch a stranger's package."""
    return f'Install it from a clone of Remora, as in `pip install ".[{extra}]"`.'


class OlderDaemon(RemoraError):
    """The registry cannot be migrated while the daemon of an earlier release uses it."""
