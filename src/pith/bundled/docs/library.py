"""Adding, searching and deleting documents."""

import asyncio
import os
import time
from collections import Counter
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import asdict

from pith.api import Agent, PithError, explain
from pith.api.workspace import Mask, ancestors, decode_text, list_files
from pith.bundled.docs import Action
from pith.bundled.docs.index import Index, Payload, Point, Vector, digest_of, open_index
from pith.bundled.docs.passages import split, without_markup
from pith.bundled.docs.settings import Settings

if TYPE_CHECKING:
    from pith.bundled.docs.embedder import Embedder

_PAGES = (".html", ".htm")
_DOCUMENTS = (".md", ".mdx", ".markdown", ".rst", ".txt", ".adoc", ".org", ".tex", *_PAGES)
_UNREADABLE = (".pdf", ".doc", ".docx", ".odt", ".epub", ".rtf")
_LARGEST = 10 << 20
_STEP = 32  # passages embedded between two updates of the progress bar
_SAVE_EVERY = 5  # seconds
_MOST_HITS = 100


class Library:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._settings = agent.config.section("docs", Settings)

    @cached_property
    def _index(self) -> Index:
        return open_index(self._agent.config, self._settings)

    @cached_property
    def _embedder(self) -> "Embedder":
        from pith.bundled.docs.embedder import Embedder

        return Embedder(self._agent.config, self._settings.model)

    async def perform(self, action: Action, query: str, path: str, limit: int) -> str:
        if action == "search" and not query.strip():
            raise PithError("search needs a query")
        if action in ("add", "delete") and not path:
            raise PithError(f"{action} needs a path")
        path = path and os.path.realpath(self._agent.workspace.resolve(path))
        try:
            self._progress("Loading")
            await asyncio.to_thread(lambda: self._index)  # its library is slow to import
            if action == "search":
                return await self._search(query, path, max(limit, 1))
            return await {"add": self._add, "delete": self._delete, "status": self._status}[action](path)
        except ImportError as error:
            raise PithError(
                f"Document search needs the extra `rag` ({error}). Install pith again with it, "
                "in a clone: uv tool install '.[rag]'"
            ) from None
        finally:
            self._progress(None)

    def _progress(self, label: str | None, fraction: float | None = None) -> None:
        self._agent.ui.progress("docs", label, fraction)

    def _shown(self, path: str) -> str:
        return path.removeprefix(os.path.join(os.path.realpath(self._agent.workspace.cwd), ""))

    def _may_show(self, path: str, named: str) -> bool:
        """Permissions have already passed the path that the call names."""
        return path == named or not self._agent.state(Mask).withholds(path)

    async def _read(self, path: str) -> tuple[str, str]:
        """A document's text, and its digest."""
        if path.lower().endswith(_UNREADABLE):
            raise PithError("convert it to text first, with pdftotext or pandoc")
        if not path.isprintable():
            raise PithError("its name is not plain text")
        data = await self._agent.workspace.read(path, 0, _LARGEST + 1)
        if len(data) > _LARGEST or (text := decode_text(data)) is None:
            raise PithError("it is over 10 MB" if len(data) > _LARGEST else "it is not text")
        text = self._agent.state(Mask).text(without_markup(text) if path.lower().endswith(_PAGES) else text)
        return text, digest_of(text)

    async def _add(self, source: str) -> str:
        workspace = self._agent.workspace
        if not (found := await workspace.stat(source)):
            raise PithError(f"No such file or folder: {source}")
        paths = {source}
        if found.kind == "directory":
            names = await list_files(workspace, source)
            paths = {os.path.join(source, n) for n in names if n.lower().endswith(_DOCUMENTS + _UNREADABLE)}
        summaries = await asyncio.to_thread(self._index.summaries, source)
        held, complete = {summary["path"] for summary in summaries}, _complete(summaries)
        changed, skipped, gone, same = {}, [], [], 0
        for path in sorted(filter(lambda path: self._may_show(path, source), paths | held)):
            try:
                text, digest = await self._read(path)
                if path in complete and complete[path]["digest"] == digest:
                    same += 1
                elif next(split(text), None):
                    changed[path] = text, digest
                else:
                    raise PithError("it has no text")
            except (OSError, PithError) as error:
                if path in held:
                    gone.append(path)
                if path in paths:
                    skipped.append(f"Skipped {self._shown(path)}: {explain(error)}")
        if gone:
            await asyncio.to_thread(self._index.replace, gone)
        elif not (changed or same):
            raise PithError("\n".join(skipped[:10]) or f"{source} holds no {' '.join(_DOCUMENTS)} files")
        await self._store(source, changed)
        counts = f"{len(changed)} indexed, {same} unchanged, {len(gone)} removed, {len(skipped)} skipped"
        return "\n".join([f"{self._shown(source)}: {counts}", *skipped[:10]])

    async def _store(self, source: str, files: dict[str, tuple[str, str]]) -> None:
        total, done = sum(len(text) for text, _ in files.values()), 0
        points: list[Point] = []
        paths, save_at = [], time.monotonic() + _SAVE_EVERY
        for number, (path, (text, digest)) in enumerate(files.items(), 1):
            passages, name = list(split(text)), os.path.basename(path)
            about = {"path": path, "under": list(ancestors(path)), "source": source, "digest": digest}
            texts = [f"{passage.heading}\n{passage.text}" for passage in passages]
            vectors = []
            for start in range(0, len(passages), _STEP):
                fraction = (done + len(text) * start / len(passages)) / total
                self._progress(f"{number}/{len(files)} {name}", fraction)
                vectors += await asyncio.to_thread(self._embed, texts[start : start + _STEP])
            payloads = [about | asdict(passage) | {"passages": len(passages)} for passage in passages]
            points += zip(vectors, payloads, strict=True)
            paths.append(path)
            done += len(text)
            if time.monotonic() > save_at or number == len(files):
                await asyncio.to_thread(self._index.replace, paths, points)
                points, paths, save_at = [], [], time.monotonic() + _SAVE_EVERY

    def _embed(self, texts: list[str]) -> list[Vector]:
        return self._embedder.passages(texts)

    async def _search(self, query: str, path: str, limit: int) -> str:
        vector = await asyncio.to_thread(lambda: self._embedder.question(query))
        hits = await asyncio.to_thread(self._index.search, vector, path, _MOST_HITS)
        hits = [(score, hit) for score, hit in hits if self._may_show(hit["path"], path)][:limit]
        if not hits:
            raise PithError(
                f"Nothing is indexed{path and f' in {path}'}. Add documents first: pith docs add PATH"
            )
        digests, shown = {}, []
        for file in {hit["path"] for _, hit in hits}:
            with suppress(OSError, PithError):
                _, digests[file] = await self._read(file)
        for score, hit in hits:
            current = digests.get(hit["path"]) == hit["digest"]
            stale = "" if current else ", changed or gone since it was added"
            place = f"{self._shown(hit['path'])}:{hit['start']}-{hit['end']}"
            shown.append(f"{place} (score {score:.2f}{stale}) {hit['heading']}".rstrip() + "\n" + hit["text"])
        return "\n\n".join(shown)

    async def _delete(self, path: str) -> str:
        files = {summary["path"] for summary in await asyncio.to_thread(self._index.summaries, path)}
        if not files:
            raise PithError(f"Nothing is indexed in {path}")
        await asyncio.to_thread(self._index.replace, [path])
        return f"{self._shown(path)}: {len(files)} removed from the index"

    async def _status(self, path: str) -> str:
        summaries = await asyncio.to_thread(self._index.summaries, path)
        files = Counter(summary["source"] for summary in _complete(summaries).values())
        lines = [f"Index: {self._index.location}", f"Model: {self._settings.model}"]
        lines.append(f"Files: {files.total()}, passages: {len(summaries)}")
        return "\n".join([*lines, *(f"{count:>6}  {source}" for source, count in sorted(files.items()))])


def _complete(summaries: list[Payload]) -> dict[str, Payload]:
    """By path, the files of which every passage is stored. So an interrupted run is made up for."""
    stored = Counter(summary["path"] for summary in summaries)
    return {each["path"]: each for each in summaries if stored[each["path"]] == each["passages"]}
