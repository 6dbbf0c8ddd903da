"""A note as a Markdown file: where it lives, how it reads, and writing it so that a crash loses nothing."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from remora import languages
from remora.base import fqns
from remora.base.errors import RemoraError
from remora.base.locks import Busy, locked
from remora.base.regular_files import Unreadable, cannot_read, read_regular
from remora.base.whole_files import flush_folder, write_whole
from remora.base.wording import fence_for
from remora.memory.anchors import Anchor
from remora.project import Project, git, private_notes
from remora.project.private_notes import private_dir as private_dir

MAX_TEXT = 16_000
MAX_FILE_BYTES = 2**20
ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}")
SUFFIX = ".md"

_MAX_SOURCE_BYTES = 2**19
_MAX_LISTED = 20
_MAX_VALUE = 4096
_KEYS = ("kind", "code", "type", "author", "written", "commit", "hash", "nested", "was", "not", "rebound")
_RULE = re.compile(r"^---[ \t]*(?:\n|\Z)", re.MULTILINE)
_OPENING = re.compile(r"^(`{3,})[a-z]+ as-noted[ \t]*\n", re.MULTILINE)
_KIND = re.compile(rb"^kind:[ \t]*(\S*)", re.MULTILINE | re.IGNORECASE)
_CONFLICT = re.compile(r"^(?:<{7}|\|{7}|={7}|>{7})(?: |$)", re.MULTILINE)


class NoteFile(NamedTuple):
    kind: str
    text: str
    author: str
    written: str
    commit: str
    anchor: Anchor
    other_lines: Sequence[str] = ()
    """What people added to the header, which a rewrite keeps."""
    has_conflict: bool = False


def shared_folder(project: Project) -> Path:
    return project.root / "swarm" / "notes"


def folders(project: Project) -> list[Path]:
    """The shared folder, and then the private ones."""
    return [shared_folder(project), *(each / "notes" for each in private_notes.folders(project))]


def is_linked(folder: Path) -> bool:
    """Whether the folder is reached by a link, which a repository could use to have Remora write outside it."""
    return folder.is_symlink() or folder.parent.is_symlink()


def listed(folder: Path) -> list[os.DirEntry[str]]:
    """The files in it that should be notes, and then those that are astray in its subfolders. Raises `Unreadable`."""
    try:
        if folder.is_symlink() or (is_linked(folder) and folder.exists()):
            raise OSError("it is behind a symbolic link")
        with os.scandir(folder) as listing:
            entries = [entry for entry in listing if entry.name[0] != "."]
        below = [Path(entry.path) for entry in entries if entry.is_dir(follow_symlinks=False)]
        return [entry for entry in entries if _is_note(entry.name)] + [each for sub in below for each in listed(sub)]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise Unreadable(cannot_read(error)) from error


def not_checked_out(project: Project) -> list[Path]:
    """The shared notes that a sparse checkout keeps off the disk."""
    folder = shared_folder(project)
    paths = (project.root / path for path in git.skip_worktree(project.root) if path.startswith("swarm/notes/"))
    return [path for path in paths if path.parent == folder and _is_note(path.name) and not os.path.lexists(path)]


def _is_note(name: str) -> bool:
    return name.endswith(SUFFIX) and name[0] != "." and name.lower() != "readme.md"


def read(project: Project, path: Path) -> bytes:
    """Raises `FileNotFoundError` or `Unreadable`."""
    try:
        return read_regular(path, MAX_FILE_BYTES, follow=False)[0]
    except FileNotFoundError:
        name = f"swarm/notes/{path.name}"
        if path != project.root / name or name not in git.skip_worktree(project.root):
            raise
        return git.run(project.root, "cat-file", "blob", f":./{name}")


def render(note: NoteFile) -> bytes:
    anchor = note.anchor
    nested = "" if anchor.nested_hash == anchor.hash else anchor.nested_hash
    values = (note.kind, anchor.fqn, anchor.node_type, note.author, note.written, note.commit, anchor.hash, nested)
    fields = list(zip(_KEYS, values, strict=False))
    header = [f"{key}: {_quoted(value)}" for key, value in fields if value]
    for key, places in (("was", anchor.earlier), ("not", anchor.lookalikes)):
        if places:
            header += [f"{key}:", *(f"  - {_quoted(' '.join(place))}" for place in places)]
    if anchor.rebound is not None:
        header += ["rebound:", *(f"  - {each}" for each in anchor.rebound)] if anchor.rebound else ["rebound: no"]
    body = "\n".join(["---", *header, *note.other_lines, "---", "", note.text, "", ""])
    source = anchor.source.encode(errors="backslashreplace").decode()
    if len(source.encode()) > _MAX_SOURCE_BYTES:
        source = ""
    fence = fence_for(note.text + "\n" + source, 3)
    return f"{body}{fence}{languages.of(anchor.file_path).name} as-noted\n{source}{fence}\n".encode()


def _quoted(value: str) -> str:
    return value if re.fullmatch(r"\w(?:[\w./:+-]| (?=\w))*", value) and ": " not in value else json.dumps(value)


def parse(data: bytes) -> NoteFile:
    """Raises `Unreadable`. Where a merge left two values for a key, the first counts."""
    try:
        content = data.decode(json.detect_encoding(data)).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeError:
        raise Unreadable("not UTF-8") from None
    parts = _RULE.split(content, maxsplit=2)
    if len(parts) < 3 or (parts[0].strip() and not _CONFLICT.match(parts[0])):
        raise Unreadable("not a note, which starts with a header between two `---` lines")
    fields: dict[str, list[str]] = {}
    other_lines = []
    for key, value, line in _header_lines(parts[1]):
        if key not in _KEYS:
            other_lines.append(line)
        elif value:
            fields.setdefault(key, []).append(_unquoted(key, value))

    def first(key: str, default: str = "") -> str:
        return fields.get(key, [default])[0]

    def places(key: str) -> list[list[str]]:
        return [value.split(" ", 1) for value in fields.get(key, ())[:_MAX_LISTED] if " " in value]

    text, source = _text_and_source(parts[2])
    # Only a guard has `rebound`, so one whose `kind` line is damaged does not pass for a note.
    fqn, kind = first("code"), first("kind", "guard" if "rebound" in fields else "note").lower()
    node_type = first("type", "file" if fqns.is_file(fqn) else "function")
    hashes = (first("hash"), first("hash") and first("nested", first("hash")))
    rebound = [each for each in fields["rebound"] if each != "no"] if "rebound" in fields else None
    anchor = Anchor(fqn, node_type, *hashes, source, places("was"), places("not"), rebound)
    if kind not in ("note", "guard"):
        raise Unreadable("of a `kind:` that is neither `note` nor `guard`")
    if {"", ".."} & set(anchor.file_path.split("/")) or re.match(r"\\|\.\.\\|[A-Za-z]:[\\/]", fqn):
        raise Unreadable("without a `code:` line that names code in this project")
    # The noted code may itself hold such lines, in a string.
    markers = _CONFLICT.findall(content)
    has_conflict = {"<", "=", ">"} <= {each[0] for each in markers} and len(markers) > len(_CONFLICT.findall(source))
    return NoteFile(
        kind, text, first("author", "user"), first("written"), first("commit"), anchor, other_lines, has_conflict
    )


def is_plain_note(data: bytes) -> bool:
    """Whether a file, however damaged otherwise, still says that it is no guard."""
    return {kind.lower() for kind in _KIND.findall(data.replace(b"\0", b""))} == {b"note"}


def remedy(cause: str) -> str:
    """What to do about a file that cannot be used."""
    remedies = {"UTF-8": "Save it as UTF-8.", "conflict": "Resolve that.", "subfolder": "Move it up."}
    return next((text for word, text in remedies.items() if word in cause), "Mend that.")


def _header_lines(header: str) -> Iterator[tuple[str, str, str]]:
    """Each line with its key and value. An item of a list has the key above it."""
    key = ""
    for line in header.split("\n"):
        if line.lstrip().startswith("- "):
            yield key, line.strip()[1:].strip(), line
        elif line.strip() and not _CONFLICT.match(line):
            key, _, value = line.partition(":")
            key = key.strip().lower()
            yield key, value.strip(), line


def _unquoted(key: str, value: str) -> str:
    try:
        if value.startswith('"'):
            value = json.loads(value)
        elif value.startswith("'"):
            value = value[1:].removesuffix("'").replace("''", "'")
        if len(value.encode()) <= _MAX_VALUE and "\0" not in value:
            return value
    except ValueError:
        pass
    raise Unreadable(f"damaged in its `{key}:` line")


def _text_and_source(body: str) -> tuple[str, str]:
    # The true fence is longer than any run of backticks in the text or the source.
    opening = max(_OPENING.finditer(body), key=lambda found: len(found[1]), default=None)
    if opening is None:
        return body.strip(), ""
    source, *after = re.split(rf"(?m)^{opening[1]}[ \t]*$", body[opening.end() :], maxsplit=1)
    return "\n\n".join(filter(None, map(str.strip, [body[: opening.start()], *after]))), source


def write(project: Project, path: Path, note: NoteFile) -> None:
    """When this returns, the whole file is on disk. Until then, the old one is."""
    if is_linked(path.parent):
        raise RemoraError(f"{path.parent} is behind a symbolic link, which Remora does not follow. Make it a folder.")
    data = render(note)
    if len(data) > MAX_FILE_BYTES:
        raise RemoraError(f"{path} would pass the limit of 1 MiB. Shorten the note, or pin it to smaller code.")
    try:
        made = [folder for folder in path.parents if not folder.exists()]
        path.parent.mkdir(parents=True, exist_ok=True)
        with locked(project.state_dir / "notes.lock"):
            write_whole(path, _draft(project, path.parent), data)
    except OSError as error:
        raise RemoraError(f"Cannot write {path}: {error.strerror}. Mend that and try again.") from error
    for entry in (path, *made):
        flush_folder(entry.parent)


def remove_draft(project: Project, folder: Path) -> None:
    """Clear away what a writer that died has left, before someone commits it."""
    if os.path.lexists(draft := _draft(project, folder)):
        with suppress(Busy, OSError), locked(project.state_dir / "notes.lock", wait=False):
            draft.unlink()


def _draft(project: Project, folder: Path) -> Path:
    """The temporary file's path. Worktrees share the private folder but not a lock, so each has its own name."""
    return folder / f".remora-{sha256(os.fsencode(project.state_dir)).hexdigest()[:12]}.tmp"
