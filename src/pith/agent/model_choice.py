"""The model and thinking level in use. Both belong to the session's branch."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pith.llm import Model, Options
from pith.llm.providers import NO_MODEL, Providers
from pith.types import events
from pith.types.errors import PithError
from pith.types.messages import ThinkingLevel

if TYPE_CHECKING:
    from pith.agent.hooks import Hooks
    from pith.agent.ui import UI
    from pith.config import Config
    from pith.session import Session


class ModelChoice:
    """The part of an `Agent` that knows which model answers."""

    hooks: Hooks

    def __init__(self, config: Config, models: Providers, session: Session, ui: UI) -> None:
        self.config = config
        self.models = models
        self.session = session
        self.ui = ui
        self.model: Model | None = None
        self.thinking: ThinkingLevel = "off"
        self.scoped_models: list[tuple[Model, ThinkingLevel | None]] = []  # what cycling goes through
        self._wanted_thinking: ThinkingLevel = config.settings.default_thinking_level

    def require_model(self) -> Model:
        if self.model is None:
            raise PithError(NO_MODEL)
        return self.model

    def set_model(self, model: Model, thinking: ThinkingLevel | None = None, *, record: bool = True) -> None:
        self.model = model
        preferred = self.config.settings.model_thinking_levels.get(model.key)
        self.set_thinking(thinking or preferred or self._wanted_thinking, record=record)
        self.hooks.emit(events.ModelChanged())

    def set_thinking(self, level: ThinkingLevel, *, record: bool = True) -> None:
        """The level is fitted to the model, and remembered as asked for the next model."""
        before, self._wanted_thinking = self.thinking, level
        self.thinking = self.model.clamp_thinking(level) if self.model else "off"
        if record:
            self.record_model()
        if self.thinking != before:
            self.hooks.emit(events.ThinkingLevelChanged(self.thinking))

    def cycle_model(self, step: int = 1) -> Model | None:
        """Go to the next scoped model, or the next available one. None if there is no other."""
        ring = self.scoped_models or [(model, None) for model in self.models.available()]
        keys = [model.key for model, _ in ring]
        current = self.model.key if self.model else None
        if not keys or keys == [current]:
            return None
        self.set_model(*ring[(keys.index(current) + step) % len(keys) if current in keys else 0])
        return self.model

    def cycle_thinking(self) -> ThinkingLevel | None:
        levels = self.require_model().thinking_levels
        if len(levels) < 2:
            return None
        self.set_thinking(levels[(levels.index(self.thinking) + 1) % len(levels)])
        return self.thinking

    def record_model(self) -> None:
        """Note the model and thinking level on the branch, if it says otherwise."""
        context = self.session.context
        if self.model and context.model != (self.model.provider, self.model.id):
            self.session.add_model_change(self.model.provider, self.model.id)
        if self.model and context.thinking != self.thinking:
            self.session.add_thinking_level(self.thinking)

    async def restore_model(self) -> bool:
        """Take up the branch's model and thinking level. False if it has none that can be used here."""
        context = self.session.context
        if context.thinking:
            self.set_thinking(context.thinking, record=False)
        if not context.model:
            return False
        provider, id = context.model
        try:
            await self.models.prepare(provider)
            if not self.models.has_credentials(provider):
                raise PithError(f"no credentials for {provider}")
            model = await self.models.measure(self.models.get(provider, id))
            self.set_model(model, context.thinking, record=False)
        except PithError as error:
            self.ui.notify(f"The session's model {provider}/{id} cannot be used: {error}", "warning")
            return False
        return True

    def options(self) -> Options:
        budgets = self.config.settings.thinking_budgets
        return Options(thinking=self.thinking, session_id=self.session.id, thinking_budgets=budgets)
