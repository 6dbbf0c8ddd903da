import pytest

from remora.base.errors import RemoraError
from remora.operations import agents, check, notes
from remora.project.sparse import NOT_CHECKED_OUT
from support import Repo

FILES = {
    "shop/__init__.py": "",
    "shop/app/__init__.py": "",
    "shop/app/main.py": """
        import shop.lib.tax
        from shop import lib
        from shop.lib import tax
        from shop.lib.tax import Base, vat
        from ..lib.tax import *
        from .local import here

        class Cart(Base):
            def total(self):
                return vat(1), tax.vat(2), lib.tax.vat(3), shop.lib.tax.vat(4), self.rate(), here()
    """,
    "shop/app/local.py": "def here(): ...\n",
    "shop/app/page.ts": "import { vat } from '../lib/tax';\nimport { all } from '../lib';\nvat(all);\n",
    "shop/lib/__init__.py": "",
    "shop/lib/tax.py": "def vat(net):\n    return net\n\nclass Base:\n    def rate(self): ...\n",
    "shop/lib/tax.ts": "export function vat(net) {}\n",
    "shop/lib/index.ts": "export const all = 1;\n",
    "shop/lib/rates.yaml": "vat: 20\n",
}


@pytest.fixture
def shop(repo):
    for path, text in FILES.items():
        repo.write(path, text)
    for ref in ("tax.py::vat", "shop/lib/rates.yaml"):
        notes.guard(repo.project, ref, "The law", share=True)
    repo.commit()
    return repo


def findings(repo, base=None):
    return [f"{each['kind']} {each['message']}" for each in check.check(repo.project, base)]


@pytest.mark.parametrize("index", ["--no-sparse-index", "--sparse-index"])
def test_files_outside_a_sparse_checkout_are_not_deleted(shop, index):
    ids = shop.ids()
    shop.git("sparse-checkout", "set", index, "shop/app", "swarm")
    report = shop.apply()
    assert (report.skipped, report.events, shop.ids()) == ({"shop/lib": NOT_CHECKED_OUT}, [], ids)
    assert findings(shop) == findings(shop, "HEAD") == []
    shop.git("sparse-checkout", "disable")
    report = shop.apply()
    assert (report.skipped, report.events, shop.ids()) == ({}, [], ids)


def test_skip_worktree_beside_a_real_deletion(shop):
    shop.git("update-index", "--skip-worktree", "shop/app/local.py")
    shop.git("rm", "shop/app/page.ts")
    for name in ("local.py", "main.py", "__init__.py"):
        (shop.root / "shop/app" / name).unlink()
    assert shop.apply(paths=["shop/app"]).skipped == {"shop/app/local.py": NOT_CHECKED_OUT}
    assert {"shop/app/main.py", "shop/app/page.ts"} <= shop.ids("orphaned").keys()
    assert "shop/app/local.py::here" in shop.ids()


@pytest.mark.parametrize(
    "patterns", [["shop/app", "swarm"], ["--no-cone", "/*", "!tax.*"], ["--no-cone", "/*", "!tax.*", "!__init__.py"]]
)
def test_a_fresh_sparse_clone(shop, tmp_path, patterns):
    shop.git("clone", "--sparse", ".", tmp_path / "clone")
    clone = Repo(tmp_path / "clone")
    clone.git("sparse-checkout", "set", *patterns)
    clone.apply()
    clone.write("shop/app/new.py", FILES["shop/app/main.py"])
    clone.write("shop/app/new.ts", FILES["shop/app/page.ts"])
    assert findings(clone) == findings(clone, "HEAD") == []
    with pytest.raises(RemoraError, match=r"tax\.py is not checked out"):
        agents.show(clone.project, "shop/lib/tax.py::vat")
    clone.write("shop/app/local.py", "def there(): ...\n")
    assert [each.split()[0] for each in findings(clone, "HEAD")] == ["broken-call"] * 2


def test_what_is_stored_of_an_absent_file_may_be_out_of_date(shop):
    shop.git("checkout", "-b", "next")
    shop.write("shop/lib/tax.py", FILES["shop/lib/tax.py"].replace("rate(self)", "rate(self, land)"))
    shop.write("shop/app/main.py", FILES["shop/app/main.py"].replace("rate()", "rate('de')"))
    shop.commit()
    for kept in ("shop/app", "shop/lib"):
        shop.git("sparse-checkout", "disable")
        shop.git("checkout", "main")
        shop.apply()
        shop.git("sparse-checkout", "set", kept, "swarm")
        shop.git("checkout", "next")
        assert [each for each in findings(shop) + findings(shop, "main") if each.startswith("broken-call")] == []
