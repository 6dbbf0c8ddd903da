"""The `Testing` of TypeScript and JavaScript."""

from remora.languages.trees.testing import file_of, is_test, served_prefix, test_id

__all__ = ["file_of", "is_test", "served_prefix", "test_id"]
