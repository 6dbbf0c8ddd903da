"""The settings and roles under which the daemon runs turns. A typo in either leaves the last good ones in force."""

import logging
from collections.abc import Hashable
from dataclasses import replace

from remora.base.errors import RemoraError
from remora.project import Project, trust
from remora.project.settings import load_settings
from remora.turns import roles
from remora.turns.roles import Role

_log = logging.getLogger("remora")


class LiveConfig:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.roles: dict[str, Role] = {}
        """Those that can run: trusted, and with a model if they need one."""
        self._trusted: dict[str, Role] = {}
        self._stamp: Hashable = None
        self._is_held = False
        self._said: set[str] = set()

    def reload(self) -> bool:
        """Returns whether anything has changed."""
        try:
            settings = load_settings(self.project.root)
        except RemoraError:  # The follower says what is wrong with them.
            is_revoked = bool(self._trusted) and trust.granted(self.project.root) is None
            if is_revoked:
                self.roles, self._trusted, self._stamp = {}, {}, None
            return is_revoked
        stamp = roles.stamp(self.project)
        has_changed = stamp != self._stamp
        if has_changed:
            self._stamp = stamp
            self._load_roles()
        # The typo has made trust lapse, and with it the project's own settings.
        if settings != self.project.settings and not (self._is_held and settings.withheld):
            self.project, has_changed = replace(self.project, settings=settings), True
        has_model = self.project.settings.has_model
        self.roles = {name: role for name, role in self._trusted.items() if has_model or not role.needs_model}
        return has_changed

    def _load_roles(self) -> None:
        survey = trust.survey(self.project.root)
        found = roles.load(self.project, survey)
        loaded = {role.name: role for role in found.roles}
        faulty = {path for path in survey.roles if _name(path) not in loaded}
        lapsed = set(trust.changed(self.project.root, survey))
        self._is_held = bool(self._trusted and lapsed and lapsed <= faulty)
        if found.trusted:
            kept = [role for name, role in self._trusted.items() if name in map(_name, faulty)]
            self._trusted = loaded | {role.name: replace(role, trusted_as=survey.digests) for role in kept}
        elif not self._is_held:
            self._trusted = {}
        ending = " The daemon keeps its last good roles." if self._trusted else ""
        remarks = [error + ending for error in found.errors]
        if found.notice and not self._is_held:
            remarks.append(found.notice)
        for remark in remarks:
            if remark not in self._said:
                _log.warning("%s", remark)
        self._said = set(remarks)
        if found.trusted and loaded:
            idle = [name for name, role in loaded.items() if role.needs_model and not self.project.settings.has_model]
            _log.info("Roles: %s.", ", ".join(f"{name} (needs a model)" if name in idle else name for name in loaded))


def _name(path: str) -> str:
    return path.rpartition("/")[2].removesuffix(".toml")
