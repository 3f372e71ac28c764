"""The blocks of a conversation, other than tool calls."""

from collections.abc import Callable, Sequence

from pith import term
from pith.agent.ui import Level
from pith.api import Content, CustomMessage, Image, text_of
from pith.modes.terminal.look import Look
from pith.modes.terminal.transcript import Block
from pith.modes.terminal.units import counted
from pith.term.screen import Raw
from pith.term.text import clean, indent, link, one_line, pad, pattern, width_of, wrap

MARGIN = "  "
_PROMPT_LINES, _PROMPT_CHARACTERS = 20, 3000


def more(look: Look, what: str) -> str:
    """The note that stands for something folded away."""
    return look.theme.fg("dim", f"… {what} ({look.bindings.label('app.tools.expand')})")


def pictures(content: str | Sequence[Content], look: Look, width: int) -> list[str]:
    lines, protocol, settings = [], look.theme.capabilities.images, look.settings.terminal
    for image in [] if isinstance(content, str) else [block for block in content if isinstance(block, Image)]:
        drawn = None
        if protocol and settings.show_images:
            from pith.term.images import image_lines

            columns = max(1, min(settings.image_width_cells, width - 4))
            drawn = image_lines(image.data, protocol, columns, 20, len(MARGIN))
        label = f"[{one_line(image.mime_type)}, {len(image.data) * 3 // 4000 + 1:,} KB]"
        lines += drawn or [MARGIN + look.theme.fg("muted", label)]
    return lines


class Drawn(Block):
    """Whatever a function draws."""

    def __init__(self, draw: Callable[[Look, int], list[str]]) -> None:
        self._draw = draw

    def draw(self, look: Look, width: int) -> list[str]:
        return indent(self._draw(look, width - len(MARGIN)), MARGIN)


class Notice(Block):
    def __init__(self, text: str, level: Level | None = "info", heading: str = "") -> None:
        """With no level, it is plain output."""
        self._heading = one_line(heading)
        self._text = clean(text).strip("\n")
        self._level = level

    def draw(self, look: Look, width: int) -> list[str]:
        theme, lines = look.theme, list[str]()
        styles = {"info": ("muted", MARGIN), "warning": ("warning", "! "), "error": ("error", "✗ ")}
        role, mark = styles.get(self._level or "", ("text", MARGIN))
        for line in self._text.splitlines():
            if pattern(r"https?://\S+").fullmatch(url := line.strip()):
                # Left for the terminal to wrap, so that it can be copied or clicked whole.
                address = link(url, url) if theme.capabilities.hyperlinks else url
                lines.append(Raw(theme.fg("mdLink", address)))
            else:
                rows = indent(wrap(line, width - 2), MARGIN if lines else mark)
                lines += [theme.fg(role, row) for row in rows]
        return [MARGIN + theme.bold(self._heading), *lines] if self._heading else lines


class Prompt(Block):
    opens_turn = True

    def __init__(self, content: str | list[Content]) -> None:
        self._content = content

    def draw(self, look: Look, width: int) -> list[str]:
        theme, text = look.theme, clean(text_of(self._content)).strip("\n")
        skill = pattern(r'(?s)<skill name="([^"]+)".*?</skill>\s*(.*)').fullmatch(text)
        if skill and not look.expanded:
            text = f"/skill:{skill[1]} {skill[2]}"
        start = "\n".join(text[:_PROMPT_CHARACTERS].split("\n")[:_PROMPT_LINES])
        hidden = text[len(start) :]
        self.fold = "output" if hidden or skill else None
        rows = wrap(text if look.expanded else start, width - 3)
        size = max(map(width_of, rows)) + 1
        stress = str if theme.bg("userMessageBg", " ") != " " else theme.bold  # with no panel to set it off
        rows = [theme.fg("userMessageText", stress(pad(row, size))) for row in rows]
        lines = [theme.bg("userMessageBg", row) for row in indent(rows, theme.fg("accent", "❯ "))]
        if hidden and not look.expanded:
            lines.append(MARGIN + more(look, counted(hidden.count("\n") or 1, "more line")))
        return lines + pictures(self._content, look, width)


class Speech(Block):
    """The model's text or thinking, drawn as it arrives."""

    def __init__(self, text: str = "", *, thinking: bool = False, done: bool = True) -> None:
        self.done = done
        self.fold = "thinking" if thinking else None
        self._parts = [text]
        self.restart()

    def feed(self, text: str) -> None:
        self._parts.append(text)

    def restart(self) -> None:

        self._stream = term.MarkdownStream()
        self._fed = 0
        self._drawn_for: tuple[int, int, bool] | None = None
        self._finished: list[str] = []
        self._live: list[str] = []

    def advance(self, look: Look, width: int) -> tuple[list[str], list[str]]:
        if self.fold and look.hide_thinking and not self._finished:
            label = self._dress([f"Thinking… ({look.bindings.label('app.thinking.toggle')})"], look)
            return (label, []) if self.done else ([], label)
        if self._drawn_for != (state := (len(self._parts), width, self.done)):
            self._stream.feed("".join(self._parts[self._fed :]))
            finished, live = self._stream.render(look.theme, width - len(MARGIN), final=self.done)
            self._finished += self._dress(finished, look)
            self._fed, self._drawn_for, self._live = len(self._parts), state, self._dress(live, look)
        return self._finished, self._live

    def _dress(self, lines: list[str], look: Look) -> list[str]:
        if self.fold:
            lines = [look.theme.fg("thinkingText", look.theme.italic(line)) for line in lines]
        return [line and MARGIN + line for line in lines]


class Summary(Block):
    """A heading, with Markdown folded under it."""

    fold = "output"

    def __init__(self, heading: str, text: str) -> None:
        self._heading = heading
        self._text = text

    def draw(self, look: Look, width: int) -> list[str]:
        heading = look.theme.fg("customMessageLabel", f"◆ {self._heading}")
        if not look.expanded:
            return wrap(f"{heading} {more(look, 'summary')}", width)
        return [heading, *_aside(self._text, look, width)]


class Custom(Block):
    """An extension's message."""

    def __init__(self, message: CustomMessage) -> None:
        self._message = message

    def draw(self, look: Look, width: int) -> list[str]:
        kind, content = self._message.custom_type, self._message.content
        if (lines := look.custom(kind, self._message, width - len(MARGIN))) is not None:
            self.fold = "output"
            return indent(lines, MARGIN)
        heading = look.theme.fg("customMessageLabel", f"◆ {one_line(kind)}")
        return [heading, *_aside(text_of(content), look, width), *pictures(content, look, width)]


def _aside(text: str, look: Look, width: int) -> list[str]:

    lines = term.markdown(text, look.theme, width - len(MARGIN))
    return [MARGIN + look.theme.fg("customMessageText", line) for line in lines]
