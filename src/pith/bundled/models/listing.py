"""`pith --list-models [search]`."""

from pith.api import Agent, printable
from pith.api.llm import Model
from pith.api.providers import NO_MODEL

_HEADER = ("provider", "model", "context", "max-out", "thinking", "images")


async def list_models(agent: Agent, argv: list[str]) -> int:
    await agent.models.refresh()
    await agent.models.prepare(*argv)
    available = agent.models.available()
    models = _search(available, [word.lower() for word in argv])
    if models:
        print(printable(_table(sorted(models, key=lambda model: (model.provider, model.id)))))
    else:
        print(f'No models match "{" ".join(argv)}"' if available else NO_MODEL)
    return 0


def short_count(tokens: int) -> str:
    for unit, size in (("M", 1_000_000), ("K", 1_000)):
        if tokens >= size:
            return f"{tokens / size:.1f}".removesuffix(".0") + unit
    return str(tokens)


def _search(models: list[Model], words: list[str]) -> list[Model]:
    """Those that contain every word or, failing that, each word's letters in order."""
    exact = [m for m in models if all(word in f"{m.key} {m.name}".lower() for word in words)]
    return exact or [m for m in models if all(_scattered_in(m.key.lower(), word) for word in words)]


def _scattered_in(text: str, word: str) -> bool:
    rest = iter(text)
    return all(letter in rest for letter in word)


def _table(models: list[Model]) -> str:
    rows = [_HEADER]
    for model in models:
        sizes = short_count(model.context_window), short_count(model.max_tokens)
        thinks, sees = ("yes" if able else "no" for able in (model.reasoning, "image" in model.input))
        rows.append((model.provider, model.id, *sizes, thinks, sees))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
