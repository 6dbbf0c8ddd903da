"""The parts that serve any language read from its tree-sitter tree. See `docs/internals/adding-a-language.md`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from remora.languages import seam
    from remora.languages.trees import editor, features, linker, reader, testing

    # The parts are imported by name, so this is where mypy holds each to its protocol.
    _PARTS: tuple[seam.Reader, seam.Features, seam.Linking, seam.Editor, seam.Testing]
    _PARTS = (reader, features, linker, editor, testing)
