import pytest

from remora.base.errors import RemoraError
from remora.operations import notes


def test_a_variable_or_a_text_file_is_pinned_by_the_end_of_its_path(repo):
    for folder in ("src/app", "src/web"):
        repo.write(f"{folder}/shop.py", "LIMIT = 1\n" + ("RATE = 2\n" if folder == "src/app" else ""))
        repo.write(f"{folder}/site.yaml", f"name: {folder}\n")
    repo.write("deploy/prod/values.yaml", "replicas: 2\n")
    for ambiguous in ("shop.py::LIMIT", "site.yaml"):
        with pytest.raises(RemoraError, match=r"matches 2 [^\n]*\n  src/app/.*\n  src/web/"):
            notes.add(repo.project, ambiguous, "Why")
    expected = {
        "shop.py::RATE": "src/app/shop.py::RATE",
        "web/shop.py::LIMIT": "src/web/shop.py::LIMIT",
        "values.yaml": "deploy/prod/values.yaml",
        "app/site.yaml": "src/app/site.yaml",
    }
    assert {ref: notes.guard(repo.project, ref, "Why")["fqn"] for ref in expected} == expected
    assert {ref: notes.list_notes(repo.project, ref)[0]["fqn"] for ref in expected} == expected
