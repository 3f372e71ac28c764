"""Fuzzy search that stays quick in long lists."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice


class Finder:
    """Each word of a query must be in a text, its letters in order. Equal matches keep the list's order."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = [text.lower() for text in texts]
        self._exhausted: tuple[str, Sequence[int]] = ("", range(len(self._texts)))

    def find(self, query: str, limit: int | None = None) -> list[int]:
        """The indices of the best matches, best first."""
        query = query.lower()
        # Typing on can only narrow a search whose matches are all known.
        known, candidates = self._exhausted
        if not query.startswith(known):
            candidates = range(len(self._texts))
        words = query.split()
        found = list(islice(self._ranked(words, candidates) if words else range(len(self._texts)), limit))
        if words and (limit is None or len(found) < limit):
            self._exhausted = (query, sorted(found))
        return found

    def _ranked(self, words: list[str], candidates: Sequence[int]) -> Iterator[int]:
        """Lazily, so that a full page of good matches spares the search for poor ones."""
        texts, last, whole = self._texts, words[-1], candidates
        for word in words:
            whole = [index for index in whole if word in texts[index]]
        named: set[int] = set()
        first, after_slash = last[0], f"/{last}"
        for index in (i for i in whole if texts[i][0] == first or after_slash in texts[i]):
            text = texts[index]
            if text.startswith(last) or text.startswith(last, text.rfind("/", 0, -1) + 1):
                named.add(index)
                yield index
        yield from (index for index in whole if index not in named)
        taken, scattered = set(whole), iter(candidates)
        for word in words:
            scattered = _with_letters(word, texts, scattered)
        yield from (index for index in scattered if index not in taken)


def _with_letters(word: str, texts: list[str], indices: Iterator[int]) -> Iterator[int]:
    match = re.compile("".join(f"[^{letter}]*+{letter}" for letter in map(re.escape, word))).match
    return (index for index in indices if match(texts[index]))
