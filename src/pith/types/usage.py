"""Token counts and what they cost."""

import msgspec

from pith.types.json import Record


class Cost(Record, frozen=True, omit_defaults=False):
    """US dollars."""

    input: float = 0
    output: float = 0
    cache_read: float = 0
    cache_write: float = 0
    total: float = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.input + other.input,
            self.output + other.output,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
            self.total + other.total,
        )


class Usage(Record, frozen=True):
    """Four disjoint counts. `reasoning` is a part of `output`, and `cache_write_1h` of `cache_write`."""

    input: int = msgspec.field(default_factory=int)
    output: int = msgspec.field(default_factory=int)
    cache_read: int = msgspec.field(default_factory=int)
    cache_write: int = msgspec.field(default_factory=int)
    total_tokens: int = msgspec.field(default_factory=int)
    cost: Cost = msgspec.field(default_factory=Cost)
    reasoning: int | None = None
    cache_write_1h: int | None = msgspec.field(default=None, name="cacheWrite1h")

    @property
    def prompt_tokens(self) -> int:
        return self.input + self.cache_read + self.cache_write

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input + other.input,
            self.output + other.output,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
            self.total_tokens + other.total_tokens,
            self.cost + other.cost,
        )
