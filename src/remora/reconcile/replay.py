"""The registry as it would be at an earlier commit.

A copy in memory is taken back by an ordinary pass over the files that differ, so its agents have today's ids even where
their code had other names, and only the difference is parsed. The work tree and the real registry are not touched.
"""

import os
import sqlite3
from collections.abc import Container, Iterator
from contextlib import closing, contextmanager

from remora import languages
from remora.base import globs
from remora.base.errors import RemoraError
from remora.project import Project, foreign_code, git
from remora.reconcile import pinned_text, reconciler
from remora.reconcile.parsing import parse_many
from remora.reconcile.scan import scan_disk, scan_nodes
from remora.registry import database
from remora.registry.plan import Action
from remora.registry.tables import files, note_store, noticed

_MAX_BRANCHES = 30


def merge_base(project: Project, ref: str) -> str | None:
    """The commit at which HEAD left `ref`. None for HEAD itself before the first commit."""
    root = project.root
    if git.git_dir(root) is None:
        raise RemoraError(f"{root} is not in a git repository, so there is no '{ref}' to compare with. Drop --base.")
    if ref == "HEAD":
        return git.head(root)
    commit = _commit_of(project, ref)
    if commit and (shared := git.ask(root, "merge-base", commit, "HEAD")):
        return shared.decode().strip()
    if commit is None and _commit_of(project, f"origin/{ref}"):
        raise RemoraError(f"Git knows no commit '{ref}' here. Did you mean 'origin/{ref}'?")
    fault = f"'{ref}' and HEAD have no commit in common here." if commit else f"Git knows no commit '{ref}' here."
    if git.run(root, "rev-parse", "--is-shallow-repository").strip() == b"true":
        advice = "This clone is shallow: run `git fetch --unshallow`, or in GitHub Actions set `fetch-depth: 0`."
        raise RemoraError(f"{fault} {advice}")
    raise RemoraError(f"{fault} Check the name, or fetch it first.")


