"""Finding GGUF models on Hugging Face."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import quote, urlencode

from msgspec import Struct

from pith.api.providers import Server

_QUANTISATION = r"(?i)(?:^|[-./])((?:UD-)?(?:[IT]?Q\d\w*|B?F16|F32|MXFP\d\w*))(?:-\d{5}-of-\d{5})?\.gguf$"


class File(Struct):
    rfilename: str
    size: int = 0


class Repository(Struct):
    id: str
    downloads: int = 0
    gated: bool | str = False
    siblings: list[File] = []

    def quantisations(self) -> dict[str, int]:
        """Their sizes in bytes, smallest first. Shards count together, and image projectors not at all."""
        sizes: Counter[str] = Counter()
        for file in self.siblings:
            if "mmproj" not in file.rfilename.lower() and (match := re.search(_QUANTISATION, file.rfilename)):
                sizes[match[1].upper()] += file.size
        return dict(sorted(sizes.items(), key=lambda pair: pair[1]))


class Hub:
    def __init__(self, env: Mapping[str, str], proxy: str | None) -> None:
        self.address = (env.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
        self._server = Server(self.address, env.get("HF_TOKEN") or _saved_token(env), proxy)

    async def search(self, text: str) -> list[Repository]:
        query = urlencode({"search": text, "filter": "gguf", "sort": "downloads", "limit": 20})
        return await self._server.ask(f"/api/models?{query}", list[Repository])

    async def repository(self, name: str) -> Repository:
        return await self._server.ask(f"/api/models/{quote(name)}?blobs=true", Repository)


def _saved_token(env: Mapping[str, str]) -> str | None:
    cache = env.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    home = env.get("HF_HOME") or os.path.join(cache, "huggingface")
    with suppress(OSError, ValueError), open(env.get("HF_TOKEN_PATH") or os.path.join(home, "token")) as file:
        return file.read().strip()
    return None
