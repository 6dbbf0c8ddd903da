"""Where a project's private notes are: in git's own folder, which all worktrees share and git never commits.

A project below the top of its repository has a folder there that is named after its *place*, its path from the top.
`moves.py` records the places that one project has had, since branches and worktrees may each have it at another.
"""

import json
import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from remora.base.regular_files import read_or_empty
from remora.project import Project, git


def private_dir(project: Project) -> Path:
    """The folder for the project's new private notes."""
    top, common = git.top_level(project.root), git.common_dir(project.root)
    if top is None or common is None:
        return project.state_dir / "private"
    if not os.path.lexists(common / "HEAD"):
        git.require(project.root)
    return folder_of(common, place_of(top, project.root))


def folders(project: Project) -> list[Path]:
    """`private_dir`, those of the project's other places, and the one that was private before any `git init`."""
    found = [private_dir(project)]
    top, common = git.top_level(project.root), git.common_dir(project.root)
    if top and common:
        own = place_of(top, project.root)
        others = [place for group in recorded_places(common) if own in group for place in group if place != own]
        found += [folder_of(common, each) for each in others if has_notes(common, each) and is_vacant(top, each)]
    return list(dict.fromkeys([*found, project.state_dir / "private"]))


def survey(project: Project) -> str:
    """A value that changes when the project moves, or another place gets notes. Empty if no other place has any."""
    top, common = git.top_level(project.root), git.common_dir(project.root)
    if top is None or common is None:
        return ""
    others = [each for each in noted_folders(common) if each != folder_of(common, place_of(top, project.root))]
    return json.dumps([str(project.root), *sorted(each.name for each in others)]) if others else ""


def place_of(top: Path, root: Path) -> str:
    """The top itself is `.`."""
    return root.relative_to(top).as_posix()


def folder_of(common: Path, place: str) -> Path:
    if place == ".":
        return common / "remora"
    key = sha256(os.fsencode(place)).hexdigest()[:12]
    return common / "remora" / "projects" / f"{place.rpartition('/')[2][:40]}-{key}"


def noted_folders(common: Path) -> list[Path]:
    return [each for each in (common / "remora", *common.glob("remora/projects/*")) if os.path.isdir(each / "notes")]


def has_notes(common: Path, place: str) -> bool:
    return os.path.isdir(folder_of(common, place) / "notes")


def is_vacant(top: Path, place: str) -> bool:
    """Whether this work tree has no project there. A branch switch leaves the folder, with the ignored files in it."""
    return place != "." and not (os.path.isdir(top / place) and git.tracks(top, place))


def places_file(common: Path) -> Path:
    return common / "remora" / "places.json"


def recorded_places(common: Path) -> list[list[str]]:
    """For each project that has moved, the places that it has had."""
    with suppress(ValueError, TypeError):
        return [list(map(str, group)) for group in json.loads(read_or_empty(places_file(common)))]
    return []
