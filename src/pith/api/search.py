"""Finding tools that the model has not been told of."""

from __future__ import annotations

import asyncio
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from pith.types.errors import PithError

if TYPE_CHECKING:
    from pith.agent.namespace import Namespace
    from pith.agent.tool import Tool
    from pith.agent.toolbox import Toolbox

_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75  # BM25's k1 and b


def undeclared_namespaces(toolbox: Toolbox) -> list[Namespace]:
    """Those that hold, or may turn out to hold, tools that are not declared from the start."""
    indirect = set()
    for tool in toolbox.all.values():
        if tool.namespace not in indirect and tool.exposure != "direct" and toolbox.is_on(tool.name):
            indirect.add(tool.namespace)
    return [found for found in toolbox.namespaces.values() if found.name in indirect or not found.listed]


async def list_namespaces(namespaces: Iterable[Namespace]) -> list[str]:
    """Wait for those whose tools are still unknown. Returns why each one that failed did."""

    async def problem_of(namespace: Namespace) -> str | None:
        try:
            if namespace.load and not namespace.listed:
                await namespace.load()
        except PithError as error:
            return str(error)
        return None

    return [problem for problem in await asyncio.gather(*map(problem_of, namespaces)) if problem]


def rank(toolbox: Toolbox, query: str, tools: Sequence[Tool]) -> list[Tool]:
    """The tools that share a word with `query`, best first by BM25."""
    documents = [Counter(_words(_searchable(toolbox, tool))) for tool in tools]
    average = sum(document.total() for document in documents) / max(len(documents), 1)
    scores = [math.inf if tool.name == query else 0.0 for tool in tools]
    for word in set(_words(query)):
        holders = [index for index, document in enumerate(documents) if word in document]
        rarity = math.log(1 + (len(tools) - len(holders) + 0.5) / (len(holders) + 0.5))
        for index in holders:
            count, length = documents[index][word], documents[index].total() / average
            scores[index] += rarity * count / (count + _SATURATION * (1 + _LENGTH_WEIGHT * (length - 1)))
    return [tools[index] for index in sorted(range(len(tools)), key=lambda i: -scores[i]) if scores[index]]


def first_sentence(text: str, limit: int) -> str:
    """Ends in "…" if there was more."""
    whole = " ".join(text.split())
    opening = " ".join(re.split(r"(?<=[.!?])\s+(?=[A-Z])|\n\s*\n", text.strip(), maxsplit=1)[0].split())
    return whole if opening == whole and len(whole) <= limit else opening[:limit].rstrip(" .") + "…"


def _searchable(toolbox: Toolbox, tool: Tool) -> str:
    namespace = toolbox.namespaces.get(tool.namespace or "")
    about = namespace.description if namespace else ""
    return " ".join([tool.name, tool.name, tool.description, about, *tool.parameters.get("properties", ())])


def _words(text: str) -> list[str]:
    """Lower-case and singular, with `camelCase` and `snake_case` taken apart."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()
    return [word.removesuffix("s") or word for word in re.findall(r"[^\W_]+", spaced)]
