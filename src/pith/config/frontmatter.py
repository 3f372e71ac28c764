"""Markdown with front matter, read as people write it rather than as YAML demands."""

import re
from contextlib import suppress

import msgspec

from pith.types.errors import PithError

_FRAME = r"\A\s*---[ \t]*\n(.*?)^(?:---+|\.\.\.)[ \t]*$"
_FIELD = r"""(?m)^["']?([\w.-]+)["']?[ \t]*:(.*(?:\n(?![\w.-]+[ \t]*:(?!//)|["'][\w.-]+["']:|#).*)*)"""


class Document(msgspec.Struct, frozen=True):
    """Each field is parsed alone and when asked for, so an odd one spoils no other and costs nothing."""

    fields: dict[str, str]
    body: str

    def text(self, key: str) -> str:
        """A field as text, or "". An unquoted one stands as typed: `Use when: ...`, `[file]`, `#12`."""
        first, _, rest = self.fields.get(key, "").partition("\n")
        first, lines = first.strip(), [line.strip() for line in rest.split("\n")]
        if re.fullmatch(r"[|>][-+\d]*(\s+#.*)?", first):
            return ("\n" if first[0] == "|" else " ").join(lines).strip()
        value = " ".join(filter(None, [first, *lines]))
        if not value.startswith(('"', "'")):
            return re.sub(r"(^|\s)#\s.*", "", value).strip()
        # The usual quoted forms are read here, since importing PyYAML takes longer than a hundred skills.
        if re.fullmatch(r"'(?:[^']|'')*+'", value):
            return value[1:-1].replace("''", "'").strip()
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(value, type=str).strip()
        return _from_yaml(self.fields[key]) or value

    def flag(self, key: str) -> bool:
        return self.text(key).lower() in ("true", "yes", "on")

    def names(self, key: str) -> list[str]:
        """A field that lists words, as `a, b`, `a b`, `[a, b]` or a line for each."""
        return [word for word in re.split(r"""[\s,\[\]"']+""", self.text(key)) if word not in ("", "-")]


def _from_yaml(field: str) -> str | None:
    import yaml

    try:
        value = yaml.safe_load(f"value: {field}\n")["value"]
    except (yaml.YAMLError, ValueError, RecursionError):
        return None
    return value.strip() if isinstance(value, str) else None


def parse_document(text: str, path: str) -> Document:
    """`text` has LF line ends, and `path` names it in an error."""
    frame = re.match(_FRAME, text, re.S | re.M)
    if frame is None:
        if re.match(r"\s*---[ \t]*\n\s*[\w-]+:", text):
            raise PithError(f"{path}: the front matter has no closing --- line")
        return Document({}, text.strip())
    margin = frame[1][: len(frame[1]) - len(frame[1].lstrip(" \t"))]
    head = ("\n" + frame[1]).replace("\n" + margin, "\n")
    fields = {key.lower(): value for key, value in re.findall(_FIELD, head)}
    # Two rules with prose between them are part of the body.
    prose = not fields and any(line.strip()[:1] not in "#" for line in frame[1].split("\n"))
    return Document(fields, (text if prose else text[frame.end() :]).strip())
