"""The `pith` command."""

import gc
import sys
from typing import NoReturn


def main() -> NoReturn:
    gc.disable()  # until start-up is over: nothing that it allocates is garbage
    try:
        from pith.cli.deferred import defer

        # asyncio imports these for its own TLS, a tenth of our start-up, although libcurl does ours.
        defer("ssl")
        defer("asyncio.sslproto")
        from pith.cli.dispatch import dispatch

        sys.exit(dispatch(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
