"""Syntax highlighting, through Pygments."""

from functools import lru_cache
from typing import TYPE_CHECKING

from pith.term.theme import Theme

if TYPE_CHECKING:
    from pygments.lexer import Lexer

_LONGEST_LINE = 2000  # some lexers take quadratic time over minified code
_ROLES = {
    "Comment.Preproc": "syntaxKeyword",
    "Comment": "syntaxComment",
    "Keyword.Type": "syntaxType",
    "Keyword": "syntaxKeyword",
    "Operator.Word": "syntaxKeyword",
    "Operator": "syntaxOperator",
    "Punctuation": "syntaxPunctuation",
    "Literal.Number": "syntaxNumber",
    "Literal.String": "syntaxString",
    "Name.Function": "syntaxFunction",
    "Name.Decorator": "syntaxFunction",
    "Name.Tag": "syntaxFunction",
    "Name.Class": "syntaxType",
    "Name.Builtin": "syntaxType",
    "Name.Attribute": "syntaxType",
    "Name.Variable": "syntaxVariable",
    "Generic.Inserted": "toolDiffAdded",
    "Generic.Deleted": "toolDiffRemoved",
    "Generic.Heading": "mdHeading",
    "Generic.Subheading": "mdHeading",
}


def highlight(code: str, language: str, theme: Theme) -> list[str]:
    """The styled lines of clean code. `language` is a name such as "python", or a file's path."""
    return highlight_start(code, language, theme)[0]


def highlight_start(code: str, language: str, theme: Theme) -> tuple[list[str], int]:
    """Also counts the lines up to the last that ends outside a string or comment, where one can resume."""
    plain = code.split("\n")
    lexer = find_lexer(language) if language and theme.capabilities.color else None
    if not lexer or max(map(len, plain)) > _LONGEST_LINE:
        return [theme.fg("mdCodeBlock", line) for line in plain], len(plain) - 1
    styled, resume = [], 0
    opened = code.rfind("/*")  # to some lexers, a comment is one only once it is closed
    limit = opened if opened > code.rfind("*/") and code[opened - 1 : opened] in " \n" else len(code)
    at = 0
    for _, token, text in lexer.get_tokens_unprocessed(code + "\n"):
        role = _role(token)
        if "\n" in text:
            styled.append("\n".join(theme.fg(role, part) for part in text.split("\n")))
            end = at + text.rindex("\n")
            if end < limit and (role != "syntaxString" and (role != "syntaxComment" or text[-1] == "\n")):
                resume = end + 1
        else:
            styled.append(theme.fg(role, text))
        at += len(text)
    if at != len(code) + 1:  # a few lexers drop or add text
        return highlight_start(code, "", theme)
    lines = "".join(styled).split("\n")[: len(plain)]
    return lines, code.count("\n", 0, resume)


@lru_cache(maxsize=512)
def _role(token: object) -> str:
    name = str(token).removeprefix("Token.")
    return next((role for prefix, role in _ROLES.items() if name.startswith(prefix)), "mdCodeBlock")


@lru_cache(maxsize=64)
def find_lexer(language: str) -> "Lexer | None":
    """Pygments' own look-ups compile a pattern per file type, and scan installed packages on a miss."""
    from pygments.lexers import find_lexer_class, get_all_lexers

    file = language.rpartition("/")[2]
    suffix = file.rpartition(".")[2].lower()
    known = list(get_all_lexers(plugins=False))
    names = [name for name, aliases, _, _ in known if suffix in aliases]
    names += [name for name, _, globs, _ in known if file in globs or f"*.{suffix}" in globs]
    if not names or suffix in ("text", "txt", "raw"):
        return None
    lexer = find_lexer_class(names[0])
    return lexer(startinline=True, stripnl=False) if lexer else None
