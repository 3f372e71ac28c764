"""Noticing that a change broke a Python, JSON or TOML file."""

import os
import re
import warnings

import msgspec

_WHOLE_PYTHON = 64_000  # of a longer file, the top-level statements around the change are parsed first
_SLOW_PARSER_LIMIT = 4_000_000
_STATEMENT = r"\n(?!(?:else|elif|except|finally)\b)(?=[A-Za-z_@])"


def new_syntax_error(path: str, before: str, after: str, same_head: int, same_tail: int) -> str | None:
    """The error in `after`, if `before` had none. They share that many characters at each end."""
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in _LANGUAGES:
        return None
    language, problem_in = _LANGUAGES[suffix]
    if language == "Python" and len(after) > _WHOLE_PYTHON:
        start, tail = _enclosing_statements(before, same_head, len(before) - same_tail)
        lines_above = "\n" * before.count("\n", 0, start)
        old, new = before[start : len(before) - tail], after[start : len(after) - tail]
        if len(new) <= _SLOW_PARSER_LIMIT and not _python(old):
            if not _python(new):
                return None
            if len(after) > _SLOW_PARSER_LIMIT:
                before, after = "", lines_above + new
    if language != "JSON" and len(after) > _SLOW_PARSER_LIMIT:
        return None
    problem = problem_in(after)
    return f"{path} is no longer valid {language}: {problem}" if problem and not problem_in(before) else None


def _enclosing_statements(text: str, start: int, end: int) -> tuple[int, int]:
    """How many characters lie before and after the top-level statements that hold a span."""
    statement = re.compile(_STATEMENT)
    starts = [match.end() for match in statement.finditer(text, max(start - _WHOLE_PYTHON, 0), start)]
    # A statement whose first line changed may have become part of the one above.
    first = starts[-2] if len(starts) > 1 else 0
    following = statement.search(text, end)
    return first, len(text) - following.end() if following else 0


def _python(text: str) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text.encode(errors="replace").decode(), "", "exec", dont_inherit=True)
    except SyntaxError as error:
        return f"{type(error).__name__}: {error.msg} (line {error.lineno})"
    except (ValueError, RecursionError, MemoryError) as error:
        return str(error) or "it is nested too deeply"
    return None


def _json(text: str) -> str | None:
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (ValueError, RecursionError):
        import json

        try:
            json.loads(text)  # for its line numbers
        except (ValueError, RecursionError) as error:
            return str(error)
    return None


def _toml(text: str) -> str | None:
    import tomllib

    try:
        tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        return str(error)
    return None


_LANGUAGES = {
    ".py": ("Python", _python),
    ".pyi": ("Python", _python),
    ".pyw": ("Python", _python),
    ".json": ("JSON", _json),
    ".ipynb": ("JSON", _json),
    ".toml": ("TOML", _toml),
}
