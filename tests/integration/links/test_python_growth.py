"""Linking grows in step with the code. Work is counted in function calls and in what each file records."""

import cProfile
import json
import pstats

import pytest

from remora import languages
from remora.languages.python.linking import lineage, resolver, stars
from remora.links import broken_calls, possible
from trees import Tree


class Workspace:
    """A project in memory, so that only the linker's work is counted."""

    def __init__(self, texts):
        self.files = {
            path: [json.loads(part) for part in languages.parse_text(path, text)[0].references.split("\n")]
            for path, text in texts.items()
        }
        self.folders = {path.rpartition("/")[0]: [path] for path in texts}
        self.derived = {}

    def interface(self, path):
        return self.files[path][0] if path in self.files else None

    def below(self, folder, limit):
        return self.folders.get(folder, [])

    def has_folder(self, path):
        return bool(self.below(path, 1))

    def former(self, fqn):
        return None

    def readers(self, changes):
        return set()

    def subclasses(self, places):
        return {each for place in places for each in self.derived.get(place, ())}


def link(texts):
    """Returns each file's result, and the work."""
    workspace = Workspace(texts)
    linker = languages.PYTHON.linking.start(workspace, dict.fromkeys(texts), {})
    with cProfile.Profile() as profile:
        linked = {path: linker.link(path, workspace.files[path][1], ()) for path in sorted(texts)}
        for path, each in linked.items():
            for target, sources in each.links.items():
                extending = [f"{path}::{scope}" for scope, kinds in sources.items() if "b" in kinds]
                workspace.derived.setdefault(target, []).extend(extending)
        for each in linked.values():
            each.broken[:] = [use for use in each.broken if not linker.is_doubted(use.doubts)]
    return linked, pstats.Stats(profile).total_calls + sum(len(each.consulted) for each in linked.values())


ROOT = "class C0:\n def __init__(self): self.fields = {}\n def root(self): ...\n"


def copied_fields(count):
    body = " def __init__(self):\n  self.fields = self.fields.copy()\n  self.root()\n"
    return {"a.py": ROOT + "".join(f"class C{n}(C{n - 1}):\n{body}" for n in range(1, count))}


def deep_class(n):
    body = f" def m{n}(self):\n  self.a{n} = C{n}()\n  self.root(), self.m{n}(), self.a{n}.root()\n"
    return f"class C{n}(C{n - 1}):\n{body} def __init__(self): super().__init__()\n"


def deep_hierarchy(count):
    return {"a.py": ROOT + "".join(map(deep_class, range(1, count)))}


def deep_hierarchy_with_wrong_calls(count):
    body = " def m(self): self.root(1)\n"
    return {"a.py": ROOT + "".join(f"class C{n}(C{n - 1}):\n{body}" for n in range(1, count))}


def deep_hierarchy_of_files(count):
    # Sorted by name, the deepest class is linked first.
    texts = {f"m{9999 - n}.py": f"from m{10000 - n} import C{n - 1}\n" for n in range(1, count)}
    body = " def m(self): self.root()\n"
    return {"m9999.py": ROOT} | {
        path: f"{text}class C{n}(C{n - 1}):\n{body}" for n, (path, text) in enumerate(texts.items(), 1)
    }


def star_package(count, start="", importer="from pkg import f{n}"):
    texts = {"pkg/__init__.py": "".join(f"from .m{n} import *\n" for n in range(count)), "pkg/base.py": ROOT}
    for n in range(count):
        texts[f"pkg/m{n}.py"] = f"{start}\ndef f{n}(): ..."
        texts[f"user{n}.py"] = f"{importer.format(n=n)}\nprint(f{n}())"
    return texts


def star_package_with_stars_throughout(count):
    return star_package(count, "from .base import *", "from pkg import *")


def chain_of_stars(count):
    return {"m0.py": "def f(): ..."} | {f"m{n}.py": f"from m{n - 1} import *\nprint(f())" for n in range(1, count)}


def many_namesakes(count):
    files = {"own.py": "def f(): ...", "lib/other.py": "", "run.py": "import own, other\nown.f(), own.g(), other.f()"}
    return {f"p{n}/{name}": text for n in range(count) for name, text in files.items()}


@pytest.mark.parametrize(
    ("make", "size", "target"),
    [
        (copied_fields, 40, "::C0.root"),
        (deep_hierarchy, 40, "::C0.root"),
        (deep_hierarchy_with_wrong_calls, 40, "::C0.root"),
        (deep_hierarchy_of_files, 80, "::C0.root"),
        (chain_of_stars, 20, "::f"),
        (many_namesakes, 20, "::f"),
        (star_package, 30, "::f7"),
        (star_package_with_stars_throughout, 30, "::f7"),
    ],
)
def test_ten_times_the_code_takes_about_ten_times_the_work(make, size, target):
    (_, small), (linked, large) = link(make(size)), link(make(10 * size))
    assert large < 13 * small
    assert not any(each.is_cut_short for each in linked.values())
    assert any(fqn.endswith(target) for each in linked.values() for fqn in each.links)


def test_a_file_that_uses_up_its_budget_is_reported_and_breaks_nothing(repo):
    # The bases lead round in a circle, so no answer can be kept, and there are 2 ** 30 ways through them.
    repo.write(
        "ring.py",
        "from . import ring\n"
        + "".join(f"class C{n}(ring.C{(n + 1) % 30}, ring.C{(n + 2) % 30}): ...\n" for n in range(30)),
    )
    repo.write("lib.py", "def f(): ...")
    repo.write("app.py", "import lib, ring\ndef g(): ring.C0.f(1)\ndef h(): lib.f()")
    repo.apply()
    with repo.registry() as db:
        assert not broken_calls.baseline(db)
        assert possible.cut_short(db) == ["app.py"]
    links = repo.json("links", "lib.py::f")
    assert (links["callers"], links["possible_callers"]) == (["app.py::h"], ["app.py::g"])


def test_the_shortcuts_for_large_code_change_no_link(monkeypatch):
    projects = [Tree(seed).texts() for seed in range(25)]
    plain = [[(each.links, each.broken) for each in link(texts)[0].values()] for texts in projects]
    monkeypatch.setattr(lineage, "_SHORT", 1)
    monkeypatch.setattr(stars, "_FEW", 0)
    monkeypatch.setattr(resolver, "_DEEPEST_RECURSION", 0)
    assert [[(each.links, each.broken) for each in link(texts)[0].values()] for texts in projects] == plain
