"""The `Linking` of TypeScript and JavaScript."""

from remora.languages.trees.linker import NO_REFERENCES, could_supply, start

__all__ = ["NO_REFERENCES", "could_supply", "start"]
