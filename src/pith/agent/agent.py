"""An agent: one conversation, and everything that it works with."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

import msgspec

from pith.agent.command import Prompt
from pith.agent.command_table import CommandTable
from pith.agent.exchange import Exchange
from pith.agent.extensions import Extensions, Source
from pith.agent.hooks import Hooks
from pith.agent.loop import answer_interrupted, record
from pith.agent.meter import Meter
from pith.agent.model_choice import ModelChoice
from pith.agent.operations import Delivery, Disposition, Input, ModelRequest, Navigate
from pith.agent.queues import Queued, Queues
from pith.agent.runner import Outcome, Runner
from pith.agent.selection import Selection
from pith.agent.store import session_store
from pith.agent.toolbox import Toolbox
from pith.agent.ui import UI
from pith.config import Config
from pith.llm import Client, Options
from pith.llm.providers import Providers
from pith.types import events
from pith.types.errors import PithError
from pith.types.messages import (
    AssistantMessage,
    Image,
    Message,
    SystemMessage,
    Text,
    UserMessage,
)
from pith.workspace import LocalWorkspace, Workspace

if TYPE_CHECKING:
    from pith.session import Session, SessionStore
    from pith.types.usage import Usage

T = TypeVar("T")

_OBSERVER_GRACE_SECONDS = 5


class Agent(ModelChoice):
    """`sources` lists the extensions, and is asked again on each reload. `flags` are the options by name."""

    workspace: Workspace  # an extension's setup may replace it
    tools: Toolbox
    commands: CommandTable
    extensions: Extensions
    auto_retry: bool
    auto_compaction: bool
    inventory: dict[str, list[str]]  # what extensions have loaded, by heading, for the terminal to list

    def __init__(
        self,
        config: Config,
        models: Providers,
        session: Session,
        sources: Callable[[Agent], Sequence[Source]] = lambda agent: (),
        *,
        ui: UI | None = None,
        flags: dict[str, Any] | None = None,
        parent: Agent | None = None,
    ) -> None:
        super().__init__(config, models, session, ui or UI())
        settings = config.settings
        self.flags = {} if flags is None else flags
        self.parent = parent
        self.extra_dirs: list[str] = parent.extra_dirs if parent else list(self.flags.get("add_dir") or ())
        self.loaded = False  # without all its extensions, guards among them, it starts no run
        self.spent = 0.0  # dollars since this agent was opened, its children included
        self.hooks = Hooks(self)
        self.queues = Queues(self.hooks.emit)
        self._follow_settings()
        if parent:
            self.auto_retry, self.auto_compaction = parent.auto_retry, parent.auto_compaction
        self.client = Client(
            models.authenticate, idle_timeout=settings.idle_timeout, proxy=settings.http_proxy
        )
        self._sources = sources
        self._runner = Runner(self)
        self._meter = Meter()
        self._states: dict[Callable[..., Any], Any] = {}

    # Life cycle

    def _follow_settings(self) -> None:
        settings = self.config.settings
        self.auto_retry, self.auto_compaction = settings.retry.enabled, settings.compaction.enabled
        self.queues.modes.update({"steer": settings.steering_mode, "followUp": settings.follow_up_mode})

    def load(self) -> None:
        """Load the extensions. `start` follows, once there is a model."""
        flags, parent = self.flags, self.parent
        programs = os.path.join(self.config.agent_dir, "bin")
        self.workspace = parent.workspace if parent else LocalWorkspace(self.config.cwd, programs)
        selection = Selection(
            self.config.tool_layers,
            flags.get("tools"),
            flags.get("exclude_tools") or (),
            no_tools=bool(flags.get("no_tools")),
            no_builtin_tools=bool(flags.get("no_builtin_tools")),
        )
        self.tools = Toolbox(self, selection)
        self.commands = CommandTable(self)
        self.inventory = {}
        self.extensions = Extensions(self, self._sources(self))
        self.extensions.load_wanted()
        self.loaded = True

    async def start(self, reason: events.StartReason = "startup") -> None:
        await self.hooks.announce(events.SessionStart(reason))
        self.show_warnings()

    def show_warnings(self) -> None:
        for warnings in (self.config.warnings, self.models.warnings, self.session.warnings):
            while warnings:
                self.ui.notify(warnings.pop(0), "warning")

    async def reload(self) -> None:
        """Read the settings, models and extensions again, keeping the conversation."""

        async def work() -> None:
            before = self.config.settings
            self.config.reload()
            if self.config.settings != before:
                self._follow_settings()
            self.models.reload()
            await self._unload()
            self.load()
            await self.start("reload")

        await self.exclusive(work())

    async def close(self) -> None:
        self.queues.clear()
        try:
            await self.abort()
            await self._unload()
        finally:
            await self.client.close()
            self.session.close()

    async def _unload(self) -> None:
        await self.hooks.announce(events.Shutdown())
        await self.hooks.drain(_OBSERVER_GRACE_SECONDS)
        self.loaded = False
        self.hooks.clear()
        self._states.clear()
        if not self.parent and hasattr(self, "workspace"):
            await self.workspace.close()

    async def spawn(self, session: Session, *, tools: Sequence[str] | None = None, **flags: Any) -> Agent:
        """A child with the same extensions, workspace, model and interface, and at most the same tools."""
        flags = self.flags | flags | ({} if tools is None else {"tools": list(tools)})
        child = Agent(self.config, self.models, session, self._sources, ui=self.ui, flags=flags, parent=self)
        child.model, child.thinking, child._wanted_thinking = self.model, self.thinking, self.thinking
        try:
            child.load()
            await child.start()
        except BaseException:
            await child.close()
            raise
        return child

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    @property
    def root(self) -> Agent:
        return self.parent.root if self.parent else self

    def state(self, factory: Callable[..., T], *arguments: Any) -> T:
        """This agent's one `factory(*arguments)`, made on first use and dropped on reload."""
        if factory not in self._states:
            self._states[factory] = factory(*arguments)
        return self._states[factory]  # type: ignore[no-any-return]

    # Conversation

    @property
    def busy(self) -> bool:
        return self._runner.busy

    @property
    def running(self) -> bool:
        """Busy with a run, as against `exclusive` work."""
        return self._runner.loop is not None

    async def submit(self, given: Input) -> Disposition:
        """Run a slash command, start a run or queue the text, without waiting for the model."""
        return await self.hooks.run(given, self._accept)

    async def _accept(self, given: Input) -> Disposition:
        text = given.text
        if command := self.commands.split(text):
            result = await self.commands.run(*command)
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError  # A command may outlive its cancellation to record it.
            if not isinstance(result, Prompt):
                if result is not None:
                    data = msgspec.to_builtins(result, enc_hook=str)
                    self.hooks.emit(events.CommandResult(command[0], str(result), data))
                self.show_warnings()
                return "handled"
            text = result.text
        if not (text.strip() or given.images):
            raise PithError("The prompt is empty")
        message = UserMessage([Text(text), *given.images])
        if given.hold:
            self.queues.put("steer" if given.delivery == "steer" else "followUp", message)
            return "queued"
        return self.send(message, given.delivery)

    def send(self, message: Queued, delivery: Delivery = "followUp") -> Disposition:
        """Have the model answer a message: at once if the agent is idle, else from a queue."""
        if not self.busy:
            self.require_model()
            self._runner.start([message])
            return "started"
        if delivery == "now":
            raise PithError("The agent is busy: send this as steering or as a follow-up, or abort first")
        self.queues.put(delivery, message)
        return "queued"

    def resume_queued(self) -> None:
        """Start on messages that an aborted or failed run left queued."""
        if self.queues and not self.busy:
            self._runner.start()

    def add_message(self, message: Message) -> None:
        """Add to the conversation without starting a run. During one, it waits for the end of the turn."""
        if self._runner.loop:
            self._runner.loop.aside.append(message)
        else:
            answer_interrupted(self)
            record(self, message)

    def add_entry(self, custom_type: str, data: Any) -> None:
        """Store state that follows the branch, unseen by the model. `session.custom` reads it back."""
        self.hooks.emit(events.EntryAppended(self.session.add_custom(custom_type, data)))

    async def wait(self) -> Outcome:
        """Wait until idle. Returns how the latest run ended."""
        return await self._runner.wait()

    async def abort(self) -> None:
        """Stop the work in hand and wait for it to end. Queued messages stay queued."""
        await self._runner.abort()

    async def exclusive(self, work: Coroutine[Any, Any, T]) -> T:
        """Abort any run, and do `work` in its place. `abort` then makes this raise `Cancelled`."""
        return await self._runner.exclusive(work)

    async def prompt(self, text: str, images: Sequence[Image] = ()) -> Outcome:
        """Submit, and wait until idle. Raises what made the run fail; cancelling the call aborts it."""
        try:
            disposition = await self.submit(Input(text, images, "followUp"))
            if disposition == "handled" and not self.busy:
                return Outcome()
            outcome = await self.wait()
        except asyncio.CancelledError:
            await self.abort()
            raise
        if outcome.error:
            raise outcome.error
        return outcome

    async def stream(self, text: str, images: Sequence[Image] = ()) -> AsyncIterator[events.Event]:
        """Like `prompt`, yielding the events. Closing the iterator early aborts the run."""
        arrived: asyncio.Queue[events.Event | None] = asyncio.Queue()
        stop_listening = self.hooks.listen(arrived.put_nowait)
        task = asyncio.create_task(self.prompt(text, images))
        task.add_done_callback(lambda _: arrived.put_nowait(None))
        try:
            while event := await arrived.get():
                yield event
            await task
        finally:
            stop_listening()
            task.cancel()
            await asyncio.wait([task])

    async def steer(self, text: str, images: Sequence[Image] = ()) -> Disposition:
        return await self.submit(Input(text, images, "steer"))

    async def follow_up(self, text: str, images: Sequence[Image] = ()) -> Disposition:
        return await self.submit(Input(text, images, "followUp"))

    # Requests

    async def ask_model(
        self, instructions: str, text: str, *, purpose: str, max_tokens: int | None = None
    ) -> AssistantMessage:
        """A request on the side: it passes the hooks, but is neither shown nor stored."""
        messages: list[Message] = [SystemMessage(instructions), UserMessage(text)]
        model = self.require_model()
        options = Options(thinking=model.clamp_thinking("off"), max_tokens=max_tokens, cache_retention="none")
        return await Exchange(self).run(ModelRequest(model, messages, options, purpose))

    async def prompt_patch(self, sections: dict[str, str] | None = None) -> SystemMessage | None:
        """What the next request must add to bring the system prompt and tools up to date."""
        sections = await self.extensions.sections() if sections is None else sections
        return self.session.context.prompt.patch_to(sections, {t.name: t.spec for t in self.tools.declared()})

    def context_tokens(self) -> int:
        return self._meter.read(self.session)

    def charge(self, usage: Usage) -> None:
        self.spent += usage.cost.total
        if self.parent:
            self.parent.charge(usage)

    # Session tree

    @property
    def store(self) -> SessionStore:
        return session_store(self.config, self.flags)

    async def navigate(self, move: Navigate, perform: Callable[[], Awaitable[Session]]) -> None:
        """Make a move inside its wrappers. `perform` returns the session to go on in: this one or another."""

        async def arrive(move: Navigate) -> None:
            session = await perform()
            if session is not self.session:
                await self._adopt(session)
            await self.restore_model()
            await self.start(move.kind)

        await self.exclusive(self.hooks.run(move, arrive))

    async def _adopt(self, session: Session) -> None:
        config = self.config
        if session.cwd != config.cwd and session.cwd != self.session.cwd:
            try:
                config = Config.load(
                    session.cwd, agent_dir=config.agent_dir, approve=self.flags.get("approve")
                )
            except PithError:
                session.close()
                raise
            await self._unload()
        self.queues.clear()
        self.session.close()
        self.session = session
        if config is not self.config:
            self.config = config
            self._follow_settings()
            self.load()
