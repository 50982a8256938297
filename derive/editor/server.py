"""The language server. Each document has one task that checks it, and a newer edit cancels that."""

import asyncio
import gc
import sys
import time
from importlib.metadata import version
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from derive.editor.buffers import Buffer, Settings
from derive.editor.messages import EditorView
from derive.reading.blocks import Note
from derive.reading.documents import Format

_LANGUAGES: dict[str, Format] = {
    **dict.fromkeys(("latex", "tex", "plaintex", "rnoweb"), "tex"),
    **dict.fromkeys(("markdown", "quarto", "rmd", "rmarkdown", "mdx"), "md"),
}
OBJECTS_PER_COLLECTION = 500_000  # each edit makes all the tokens anew, so garbage is best collected in a pause
_PAUSE = 1  # seconds
_TURN = 0.02  # seconds of work between two looks for a newer edit
_LOOK = 0.001  # a sleep of 0 would not let the thread that reads the messages take the interpreter's lock


class Server(LanguageServer):
    def __init__(self, settings: Settings) -> None:
        # Whole texts, since pygls would apply a partial change by Python's line breaks, which are not the protocol's.
        super().__init__("derive", version("derive-math"), text_document_sync_kind=types.TextDocumentSyncKind.Full)
        self.settings = settings
        self.buffers: dict[str, Buffer] = {}
        self.checks: dict[str, asyncio.Task[EditorView]] = {}
        self._collection: asyncio.TimerHandle | None = None

    def recheck(self, uri: str) -> None:
        if uri in self.checks:
            self.checks[uri].cancel()
        self.checks[uri] = asyncio.create_task(self._check(uri))
        if self._collection:
            self._collection.cancel()
        self._collection = asyncio.get_running_loop().call_later(_PAUSE, gc.collect)

    async def page(self, uri: str) -> EditorView | None:
        """The document, once its latest version is checked."""
        while (check := self.checks.get(uri)) and not check.done():
            await asyncio.wait([check])
        return check.result() if check else None

    def publish(self, uri: str, diagnostics: list[types.Diagnostic], number: int | None = None) -> None:
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics, number))

    async def _check(self, uri: str) -> EditorView:
        document, buffer = self.workspace.get_text_document(uri), self.buffers[uri]
        page = EditorView(uri, document.source, buffer, self.workspace.position_codec.client_num_units)
        looked = time.monotonic()
        try:
            for has_news in buffer.check(document.source):
                if has_news:
                    self.publish(uri, page.diagnostics(), document.version)
                if time.monotonic() - looked > _TURN:
                    await asyncio.sleep(_LOOK)  # a newer edit may cancel the task here
                    looked = time.monotonic()
        except Exception as error:
            message = f"not checked: internal error, {type(error).__name__}: {error} (this is a bug in derive)"
            buffer.findings, buffer.notes = [], (Note(message),)
            self.publish(uri, page.diagnostics(), document.version)
        return page


def _opened(ls: Server, params: types.DidOpenTextDocumentParams) -> None:
    uri = params.text_document.uri
    path = to_fs_path(uri) if uri.startswith("file:") else None
    ls.buffers[uri] = Buffer(
        Path(path) if path else None, _LANGUAGES.get(params.text_document.language_id), ls.settings
    )
    ls.recheck(uri)


def _changed(ls: Server, params: types.DidChangeTextDocumentParams) -> None:
    if params.text_document.uri in ls.buffers:
        ls.recheck(params.text_document.uri)


def _saved(ls: Server, params: types.DidSaveTextDocumentParams) -> None:
    """The others may take their macros from the file that was saved."""
    for uri in ls.buffers:
        ls.recheck(uri)


def _closed(ls: Server, params: types.DidCloseTextDocumentParams) -> None:
    uri = params.text_document.uri
    if ls.buffers.pop(uri, None):
        ls.checks.pop(uri).cancel()
        ls.publish(uri, [])


async def _hover(ls: Server, params: types.HoverParams) -> types.Hover | None:
    page = await ls.page(params.text_document.uri)
    return page.hover(params.position) if page else None


async def _actions(ls: Server, params: types.CodeActionParams) -> list[types.CodeAction]:
    page = await ls.page(params.text_document.uri)
    return list(filter(None, map(page.action, page.wrong_within(params.range)))) if page else []


def serve(settings: Settings) -> None:
    """Speak the protocol on standard input and output, until the editor leaves."""
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    server = Server(settings)
    server.feature(types.TEXT_DOCUMENT_DID_OPEN)(_opened)
    server.feature(types.TEXT_DOCUMENT_DID_CHANGE)(_changed)
    server.feature(types.TEXT_DOCUMENT_DID_SAVE)(_saved)
    server.feature(types.TEXT_DOCUMENT_DID_CLOSE)(_closed)
    server.feature(types.TEXT_DOCUMENT_HOVER)(_hover)
    server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix]))(_actions)
    with open(sys.stdout.fileno(), "wb", closefd=False) as out:  # pygls closes what it writes to
        server.start_io(sys.stdin.buffer, out)
