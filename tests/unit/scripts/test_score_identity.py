"""The arithmetic of scripts/measure/score_identity.py."""

import importlib
from pathlib import Path

import pytest

PAIR = {
    "package": "p",
    "same": [{"old": old, "new": old.upper()} for old in ("right", "missed", "astray")],
    "gone": ["orphaned", "linked", "kept"],
}
BEFORE = {"right": "1", "missed": "2", "astray": "3", "orphaned": "4", "linked": "5", "kept": "6", "unlabelled": "7"}
AFTER = {"RIGHT": "1", "MISSED": "8", "ASTRAY": "7", "x": "3", "y": "5", "kept": "6"}


@pytest.fixture
def scorer(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "scripts/measure")
    return importlib.import_module("score_identity")


def test_recall_is_over_same_labels_and_precision_over_links_from_labelled_agents(scorer):
    figures = scorer.figures(scorer.judge(PAIR, BEFORE, AFTER))
    assert figures.split() == ["recall", "33.3%", "(1/3)", "precision", "25.0%", "(1/4)"]


def test_each_miss_and_wrong_link_is_listed(scorer):
    listed = [entry.splitlines()[0].strip() for entry in scorer.misses(scorer.judge(PAIR, BEFORE, AFTER))]
    assert listed == ["missed: missed", "wrong link: astray", "wrong link: linked", "wrong link: kept"]


def test_a_share_of_nothing_is_not_a_figure(scorer):
    assert scorer.figures([]).split() == ["recall", "n/a", "precision", "n/a"]


def test_a_label_that_names_no_definition_is_refused(scorer):
    with pytest.raises(scorer.LabelError, match="p has no typo, TYPO"):
        scorer.judge({"package": "p", "same": [{"old": "typo", "new": "TYPO"}], "gone": []}, BEFORE, AFTER)


def test_a_commit_is_scored_from_the_files_that_it_changed(scorer, repo):
    body = "(order):\n    return sum(line.price * line.count for line in order.lines)\n"
    repo.write("a.py", f"def total{body}")
    repo.write("untouched.py", "def other(): pass\n")
    repo.commit()
    (repo.root / "a.py").unlink()
    repo.write("shop/b.py", f"def price{body}")
    repo.commit()
    pair = {"repo": f"someone/{repo.root.name}", "commit": "HEAD"}
    for clones in (f"{repo.root.parent}", f"{repo.root.parent}/{{name}}"):
        before, after = scorer.ids_around(pair, clones)
        assert before.keys() == {"a.py", "a.py::total"}
        assert after["shop/b.py::price"] == before["a.py::total"]


def test_a_commit_without_clones_is_refused(scorer):
    with pytest.raises(scorer.LabelError, match="need --clones"):
        scorer.ids_around({"repo": "a/b", "commit": "HEAD"}, None)
