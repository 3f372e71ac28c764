"""`/model`, `/thinking` and `/scoped-models`."""

from typing import Annotated

from pith.api import THINKING_LEVELS, Action, Agent, Cancelled, Choice, Pick, PithError, Record, ThinkingLevel
from pith.api.llm import Model
from pith.api.providers import NO_MODEL
from pith.bundled.models.listing import short_count


class InUse(Record, frozen=True):
    provider: str
    id: str
    thinking: ThinkingLevel
    saved: bool = False

    def __str__(self) -> str:
        thinking = "" if self.thinking == "off" else f", thinking {self.thinking}"
        return f"Using {self.provider}/{self.id}{thinking}" + (" (saved as default)" if self.saved else "")


class Scope(Record, frozen=True):
    models: list[str]
    saved: bool = False

    def __str__(self) -> str:
        names = ", ".join(self.models) or "all available models"
        return f"Cycling through {names}" + (" (saved)" if self.saved else "")


def _model_choices(agent: Agent) -> list[Choice]:
    """The scoped models come first."""
    models = [*(model for model, _ in agent.scoped_models), *agent.models.available()]
    current = agent.model.key if agent.model else None
    return [_choice(model, key == current) for key, model in {model.key: model for model in models}.items()]


def _level_choices(agent: Agent) -> list[Choice]:
    levels = agent.model.thinking_levels if agent.model else []
    return [Choice(level, current=level == agent.thinking) for level in levels]


async def model(
    agent: Agent, name: Annotated[str | None, Pick("Model", _model_choices)] = None, save: bool = False
) -> InUse:
    """Choose the model"""
    models = agent.models
    await models.refresh()
    if name is None and agent.ui.can_ask:
        if not (choices := _model_choices(agent)):
            raise PithError(NO_MODEL)
        name, pressed = await _pick(agent, "Model", choices, "app.models.save")
        save = save or pressed
    if name is not None:
        await models.prepare(name)
        chosen, level = models.resolve(name)
        if not models.has_credentials(chosen.provider):
            raise PithError(models.access.how_to_get_key(models.provider(chosen.provider)))
        scoped = {model.key: level for model, level in agent.scoped_models}
        await use(agent, chosen, level or scoped.get(chosen.key))
    current = agent.require_model()
    if save:
        agent.config.save("defaultProvider", current.provider)
        agent.config.save("defaultModel", current.id)
        enabled = agent.config.settings.enabled_models
        if enabled and all(other.key != current.key for other, _ in models.scope(enabled)):
            agent.config.save("enabledModels", [*enabled, current.key])  # New sessions start in the scope.
    return InUse(current.provider, current.id, agent.thinking, save)


async def use(agent: Agent, model: Model, level: ThinkingLevel | None = None) -> None:
    if agent.models.provider(model.provider).discovered:
        agent.ui.progress("model", f"Loading {model.id}")
    try:
        agent.set_model(await agent.models.measure(model), level)
    finally:
        agent.ui.progress("model", None)


async def thinking(
    agent: Agent,
    level: Annotated[str | None, Pick("Thinking level", _level_choices)] = None,
    save: bool = False,
) -> InUse:
    """Choose how much the model thinks"""
    current = agent.require_model()
    if level is None and agent.ui.can_ask and current.reasoning:
        level, pressed = await _pick(agent, "Thinking level", _level_choices(agent), "app.thinking.save")
        save = save or pressed
    wanted = next((known for known in THINKING_LEVELS if known == (level or agent.thinking).lower()), None)
    if wanted is None:
        raise PithError(
            f'"{level}" is not a thinking level. Use one of {", ".join(current.thinking_levels)}.'
        )
    if level is not None:
        agent.set_thinking(wanted)
    if agent.thinking != wanted or not current.reasoning:
        agent.ui.notify(f"{current.key} offers only: {', '.join(current.thinking_levels)}")
    if save:
        agent.config.save("defaultThinkingLevel", wanted)
    return InUse(current.provider, current.id, agent.thinking, save)


async def scoped_models(agent: Agent, patterns: str | None = None, save: bool = False) -> Scope:
    """Choose the models that Ctrl+P cycles through"""
    await agent.models.refresh()
    names = [f"{model.key}:{level}" if level else model.key for model, level in agent.scoped_models]
    if patterns is not None:
        names = [] if patterns == "all" else patterns.replace(",", " ").split()
    elif agent.ui.can_ask:
        before = {model.key: name for (model, _), name in zip(agent.scoped_models, names, strict=True)}
        choices = [Choice(c.value, detail=c.detail, current=c.value in before) for c in _model_choices(agent)]
        ticked = await agent.ui.select_many("Models to cycle through (none means all)", choices)
        if ticked is None:
            raise Cancelled
        names = [before.get(key, key) for key in ticked]
        save = save or await agent.ui.confirm("Keep this choice for new sessions?")
    await agent.models.prepare(*names)
    scope = agent.models.scope(names)
    if names and not scope:
        agent.models.warnings.clear()
        raise PithError(f"No available model matches {', '.join(names)}.")
    agent.scoped_models = scope
    if save:
        agent.config.save("enabledModels", names or None)
    return Scope([model.key for model, _ in scope], save)


async def _pick(agent: Agent, title: str, choices: list[Choice], save_key: str) -> tuple[str, bool]:
    """The value, and whether it was picked with the key that also saves it."""
    pressed = False

    async def note_press(value: str) -> None:
        nonlocal pressed
        pressed = True

    value = await agent.ui.select(
        title, choices, actions=[Action(save_key, "save as default", note_press, picks=True)]
    )
    if value is None:
        raise Cancelled
    return value, pressed


def _choice(model: Model, current: bool) -> Choice:
    price = f"  ${model.cost.input:g}/${model.cost.output:g}" if model.cost.output else ""
    return Choice(
        model.key, detail=short_count(model.context_window) + price, current=current, keywords=model.name
    )
