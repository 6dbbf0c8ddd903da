import sys

import pytest

from remora.daemon.output import open_output


@pytest.mark.parametrize(("is_terminal", "lines"), [(True, 2), (False, 5)])
def test_a_terminal_gets_one_line_for_many_told_dependents(repo, capfd, monkeypatch, is_terminal, lines):
    repo.write("a.py", "".join(f"def f{n}(): return {n}\n" for n in range(4)))
    repo.write("b.py", "import a\ndef all_of_them(): a.f0(), a.f1(), a.f2(), a.f3()\n")
    repo.apply()
    repo.write("a.py", "".join(f"def f{n}(x=1): return {n}\n" for n in range(4)))
    repo.apply()
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    with open_output() as output, repo.registry() as db:
        output.show_events(db)
    said = capfd.readouterr().err.splitlines()
    assert len(said) == lines
    assert ("told the dependents of 4 changes" in said[-1]) == is_terminal
