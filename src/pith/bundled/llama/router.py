"""The model-management API of a llama.cpp server in router mode."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from pith.api import PithError, ProviderError, did_you_mean
from pith.api.llm import EventStream, Transport
from pith.api.providers import Server

T = TypeVar("T")
Report = Callable[[float | None], None]

_POLL_SECONDS = 0.25
_SILENT_SECONDS = 600.0
_POLLS_TO_APPEAR = 40
_SEE_LOG = "The router's log says why."


class Status(Struct, frozen=True):
    value: str = ""  # only a router gives one
    failed: bool = False
    exit_code: int | None = None
    progress: Any = None


class RouterModel(Struct):
    id: str
    status: Status = Status()
    source: str = ""

    @property
    def state(self) -> str:
        return "failed" if self.status.failed else self.status.value

    @property
    def running(self) -> bool:
        return self.state in ("loaded", "sleeping")


class _Listing(Struct):
    data: list[RouterModel]


class _Event(Struct):
    model: str = ""
    event: str = ""
    data: dict[str, Any] | None = None


class Router:
    def __init__(self, server: Server) -> None:
        self.server = server

    async def models(self) -> list[RouterModel]:
        """Those in memory first."""
        models = (await self._ask("/models", _Listing)).data
        if not all(model.state for model in models):
            raise PithError(f"{self.server.root} is not a router. Start llama-server without -m or -hf.")
        return sorted(models, key=lambda model: (not model.running, model.id))

    async def find(self, name: str) -> RouterModel:
        ids = {model.id: model for model in await self.models()}
        if name not in ids:
            raise PithError(f'The router has no model "{name}".{did_you_mean(name, ids)}')
        return ids[name]

    async def load(self, name: str, report: Report) -> None:
        async with self._following(name, report) as events:
            if (await self.find(name)).state != "loading":
                await self._post("/models/load", name)
            heard, deadline = -1, 0.0
            while (model := await self.find(name)).state == "loading":
                if heard != len(events):
                    heard, deadline = len(events), time.monotonic() + _SILENT_SECONDS
                elif time.monotonic() > deadline:  # Some routers never notice that a load has failed.
                    await self._post("/models/unload", name)
                    raise PithError(f"{name} made no progress in {_SILENT_SECONDS:g} s. {_SEE_LOG}")
                await asyncio.sleep(_POLL_SECONDS)
        if not model.running:
            code = f" with status {model.status.exit_code}" if model.status.exit_code else ""
            raise PithError(f"{name} did not load: its server exited{code}. {_SEE_LOG}")

    async def unload(self, name: str) -> None:
        """This also ends a download, after which the model is no longer listed."""
        await self._post("/models/unload", name)
        while any(model.id == name and model.running for model in await self.models()):
            await asyncio.sleep(_POLL_SECONDS)

    async def download(self, name: str, report: Report) -> None:
        """The router fetches `owner/repository[:quantisation]` from Hugging Face."""
        others = {model.id for model in await self.models()} - {name}
        async with self._following(name, report) as events:
            try:
                await self._post("/models", name)
            except ProviderError as error:
                if error.status in (404, 405):
                    raise PithError("This llama.cpp is too old to download models. Update it.") from None
                raise
            missing = 0
            while missing < _POLLS_TO_APPEAR:
                new = (model for model in await self.models() if model.id not in others)
                found = next((model for model in new if _is_named(model.id, name)), None)
                if "download_failed" in events or (found and found.state == "failed"):
                    break
                if found.state != "downloading" if found else "download_finished" in events:
                    return
                missing += not found
                if found and found.status.progress:
                    report(_fraction(found.status.progress))
                await asyncio.sleep(_POLL_SECONDS)
        raise PithError(f"The download of {name} failed. {_SEE_LOG}")

    async def _post(self, path: str, name: str) -> None:
        await self._ask(path, dict[str, Any], {"model": name})

    async def _ask(self, path: str, kind: type[T], post: object = None) -> T:
        try:
            return await self.server.ask(path, kind, post)
        except ProviderError as error:
            if error.status in (401, 403):
                raise PithError(f"{error}. Set LLAMA_API_KEY, or use `/login llama.cpp`.") from None
            raise

    @asynccontextmanager
    async def _following(self, name: str, report: Report) -> AsyncIterator[list[str]]:
        """Report the model's progress meanwhile. Being cancelled stops the router's work on it too."""
        events: list[str] = []
        listener = asyncio.create_task(self._listen(name, report, events))
        report(None)
        try:
            yield events
        except asyncio.CancelledError:
            with suppress(PithError):
                await self._post("/models/unload", name)
            raise
        finally:
            listener.cancel()
            await asyncio.wait([listener])

    async def _listen(self, name: str, report: Report, events: list[str]) -> None:
        """Older routers send no events, so polling decides the outcome and this only adds detail."""
        server, stream = self.server, EventStream()
        with suppress(PithError, msgspec.DecodeError):
            async with Transport(proxy=server.proxy, idle_timeout=None) as http:
                with await http.open(server.root + "/models/sse", server.headers) as response:
                    async for chunk in response:
                        for event in (msgspec.json.decode(data, type=_Event) for data in stream.feed(chunk)):
                            if _is_named(event.model, name):
                                events.append(event.event)
                                if (fraction := _fraction(event.data)) is not None:
                                    report(fraction)


def _is_named(model_id: str, name: str) -> bool:
    return name.lower() in (model_id.lower(), model_id.lower().partition(":")[0])


def _fraction(progress: Any) -> float | None:
    """Of a load, which goes through stages, or of a download, which may have several files."""
    with suppress(AttributeError, KeyError, TypeError, ValueError, ZeroDivisionError):
        progress = progress.get("progress", progress)
        if stages := progress.get("stages"):
            return float((stages.index(progress["current"]) + progress["value"]) / len(stages))
        files = progress.values()
        return float(sum(file["done"] for file in files) / sum(file["total"] for file in files))
    return None
