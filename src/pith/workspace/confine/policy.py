"""What a confined program may reach."""

import os
from collections.abc import Sequence
from typing import Literal, Protocol

from msgspec import Struct

from pith.workspace.folders import ancestors

Access = Literal["write", "read", "none"]


class Policy(Struct, frozen=True):
    """`paths` are free of links. The deepest one above a file decides; with none, it can be read."""

    paths: dict[str, Access]
    temp: str
    network: bool = False

    def deciding(self, path: str) -> str | None:
        return next((folder for folder in ancestors(path) if folder in self.paths), None)

    def access(self, path: str) -> Access:
        return self.paths.get(self.deciding(path) or "", "read")

    def pinned(self) -> set[str]:
        """Writable folders that must not be renamed, as that would part a path from its rule."""
        parents = {folder for path in self.paths for folder in ancestors(os.path.dirname(path))}
        return {folder for folder in parents if self.access(folder) == "write"}


class Jail(Protocol):
    def command(self, policy: Policy, argv: Sequence[str], cwd: str) -> list[str]:
        """The command that runs `argv` under the policy."""

    def stumbled(self, output: str) -> bool:
        """Whether this is the output of a command that, by chance, was never started."""

    def close(self) -> None:
        """End the jobs that commands left behind, where their confinement would not outlast pith."""
