"""One running language server, and what it has been told of the files."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from itertools import count
from typing import Any, TypeVar

from pith.api import PithError
from pith.api.workspace import Child, Workspace, list_files
from pith.bundled.lsp.catalogue import LANGUAGES, Spec
from pith.bundled.lsp.launch import Place
from pith.bundled.lsp.rpc import ANSWERED, Connection
from pith.bundled.lsp.source import Source, path_of, read_source, uri_of

T = TypeVar("T")
Diagnostic = dict[str, Any]

_CAPABILITIES = {
    "experimental": {"serverStatusNotification": True},
    "window": {"workDoneProgress": True},
    "workspace": {
        "configuration": True,
        "workspaceFolders": True,
        "didChangeWatchedFiles": {"dynamicRegistration": True},
    },
    "textDocument": {
        "hover": {"contentFormat": ["plaintext", "markdown"]},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        "publishDiagnostics": {"versionSupport": True},
        "diagnostic": {"dynamicRegistration": True},
    },
}
_CREATED, _CHANGED, _DELETED = 1, 2, 3
_KEPT_OPEN = 100
LOADING = "experimental/serverStatus"  # rust-analyzer answers wrongly until this says that it is ready
_SILENCE = 2  # seconds after which a server that does not number its reports is taken to have nothing new
_TSSERVER = "typescript.tsserverRequest"


class Server:
    def __init__(self, name: str, spec: Spec, place: Place, workspace: Workspace, child: Child) -> None:
        self.name, self.spec, self.place, self.workspace, self.pid = name, spec, place, workspace, child.pid
        self.rpc = Connection(name, child, self._handle)
        self.lock = asyncio.Lock()
        self.capabilities: dict[str, Any] = {}
        self.working: dict[object, str] = {}  # what it says it is busy with
        self._busy_at_answers: dict[object, str] = {}
        self.open: dict[str, Source] = {}
        self.files: dict[str, object] | None = None  # their stamps, as of the last `rescan`
        self._clock = count(1)
        self._versions: dict[str, int] = {}
        self._diagnosed: dict[str, list[Diagnostic]] = {}  # emptied by any change, to any file
        self._published: dict[str, dict[str, Any]] = {}
        self._news = asyncio.Event()

    async def initialize(self) -> None:
        root = self.place.root
        params = {
            "processId": None,  # ours means nothing in a sandbox; the end of its input tells it to exit
            "clientInfo": {"name": "pith"},
            "rootUri": uri_of(root),
            "workspaceFolders": [{"uri": uri_of(root), "name": os.path.basename(root)}],
            "capabilities": _CAPABILITIES,
            "initializationOptions": self.spec.initialization_options,
        }
        answer = await self.rpc.request("initialize", params)
        self.capabilities = answer["capabilities"]
        if answer.get("serverInfo", {}).get("name") == "rust-analyzer":
            self.working[LOADING] = "Loading"
        self.rpc.notify("initialized", {})

    def _handle(self, method: str, params: Any) -> object:
        self._news.set()
        match method:
            case "workspace/configuration":
                return [self._setting(item.get("section")) for item in params["items"]]
            case "textDocument/publishDiagnostics":
                self._published[path_of(params["uri"])] = params
            case "client/registerCapability":
                if any(each["method"] == "textDocument/diagnostic" for each in params["registrations"]):
                    self.capabilities["diagnosticProvider"] = True
            case "$/progress" if params["value"]["kind"] == "begin":
                self.working[params["token"]] = params["value"]["title"]
            case "$/progress" if params["value"]["kind"] == "end":
                self.working.pop(params["token"], None)
            case _ if method == ANSWERED:
                self._busy_at_answers |= self.working
            case _ if method == LOADING and params["quiescent"]:
                self.working.pop(LOADING, None)
            case "workspace/applyEdit" | "workspace/workspaceFolders":
                raise LookupError(method)
        return None

    def _setting(self, section: str | None) -> object:
        value: object = self.spec.settings
        for key in section.split(".") if section else ():
            value = value.get(key, {}) if isinstance(value, dict) else {}
        return value

    async def until(self, condition: Callable[[], object], seconds: float | None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not (condition() or self.rpc.ended):
                    self._news.clear()
                    await self._news.wait()
        if self.rpc.ended:
            raise PithError(self.rpc.ended)

    async def when_idle(self, ask: Callable[[], Awaitable[T]], seconds: float | None) -> tuple[T, list[str]]:
        """What `ask` finds out, and the work that the server had not finished when it answered.

        Opening a file can set it to work, which it may announce only after it has been asked.
        """
        for _ in range(2):
            await self.until(lambda: not self.working, seconds)
            waited_in_vain, self._busy_at_answers = bool(self.working), dict(self.working)
            answer = await ask()
            if waited_in_vain or not self._busy_at_answers:
                break
        return answer, list(self._busy_at_answers.values())

    async def ask(self, method: str, source: Source, offset: int | None = None, **params: object) -> Any:
        if offset is not None:
            params["position"] = source.position(offset)
        return await self.rpc.request(
            f"textDocument/{method}", {"textDocument": {"uri": source.uri}, **params}
        )

    def show(self, source: Source, *, again: bool = False) -> None:
        """Make this the text that the server works on."""
        path, before = source.path, self.open.pop(source.path, None)
        self.open[path] = source
        if not (before and before.text == source.text):
            self._diagnosed.clear()
        elif not again:
            return
        self._versions[path] = next(self._clock)
        document = {"uri": source.uri, "version": self._versions[path]}
        if before:
            # Without forceRebuild, clangd stays silent about a file whose own text is the same.
            change = {"contentChanges": [{"text": source.text}], "forceRebuild": again}
            self.rpc.notify("textDocument/didChange", {"textDocument": document, **change})
        else:
            extension = os.path.splitext(path)[1]
            language = self.spec.language or LANGUAGES.get(extension, extension[1:])
            document |= {"languageId": language, "text": source.text}
            self.rpc.notify("textDocument/didOpen", {"textDocument": document})

    async def load(self, paths: Iterable[str]) -> None:
        """Show these files as they are on disk. One that cannot be read is closed."""
        for path in paths:
            try:
                self.show(await read_source(self.workspace, path))
            except (OSError, PithError):
                self._close(path)

    def _close(self, path: str) -> None:
        if source := self.open.pop(path, None):
            self._diagnosed.clear()
            self.rpc.notify("textDocument/didClose", {"textDocument": {"uri": source.uri}})

    def handles(self, path: str) -> bool:
        return path.endswith(tuple(self.spec.extensions))

    async def rescan(self, but: str = "") -> None:
        """Tell it of what commands, editors and undo have changed. The caller will show `but` itself."""
        for path in list(self.open)[:-_KEPT_OPEN]:
            self._close(path)
        now = await self._stamps()
        before, self.files = now if self.files is None else self.files, now
        changes = {path: _DELETED for path in before if path not in now}
        for path, stamp in now.items():
            if stamp != before.get(path):
                changes[path] = _CHANGED if path in before else _CREATED
        if changes.keys() - {but}:
            self._diagnosed.clear()
        if changes:
            events = [{"uri": uri_of(path), "type": kind} for path, kind in changes.items()]
            self.rpc.notify("workspace/didChangeWatchedFiles", {"changes": events})
        # Servers take their time over such events, but an opened file counts at once.
        opened = [*self.open, *list(filter(self.handles, changes))[:_KEPT_OPEN]]
        await self.load(path for path in dict.fromkeys(opened) if path != but)

    async def _stamps(self) -> dict[str, object]:
        root, endings = self.place.root, (*self.spec.extensions, *self.spec.roots)
        stamps: dict[str, object] = {}
        for name in await list_files(self.workspace, root):
            if name.endswith(endings):
                with suppress(OSError, PithError):
                    path = os.path.join(root, name)
                    # The listing has passed any sandbox, whose check of each path would take far longer.
                    local = self.workspace.local
                    stamps[path] = os.stat(path).st_ctime_ns if local else await self.workspace.stat(path)
        return stamps

    async def diagnose(self, source: Source) -> list[Diagnostic]:
        seen = source.path in self.open and self.open[source.path].text == source.text
        if not (seen and source.path in self._diagnosed):
            self.show(source, again=not self._pulls())
            self._diagnosed[source.path] = await self._diagnostics(source)
        return self._diagnosed[source.path]

    def _pulls(self) -> bool:
        return self.capabilities.get("diagnosticProvider") not in (None, False)

    async def _diagnostics(self, source: Source) -> list[Diagnostic]:
        if _TSSERVER in self.capabilities.get("executeCommandProvider", {}).get("commands", ()):
            return await self._from_tsserver(source)
        path, published = source.path, self._published
        earlier, version = published.get(path), self._versions[path]

        def arrived() -> bool:
            latest = published.get(path)
            return latest is not earlier and published[path].get("version") in (None, version)

        patient = not earlier or earlier.get("version")
        await self.until(lambda: self._pulls() or arrived(), None if patient else _SILENCE)
        if self._pulls():
            return list((await self.ask("diagnostic", source))["items"])
        while published[path].get("version") is None and published[path] is not earlier:
            earlier = published[path]  # such a server may report in instalments
            await self.until(arrived, 0.3)
        return published[path]["diagnostics"] or []

    async def _from_tsserver(self, source: Source) -> list[Diagnostic]:
        """typescript-language-server never says when it is done, or that a file is still clean."""
        found = []
        for kind in ("syntactic", "semantic"):
            arguments = [f"{kind}DiagnosticsSync", {"file": source.uri}]
            reply = await self.rpc.request(
                "workspace/executeCommand", {"command": _TSSERVER, "arguments": arguments}
            )
            for item in reply.get("body", ()):
                where = {"start": {"line": item["start"]["line"] - 1}}
                severity = 1 if item["category"] == "error" else 2
                found.append({"range": where, "message": item["text"], "severity": severity})
        return found
