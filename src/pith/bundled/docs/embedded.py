"""The index in a folder, on Qdrant's in-process engine."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from uuid import uuid4

import qdrant_edge as edge
from filelock import FileLock

from pith.api import PithError, explain
from pith.bundled.docs.index import BATCH, PAGE, SUMMARY, Payload, Point, Vector


class EmbeddedIndex:
    def __init__(self, folder: str) -> None:
        self.location = folder

    def summaries(self, path: str) -> list[Payload]:
        found: list[Payload] = []
        if os.path.isdir(self.location):
            with self._shard() as shard:
                offset = None
                while True:
                    points, offset = shard.scroll(edge.ScrollRequest(offset, PAGE, _within(path), SUMMARY))
                    found += [point.payload or {} for point in points]
                    if offset is None:
                        break
        return found

    def search(self, vector: Vector, path: str, limit: int) -> list[tuple[float, Payload]]:
        if not os.path.isdir(self.location):
            return []
        nearest = edge.Query.Nearest(vector.tolist())
        request = edge.QueryRequest(limit, query=nearest, with_payload=True, filter=_within(path))
        with self._shard() as shard:
            return [(point.score, point.payload or {}) for point in shard.query(request)]

    def replace(self, paths: list[str], points: Sequence[Point] = ()) -> None:
        with self._shard(len(points[0][0]) if points else None) as shard:
            shard.update(edge.UpdateOperation.delete_points_by_filter(_under(paths)))
            for start in range(0, len(points), BATCH):
                batch = [
                    edge.Point(str(uuid4()), vector.tolist(), payload)
                    for vector, payload in points[start : start + BATCH]
                ]
                shard.update(edge.UpdateOperation.upsert_points(batch))
            shard.optimize()  # gives back the room of deleted points
            shard.flush()

    @contextmanager
    def _shard(self, dimensions: int | None = None) -> Iterator[edge.EdgeShard]:
        """It admits one process at a time, so each step opens it anew and the others queue."""
        try:
            with FileLock(self.location + ".lock", timeout=300):
                if dimensions and not os.path.isdir(self.location):
                    self._create(dimensions)
                with closing(edge.EdgeShard.load(self.location)) as shard:
                    yield shard
        except Exception as error:
            raise PithError(
                f"Cannot use the index at {self.location}: {explain(error)}. "
                "If it is damaged, delete it and add the documents again"
            ) from None

    def _create(self, dimensions: int) -> None:
        """It takes its name only when it is whole."""
        draft = tempfile.mkdtemp(dir=os.path.dirname(self.location))
        exact = edge.EdgeOptimizersConfig(indexing_threshold=0)  # no graph: comparing with all is fast enough
        config = edge.EdgeConfig(edge.EdgeVectorParams(dimensions, edge.Distance.Cosine), optimizers=exact)
        with closing(edge.EdgeShard.create(draft, config)) as shard:
            shard.update(edge.UpdateOperation.create_field_index("under", edge.PayloadSchemaType.Keyword))
        os.rename(draft, self.location)


def _under(paths: list[str]) -> edge.Filter:
    return edge.Filter(must=[edge.FieldCondition("under", edge.MatchAny(paths))])


def _within(path: str) -> edge.Filter | None:
    return _under([path]) if path else None
