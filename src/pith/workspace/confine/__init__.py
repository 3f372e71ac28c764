"""Running a program under a policy: with bubblewrap on Linux, with Seatbelt on macOS."""

import sys

from pith.types.errors import PithError
from pith.workspace.confine.policy import Access, Jail, Policy

__all__ = ["Access", "Jail", "Policy", "find_jail"]


def find_jail(policy: Policy) -> Jail:
    """This system's sandbox. Its program is never taken from a folder that `policy` makes writable."""
    from pith.workspace.confine.bubblewrap import Bubblewrap
    from pith.workspace.confine.seatbelt import Seatbelt

    jails: dict[str, type[Bubblewrap | Seatbelt]] = {"linux": Bubblewrap, "darwin": Seatbelt}
    if sys.platform not in jails:
        raise PithError(f"there is none for {sys.platform}")
    return jails[sys.platform](policy)
