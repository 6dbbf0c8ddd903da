"""The `Testing` of TypeScript and JavaScript.

No agent counts as a test. Jest's and Vitest's tests are anonymous callbacks, and so part of their file, which `impact`
reaches like any caller. `impact --tests` prints ids for pytest alone.
"""

from remora.languages.trees.testing import file_of, is_test

__all__ = ["file_of", "is_test"]
