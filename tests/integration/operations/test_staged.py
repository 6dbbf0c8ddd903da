"""`check --staged`, which the pre-commit hook runs."""

import shlex
import subprocess

import pytest

from remora.operations import notes
from remora.operations.check import examine
from support import REMORA, Repo

PRICES = "def total(items, tax):\n    return sum(item.price for item in items) * (1 + tax)\n"
NO_TAX = "def total(items):\n    return sum(item.price for item in items)\n"
SHOP = "from prices import total\n\n\ndef checkout(cart):\n    return total(cart.items, tax=0.2)\n"
BROKEN = [("broken-call", "shop.py::checkout")]


@pytest.fixture
def shop(repo):
    repo.write("prices.py", PRICES)
    repo.write("shop.py", SHOP)
    repo.commit()
    return repo


def staged(repo):
    return [(each["kind"], each["fqn"]) for each in examine(repo.project, staged=True)["findings"]]


def refusal(repo, *args):
    with pytest.raises(subprocess.CalledProcessError) as refused:
        repo.git("commit", "-m", "change", *args)
    return refused.value.stderr


def install_hook(repo, *args):
    command = shlex.join([*REMORA, "check", "--staged", *args])
    repo.write(".git/hooks/pre-commit", f"#!/bin/sh\nexec {command}\n").chmod(0o755)


@pytest.mark.parametrize(
    ("user", "line", "module"),
    [
        ("main.py", "from rates import vat\n", "rates.py"),
        ("main.py", "import rates\n", "rates.py"),
        ("main.py", "from money.rates import vat\n", "money/rates.py"),
        ("main.py", "from rates import vat\n", "rates/__init__.py"),
        ("pkg/main.py", "from .rates import vat\n", "pkg/rates.py"),
        ("pkg/main.py", "from pkg import rates\n", "pkg/rates.py"),
        ("main.ts", 'import { vat } from "./rates";\nvat();\n', "rates.ts"),
    ],
)
def test_an_import_of_a_file_that_was_never_added(shop, user, line, module):
    shop.write("pkg/__init__.py", "")
    shop.commit()
    shop.write(module, "def vat():\n    return 0.2\n" if module.endswith(".py") else "export function vat() {}\n")
    shop.write(user, line)
    shop.git("add", user)
    assert staged(shop) == [("broken-call", user)]
    shop.git("add", "--intent-to-add", module)
    assert staged(shop) == [("broken-call", user)]
    shop.git("add", module)
    assert staged(shop) == []


def test_a_source_file_that_was_never_added_is_named(shop):
    shop.write("rates.rs", "fn vat() {}\n")
    skipped = examine(shop.project, staged=True)["coverage"]["skipped"]
    assert skipped == [{"path": "rates.rs", "reason": "not added to git"}]


def test_an_ignored_module_is_taken_to_be_generated(shop):
    shop.write(".gitignore", "prices.py\n")
    shop.git("rm", "-q", "--cached", "prices.py")
    assert staged(shop) == []


def test_only_the_index_counts_and_git_is_left_as_it_was(shop):
    shop.git("update-index", "--split-index")
    shop.write("prices.py", NO_TAX)
    assert staged(shop) == []
    shop.git("add", "prices.py")
    shop.write("prices.py", PRICES)
    before = {path: path.read_bytes() for path in shop.root.glob(".git/**/*") if path.is_file()}
    assert staged(shop) == BROKEN
    assert {path: path.read_bytes() for path in shop.root.glob(".git/**/*") if path.is_file()} == before
    assert examine(shop.project)["findings"] == []


@pytest.mark.parametrize("shared", [True, False])
def test_guards(shop, shared):
    note = notes.guard(shop.project, "total", "Audited.", share=shared)
    edited = PRICES.replace("1 + tax", "2 + tax")
    shop.write("prices.py", edited)
    assert staged(shop) == []
    shop.git("add", "prices.py")
    shop.write("prices.py", PRICES)
    assert staged(shop) == [("guard", "prices.py::total")]
    shop.git("add", ".", ":!prices.py")
    shop.write("prices.py", edited)
    shop.run("note", "confirm", note["note_id"])
    assert staged(shop) == ([("guard", "prices.py::total")] if shared else [])
    shop.git("add", ".")
    assert staged(shop) == []


def test_as_a_git_hook_in_partial_commits_of_a_subfolder_project(repo):
    api = Repo(repo.root / "api")
    install_hook(repo, "--project", "api")
    api.write("prices.py", PRICES)
    api.write("shop.py", SHOP)
    repo.git("add", "api/shop.py")
    assert "prices.py is not added to git. Run `git add` on prices.py" in refusal(repo)
    repo.commit()
    api.write("prices.py", NO_TAX)
    assert "no longer takes" in refusal(repo, "-a")
    api.write("shop.py", SHOP.replace(", tax=0.2", ""))
    repo.git("add", ".")
    assert "no longer takes" in refusal(repo, "api/prices.py")
    repo.git("commit", "-m", "both")


def test_in_a_linked_worktree(shop, tmp_path):
    shop.git("worktree", "add", "-q", tmp_path / "other")
    other = Repo(tmp_path.resolve() / "other")
    other.write("prices.py", NO_TAX)
    other.git("add", ".")
    other.write("prices.py", PRICES)
    assert staged(other) == BROKEN


def test_filters_and_hooks_do_not_run(shop):
    shop.write(".gitattributes", "*.py filter=vault\n")
    shop.commit()
    shop.write("untracked.txt", "")
    shop.git("config", "filter.vault.smudge", "false")
    shop.git("config", "filter.vault.clean", "cat")
    shop.git("config", "filter.vault.required", "true")
    shop.write(".git/hooks/reference-transaction", "#!/bin/sh\nexit 1\n").chmod(0o755)
    assert staged(shop) == []


def test_without_git(tmp_path):
    assert "Drop --staged" in Repo(tmp_path / "plain").run("check", "--staged", status=1).stderr


def test_in_a_sparse_checkout(shop):
    shop.write("far/rates.py", "def vat(): pass\n")
    shop.write("main.py", "from far.rates import vat\n")
    shop.commit()
    shop.apply()
    shop.git("sparse-checkout", "set", "--sparse-index", "near")
    shop.write("prices.py", NO_TAX)
    shop.git("add", "prices.py")
    shop.write("prices.py", PRICES)
    assert staged(shop) == BROKEN