def _commit_of(project: Project, ref: str) -> str | None:
    found = git.ask(project.root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    return found.decode().strip() if found else None


@contextmanager
def rewound(
    project: Project, db: sqlite3.Connection, commit: str | None
) -> Iterator[tuple[sqlite3.Connection, list[Action]]]:
    """A copy of the registry at `commit`, or before any code existed, and the actions that took it there."""
    with closing(database.copy_in_memory(db)) as past:
        records = files.load(past, None)
        # A pinned text file has no record unless it is here now, and a guard must notice that it was here then.
        noted = {path for path in note_store.noted_paths(past) if not languages.is_source(path)}
        blobs = _blobs(project, commit, records.keys() | noted) if commit else {}
        changed = changed_since(project, commit) if commit else []
        if commit and noted - blobs.keys():
            # It may have had a third name then, which neither its note nor today's registry knows.
            noted |= {agent.file_path for agent in note_store.pinned_on_demand(past) if agent.language == "text"}
            noted.update([path for path in changed if not languages.is_source(path)][: pinned_text.MOST_READ])
            blobs = _blobs(project, commit, records.keys() | noted)
        note_store.look_again(past)
        differing = records.keys() - blobs.keys()
        differing |= (noted & blobs.keys()) - records.keys()
        differing |= {path for path, record in records.items() if record.error}
        for path in blobs.keys() & changed:
            if path in records or not os.path.lexists(project.root / path):
                differing.add(path)
        usable = [
            (path, data)
            for path, data in contents(project, {path: blobs[path] for path in differing & blobs.keys()})
            if len(data) <= languages.MAX_BYTES and not foreign_code.by_content(project.settings, path, data)
        ]
        nodes = [node for found in parse_many(usable) for node in found]
        yield past, reconciler.simulate(project, past, scan_nodes(past, nodes, differing))


def forward(project: Project, past: sqlite3.Connection) -> None:
    """Bring a rewound registry to the work tree again, so that it knows what has changed since."""
    noticed.clear(past)
    reconciler.simulate(project, past, scan_disk(project, past))


def content_at(project: Project, commit: str, path: str) -> bytes | None:
    """A file's bytes in a commit, or None if it has no such file."""
    listed = git.run(project.root, "--literal-pathspecs", "ls-tree", "-z", commit, "--", path).split(maxsplit=3)
    return git.run(project.root, "cat-file", "blob", listed[2].decode()) if listed[1:2] == [b"blob"] else None


def has_code(project: Project, commit: str, path: str, fqn: str) -> bool:
    if (content := content_at(project, commit, path)) is None:
        return False
    nodes = [node for found in parse_many([(path, content)]) for node in found]
    variables = [] if nodes[0].error else languages.named(nodes[0].language).reader.variables(nodes[0])
    return any(node.fqn == fqn for node in nodes + variables)


def is_on_another_branch(project: Project, path: str, fqn: str) -> bool:
    """Whether a recent branch, or the stash, added this code after it parted from HEAD, which lacks it."""
    root = project.root

    def has(commit: str) -> bool:
        return has_code(project, commit, path, fqn)

    if git.head(root) is None or has("HEAD"):
        return False
    choice = ("--no-merged=HEAD", "--sort=-committerdate", f"--count={_MAX_BRANCHES}", "--format=%(objectname)")
    for tip in git.run(root, "for-each-ref", *choice, "refs/heads", "refs/stash").decode().split():
        if has(tip) and (fork := git.ask(root, "merge-base", tip, "HEAD")) and not has(fork.decode().strip()):
            return True
    return False


def changed_since(project: Project, commit: str) -> list[str]:
    """The tracked files that may differ from the commit's."""
    # Unlike `git diff`, this never refreshes the index.
    listed = git.run(project.root, "diff-index", "--name-only", "--relative", "--no-renames", "-z", commit)
    hidden = [path for path in git.unwatched(project.root) if os.path.lexists(project.root / path)]
    return [*os.fsdecode(listed).split("\0"), *hidden]


def changed_or_new_since(project: Project, commit: str | None) -> set[str]:
    """Those, and the untracked files that are not ignored. There are none without a commit."""
    if not commit:
        return set()
    untracked = git.run(project.root, "ls-files", "--others", "--exclude-standard", "-z")
    return {*changed_since(project, commit), *os.fsdecode(untracked).split("\0")} - {""}


def _blobs(project: Project, commit: str, known: Container[str]) -> dict[str, str]:
    """The commit's source files that Remora would track and its other `known` files, each with its object id."""
    include, exclude = project.settings.include, project.settings.exclude
    is_included, is_excluded = include and globs.covering(include), exclude and globs.covering(exclude)
    suffixes = languages.suffixes_of(project.settings.languages)
    blobs = {}
    # Asking for their sizes would make a partial clone fetch every file.
    for entry in git.run(project.root, "ls-tree", "-r", "-z", commit).decode(errors="replace").split("\0"):
        details, _, path = entry.partition("\t")
        is_source = path.endswith(suffixes) and not foreign_code.by_path(project.settings, path)
        if (is_source or path in known) and details.startswith("100"):  # A regular file.
            is_chosen = (not is_included or is_included(path)) and not (is_excluded and is_excluded(path))
            if is_chosen:
                blobs[path] = details.split()[2]
    return blobs


def contents(project: Project, blobs: dict[str, str]) -> list[tuple[str, bytes]]:
    """Each of these paths with the bytes of its object."""
    if not blobs:
        return []
    answer = git.run(
        project.root, "cat-file", "--batch", stdin="".join(f"{each}\n" for each in blobs.values()).encode()
    )
    found, at = [], 0
    for path in blobs:
        start = answer.index(b"\n", at) + 1
        size = answer[at:start].split()[-1]
        if not size.isdigit():
            raise RemoraError(f"Git does not have the earlier version of {path}. Fetch it first.")
        found.append((path, answer[start : start + int(size)]))
        at = start + int(size) + 1
    return found
