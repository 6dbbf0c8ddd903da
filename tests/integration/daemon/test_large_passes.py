from remora.daemon.memory import is_large


def test_a_save_in_a_long_file_is_no_large_pass(repo):
    text = "".join(f"def f{n}():\n    return {n}\n" for n in range(300))
    repo.write("long.py", text)
    assert is_large(repo.apply())
    repo.write("long.py", "import os\n" + text)
    report = repo.apply()
    assert len(report.actions) > 300 and not is_large(report)
