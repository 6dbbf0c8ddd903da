"""The protocol: which message leads to what."""

import inspect
import os
import sys
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from remora.base.errors import RemoraError
from remora.daemon.threads import in_thread
from remora.editor import actions, commands, hover, lenses
from remora.editor.session import Session
from remora.project import open_project


def serve() -> None:
    """Speak on stdin and stdout until the editor leaves."""
    # One stray line on stdout would end the connection, so only the protocol has the real one.
    protocol = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # pygls applies partial changes by `str.splitlines`, which corrupts a text with a form feed.
    server = LanguageServer("remora", version("remora-swarm"), types.TextDocumentSyncKind.Full)
    session = Session(server)
    _follow_documents(server, session)
    _answer_requests(server, session)
    for name, handler in commands.HANDLERS.items():
        server.command(name)(_command(session, handler))
    server.start_io(sys.stdin.buffer, protocol)


def _follow_documents(server: LanguageServer, session: Session) -> None:
    @server.feature(types.INITIALIZE)
    def initialize(params: types.InitializeParams) -> None:
        options = params.initialization_options
        session.shows_locations = isinstance(options, dict) and bool(options.get("showsLocations"))

    @server.feature(types.INITIALIZED)
    def initialized(_: types.InitializedParams) -> None:
        session.set_folders()

    @server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
    def change_folders(_: types.DidChangeWorkspaceFoldersParams) -> None:
        session.set_folders()

    @server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
    def change_configuration(_: types.DidChangeConfigurationParams) -> None:
        """Some editors send this to every server. Remora's settings are in its own files."""

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def opened(params: types.DidOpenTextDocumentParams) -> None:
        session.set_text(params.text_document.uri, params.text_document.version, params.text_document.text)

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def changed(params: types.DidChangeTextDocumentParams) -> None:
        for change in params.content_changes[-1:]:
            session.set_text(params.text_document.uri, params.text_document.version, change.text)

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def saved(params: types.DidSaveTextDocumentParams) -> None:
        if buffer := session.buffers.get(params.text_document.uri):
            buffer.tracker.wake()

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: types.DidCloseTextDocumentParams) -> None:
        session.close(params.text_document.uri)


def _answer_requests(server: LanguageServer, session: Session) -> None:
    reasons = hover.Reasons()

    @server.feature(types.TEXT_DOCUMENT_HOVER)
    async def hovered(params: types.HoverParams) -> types.Hover | None:
        formats = session.can("text_document.hover.content_format")
        kind = types.MarkupKind.Markdown
        kind = kind if not formats or kind in formats else types.MarkupKind.PlainText
        return await session.ask(
            params.text_document.uri,
            lambda _, project, overlay: (
                hover.at(project, overlay, params.position, reasons, kind) if project and overlay else None
            ),
        )

    @server.feature(types.TEXT_DOCUMENT_CODE_LENS)
    async def code_lenses(params: types.CodeLensParams) -> list[types.CodeLens] | None:
        return await session.ask(
            params.text_document.uri,
            lambda _, project, overlay: lenses.of(project, overlay) if project and overlay else [],
        )

    @server.feature(
        types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix, actions.KIND])
    )
    async def code_actions(params: types.CodeActionParams) -> list[types.CodeAction]:
        has_versions, only = session.can("workspace.workspace_edit.document_changes"), params.context.only
        found = await session.ask(
            params.text_document.uri,
            lambda buffer, _, overlay: actions.at(buffer, overlay, params.range, has_versions=has_versions),
        )
        kinds = tuple(f"{getattr(kind, 'value', kind)}." for kind in only or ())
        return [
            each for each in found or () if not only or f"{getattr(each.kind, 'value', each.kind)}.".startswith(kinds)
        ]


def _command(session: Session, handler: Callable[..., Awaitable[object]]) -> Callable[..., Awaitable[object]]:
    async def run(*arguments: Any) -> object:
        root, *rest = arguments or [None]
        tracker = session.trackers.get(Path(root)) if isinstance(root, str) else None
        # JSON can spell half of a surrogate pair, which no database takes.
        rest = [each.encode(errors="replace").decode() if isinstance(each, str) else each for each in rest]
        try:
            inspect.signature(handler).bind(session, None, *rest)
        except TypeError:
            tracker = None
        if tracker is None or not all(isinstance(each, str) for each in rest[:3]):
            session.tell("That command needs the arguments that a lens or an action gives it.", types.MessageType.Error)
            return None
        try:
            return await handler(session, await in_thread(lambda: open_project(tracker.root)), *rest)
        except (RemoraError, OSError) as error:
            session.tell(str(error), types.MessageType.Error)
            return None
        finally:
            tracker.wake()

    return run
