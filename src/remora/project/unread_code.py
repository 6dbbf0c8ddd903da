"""Code in a language that Remora does not read, or that the setting `languages` turns off."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from remora import languages
from remora.base.wording import counted
from remora.project import Project, foreign_code, git, worktree

_USERS = {
    "typescript": (".vue", ".svelte", ".astro", ".coffee"),
    "java": (".kt", ".scala", ".groovy", ".clj"),
    "python": (".pyx",),
}
"""By family, the other languages whose code can call it."""
_OTHERS = (
    *(".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".cu", ".m", ".mm", ".swift", ".zig", ".nim", ".cs", ".fs", ".vb"),
    *(".rb", ".php", ".pl", ".pm", ".lua", ".r", ".R", ".jl", ".dart", ".ex", ".exs", ".erl", ".hs", ".ml", ".elm"),
    *(".sol", ".f90", ".pyi"),
)


@dataclass
class _Ending:
    suffixes: tuple[str, ...]

    def __contains__(self, path: object) -> bool:
        return str(path).endswith(self.suffixes)


def paths(project: Project, families: Collection[str] | None = None) -> list[str]:
    """Those that are not ignored, excluded or vendored. With `families`, only those that can use such code."""
    settings = project.settings
    by_family = [(each.family, each.suffixes) for each in languages.LANGUAGES if each.name not in settings.languages]
    by_family += [*_USERS.items(), ("", _OTHERS)]
    suffixes = tuple(each for family, some in by_family if families is None or family in families for each in some)
    if not suffixes:
        return []
    listing = worktree.list_files(replace(project, settings=replace(settings, languages=())), None, _Ending(suffixes))
    return [path for path in listing.files if not foreign_code.by_path(settings, path)]


def untracked(project: Project, among: Iterable[str]) -> list[str]:
    tracked = git.tracked(project.root, ("",))
    return [path for path in among if path not in tracked]


def by_suffix(among: Iterable[str]) -> dict[str, int]:
    """The commonest first."""
    return dict(Counter(f".{path.rpartition('.')[2]}" for path in among).most_common())


def in_words(counts: Mapping[str, int]) -> list[str]:
    return [counted(number, f"{suffix} file") for suffix, number in counts.items()]
