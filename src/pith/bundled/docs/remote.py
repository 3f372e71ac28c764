"""The index as a collection on a Qdrant server."""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from uuid import uuid4

from qdrant_client import QdrantClient, models

from pith.api import PithError, explain
from pith.bundled.docs.index import BATCH, PAGE, SUMMARY, Payload, Point, Vector

# They would be written across the terminal interface.
warnings.filterwarnings("ignore", module=rf"qdrant_client|{__name__}")


class RemoteIndex:
    def __init__(self, url: str, collection: str) -> None:
        self._url, self._name = url, collection
        self.location = f"{url} ({collection})"

    def summaries(self, path: str) -> list[Payload]:
        found: list[Payload] = []
        with self._client() as client:
            offset, more = None, client.collection_exists(self._name)
            while more:
                points, offset = client.scroll(self._name, _under([path]), PAGE, None, offset, SUMMARY)
                found += [point.payload or {} for point in points]
                more = offset is not None
        return found

    def search(self, vector: Vector, path: str, limit: int) -> list[tuple[float, Payload]]:
        with self._client() as client:
            if not client.collection_exists(self._name):
                return []
            found = client.query_points(self._name, vector, query_filter=_under([path]), limit=limit)
        return [(point.score, point.payload or {}) for point in found.points]

    def replace(self, paths: list[str], points: Sequence[Point] = ()) -> None:
        with self._client() as client:
            if points and not client.collection_exists(self._name):
                shape = models.VectorParams(size=len(points[0][0]), distance=models.Distance.COSINE)
                client.create_collection(self._name, shape)
                client.create_payload_index(self._name, "under", models.PayloadSchemaType.KEYWORD)
            client.delete(self._name, _under(paths))
            for start in range(0, len(points), BATCH):
                batch = [
                    models.PointStruct(id=str(uuid4()), vector=vector.tolist(), payload=payload)
                    for vector, payload in points[start : start + BATCH]
                ]
                client.upsert(self._name, batch)

    @contextmanager
    def _client(self) -> Iterator[QdrantClient]:
        key = os.environ.get("QDRANT_API_KEY")
        try:
            client = QdrantClient(self._url, port=None, api_key=key, timeout=60, check_compatibility=False)
            with closing(client):
                yield client
        except Exception as error:
            raise PithError(f"Cannot use the index at {self.location}: {explain(error)}") from None


def _under(paths: list[str]) -> models.Filter:
    condition = models.FieldCondition(key="under", match=models.MatchAny(any=paths))
    return models.Filter(must=[condition] if any(paths) else None)
