"""The `Testing` of a language whose tests Remora does not know."""

from remora.languages.seam import Named


def is_test(code: Named) -> bool:
    return False


def file_of(test_id: str) -> str:
    return test_id
