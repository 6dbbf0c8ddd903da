"""The steps of a test of likely breaks. `likely_cases` says what an edit is."""

from remora.breaks import likely


def edit(repo, *edits):
    for path, old, new in edits:
        text = (repo.root / path).read_text()
        if old is None:
            (repo.root / path).unlink()
            if new:
                repo.write(new, text)
        else:
            assert old in text
            (repo.root / path).write_text(text.replace(old, new))


def start(repo, files):
    for path, text in files.items():
        repo.write(path, text)
    repo.commit()
    repo.apply()


def warnings(repo):
    repo.apply()
    with repo.registry() as db:
        return likely.current(repo.project, db)
