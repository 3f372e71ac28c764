"""What a script has shown, and the result that the model gets from it."""

from collections import Counter

from pith.api import Agent, Content, Text, ToolError
from pith.api.results import fit_text, show_image
from pith.bundled.codemode.engine import ConsoleLine, ImageItem, TextItem

_MAX_CHARS = 16 * 1024 * 1024
_MAX_ITEMS = 100_000
_MAX_IMAGES = 20


class Output:
    def __init__(self) -> None:
        self._items: list[TextItem | ConsoleLine | ImageItem] = []
        self._counts: Counter[type] = Counter()
        self._chars = 0

    def add(self, item: TextItem | ConsoleLine | ImageItem) -> None:
        self._chars += len(item.data if isinstance(item, ImageItem) else item.text)
        if self._chars > _MAX_CHARS or len(self._items) >= _MAX_ITEMS:
            raise ToolError(
                f"The output passed {_MAX_CHARS} characters or {_MAX_ITEMS} items. Write it to a file."
            )
        if isinstance(item, ImageItem) and self._counts[ImageItem] == _MAX_IMAGES:
            raise ToolError(f"A script may show {_MAX_IMAGES} images")
        self._items.append(item)
        self._counts[type(item)] += 1

    async def content(self, agent: Agent, heading: str, limit: int) -> list[Content]:
        """Text and images in their order. If the text must be cut, the images follow what is left of it."""
        images = [await show_image(agent, item.data) for item in self._items if isinstance(item, ImageItem)]
        passages = self._passages()
        whole = "\n".join(filter(None, passages))
        if len(whole) > limit:
            passages = [fit_text(agent, whole, limit), *[""] * len(images)]
        content: list[Content] = [Text(f"{heading}\n{passages[0]}")]
        for image, passage in zip(images, passages[1:], strict=True):
            content += [*image, Text(passage)] if passage else image
        return content

    def _passages(self) -> list[str]:
        """The text before the first image, and after each."""
        passages: list[list[str]] = [[]]
        number, count = 0, self._counts[TextItem]
        for item in self._items:
            if isinstance(item, ImageItem):
                passages.append([])
            elif isinstance(item, TextItem):
                number += 1
                passages[-1].append(f"==> text {number}/{count} <==\n{item.text}" if count > 1 else item.text)
        if console := [item.text for item in self._items if isinstance(item, ConsoleLine)]:
            passages[-1] += ["<console_output>", *console, "</console_output>"]
        return ["\n".join(lines) for lines in passages]
