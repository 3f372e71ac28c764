"""Which names a snapshot leaves out: what git ignores, and what tools can make again."""

import os
import re
import zlib
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pith.bundled.undo import git
from pith.bundled.undo.versions import inspect

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

REPOSITORIES = frozenset(b".git .hg .jj .svn".split())
_GENERATED = frozenset(b"node_modules .venv .tox __pycache__ .mypy_cache .pytest_cache .ruff_cache".split())


class Repository:
    def __init__(self, top: bytes) -> None:
        self.top = top

    @cached_property
    def tracked_despite_rules(self) -> set[bytes]:
        """Files that git tracks although a rule ignores them, and the folders that lead to them."""
        paths = set()
        for path in git.ignored_but_tracked(self.top):
            while path:
                paths.add(os.path.join(self.top, path))
                path = os.path.dirname(path)
        return paths


class Rules:
    """The ignore files in force in one folder. Rules with equal stamps give equal answers."""

    def __init__(
        self,
        base: bytes = b"",
        text: bytes = b"",
        outer: "Rules | None" = None,
        within: Repository | None = None,
    ) -> None:
        self._base, self._text, self._outer = os.path.join(base, b""), text, outer
        self.repository: Repository | None = outer.repository if outer else within
        self.stamp: int = zlib.crc32(base + text, outer.stamp if outer else 0)

    @classmethod
    def above(cls, project: bytes) -> "Rules":
        """The rules that a project inherits from the repository that it is a part of."""
        folder, parents = project, []
        while not os.path.lexists(os.path.join(folder, b".git")):
            folder = os.path.dirname(folder)
            if folder in (b"/", os.path.realpath(os.path.expanduser(b"~"))):
                return cls()
            parents.append(folder)
        rules = cls()
        for parent in reversed(parents):
            rules = rules.inside(parent, has_git=parent == folder, has_rules=True)
        return cls() if rules._match(os.path.join(project, b"")) else rules

    def inside(self, folder: bytes, *, has_git: bool, has_rules: bool) -> "Rules":
        rules = self
        if has_git:
            rules = Rules(folder, _read(folder, b".git/info/exclude"), within=Repository(folder))
        return Rules(folder, _read(folder, b".gitignore"), rules) if has_rules else rules

    def ignores(self, path: bytes, is_folder: bool) -> bool:
        name = os.path.basename(path)
        if name in REPOSITORIES:
            return True
        if (is_folder and name in _GENERATED) or self._match(path + b"/" if is_folder else path):
            return not (self.repository and path in self.repository.tracked_despite_rules)
        return False

    def _match(self, path: bytes) -> bool:
        if self._text and self._clues.search(path, len(self._base)):
            verdict = self._spec.check_file(os.fsdecode(path[len(self._base) :])).include
            if verdict is not None:
                return verdict
        return self._outer is not None and self._outer._match(path)

    @cached_property
    def _clues(self) -> re.Pattern[bytes]:
        """The longest plain piece of each pattern. Most paths hold none, and so need not be tried on each."""
        starts = (
            re.split(rb"[\[\\]", line.strip().removeprefix(b"!"))[0] for line in self._text.split(b"\n")
        )
        return re.compile(b"|".join(re.escape(max(re.split(rb"[*?/]", start), key=len)) for start in starts))

    @cached_property
    def _spec(self) -> "GitIgnoreSpec":
        from pathspec import GitIgnoreSpec

        patterns: list[Any] = []
        for line in os.fsdecode(self._text).split("\n"):
            try:
                patterns += GitIgnoreSpec.from_lines([line], backend="simple").patterns
            except Exception:  # Like git, pass over a line that is no pattern.
                continue
        return GitIgnoreSpec(patterns, backend="simple")


def _read(folder: bytes, name: bytes) -> bytes:
    _, content = inspect(os.path.join(folder, name), max_bytes=1 << 20)
    lines = (content or b"").removeprefix(b"\xef\xbb\xbf").splitlines()
    # A pattern with very many stars can take forever to match.
    return b"\n".join(line for line in lines if line.strip() and line[:1] != b"#" and line.count(b"*") <= 6)
