"""The simple commands and redirections in a bash script, wherever they are nested."""

import os
import re
from collections.abc import Iterator
from functools import cache

import tree_sitter_bash
from msgspec import Struct
from tree_sitter import Language, Node, Parser

# Spellings that bash and the grammar read differently, or that run text as code:
# odd white space, a word split across lines, and expansion in a subscript or a prompt.
_TREACHEROUS = r"[\x00-\x08\x0b-\x1f]|[^\s\\]\\\n(?![ \t])|\[[^]\s]*(?:\$\(|`)|@P\}"
# A piece of a word that the shell only takes the quoting off.
_LITERAL = r"""(?s)\\.|'[^']*'|"(?:\\.|[^"\\$`]|\$(?="))*"|\{\}|[^\\'"$`*?[{<>(]+"""
_PLAIN_TEXT = ("raw_string", "ansi_c_string", "comment", "heredoc_start", "heredoc_end")
_COMMANDS = ("command", "declaration_command", "unset_command")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")


class Word(Struct, frozen=True):
    """`text` is without quotes. Only its first `certain` characters are known before the shell runs."""

    text: str
    certain: int

    @classmethod
    def plain(cls, text: str) -> "Word":
        return cls(text, len(text))

    @property
    def is_certain(self) -> bool:
        return self.certain == len(self.text)


class Simple(Struct, frozen=True):
    words: list[Word]
    assignments: list[str] = []


class Script(Struct):
    """`obscure` says why there may be more to it than was found."""

    commands: list[Simple] = []
    written: list[Word] = []
    read: list[Word] = []
    obscure: str = ""


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))


def parse(source: str) -> Script:
    data = source.encode(errors="replace")
    root = _parser().parse(data).root_node
    script = Script()
    if root.has_error or re.search(_TREACHEROUS, source):
        script.obscure = "its syntax could not be followed"
    pending = [root]
    while pending:
        node = pending.pop()
        if _is_misread(node, data):
            script.obscure = "its syntax could not be followed"
        if node.type in _COMMANDS:
            script.commands.append(_simple(node))
        elif node.type == "variable_assignment" and node.parent and node.parent.type not in _COMMANDS:
            script.commands.append(Simple([], [_text(node)]))
        elif node.type == "file_redirect":
            _add_redirection(node, script)
        pending += reversed(node.named_children)
    return script


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _is_misread(node: Node, data: bytes) -> bool:
    if node.type == "comment":
        return node.start_byte > 0 and not re.search(rb"(?<!\\)[\s;&|(]\Z", data[: node.start_byte][-2:])
    if node.type in _COMMANDS or node.type == "file_redirect":
        # A line that starts with a backslash is taken for more of the line before.
        gaps = (
            data[a.end_byte : b.start_byte + 1]
            for a, b in zip(node.children, node.children[1:], strict=False)
        )
        return any(re.search(rb"\n|\\[ \t]", gap.replace(b"\\\n", b"")) for gap in gaps)
    if node.type == "command_substitution":
        return _text(node).startswith("`") and bool(re.search(r"[\\`]", _text(node)[1:-1]))
    if node.type == "heredoc_body":
        siblings = node.parent.children if node.parent else []
        start = next((child for child in siblings if child.type == "heredoc_start"), node)
        if re.search(r"""['"\\]""", _text(start)):
            return False
        found = [_text(child) for child in node.named_children if child.type in _SUBSTITUTIONS]
        return _substitutions_in(_text(node)) > sum(map(_substitutions_in, found))
    if node.child_count or node.type == "heredoc_content":
        return False
    if node.type in _PLAIN_TEXT:  # Inside "${...}", single quotes do not quote.
        return bool(node.parent and node.parent.type == "expansion" and _substitutions_in(_text(node)))
    return _substitutions_in(_text(node)) > 0 or (node.type == "word" and "\n" in _text(node))


def _substitutions_in(text: str) -> int:
    return len(re.findall(r"`|\$\(", re.sub(r"(?s)\\.", "", text)))


def _simple(node: Node) -> Simple:
    words: list[Node] = []
    assignments = []
    for child in node.children:
        if child.type == "variable_assignment" and not words:
            assignments.append(_text(child))
        elif not child.type.endswith("_redirect"):
            words.append(child)
    # Arguments that follow a redirection are parsed as part of it.
    last = node
    while (
        last.parent and last.parent.type in ("pipeline", "list", "negated_command") and not last.next_sibling
    ):
        last = last.parent
    redirections = node.children_by_field_name("redirect")
    if last.parent and last.parent.type == "redirected_statement":
        redirections += last.parent.children_by_field_name("redirect")
    words += [word for redirection in redirections for word in _stray_arguments(redirection)]
    return Simple([_word(word) for word in sorted(words, key=lambda word: word.start_byte)], assignments)


def _stray_arguments(redirection: Node) -> Iterator[Node]:
    closes = any(child.type in (">&-", "<&-") for child in redirection.children)
    yield from redirection.children_by_field_name("destination")[0 if closes else 1 :]
    yield from redirection.children_by_field_name("argument")
    for inner in redirection.children_by_field_name("redirect"):
        yield from _stray_arguments(inner)


def _add_redirection(node: Node, script: Script) -> None:
    operator = next((child.type for child in node.children if not child.is_named), "")
    target = node.child_by_field_name("destination")
    if target is None or target.type == "process_substitution" or operator.endswith("-"):
        return
    if not (operator.endswith("&") and target.type == "number"):
        (script.written if ">" in operator else script.read).append(_word(target))


def _word(node: Node) -> Word:
    source = rest = _text(node)
    known = ""
    if source == "[" or re.match(r"~[^/]", source):
        return Word(source, int(source == "["))
    if source.startswith("~"):
        known, rest = os.path.expanduser("~"), source[1:]
    piece, at = re.compile(_LITERAL), 0
    while found := piece.match(rest, at):
        text, at = found[0], found.end()
        if text[0] == '"':
            text = re.sub(r'\\(?:\n|([$`"\\]))', r"\1", text[1:-1])
        elif text[0] == "'":
            text = text[1:-1]
        elif text[0] == "\\":
            text = text[1].strip("\n")
        known += text
    return Word(known + rest[at:], len(known))
