"""What one editor has open, and the diagnostics that it has been sent."""

import asyncio
import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial, reduce
from pathlib import Path
from typing import Any, TypeVar

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import from_fs_path, to_fs_path

from remora.base.errors import RemoraError
from remora.base.sqlite import reading
from remora.daemon.threads import in_thread
from remora.editor import diagnostics, markup
from remora.editor.buffers import Buffer, Overlay, on_disk, stored_text
from remora.editor.text import Text
from remora.editor.tracker import Tracker
from remora.languages import MAX_BYTES
from remora.memory.findings import Finding
from remora.operations.access import stored
from remora.project import STATE_DIR_NAME, Project, find_root

_log = logging.getLogger("remora")

_T = TypeVar("_T")
_Shown = dict[str, list[types.Diagnostic]]
_SECONDS_TO_SETTLE = 5.0
_SURROGATE = re.compile("[\ud800-\udfff]")


class Session:
    def __init__(self, server: LanguageServer) -> None:
        self.server = server
        self.buffers: dict[str, Buffer] = {}
        self.trackers: dict[Path, Tracker] = {}
        self.shows_locations = False
        """Whether the client shows the places that a command returns, as the VS Code extension does."""
        self._folders: dict[Path, Path] = {}
        """Each workspace folder as the editor spells it, by its real path."""
        self._shown: _Shown = {}
        self._closed: dict[Path, tuple[list[Finding], dict[str, list[types.Diagnostic]]]] = {}
        self._is_behind = asyncio.Event()
        self._publisher: asyncio.Task[None] | None = None

    def can(self, capability: str) -> Any:
        """What the editor said of a capability, such as `window.show_document.support`, or None."""
        return reduce(_field, capability.split("."), self.server.client_capabilities)

    def tell(self, message: str, kind: types.MessageType = types.MessageType.Info) -> None:
        self.server.window_show_message(types.ShowMessageParams(kind, markup.inert(message)))

    def text(self, content: str) -> Text:
        encoding = self.server.workspace.position_encoding or "utf-16"
        return Text(content, getattr(encoding, "value", encoding))

    def set_folders(self) -> None:
        workspace = self.server.workspace
        uris = [each.uri for each in workspace.folders.values()]
        uris = uris or ([workspace.root_uri] if workspace.root_uri and not self._publisher else [])
        self._folders = {Path(os.path.realpath(path)): Path(path) for uri in uris if (path := to_fs_path(uri))}
        self._publisher = self._publisher or asyncio.create_task(self._publish())
        self._keep_trackers()

    def set_text(self, uri: str, version: int, content: str) -> None:
        known, path = self.buffers.pop(uri, None), to_fs_path(uri)
        if known and len(content) <= MAX_BYTES:
            self.buffers[uri] = Buffer(uri, version, known.tracker, known.path, self.text(content))
        elif path and "\0" not in path and len(content) <= MAX_BYTES:
            file = Path(os.path.realpath(path))
            root = self._root_of(file)
            place = file.relative_to(root).as_posix() if root else ""
            # A name that is not UTF-8 has no agents, and cannot be looked up.
            if root and {".git", STATE_DIR_NAME}.isdisjoint(place.split("/")) and not _SURROGATE.search(place):
                self.buffers[uri] = Buffer(uri, version, self._tracker(root), place, self.text(content))
                # Eglot shows in a buffer only what it is sent after opening that.
                if listed := self._shown.get(uri):
                    self.server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, listed))
        self._is_behind.set()

    def close(self, uri: str) -> None:
        self.buffers.pop(uri, None)
        self._keep_trackers()

    def uri_of(self, file: Path) -> str:
        """As the editor would spell it, which matters where a folder is reached through a link."""
        if uri := next((e.uri for e in list(self.buffers.values()) if e.tracker.root / e.path == file), None):
            return uri
        real = max((each for each in self._folders if file.is_relative_to(each)), default=None)
        return from_fs_path(str(self._folders[real] / file.relative_to(real) if real else file)) or ""

    async def ask(self, uri: str, question: Callable[[Buffer, Project | None, Overlay | None], _T]) -> _T | None:
        """Answer in a thread, from one state of the registry. There is no project or overlay without a registry."""
        if (buffer := self.buffers.get(uri)) is None:
            return None

        def answer() -> _T:
            buffer.tracker.is_settled.wait(_SECONDS_TO_SETTLE)
            with _overlay(buffer) as overlay:
                return question(buffer, buffer.tracker.project if overlay else None, overlay)

        try:
            return await in_thread(answer)
        except (RemoraError, OSError) as error:  # The tracker tells the user, once.
            _log.warning("%s", error)
            return None

    def _root_of(self, file: Path) -> Path | None:
        """A loose file outside every project belongs to none."""
        root = find_root(file.parent)
        if any(os.path.exists(root / mark) for mark in (".git", STATE_DIR_NAME, "swarm/notes")):
            return root
        folder = max((each for each in self._folders if file.is_relative_to(each) and each != file), default=None)
        # State in the home folder would make one project of all that is below it.
        return None if folder and Path.home().resolve().is_relative_to(folder) else folder

    def _tracker(self, root: Path) -> Tracker:
        if root not in self.trackers:
            loop = asyncio.get_running_loop()

            def soon(function: Callable[..., object], *args: object) -> None:
                with suppress(RuntimeError):  # The editor has left.
                    loop.call_soon_threadsafe(function, *args)

            self.trackers[root] = Tracker(
                root, lambda: soon(self._on_change), lambda text: soon(self.tell, text, types.MessageType.Warning)
            )
        return self.trackers[root]

    def _keep_trackers(self) -> None:
        wanted = {*map(find_root, self._folders), *(each.tracker.root for each in self.buffers.values())}
        for root in self.trackers.keys() - wanted:
            self.trackers.pop(root).stop()
        for root in wanted:
            self._tracker(root)
        self._is_behind.set()

    def _on_change(self) -> None:
        self._is_behind.set()
        if self.buffers and self.can("workspace.code_lens.refresh_support"):
            self.server.workspace_code_lens_refresh(None)

    async def _publish(self) -> None:
        """Keystrokes that come while one answer is worked out are answered together."""
        while True:
            await self._is_behind.wait()
            self._is_behind.clear()
            trackers, buffers = list(self.trackers.values()), list(self.buffers.values())
            try:
                shown = await in_thread(partial(self._diagnose, trackers, buffers))
            except Exception:
                _log.exception("The diagnostics could not be worked out.")
                continue
            # What is cleared goes first, since an editor may take two spellings of a URI for one file.
            for uri in [*(self._shown.keys() - shown.keys()), *shown]:
                if shown.get(uri, []) != self._shown.get(uri, []):
                    self.server.text_document_publish_diagnostics(
                        types.PublishDiagnosticsParams(uri, shown.get(uri, []))
                    )
            self._shown = shown

    def _diagnose(self, trackers: list[Tracker], buffers: list[Buffer]) -> _Shown:
        shown: _Shown = {}
        for tracker in trackers:
            project, found, by_path = tracker.project, tracker.findings, dict[str, list[Finding]]()
            if project is None:
                continue
            for finding in found:
                by_path.setdefault(finding.file_path, []).append(finding)
            with suppress(RemoraError, OSError), stored(project) as db, reading(db):
                if self._closed.get(tracker.root, (None,))[0] is not found:
                    self._closed[tracker.root] = (
                        found,
                        {
                            path: diagnostics.on_disk(
                                self.text(on_disk(tracker.root, path)), stored_text(db, tracker.root, path), listed
                            )
                            for path, listed in by_path.items()
                        },
                    )
                own = [each for each in buffers if each.tracker is tracker]
                for path, listed in self._closed[tracker.root][1].items():
                    shown[self.uri_of(tracker.root / path)] = listed
                for buffer in own:
                    shown[buffer.uri] = diagnostics.in_buffer(db, buffer, by_path.get(buffer.path, []))
        return shown


@contextmanager
def _overlay(buffer: Buffer) -> Iterator[Overlay | None]:
    if (project := buffer.tracker.project) is None:
        yield None
        return
    with stored(project) as db, reading(db):
        yield Overlay(db, buffer)


def _field(held: Any, name: str) -> Any:
    return getattr(held, name, None)
