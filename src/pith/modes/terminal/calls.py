"""A tool call, or a command that the user ran: one line that says what, and a little of how it went."""

import time
from typing import Any

from pith.api import BashExecutionMessage, Text, ToolResult, encode
from pith.modes.terminal.blocks import MARGIN, more, pictures
from pith.modes.terminal.look import Look
from pith.modes.terminal.transcript import Block
from pith.modes.terminal.units import counted, duration
from pith.term.text import chop, clean, indent, one_line, pattern, truncate, wrap

_SHORT, _WRITTEN, _DIFF = 5, 8, 40  # lines shown while folded: of output, of a new file, of a diff
_LOOKUPS = ("read", "grep", "find", "ls")  # a count says enough of their results
_CODE = {"write": "content", "codemode": "code"}  # the argument that is shown as code
_SUBJECTS = ("command", "pattern", "query", "task", "prompt", "path")
_KEPT_OUTPUT = 50_000


class Call(Block):
    def __init__(self, name: str, arguments: dict[str, Any] | None = None) -> None:
        self.done = False
        self.name = name
        self.arguments = arguments or {}
        self.arriving: list[str] = []  # the arguments' JSON, while it streams
        self.result: ToolResult | None = None  # partial until `done`
        self.children: list[Call] = []
        self.started: float | None = None
        self._seconds = 0.0
        self._ending = ""  # of a command that did not end well

    def finish(self, result: ToolResult) -> None:
        self._seconds = time.monotonic() - self.started if self.started else 0
        self.result, self.done = result, True
        if self.name == "bash" and result.is_error:
            output, _, ending = result.text.rpartition("Command exited with code ")
            if ending.isdigit():
                self._ending = f"exit {ending}"
                self.result = ToolResult([Text(output)], is_error=True)

    def draw(self, look: Look, width: int) -> list[str]:
        if self.arriving:
            from pith.llm import parse_partial

            self.arriving[:] = ["".join(self.arriving)]
            self.arguments = parse_partial(self.arriving[0])
        inner, self.fold = width - 4, None
        body = self._code(look, inner) + self._nested(look, inner) + self._outcome(look, inner)
        lines = self._heading(look, width) + indent(body, *[MARGIN + look.theme.fg("borderMuted", "│ ")] * 2)
        if self.done and self.result:
            lines += pictures(self.result.content, look, width)
        self.stacks = len(lines) == 1
        return lines

    @property
    def _failed(self) -> bool:
        return bool(self.done and self.result and self.result.is_error)

    @property
    def _diff(self) -> str:
        details = self.result.details if self.result and not self._failed else None
        diff = details.get("diff") if isinstance(details, dict) else None
        is_new_file = self.name == "write" and not pattern(r"(?m)^(-| +\d)").search(str(diff))
        return diff if isinstance(diff, str) and not is_new_file else ""

    def _heading(self, look: Look, width: int, most_rows: int = 3) -> list[str]:
        theme = look.theme
        role, mark = ("error", "✗") if self._failed else ("success", "✓") if self.done else ("dim", "●")
        name = theme.bold(theme.fg("bashMode" if self.name[:1] == "!" else "toolTitle", one_line(self.name)))
        note = theme.fg("dim", "".join(f" · {part}" for part in self._notes()))
        subject = clean(self._subject(look)).strip()
        long = len(subject) > width * most_rows
        if long and not look.expanded:
            subject = subject[: width * most_rows]
        rows = [row for line in f"{name} {subject}".rstrip().split("\n") for row in chop(line, width - 2)]
        if long or len(rows) > most_rows:
            self.fold = "output"
            if not look.expanded or most_rows == 1:
                rows[most_rows - 1 :] = [truncate(rows[most_rows - 1], width - 24, "") + " …"]
        rows[-1:] = chop(rows[-1] + note, width - 2)
        return indent(rows, theme.fg("accent" if self.started and not self.done else role, f"{mark} "))

    def _subject(self, look: Look) -> str:
        arguments = {key: value for key, value in self.arguments.items() if value is not None}
        for bulky in (_CODE.get(self.name), *("edits", "oldText", "newText") * (self.name == "edit")):
            arguments.pop(bulky or "", None)
        key = next((key for key in _SUBJECTS if isinstance(arguments.get(key), str)), None)
        words = [look.short_path(arguments.pop(key)) if key == "path" else arguments.pop(key)] if key else []
        return " ".join([*words, *(f"{key}={encode(value).decode()}" for key, value in arguments.items())])

    def _notes(self) -> list[str]:
        notes, code = [self._ending] * bool(self._ending), self.arguments.get("content")
        if self.name == "write" and isinstance(code, str) and not self._diff:
            notes.append(counted(_line_count(code), "line"))
        elif self._diff:
            from pith.term.diff import diff_rows

            signs = [sign for sign, _, _ in diff_rows(self._diff)]
            notes.append(f"+{signs.count('+')} -{signs.count('-')}")
        elif self.name in _LOOKUPS and self.done and self.result and not self._failed:
            notes += [counted(_line_count(self.result.text), "line")] * (len(self.result.content) == 1)
        seconds = time.monotonic() - self.started if self.started and not self.done else self._seconds
        return [*notes, duration(seconds)] if seconds >= 1 else notes

    def _code(self, look: Look, width: int) -> list[str]:
        code = self.arguments.get(_CODE.get(self.name, ""))
        if not isinstance(code, str) or not code or self._diff:
            return []
        if self.arriving:
            tail = clean("\n".join(code.rsplit("\n", _SHORT)[-_SHORT:])).split("\n")
            return [look.theme.fg("toolOutput", truncate(line, width)) for line in tail]
        from pith.term.syntax import highlight

        lines = code.strip("\n").split("\n")
        shown = lines if look.expanded and self.done else lines[:_WRITTEN]
        language = str(self.arguments.get("path", "javascript"))
        rows = highlight(clean("\n".join(shown)), language, look.theme)
        return self._fit(rows, look, width, _WRITTEN, total=len(lines))

    def _nested(self, look: Look, width: int) -> list[str]:
        shown = self.children if look.expanded else self.children[-_SHORT:]
        rows = [child._heading(look, width, most_rows=1)[0] for child in shown]
        if len(self.children) > _SHORT:
            self.fold = "output"
        hidden = len(self.children) - len(shown)
        return [more(look, counted(hidden, "earlier call"))] * bool(hidden) + rows

    def _outcome(self, look: Look, width: int) -> list[str]:
        if not self.result:
            return []
        if not self._failed and (custom := look.custom(self.name, self.result, width)) is not None:
            self.fold = "output"
            return custom
        text, rows = self.result.text.strip("\n"), []
        if self._diff:
            from pith.term.diff import diff_lines

            rows = diff_lines(self._diff, look.theme, width)
            rows = self._fit(rows, look, width, _DIFF)
        if self.name in ("write", "edit") and not self._failed:
            text = text.partition("\n")[2].strip("\n")  # the first line only says that it worked
        if self.name in _LOOKUPS and not self._failed:
            self.fold = "output"
            text = text if look.expanded else ""
        return rows + (self._output(text, look, width) if text else [])

    def _output(self, text: str, look: Look, width: int) -> list[str]:
        lines = text.split("\n")
        from_end = self.name in ("bash", "!", "!!") or not self.done
        most = 4 * _SHORT if self.name[:1] == "!" else _SHORT
        shown = lines if look.expanded and self.done else lines[-most:] if from_end else lines[:most]
        role = "error" if self._failed and not from_end else "toolOutput"
        rows = [look.theme.fg(role, clean(line)) for line in shown]
        return self._fit(rows, look, width, most, total=len(lines), from_end=from_end)

    def _fit(
        self, lines: list[str], look: Look, width: int, most: int, total: int = 0, from_end: bool = False
    ) -> list[str]:
        """In full if expanded, else `most` of the `total` lines, with a note of the rest."""
        total = total or len(lines)
        if total > most:
            self.fold = "output"
        if look.expanded and self.done:
            return [row for line in lines for row in chop(line, width)]
        longest = 3 * width if total <= 3 else width  # a short message is worth reading to its end
        cut = [truncate(line, longest) for line in lines[:most]]
        if cut != lines[:most]:
            self.fold = "output"
        rows = [row for line in cut for row in wrap(line, width)]
        note = [more(look, counted(total - most, "earlier line" if from_end else "more line"))] * (
            total > most
        )
        return note + rows if from_end else rows + note


class Shell(Call):
    """`!command`, or `!!command` that the model does not see."""

    opens_turn = True
    gives_way = True

    def __init__(self, command: str, private: bool) -> None:
        super().__init__("!!" if private else "!", {"command": command})

    def feed(self, output: str) -> None:
        self.result = ToolResult([Text(((self.result.text if self.result else "") + output)[-_KEPT_OUTPUT:])])

    def end(self, message: BashExecutionMessage) -> None:
        self._ending = (
            "stopped" if message.cancelled else f"exit {message.exit_code}" * bool(message.exit_code)
        )
        log = f"\nFull output: {message.full_output_path}" if message.full_output_path else ""
        self.finish(ToolResult([Text(message.output.rstrip("\n") + log)], is_error=bool(self._ending)))


def _line_count(text: str) -> int:
    return text.count("\n") + (bool(text) and not text.endswith("\n"))
