"""JSON with comments: reading it, and changing one value while every other character stays."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyjson5

from pith.types.errors import PithError
from pith.types.json import encode

MAX_DEPTH = 100

_TOKEN = re.compile(
    r"(?P<skip>[^\S\x1c-\x1f]+|//[^\r\n]*|/\*.*?\*/)"
    r"""|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s{}\[\]:,/]+|.""",
    re.S,
)
_REST_OF_LINE = re.compile(r"(?:[ \t]+|//[^\r\n]*|/\*.*?\*/)*", re.S)


def decode_text(data: bytes, path: str) -> tuple[str, str]:
    encoding = json.detect_encoding(data)
    try:
        return data.decode(encoding), encoding
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise PithError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None


def to_plain_json(data: bytes, path: str) -> bytes | None:
    """Strict JSON with the same value, or None if there are only comments."""
    text, _ = decode_text(data, path)
    if all(token["skip"] for token in _TOKEN.finditer(text)):
        return None
    try:
        return encode(pyjson5.decode(text, MAX_DEPTH))
    except pyjson5.Json5NestingTooDeep:
        raise PithError(f"{path}: nested more than {MAX_DEPTH} levels deep") from None
    except pyjson5.Json5DecoderException as error:
        raise _syntax_error(error, text, path) from None


def _syntax_error(error: pyjson5.Json5DecoderException, text: str, path: str) -> PithError:
    message = error.message or ""
    near = re.search(r" near (\d+)", message)
    line = text.count("\n", 0, max(int(near[1]) - 1, 0) if near else len(text)) + 1
    reason = re.sub(r"(?: starting)? near \d+", "", message)
    reason = re.sub(r"b'([^']*)'", r"\1", reason).replace("JSON5Value", "a value")
    reason = re.sub(r"U\+([0-9a-fA-F]{4,6})", lambda code: repr(chr(int(code[1], 16))), reason)
    return PithError(f"{path}:{line}: not valid JSON: {reason}")


class _Node(NamedTuple):
    """A value's place in the text. `lead` is where its key starts, or the value if it has none."""

    key: str | int
    lead: int
    start: int
    end: int
    comma: int | None
    children: list["_Node"]


def _parse(text: str) -> _Node | None:
    """Locate every value of a document that is known to be valid."""
    tokens = [token for token in _TOKEN.finditer(text) if not token["skip"]][::-1]

    def value(key: str | int, lead: int | None) -> _Node:
        first = last = tokens.pop()
        children: list[_Node] = []
        if first[0] in "{[":
            while tokens[-1][0] not in "}]":
                if first[0] == "[":
                    children.append(value(len(children), None))
                else:
                    name, _colon = tokens.pop(), tokens.pop()
                    children.append(value(next(iter(pyjson5.decode(f"{{{name[0]}:0}}"))), name.start()))
            last = tokens.pop()
        comma = tokens.pop().start() if tokens and tokens[-1][0] == "," else None
        return _Node(key, first.start() if lead is None else lead, first.start(), last.end(), comma, children)

    return value("", None) if tokens else None


def edit(text: str, keys: Sequence[str | int], value: Any) -> str:
    """Set the value at `keys`, or remove it if `value` is None. An index past the end appends."""
    newline = "\r\n" if "\r\n" in text else "\n"
    node = _parse(text)
    if node is None:
        gap = newline if text.strip() and not text.endswith("\n") else ""
        return edit(text + gap + "{}" + newline, keys, value)
    step = re.search(r"^[ \t]+(?=[\"'\w])", text, re.M)
    editor = _Editor(text, newline, step[0] if step else "  ")
    for depth, key in enumerate(keys):
        if text[node.start] != ("[" if isinstance(key, int) else "{"):
            return text if value is None else editor.replace(node, _nest(keys[depth:], value))
        matches = [child for child in node.children if child.key == key]
        if not matches:
            return text if value is None else editor.append(node, key, _nest(keys[depth + 1 :], value))
        if value is None and depth == len(keys) - 1:
            text = editor.remove(node, matches[-1])
            return edit(text, keys, None) if len(matches) > 1 else text
        node = matches[-1]  # Of a repeated key, readers take the last.
    return editor.replace(node, value)


def _nest(keys: Sequence[str | int], value: Any) -> Any:
    for key in reversed(keys):
        value = [value] if isinstance(key, int) else {key: value}
    return value


class _Editor(NamedTuple):
    text: str
    newline: str
    step: str

    def margin(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def line_end(self, position: int) -> int:
        """Past any comments that share the line."""
        rest = _REST_OF_LINE.match(self.text, position)
        return rest.end() if rest else position

    def render(self, value: Any, margin: str) -> str:
        text = json.dumps(json.loads(encode(value)), indent=self.step, ensure_ascii=False)
        return text.replace("\n", self.newline + margin)

    def replace(self, node: _Node, value: Any) -> str:
        return self.text[: node.start] + self.render(value, self.margin(node.lead)) + self.text[node.end :]

    def append(self, parent: _Node, key: str | int, value: Any) -> str:
        text, outer = self.text, self.margin(parent.lead)
        label = "" if isinstance(key, int) else encode(key).decode() + ": "
        last = parent.children[-1] if parent.children else None
        if last and "\n" not in text[parent.start : parent.end]:
            return f"{text[: last.end]}, {label}{encode(value).decode()}{text[last.end :]}"
        own_line = last and "\n" in text[parent.start : last.lead]
        margin = self.margin(last.lead) if last and own_line else outer + self.step
        member = self.newline + margin + label + self.render(value, margin)
        if last is None:
            inside = text[parent.start + 1 : parent.end - 1].rstrip()
            return text[: parent.start + 1] + inside + member + self.newline + outer + text[parent.end - 1 :]
        if last.comma is not None:
            at = self.line_end(last.comma + 1)
            return f"{text[:at]}{member},{text[at:]}"
        at = self.line_end(last.end)
        return f"{text[: last.end]},{text[last.end : at]}{member}{text[at:]}"

    def remove(self, parent: _Node, node: _Node) -> str:
        text, comma = self.text, node.comma
        if comma is not None:
            text = text[:comma] + text[comma + 1 :]
        before, after = text[: node.lead], text[node.end :]
        if before.rstrip(" \t").endswith("\n") and after.lstrip(" \t").startswith(("\r\n", "\n")):
            text = before.rstrip(" \t") + after.partition("\n")[2]
        else:
            text = before.rstrip(" ") + after if comma is None else before + after.lstrip(" ")
        if comma is None and len(parent.children) > 1 and (spare := parent.children[-2].comma) is not None:
            text = text[:spare] + text[spare + 1 :]
        return text
