"""A tool call, or a command that the user ran: one line that says what, and a little of how it went."""

import time
from typing import Any

from pith import term
from pith.api import BashExecutionMessage, Text, ToolResult
from pith.modes.terminal.blocks import MARGIN, more, pictures
from pith.modes.terminal.gist import CODE, LOOKUPS, arguments_of, detail, lines_in, outcome_of
from pith.modes.terminal.look import Look
from pith.modes.terminal.transcript import Block
from pith.modes.terminal.units import counted, duration
from pith.term.text import chop, clean, indent, one_line, pattern, truncate, width_of, wrap

_SHORT, _WRITTEN, _DIFF = 5, 8, 40  # lines shown while folded: of output, of a new file, of a diff
_KEPT_OUTPUT = 50_000


class Call(Block):
    _name_role = "toolTitle"
    _output_lines = _SHORT

    def __init__(self, name: str, arguments: dict[str, Any] | None = None) -> None:
        self.done = False
        self.name = name
        self.arguments = arguments or {}
        self.arriving: list[str] = []  # the arguments' JSON, while it streams
        self.children: list[Call] = []
        self._started: float | None = None
        self._seconds = 0.0
        self._result: ToolResult | None = None
        self._failed = False
        self._output = self._ending = self._diff = self._log = ""

    def start(self, arguments: dict[str, Any]) -> None:
        self.arguments = arguments
        # These may first wait for approval, which is not their time. A command reports when it begins.
        if self.name not in ("bash", "edit", "write"):
            self._started = time.monotonic()

    def update(self, partial: ToolResult) -> None:
        self._result, self._output = partial, partial.text.strip("\n")
        self._started = self._started or time.monotonic()

    def finish(self, result: ToolResult) -> None:
        self._seconds = time.monotonic() - self._started if self._started else 0
        self._result, self._failed, self.done = result, result.is_error, True
        self._output, self._ending = outcome_of(self.name, result)
        self._log, diff = detail(result, "fullOutputPath"), detail(result, "diff")
        is_new_file = self.name == "write" and not pattern(r"(?m)^(-| +\d)").search(diff)
        self._diff = "" if is_new_file or self._failed else diff

    def draw(self, look: Look, width: int) -> list[str]:
        if self.arriving:
            from pith.llm import parse_partial

            self.arriving[:] = ["".join(self.arriving)]
            self.arguments = parse_partial(self.arriving[0])
        inner, self.fold = width - 4, None
        body = self._code(look, inner) + self._nested(look, inner) + self._outcome(look, inner)
        if self._log:
            body += chop(look.theme.fg("dim", f"Full output: {one_line(look.short_path(self._log))}"), inner)
        bar = MARGIN + look.theme.fg("borderMuted", "│ ")
        lines = self._heading(look, width) + indent(body, bar, bar)
        if self.done and self._result:
            lines += pictures(self._result.content, look, width)
        self.stacks = len(lines) == 1
        return lines

    def _heading(self, look: Look, width: int, most_rows: int = 3) -> list[str]:
        theme, room = look.theme, width * most_rows
        whole = look.expanded and most_rows > 1
        subject, options = (
            clean(text if whole else text[:room]).strip()
            for text in arguments_of(self.name, self.arguments, look.short_path)
        )
        # Set apart from a subject, or they would read as more of the command.
        options = theme.fg("dim", f"· {options}") if subject and options else options
        name = theme.bold(theme.fg(self._name_role, one_line(self.name)))
        title = " ".join(filter(None, (name, subject, options)))
        rows = [row for line in title.split("\n") for row in chop(line, width - 2)]
        if len(rows) > most_rows:
            self.fold = "output"
            if not whole:
                rows[most_rows - 1 :] = [truncate(rows[most_rows - 1], width - 24, "") + " …"]
        notes = theme.fg("dim", "".join(f" · {note}" for note in self._notes()))
        rows[-1:] = chop(rows[-1] + notes, width - 2)
        if self.done:
            return indent(rows, theme.fg("error", "✗ ") if self._failed else theme.fg("success", "✓ "))
        return indent(rows, theme.fg("accent" if self._started else "dim", "● "))

    def _notes(self) -> list[str]:
        notes = [self._ending] if self._ending else []
        if self._diff:
            from pith.term.diff import diff_rows

            signs = [sign for sign, _, _ in diff_rows(self._diff)]
            notes.append(f"+{signs.count('+')} -{signs.count('-')}")
        elif self.name == "write" and isinstance(content := self.arguments.get("content"), str):
            notes.append(lines_in(content))
        seconds = time.monotonic() - self._started if self._started and not self.done else self._seconds
        return [*notes, duration(seconds)] if seconds >= 1 else notes

    def _code(self, look: Look, width: int) -> list[str]:
        code = self.arguments.get(CODE.get(self.name, ""))
        if not isinstance(code, str) or not code or self._diff:
            return []
        if self.arriving:
            tail = clean("\n".join(code.rsplit("\n", _SHORT)[-_SHORT:])).split("\n")
            return [look.theme.fg("toolOutput", truncate(line, width)) for line in tail]

        lines = code.strip("\n").split("\n")
        shown = lines if look.expanded and self.done else lines[:_WRITTEN]
        language = str(self.arguments.get("path", "javascript"))
        rows = term.highlight(clean("\n".join(shown)), language, look.theme)
        return self._fit(rows, len(lines) - _WRITTEN, look, width)

    def _nested(self, look: Look, width: int) -> list[str]:
        shown = self.children if look.expanded else self.children[-_SHORT:]
        rows = [child._heading(look, width, most_rows=1)[0] for child in shown]
        if len(self.children) > _SHORT:
            self.fold = "output"
        hidden = len(self.children) - len(shown)
        return [more(look, counted(hidden, "earlier call")), *rows] if hidden else rows

    def _outcome(self, look: Look, width: int) -> list[str]:
        if not self._result:
            return []
        if not self._failed and (custom := look.custom(self.name, self._result, width)) is not None:
            self.fold = "output"
            return custom
        if self.name in LOOKUPS and not self._failed:
            self.fold = "output"
            if not look.expanded:
                return []
        return self._changes(look, width) + self._printout(look, width)

    def _changes(self, look: Look, width: int) -> list[str]:
        if not self._diff:
            return []

        rows = term.diff_lines(self._diff, look.theme, width)
        return self._fit(rows if look.expanded else rows[:_DIFF], len(rows) - _DIFF, look, width)

    def _printout(self, look: Look, width: int) -> list[str]:
        lines, most = self._output.split("\n") if self._output else [], self._output_lines
        from_end = self.name == "bash" or isinstance(self, Shell) or not self.done
        shown = lines if look.expanded and self.done else lines[-most:] if from_end else lines[:most]
        role = "error" if self._failed and not from_end else "toolOutput"
        rows = [look.theme.fg(role, clean(line.expandtabs())) for line in shown]
        return self._fit(rows, len(lines) - most, look, width, from_end)

    def _fit(
        self, lines: list[str], folded: int, look: Look, width: int, from_end: bool = False
    ) -> list[str]:
        """In full if expanded. Else the lines are cut to fit, with a note of the `folded` ones, if any."""
        longest = 3 * width if len(lines) <= 3 else width  # a short message is worth reading to its end
        if folded > 0 or any(width_of(line) > longest for line in lines):
            self.fold = "output"
        if look.expanded and self.done:
            return [row for line in lines for row in chop(line, width)]
        rows = [row for line in lines for row in wrap(truncate(line, longest), width)]
        if folded <= 0:
            return rows
        note = more(look, counted(folded, "earlier line" if from_end else "more line"))
        return [note, *rows] if from_end else [*rows, note]


class Shell(Call):
    """`!command`, or `!!command` that the model does not see."""

    opens_turn = True
    gives_way = True
    _name_role = "bashMode"
    _output_lines = 4 * _SHORT

    def __init__(self, command: str, private: bool) -> None:
        super().__init__("!!" if private else "!", {"command": command})
        self._started = time.monotonic()
        self._received = ""

    def feed(self, output: str) -> None:
        self._received = (self._received + output)[-_KEPT_OUTPUT:]
        self.update(ToolResult([Text(self._received)]))

    def end(self, message: BashExecutionMessage | None) -> None:
        """With no message, it was stopped before there was one."""
        message = message or BashExecutionMessage("", self._received, cancelled=True)
        ending = "stopped" if message.cancelled else f"exit {message.exit_code}" if message.exit_code else ""
        self.finish(ToolResult([Text(message.output)], is_error=bool(ending)))
        self._ending, self._log = ending, message.full_output_path or ""
