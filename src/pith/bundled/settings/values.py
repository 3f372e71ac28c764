"""/settings: showing and changing one value at a time."""

from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import inspect

from pith.api import Agent, Choice, Pick, PithError, Record, did_you_mean, encode
from pith.api.config import (
    SaveScope,
    Settings,
    read_json,
    type_options,
    why_no_effect,
)

# Those that come first in the picker. Lists of resources are left to `pith config`.
_COMMON = {
    "theme": "Colours",
    "hideThinkingBlock": "Leave the model's thinking out of the transcript",
    "defaultThinkingLevel": "Thinking level of a new session",
    "compaction.enabled": "Summarize old turns when the context fills",
    "retry.enabled": "Try again after a passing provider failure",
    "steeringMode": "How many queued steering messages a turn takes",
    "followUpMode": "How many queued follow-ups a turn takes",
    "defaultTools": "Tools that are on at the start, such as +grep",
    "defaultProjectTrust": "What a project without a saved decision gets",
    "quietStartup": "Hide the start-up header",
    "doubleEscapeAction": "What Esc Esc opens",
    "terminal.showImages": "Draw images in terminals that can",
    "images.blockImages": "Never send images to a model",
    "enableSkillCommands": "Offer skills in command completion",
}
_HIDDEN = ("packages", "extensions", "skills", "prompts", "themes", "pith")
_READ_AT_START = ("default", "enabledModels", "http", "sessionDir", "shell", "enableSkillCommands", "pith.")
_RESET = "(default)"


class Setting(NamedTuple):
    key: str
    value: Any
    options: list[inspect.Type]

    def choices(self) -> list[str]:
        """Every value that it can take, if they can be listed."""
        values: list[str] = []
        for option in self.options:
            if isinstance(option, inspect.BoolType):
                values += ["true", "false"]
            elif isinstance(option, inspect.LiteralType):
                values += map(str, option.values)
            elif not isinstance(option, inspect.NoneType):
                return []
        return values

    def parse(self, text: str) -> Any:
        if any(isinstance(option, inspect.StrType) for option in self.options):
            return text
        try:
            return msgspec.json.decode(text)
        except msgspec.DecodeError:
            is_list = any(isinstance(option, inspect.ListType) for option in self.options)
            return text.replace(",", " ").split() if is_list else text


class Values(Record, frozen=True):
    values: dict[str, Any]
    note: str = ""

    def __str__(self) -> str:
        return "\n".join(
            [*(f"{key} = {_shown(value)}" for key, value in self.values.items()), self.note]
        ).strip()


def _shown(value: Any) -> str:
    return "(not set)" if value is None else value if isinstance(value, str) else encode(value).decode()


def _flatten(struct: Any, prefix: str = "") -> Iterator[Setting]:
    info = inspect.type_info(type(struct))
    assert isinstance(info, inspect.StructType)
    for field in info.fields:
        key, value = prefix + field.encode_name, getattr(struct, field.name)
        if isinstance(value, msgspec.Struct):
            yield from _flatten(value, key + ".")
        else:
            yield Setting(key, value, type_options(field.type))


def _offered(settings: Settings) -> list[Setting]:
    found = {s.key: s for s in _flatten(settings) if s.key not in _HIDDEN and not why_no_effect(s.key)}
    return [found[key] for key in {**_COMMON, **found} if key in found]


def _rows(agent: Agent, current: str | None = None) -> list[Choice]:
    return [
        Choice(s.key, f"{s.key} = {_shown(s.value)}", _COMMON.get(s.key, ""), s.key == current)
        for s in _offered(agent.config.settings)
    ]


def _find(agent: Agent, key: str) -> Setting:
    if key.startswith("pith."):
        value: Any = agent.config.settings.pith
        for name in key.split(".")[1:]:
            value = value.get(name) if isinstance(value, dict) else None
        return Setting(key, value, [inspect.AnyType()])
    known = {setting.key: setting for setting in _flatten(agent.config.settings)}
    if key in known:
        return known[key]
    meant = next((name for name in known if name.startswith(key + ".")), key)
    raise PithError(f"There is no setting {key}.{did_you_mean(meant, known, 'See /settings.')}")


def _themes(agent: Agent) -> list[str]:
    names = ["system", "dark", "light"]
    for resource in agent.config.themes(agent.flags):
        try:
            names.append(str((read_json(resource.path, dict[str, Any]) or {}).get("name", resource.name)))
        except PithError as error:
            agent.config.warn(str(error))
    return list(dict.fromkeys(names))


async def _ask(agent: Agent, setting: Setting) -> str | None:
    now = _shown(setting.value)
    if choices := _themes(agent) if setting.key == "theme" else setting.choices():
        rows = [Choice(choice, current=choice == now) for choice in choices]
        return await agent.ui.select(setting.key, [*rows, Choice(_RESET)])
    return await agent.ui.input(f"{setting.key} (now {now}; type {_RESET} to reset)") or None


def _set(agent: Agent, setting: Setting, text: str, scope: SaveScope) -> Values:
    key, config = setting.key, agent.config
    value = None if text == _RESET else setting.parse(text)
    if key == "theme" and value and not set(value.split("/")) <= set(themes := _themes(agent)):
        raise PithError(f"There is no theme {value}. The themes are {', '.join(themes)}")
    note = f"Saved in {config.writable(scope).path}"
    config.save(key, value, scope)
    settings, now = config.settings, _find(agent, key).value
    if key in ("steeringMode", "followUpMode"):
        agent.queues.modes["steer" if key == "steeringMode" else "followUp"] = now
    elif key == "retry.enabled":
        agent.auto_retry = settings.retry.enabled
    elif key == "compaction.enabled":
        agent.auto_compaction = settings.compaction.enabled
    if reason := why_no_effect(key):
        note += f". It has no effect here: {reason}"
    elif value is not None and not isinstance(value, dict) and now != value:
        note += (
            ". This project's own setting wins" if scope == "global" else ". It applies once you /trust it"
        )
    elif key.startswith(_READ_AT_START):
        note += ". It applies from the next start"
    return Values({key: now}, note)


async def settings(
    agent: Agent,
    key: Annotated[str, Pick("Settings", _rows)] = "",
    value: str | None = None,
    *,
    project: bool = False,
    reset: bool = False,
) -> Values | None:
    """Show or change settings"""
    scope: SaveScope = "project" if project else "global"
    if key:
        setting = _find(agent, key)
        text = _RESET if reset else value
        if text is None and agent.ui.mode == "terminal":
            text = await _ask(agent, setting)
        return Values({key: setting.value}) if text is None else _set(agent, setting, text, scope)
    if not agent.ui.can_ask:
        return Values({setting.key: setting.value for setting in _offered(agent.config.settings)})
    while key := await agent.ui.select("Settings", _rows(agent, key)) or "":
        setting = _find(agent, key)
        if (text := await _ask(agent, setting)) is not None:
            try:
                agent.ui.notify(str(_set(agent, setting, text, scope)))
            except PithError as error:
                agent.ui.notify(str(error), "error")
    return None
