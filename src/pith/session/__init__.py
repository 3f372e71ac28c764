"""Sessions: append-only trees of entries in Pi's JSON Lines format, and the model's view of them."""

from typing import TYPE_CHECKING

from pith.session.context import Context, message_of
from pith.session.entries import (
    BranchSummary,
    Compaction,
    ContextEdit,
    CustomEntry,
    CustomMessageEntry,
    Entry,
    Header,
    Label,
    MessageEntry,
    ModelChange,
    NameChange,
    OtherEntry,
    ThinkingLevelChange,
    UsageEntry,
)
from pith.session.file import SessionBusy
from pith.session.session import Session
from pith.session.store import NoSuchSession, SessionStore
from pith.types.lazy import exports

if TYPE_CHECKING:
    from pith.session.listing import SessionInfo
    from pith.session.stats import Stats
    from pith.session.tree import Node
else:
    __getattr__ = exports(
        __name__,
        {"pith.session.listing": "SessionInfo", "pith.session.stats": "Stats", "pith.session.tree": "Node"},
    )
