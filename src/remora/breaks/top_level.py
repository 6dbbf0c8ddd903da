"""The uses of a fixture, a global or a whole file that is gone from its place."""

import posixpath
import re
from collections.abc import Iterator

from remora import languages
from remora.base import fqns
from remora.breaks import dotted, texts
from remora.breaks.common import is_compound
from remora.breaks.lost import Lost
from remora.breaks.model import Sighting, Verdict
from remora.languages.seam import Mention
from remora.registry.tables import agents, files, sources

_MODULE = re.compile(r"(?m)^(?:import|export|module\.exports)\b")
_PLUGINS_FIXTURES = (
    *("admin_client", "admin_user", "anyio_backend", "browser", "caplog", "client", "context", "db", "event_loop"),
    *("faker", "httpx_mock", "live_server", "mocker", "monkeypatch", "page", "rf", "settings", "tmp_path", "tmpdir"),
)
"""A project may drop its own fixture of such a name in favour of pytest's, or a plugin's."""


def judge_fixture(lost: Lost) -> Verdict:
    home = lost.home
    definers = {path for path, _ in lost.having("fixture")}
    definers |= {path for path, each in lost.having("binding") if each.text == "import"}
    if home in definers:
        return Verdict(is_undone=True)
    if lost.name in _PLUGINS_FIXTURES and not lost.change.successor:
        return Verdict(is_unsure=any(lost.having("request")))
    return Verdict(
        [
            lost.sighting(path, each, "asks for the fixture")
            for path, each in lost.having("request")
            if _serves(home, path) and not any(_serves(definer, path) for definer in definers)
        ]
    )


def _serves(definer: str, user: str) -> bool:
    """Whether pytest offers one file's fixtures to another. A file that is no test may be a plugin."""
    folder, name = posixpath.split(definer)
    if name == "conftest.py":
        return files.is_within(user, [folder])
    return definer == user or not (name.startswith("test") or name.endswith("_test.py"))


def judge_global(lost: Lost) -> Verdict:
    home = lost.home
    if any(each.file_path == home and len(fqns.names_of(each.fqn)) == 1 for each in lost.namesakes):
        return Verdict(is_undone=True)
    if any(path == home and each.text == "import" for path, each in lost.having("binding")):
        return Verdict(is_undone=True)
    if lost.around.has_member(home, lost.name):
        return Verdict(is_undone=True)
    if lost.may_be_supplied:
        return Verdict(is_unsure=any(lost.having("member", "string", "imported")))
    if any(path == home for path, _ in lost.having("wildcard")):
        is_defined = any(path != home and not each.text for path, each in lost.having("binding"))
        # A `__getattr__` that keeps an old name alive has it as a string.
        is_looked_up = any(path == home and each.text for path, each in lost.having("wildcard"))
        if is_looked_up and any(path == home for path, _ in lost.having("string", "entry")):
            return Verdict()
        if is_defined or lost.is_common or lost.change.sort == "import":
            return Verdict(is_unsure=any(lost.having("member", "string", "imported")))
    sightings = [
        lost.sighting(path, each)
        for path, each in lost.having("string")
        if any(_leads_to_global(lost, names) for names in dotted.before(each.text, lost.name))
    ]
    if lost.change.sort == "import":
        patched = [(path, each) for path, each in lost.having("member") if _is_through_module(lost, each)]
        return Verdict(sightings + [lost.sighting(*each) for each in patched if not _is_proven(lost, each[0])])
    uses = [(path, each) for path, each in _uses(lost) if not _is_proven(lost, path)]
    is_unsure = lost.is_common or bool(lost.namesakes)
    # A receiver with a package is an imported module, and no variable of that name.
    sightings += [lost.sighting(*each) for each in uses if not is_unsure or each[1].package]
    return Verdict(sightings, is_unsure and bool(uses))


def _is_proven(lost: Lost, path: str) -> bool:
    return lost.around.is_proven(path, lost.name)


def _uses(lost: Lost) -> Iterator[tuple[str, Mention]]:
    bound_in = {path for path, _ in lost.having("binding", "declaration")}
    # Only a classic script shares its names without an import. TypeScript's ambient ones describe what others define.
    is_shared = languages.of(lost.home).family != "typescript" or (
        lost.home.endswith(".js") and not _MODULE.search(sources.of_file(lost.around.db, lost.home))
    )
    for path, each in lost.having("name", "member", "imported"):
        is_text = languages.of(path) is languages.TEXT
        if is_text and each.text == texts.SCRIPT:
            is_use = languages.of(lost.home).family == "typescript" and is_compound(lost.name)
        elif each.role == "name" and (is_text or (each.text and lost.is_kin(path))):
            # A template's filter or tag, or a route's endpoint.
            is_use = lost.change.sort == "decorated" and not lost.is_kept_as_string
        elif not lost.is_kin(path):
            is_use = False
        elif each.role != "name":
            is_use = _is_through_module(lost, each) and lost.home not in bound_in
        else:
            is_use = path not in bound_in and (lost.change.sort != "variable" or not bound_in)
            is_use = is_use and (path == lost.home or is_shared)
        if is_use:
            yield path, each


def _is_through_module(lost: Lost, mention: Mention) -> bool:
    """As in `settings.DEBUG`."""
    home = lost.home
    names = languages.module_names(home)[-1:]
    # Django's settings are often a package, whose modules import each other whole.
    if languages.module_names(home)[-2:-1] == ["settings"] and not any(lost.having("binding")):
        names.append("settings")
    is_library = bool(mention.package) and mention.package not in lost.around.packages
    return mention.text in names and not is_library and not mention.owner and _is_only_module(lost, [mention.text])


def _leads_to_global(lost: Lost, names: list[str]) -> bool:
    home = lost.home
    if lost.change.sort == "class" and languages.module_names(home)[-2:] == [*names, "models"]:
        return not lost.namesakes  # Django's `"app.Model"`.
    is_clear = len(names) > 1 or lost.change.sort != "import" or len(languages.module_names(home)) == 1
    return is_clear and dotted.is_module(names, home) and _is_only_module(lost, names)


def _is_only_module(lost: Lost, names: list[str]) -> bool:
    return sum(parts[-len(names) :] == names for parts in lost.around.modules) <= 1


def judge_file(lost: Lost) -> Verdict:
    if agents.active_at(lost.around.db, lost.change.fqn):
        return Verdict(is_undone=True)
    sightings: list[Sighting] = []
    for path, each in lost.having("string"):
        if (written := dotted.spelled(each.text, lost.change.fqn)) and not _is_proven(lost, path):
            names = languages.module_names(written)
            # Far from its folder, a bare `setup.py` is some other file.
            if "." in written and len(names) == 1 and not files.is_within(path, [posixpath.dirname(lost.change.fqn)]):
                continue
            # A file may have become a folder, or moved with all that its name is reached by.
            if not any(f"/{'/'.join(names)}/" in f"/{'/'.join(parts)}/" for parts in lost.around.modules):
                sightings.append(lost.sighting(path, each))
    return Verdict(sightings)
