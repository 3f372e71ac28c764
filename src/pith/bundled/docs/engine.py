"""The embedding model and the Qdrant collection. Everything here blocks, so it is called in a thread."""

import hashlib
import os
import uuid
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from typing import Any

from filelock import FileLock

from pith.api import PithError, explain
from pith.api.config import Config
from pith.bundled.docs.settings import Settings

# Both report to their makers unless told otherwise before they are imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_PROGRESS_BARS="1")
try:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from loguru import logger
    from qdrant_client import QdrantClient, models
except ImportError as error:
    raise PithError(
        f"Document search needs the extra `rag` ({error}). Install pith again with it, "
        "in a clone: uv tool install '.[rag]'"
    ) from None
logger.disable("fastembed")  # these two would write across the terminal interface
warnings.filterwarnings("ignore", module=r"qdrant_client|fastembed|huggingface_hub|pith\.bundled\.docs")

Payload = dict[str, Any]
Point = tuple[list[float], Payload]
_FORMAT = 1
_BATCH = 256


class Engine:
    def __init__(self, config: Config) -> None:
        self._config = config
        self.settings = settings = config.section("docs", Settings)
        # Vectors of different models cannot be compared, so each has a collection of its own.
        self._name = f"{settings.collection}-v{_FORMAT}-{digest(settings.model)[:8]}"
        self._folder = os.path.join(config.data_dir, "docs", self._name)
        self.location = f"{settings.url} ({self._name})" if settings.url else self._folder

    @cached_property
    def _model(self) -> TextEmbedding:
        name, offline = self.settings.model, self._config.offline
        folder = os.path.join(self._config.agent_dir, os.path.expanduser(name)) if name[:1] in "/~." else None
        if name.lower() not in (known["model"].lower() for known in TextEmbedding.list_supported_models()):
            # The size is only descriptive: the collection takes its own from the first vector.
            TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), dim=0)
        cache = os.path.join(self._config.data_dir, "docs", "models")
        try:
            return TextEmbedding(name, cache, threads=1, specific_model_path=folder, local_files_only=offline)
        except Exception as error:
            hint = " PI_OFFLINE forbids downloading it." if offline and not folder else ""
            raise PithError(
                f"Cannot load the embedding model {name} (pith.docs.model).{hint} {error}"
            ) from None

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """One text to a thread costs half the CPU time of padded batches on the runtime's own threads."""
        model = self._model
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            return [vector.tolist() for (vector,) in threads.map(lambda text: list(model.embed(text)), texts)]

    @contextmanager
    def _client(self) -> Iterator[QdrantClient]:
        """Embedded Qdrant admits one client at a time, so each step opens it anew and the others queue."""
        try:
            with ExitStack() as stack:
                if url := self.settings.url:
                    key = os.environ.get("QDRANT_API_KEY")
                    client = QdrantClient(url, port=None, api_key=key, timeout=60, check_compatibility=False)
                else:
                    for folder in (self._config.data_dir, os.path.dirname(self._folder), self._folder):
                        os.makedirs(folder, 0o700, exist_ok=True)
                    stack.enter_context(FileLock(self._folder + ".lock", timeout=300))
                    client = QdrantClient(path=self._folder)
                yield stack.enter_context(closing(client))
        except Exception as error:
            hint = "" if self.settings.url else ". If it is damaged, delete it and add the documents again"
            raise PithError(f"Cannot use the index at {self.location}: {explain(error)}{hint}") from None

    def payloads(self, path: str) -> list[Payload]:
        """Of every passage at or under a path, without the text."""
        found: list[Payload] = []
        with self._client() as client:
            offset, more = None, client.collection_exists(self._name)
            while more:
                fields = ["path", "digest", "last", "source"]
                points, offset = client.scroll(self._name, _under(path), 50_000, None, offset, fields)
                found += [point.payload or {} for point in points]
                more = offset is not None
        return found

    def search(self, query: str, path: str, limit: int) -> list[tuple[float, Payload]]:
        (vector,) = self._model.query_embed(query)
        with self._client() as client:
            if not client.collection_exists(self._name):
                return []
            found = client.query_points(self._name, vector, query_filter=_under(path), limit=limit)
        return [(point.score, point.payload or {}) for point in found.points]

    def replace(self, paths: Sequence[str], points: Sequence[Point] = ()) -> None:
        """Drop all that is held of these files, then store the points in order."""
        with self._client() as client:
            if client.collection_exists(self._name):
                client.delete(self._name, _under(*paths) or [])
            elif points:
                shape = models.VectorParams(size=len(points[0][0]), distance=models.Distance.COSINE)
                client.create_collection(self._name, shape)
                client.create_payload_index(self._name, "under", models.PayloadSchemaType.KEYWORD)
            for start in range(0, len(points), _BATCH):
                batch = [
                    models.PointStruct(id=str(uuid.uuid4()), vector=vector, payload=payload)
                    for vector, payload in points[start : start + _BATCH]
                ]
                client.upsert(self._name, batch)


def _under(*paths: str) -> models.Filter | None:
    condition = models.FieldCondition(key="under", match=models.MatchAny(any=list(paths)))
    return models.Filter(must=[condition]) if any(paths) else None


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
