"""Whether a query spells out a place, in any of the ways that languages and tools write one."""

import posixpath
import re

from remora.base import fqns, words
from remora.languages import PACKAGE_FILES
from remora.registry.refs import without_line

_SEPARATORS = re.compile(r"[./\\:#]+")
_CALL = re.compile(r"([^\s(]*[\w$])\(.*\)")


def trimmed(query: str) -> str:
    """Without what comes along when a place is copied: quotes, a line, a call's arguments or Rust's `crate::`."""
    place = without_line(query.strip().strip("`'\"")).removeprefix("crate::")
    call = _CALL.fullmatch(place)
    return call[1] if call else place


class Spelled:
    """The query as names after dots: `.src.app.py.flask.run` for `src/app.py::Flask.run`."""

    def __init__(self, query: str) -> None:
        self._joined, self._dotted = _joined(query), _dotted(query)
        self._last = self._dotted.rpartition(".")[2]

    def may_name(self, folded: str) -> bool:
        """Whether code of this name is worth a call of `closeness`."""
        return bool(self._last) and (
            (self._last in folded and self._last in _dotted(folded).split("."))
            or ("." in folded and folded.rpartition(".")[0] in PACKAGE_FILES)
        )

    def closeness(self, fqn: str, path: str) -> tuple[int, bool] | None:
        """0 for the whole fqn, 1 for its end, and more for looser forms. Then whether the case differs."""
        folder, file = posixpath.split(path)
        module = posixpath.splitext(file)[0]
        scope = fqns.suffix(path, fqn)
        if scope:
            # A package exports what its files define, and Go and Java name no file.
            forms = [fqn, f"{folder}/{module}{scope}", f"{folder}{scope}"]
        elif self._dotted == _dotted(file.removeprefix(module)):
            return None
        else:
            forms = [fqn, f"{folder}/{module}", folder if module in PACKAGE_FILES else ""]
        for looseness, form in enumerate(forms, 1):
            if (dotted := _dotted(form)).endswith(self._dotted):
                is_whole = looseness == 1 and dotted == self._dotted
                return 0 if is_whole else looseness, not _joined(form).endswith(self._joined)
        return None


def _joined(text: str) -> str:
    return _SEPARATORS.sub(".", "." + re.sub(r"#\d+", "", text)).rstrip(".")


def _dotted(text: str) -> str:
    return _joined(words.fold(text))
