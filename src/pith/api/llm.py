"""The names of `pith.llm` that extensions need."""

from typing import TYPE_CHECKING

from pith.types.lazy import exports

if TYPE_CHECKING:
    from pith.llm import Auth as Auth
    from pith.llm import Client as Client
    from pith.llm import Model as Model
    from pith.llm import Options as Options
    from pith.llm import Transport as Transport
    from pith.llm import estimate_tokens as estimate_tokens
    from pith.llm import parse_partial as parse_partial
    from pith.llm.sse import EventStream as EventStream
else:
    __getattr__ = exports(
        __name__,
        {
            "pith.llm": "Auth Client Model Options Transport estimate_tokens parse_partial",
            "pith.llm.sse": "EventStream",
        },
    )
