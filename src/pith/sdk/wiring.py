"""From options to a running agent. The command line and the SDK both start here."""

import os
from typing import Any

import pith.config
from pith.api import UI, Agent, PithError, did_you_mean
from pith.bundled import SECTIONS
from pith.config import Config, read_json
from pith.llm import Model
from pith.llm.providers import Providers
from pith.sdk.sources import Sources
from pith.session import Session

Flags = dict[str, Any]


def load_config(flags: Flags, cwd: str | None = None) -> Config:
    cwd = os.path.realpath(cwd or flags.get("cwd") or os.getcwd())
    if not os.path.isdir(cwd):
        raise PithError(f"The working directory {cwd} does not exist")
    config = Config.load(cwd, agent_dir=flags.get("agent_dir"), approve=flags.get("approve"))
    config.extra_packages = [name for name in flags.get("extension") or () if not name.startswith("builtin:")]
    return config


async def open_agent(
    config: Config,
    session: Session,
    flags: Flags,
    ui: UI,
    sources: Sources,
    *,
    with_model: bool = True,
) -> Agent:
    """Takes over `session`, and closes it if the agent cannot start."""
    try:
        models = Providers(
            config.agent_dir,
            read_json=read_json,
            writer=pith.config,
            offline=config.offline,
            proxy=config.settings.http_proxy,
        )
    except BaseException:
        session.close()
        raise
    agent = Agent(config, models, session, sources, ui=ui, flags=flags)
    try:
        if not flags.get("subcommand"):
            config.on_install = models.on_wait = ui.notify
        agent.load()
        if with_model:
            await _choose_model(agent)
        if name := flags.get("name"):
            session.set_name(name)
        config.check_sections(SECTIONS)
        await agent.start()
        _warn_of_unknown_tools(agent)
    except BaseException:
        await agent.close()
        raise
    return agent


async def _choose_model(agent: Agent) -> None:
    """In order: the flags, the session's own model, the scope, the saved default, the best available."""
    flags, models, settings = agent.flags, agent.models, agent.config.settings
    given, provider = flags.get("model"), flags.get("provider")
    patterns = flags.get("models") or settings.enabled_models or []
    if provider and not given:
        raise PithError("--provider needs --model")
    if flags.get("api_key") and not (given or flags.get("models")):
        raise PithError("--api-key needs --model or --models")
    pattern = given if isinstance(given, str) else None
    await models.prepare(provider, pattern, *patterns, None if given else settings.default_provider)
    if key := flags.get("api_key"):
        # The named provider then counts as usable, and wins over a gateway that lists the same id.
        named = (models.find(name.partition("/")[0]) for name in filter(None, (provider, pattern, *patterns)))
        if found_provider := next(filter(None, named), None):
            models.override_key(found_provider.id, key)
    agent.scoped_models = models.scope(patterns) if patterns else []
    if given:
        model, level = (given, None) if isinstance(given, Model) else models.resolve(given, provider)
        agent.set_model(model, level or agent.session.context.thinking, record=False)
    elif not await agent.restore_model():
        saved = _saved_default(agent)
        in_scope = [pair for pair in agent.scoped_models if saved and pair[0].key == saved.key]
        if scoped := in_scope or agent.scoped_models:
            agent.set_model(*scoped[0], record=False)
        elif found := saved or await models.default():
            agent.set_model(found, agent.session.context.thinking, record=False)
    if agent.model:
        if key:
            models.override_key(agent.model.provider, key)
        agent.model = await models.measure(agent.model)
    if level := flags.get("thinking"):
        agent.set_thinking(level, record=False)
    if given or level:
        agent.record_model()


def _saved_default(agent: Agent) -> Model | None:
    provider, id = agent.config.settings.default_provider, agent.config.settings.default_model
    if not id:
        return None
    try:
        model = agent.models.get(provider, id) if provider else agent.models.resolve(id)[0]
        if not agent.models.has_credentials(model.provider):
            raise PithError(f"no credentials for {model.provider}")
    except PithError as error:
        agent.ui.notify(f"The default model {id} cannot be used: {error}", "warning")
        return None
    return model


def _warn_of_unknown_tools(agent: Agent) -> None:
    tools = [
        *agent.tools.all,
        *(name for source in agent.extensions.waiting.values() for name in source.tools),
    ]
    for name in sorted(agent.tools.selection.names - set(tools)):
        if not name.startswith("mcp__"):
            agent.ui.notify(f"There is no tool `{name}`.{did_you_mean(name, tools)}", "warning")
