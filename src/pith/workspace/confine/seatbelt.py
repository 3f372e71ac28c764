"""A policy as a Seatbelt profile, in which the last rule that matches decides."""

import os
from collections.abc import Sequence

from pith.types.errors import PithError
from pith.workspace.confine.policy import Policy

_PROGRAM = "/usr/bin/sandbox-exec"
_BASE = """(version 1)
(deny default)
(allow process-exec process-fork sysctl-read user-preference-read ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read*)
(allow file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (subpath "/dev/fd"))"""
_NETWORK = """(allow system-socket)
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-inbound network-bind (local ip))
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.networkd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SystemConfiguration.configd"))"""
_RULES = {
    "write": "(allow file-read-data file-write* {0})",
    "read": "(allow file-read-data {0}) (deny file-write* {0})",
    "none": "(deny file-read-data file-write* {0})",
}


class Seatbelt:
    def __init__(self, policy: Policy) -> None:
        if not os.access(_PROGRAM, os.X_OK):
            raise PithError(f"{_PROGRAM} is missing")

    def command(self, policy: Policy, argv: Sequence[str], cwd: str) -> list[str]:
        return [_PROGRAM, *arguments(policy), "--", *argv]

    def stumbled(self, output: str) -> bool:
        return False

    def close(self) -> None:
        """A profile holds for as long as its processes live."""


def arguments(policy: Policy) -> list[str]:
    """Paths go in as parameters, so that no file name can be read as part of the profile."""
    rules = [(path, _RULES[access], "subpath") for path, access in sorted(policy.paths.items())]
    rules += [(path, "(deny file-write-unlink {0})", "literal") for path in sorted(policy.pinned())]
    lines = [rule.format(f'({scope} (param "P{number}"))') for number, (_, rule, scope) in enumerate(rules)]
    profile = "\n".join([_BASE, *[_NETWORK] * policy.network, *lines])
    return ["-p", profile, *(f"-DP{number}={path}" for number, (path, _, _) in enumerate(rules))]
