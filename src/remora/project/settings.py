"""Settings, from the user's file, the project's files and the environment, each overriding the one before."""

from dataclasses import dataclass, field
from pathlib import Path

from remora.languages import NAMES
from remora.project.settings_files import (
    HARMLESS,
    USERS_OWN,
    asked_by_project,
    asked_by_user,
    from_environment,
    project_slug,
    restricted,
)


@dataclass(frozen=True)
class Settings:
    include: tuple[str, ...] = ()
    """Empty means everything."""
    exclude: tuple[str, ...] = ()
    poll: bool = False
    read_history: bool = True
    event_retention: int = 10_000
    port: int = 8420
    state_dir: Path | None = None
    model: str | None = None
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    context_tokens: int | None = None
    daily_tokens: int = 500_000
    quiet_seconds: float = 2.0
    turn_seconds: float = 120.0
    parallel_turns: int = 4
    turns_url: str | None = field(default=None, repr=False)
    test_command: tuple[str, ...] = ()
    checkers: tuple[str, ...] = ()
    checker_seconds: float = 600.0
    backend: str | None = field(default=None, repr=False)
    languages: tuple[str, ...] = NAMES
    track_anyway: tuple[str, ...] = ()
    """Globs for code that looks minified, bundled or vendored, and is the project's own."""
    withheld: tuple[str, ...] = ()
    """Keys in the project's files that were ignored, for want of trust or because only the user may set them."""

    @property
    def has_model(self) -> bool:
        """Whether a model can answer, here or on the workers."""
        return bool(self.model or self.turns_url)

    @property
    def awaiting_trust(self) -> tuple[str, ...]:
        """The withheld keys that `remora trust` would let through."""
        return tuple(key for key in self.withheld if key not in USERS_OWN)


def load_settings(root: Path | None) -> Settings:
    """The settings of the project at `root`. With no root, only the user's file and the environment count."""
    values = asked_by_user()
    if root is None:
        return Settings(**values | dict(from_environment()))
    if "state_dir" in values:
        # The user's file covers all projects, and two that shared a registry would orphan each other's agents.
        values["state_dir"] /= project_slug(root)
    asked = asked_by_project(root)
    allowed = {key: value for key, value in asked.items() if key in HARMLESS}
    if gated := restricted(asked):
        from remora.project import trust

        if trust.allows(root, trust.survey(root, gated)):
            allowed |= gated
    values.update(allowed)
    values.update(from_environment())
    return Settings(**values, withheld=tuple(sorted(asked.keys() - allowed.keys())))
