"""What a script has shown, and the result that the model gets from it."""

from pith.api import Agent, Content, Text, ToolError
from pith.api.results import fit_text, show_image
from pith.bundled.codemode.engine import ConsoleLine, ImageItem, TextItem

_MAX_CHARS = 16 * 1024 * 1024
_MAX_ITEMS = 100_000
_MAX_IMAGES = 20


class Output:
    def __init__(self) -> None:
        self._texts: list[str] = []
        self._console: list[str] = []
        self._images: list[str] = []
        self._chars = 0

    def add(self, item: TextItem | ConsoleLine | ImageItem) -> None:
        text = item.data if isinstance(item, ImageItem) else item.text
        self._chars += len(text)
        if self._chars > _MAX_CHARS or len(self._texts) + len(self._console) >= _MAX_ITEMS:
            raise ToolError(
                f"The output passed {_MAX_CHARS} characters or {_MAX_ITEMS} items. Write it to a file."
            )
        if isinstance(item, ImageItem) and len(self._images) == _MAX_IMAGES:
            raise ToolError(f"A script may show {_MAX_IMAGES} images")
        {TextItem: self._texts, ConsoleLine: self._console, ImageItem: self._images}[type(item)].append(text)

    async def content(self, agent: Agent, heading: str, limit: int) -> list[Content]:
        parts, count = list(self._texts), len(self._texts)
        if count > 1:
            parts = [f"==> text {number}/{count} <==\n{text}" for number, text in enumerate(parts, 1)]
        if self._console:
            parts += ["<console_output>", *self._console, "</console_output>"]
        text = Text(heading + "\n" + fit_text(agent, "\n".join(parts), limit))
        return [text, *[block for data in self._images for block in await show_image(agent, data)]]
