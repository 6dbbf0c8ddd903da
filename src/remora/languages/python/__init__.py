"""Python, as CPython's own parser reads it and as pytest runs it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from remora.languages import seam
    from remora.languages.python import editor, features, linker, reader, testing

    # The parts are imported by name, so this is where mypy holds each to its protocol.
    _PARTS: tuple[seam.Reader, seam.Features, seam.Linking, seam.Editor, seam.Testing]
    _PARTS = (reader, features, linker, editor, testing)
