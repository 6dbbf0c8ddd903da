"""A real `remora lsp`, driven through pygls' client."""

import asyncio
import os
import re
from contextlib import asynccontextmanager

from lsprotocol import types
from pygls.lsp.client import LanguageClient

from support import REMORA

CAPABILITIES = {
    "workspace": types.WorkspaceClientCapabilities(
        apply_edit=True, workspace_edit=types.WorkspaceEditClientCapabilities(document_changes=True)
    ),
    "window": types.WindowClientCapabilities(show_document=types.ShowDocumentClientCapabilities(True)),
}


def folder(path):
    return types.WorkspaceFolder(path.as_uri(), path.name)


class Editor:
    """Paths are absolute, or from the first folder."""

    def __init__(self, root):
        self.client, self.root = LanguageClient("test", "1"), root
        self.texts, self.diagnostics, self.messages, self.shown, self.edits = {}, {}, [], [], []
        self._version = 0
        # lsprotocol would take an action that has a command for a bare command.
        converter = self.client.protocol._converter
        either = types.Command | types.CodeAction
        converter.register_structure_hook(either, lambda action, _: converter.structure(action, types.CodeAction))
        on = self.client.feature
        on(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda said: self.diagnostics.update({said.uri: said.diagnostics}))
        on(types.WINDOW_SHOW_MESSAGE)(lambda said: self.messages.append(said.message))
        on(types.WINDOW_LOG_MESSAGE)(lambda said: None)
        on(types.WINDOW_SHOW_MESSAGE_REQUEST)(lambda asked: asked.actions[0])
        on(types.WINDOW_SHOW_DOCUMENT)(lambda asked: self.shown.append(asked) or types.ShowDocumentResult(True))
        on(types.WORKSPACE_APPLY_EDIT)(
            lambda asked: self.edits.append(asked.edit) or types.ApplyWorkspaceEditResult(True)
        )

    def document(self, path):
        return types.TextDocumentIdentifier((self.root / path).as_uri())

    def type(self, path, text=None):
        """Open a file, or give its buffer a new text. Nothing is saved."""
        uri, self._version = self.document(path).uri, self._version + 1
        text = (self.root / path).read_bytes().decode() if text is None else text
        if path in self.texts:
            changed = types.VersionedTextDocumentIdentifier(self._version, uri)
            whole = types.TextDocumentContentChangeWholeDocument(text)
            self.client.text_document_did_change(types.DidChangeTextDocumentParams(changed, [whole]))
        else:
            opened = types.TextDocumentItem(uri, "any", self._version, text)
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(opened))
        self.texts[path] = text

    def at(self, path, words):
        """The position, in UTF-16, at which these words start in the buffer."""
        *above, line = re.split(r"\r\n?|\n", self.texts[path].partition(words)[0])
        assert words in self.texts[path]
        return types.Position(len(above), len(line.encode("utf-16-le")) // 2)

    async def hover(self, path, where):
        position = self.at(path, where) if isinstance(where, str) else where
        found = await self.client.text_document_hover_async(types.HoverParams(self.document(path), position))
        return found and found.contents.value

    async def lenses(self, path):
        found = await self.client.text_document_code_lens_async(types.CodeLensParams(self.document(path)))
        return {(each.range.start.line, each.command.title): each.command for each in found}

    async def actions(self, path, words):
        span, context = types.Range(self.at(path, words), self.at(path, words)), types.CodeActionContext([])
        found = await self.client.text_document_code_action_async(
            types.CodeActionParams(self.document(path), span, context)
        )
        return {each.title.removeprefix("Remora: "): each for each in found}

    async def run(self, command, *more):
        params = types.ExecuteCommandParams(command.command, [*command.arguments, *more])
        return await self.client.workspace_execute_command_async(params)

    async def act(self, path, words, title, *more):
        (action,) = [each for name, each in (await self.actions(path, words)).items() if name.startswith(title)]
        return await self.run(action.command, *more)

    def marks(self, path):
        """`[(kind, line)]`, with lines from 0."""
        return [(each.code, each.range.start.line) for each in self.diagnostics.get(self.document(path).uri, [])]

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.01)

    async def marked(self, path, *expected):
        try:
            await self.until(lambda: self.marks(path) == list(expected))
        except TimeoutError:
            raise AssertionError(f"{self.diagnostics} {self.messages}") from None


@asynccontextmanager
async def editing(*roots, encoding="utf-16"):
    editor = Editor(roots[0])
    await editor.client.start_io(*REMORA, "lsp", cwd=os.environ["HOME"])
    process = editor.client._server
    try:
        general = types.GeneralClientCapabilities(position_encodings=[encoding])
        capabilities = types.ClientCapabilities(general=general, **CAPABILITIES)
        await editor.client.initialize_async(
            types.InitializeParams(capabilities, workspace_folders=list(map(folder, roots)))
        )
        editor.client.initialized(types.InitializedParams())
        yield editor
        await editor.client.shutdown_async(None)
        editor.client.exit(None)
        status, said = await process.wait(), await process.stderr.read()
        assert (status, b"Traceback" in said) == (0, False), said.decode()
    finally:
        if process.returncode is None:
            process.kill()
        await editor.client.stop()
