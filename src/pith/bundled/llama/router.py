"""The model-management API of a llama.cpp server in router mode."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import msgspec
from msgspec import Struct

from pith.api import PithError, ProviderError
from pith.api.llm import EventStream, Transport
from pith.api.providers import Server, bearer

Report = Callable[[float | None], None]

_POLL_SECONDS = 0.25
_REQUEST_SECONDS = 30.0
_LOAD_SECONDS = 600.0
_POLLS_TO_APPEAR = 40


class Status(Struct):
    value: str
    failed: bool = False
    exit_code: int | None = None
    progress: Any = None


class RouterModel(Struct):
    id: str
    status: Status | None = None
    source: str = ""

    @property
    def state(self) -> str:
        return "failed" if self.status and self.status.failed else self.status.value if self.status else ""

    @property
    def running(self) -> bool:
        return self.state in ("loaded", "sleeping")


class _Listing(Struct):
    data: list[RouterModel]


class _Event(Struct):
    model: str = ""
    event: str = ""
    data: dict[str, Any] = {}


class Router:
    def __init__(self, server: Server) -> None:
        self.server = server

    async def models(self) -> list[RouterModel]:
        """Those in memory first."""
        models = (await self.server.ask("/models", _Listing, timeout=_REQUEST_SECONDS)).data
        if any(model.status is None for model in models):
            raise PithError(f"{self.server.root} is not a router. Start llama-server without -m or -hf.")
        return sorted(models, key=lambda model: (not model.running, model.id))

    async def load(self, name: str, report: Report) -> None:
        async with self._following(name, report):
            if (await self._find(name)).state != "loading":
                await self._post("/models/load", name)
            deadline = time.monotonic() + _LOAD_SECONDS
            while (model := await self._find(name)).state == "loading":
                if time.monotonic() > deadline:  # Some routers never notice that a load has failed.
                    await self._post("/models/unload", name)
                    raise PithError(f"{name} did not load in {_LOAD_SECONDS:g} s. The router's log says why.")
                await asyncio.sleep(_POLL_SECONDS)
        if not model.running:
            code = f" with status {model.status.exit_code}" if model.status and model.status.exit_code else ""
            raise PithError(f"{name} did not load: its server exited{code}. The router's log says why.")

    async def unload(self, name: str) -> None:
        await self._post("/models/unload", name)
        while (await self._find(name)).running:
            await asyncio.sleep(_POLL_SECONDS)

    async def download(self, name: str, report: Report) -> None:
        """The router fetches `owner/repository[:quantisation]` from Hugging Face."""
        async with self._following(name, report) as events:
            try:
                await self._post("/models", name)
            except ProviderError as error:
                if error.status in (404, 405):
                    raise PithError("This llama.cpp is too old to download models. Update it.") from None
                raise
            missing = 0
            while "download_failed" not in events and missing < _POLLS_TO_APPEAR:
                found = [model for model in await self.models() if _is_named(model.id, name)]
                downloading = [
                    model.status for model in found if model.status and model.state == "downloading"
                ]
                if found and not downloading:
                    if all(model.state == "failed" for model in found):
                        break
                    return
                missing += not found
                if downloading and downloading[0].progress:
                    report(_fraction(downloading[0].progress))
                await asyncio.sleep(_POLL_SECONDS)
        raise PithError(f"The download of {name} failed. The router's log says why.")

    async def _find(self, name: str) -> RouterModel:
        for model in await self.models():
            if model.id == name:
                return model
        raise PithError(f'The router has no model "{name}".')

    async def _post(self, path: str, name: str) -> None:
        await self.server.ask(path, dict[str, Any], {"model": name}, _REQUEST_SECONDS)

    @asynccontextmanager
    async def _following(self, name: str, report: Report) -> AsyncIterator[set[str]]:
        """Report the model's progress meanwhile. Being cancelled stops the router's work on it too."""
        events: set[str] = set()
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

    async def _listen(self, name: str, report: Report, events: set[str]) -> None:
        """Older routers send no events, so polling decides the outcome and this only adds detail."""
        server, stream = self.server, EventStream()
        with suppress(PithError, msgspec.DecodeError):
            async with (
                Transport(idle_timeout=None) as http,
                http.open("GET", server.root + "/models/sse", headers=bearer(server.key)) as response,
            ):
                async for chunk in response:
                    for event in (msgspec.json.decode(data, type=_Event) for data in stream.feed(chunk)):
                        if _is_named(event.model, name):
                            events.add(event.event)
                            if (fraction := _fraction(event.data.get("progress", event.data))) is not None:
                                report(fraction)


def _is_named(model_id: str, name: str) -> bool:
    return name.lower() in (model_id.lower(), model_id.lower().partition(":")[0])


def _fraction(progress: Any) -> float | None:
    """Of a load, which goes through stages, or of a download, which may have several files."""
    with suppress(AttributeError, KeyError, TypeError, ValueError, ZeroDivisionError):
        if stages := progress.get("stages"):
            return float((stages.index(progress["current"]) + progress["value"]) / len(stages))
        files = progress.values()
        return float(sum(file["done"] for file in files) / sum(file["total"] for file in files))
    return None
