"""`remora lsp`: notes, guards and findings in an editor. `docs/editors.md` says what it offers.

It reads buffers and never stores them. Whatever it knows of the project comes from the registry, and so from the disk.
"""
