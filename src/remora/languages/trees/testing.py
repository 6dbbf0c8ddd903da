"""The `Testing` of a language whose tests Remora does not know."""

from remora.languages.seam import Named


def is_test(code: Named) -> bool:
    return False


def test_id(test: Named) -> str:
    return test.file_path


def file_of(test_id: str) -> str:
    return test_id


def served_prefix(fqn: str) -> str | None:
    return None
