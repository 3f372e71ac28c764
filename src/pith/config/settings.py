"""Every key of Pi's settings.json, typed. Our own keys are sections under "pith"."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from msgspec import Meta

from pith.types.json import Record
from pith.types.messages import ThinkingLevel

Count = Annotated[int, Meta(ge=0)]
QueueMode = Literal["all", "one-at-a-time"]

GLOBAL_ONLY = ("cacheWarming", "defaultProjectTrust", "httpProxy", "selfUpdateCommand")


class TokenOverrides(Record, frozen=True):
    reserve_tokens: Count | None = None
    keep_recent_tokens: Count | None = None


class CompactionSettings(Record, frozen=True):
    enabled: bool = True
    reserve_tokens: Count = 16384
    keep_recent_tokens: Count = 20000
    model_overrides: dict[str, TokenOverrides] = {}


class BranchSummarySettings(Record, frozen=True):
    reserve_tokens: int = 16384
    skip_prompt: bool = False


class ProviderRetrySettings(Record, frozen=True):
    timeout_ms: int | None = None
    max_retries: int = 0
    max_retry_delay_ms: int = 60000


class RetrySettings(Record, frozen=True):
    enabled: bool = True
    max_retries: int = 3
    base_delay_ms: int = 2000
    max_agent_delay_ms: int = 60000
    provider: ProviderRetrySettings = ProviderRetrySettings()


class TerminalSettings(Record, frozen=True):
    show_images: bool = True
    image_width_cells: int = 60
    clear_on_shrink: bool = False
    show_terminal_progress: bool = False
    hyperlinks: bool | Literal["auto"] = "auto"
    images: bool | Literal["kitty", "iterm2", "auto"] = "auto"
    true_color: bool | Literal["auto"] = "auto"


class ImageSettings(Record, frozen=True):
    auto_resize: bool = True
    block_images: bool = False


class MarkdownSettings(Record, frozen=True):
    code_block_indent: str = "  "
    mermaid: Literal["off", "final", "streaming"] = "streaming"
    show_link_urls: bool = False


class WarningSettings(Record, frozen=True):
    anthropic_extra_usage: bool = True


class NoticeSettings(Record, frozen=True):
    cache_misses: bool = False
    cache_warming: bool = False
    compaction_costs: bool = False
    reasoning_drops: bool = False


class CodemodeSettings(Record, frozen=True):
    mode: Literal["on", "only"] = "on"
    inline_budget: Count = 0


class PackageEntry(Record, frozen=True):
    """A package and, for each kind of resource, a filter: None takes all, an empty list none."""

    source: str
    autoload: bool = True
    extensions: list[str] | None = None
    skills: list[str] | None = None
    prompts: list[str] | None = None
    themes: list[str] | None = None


class TerminalSection(Record, frozen=True):
    notify_after_seconds: float | None = 20


# The keys under "pith" that belong to no extension. The lists hold what Pi could not load from its own.
OWN_SECTIONS: dict[str, Callable[[], Any]] = {
    "packages": lambda: list[str | PackageEntry],
    "extensions": lambda: list[str],
    "terminal": lambda: TerminalSection,
}


class Settings(Record, frozen=True):
    default_provider: str | None = None
    default_model: str | None = None
    default_thinking_level: ThinkingLevel = "medium"
    model_thinking_levels: dict[str, ThinkingLevel] = {}
    thinking_budgets: dict[str, int] = {}
    enabled_models: list[str] = []
    default_tools: list[str] | None = None
    steering_mode: QueueMode = "one-at-a-time"
    follow_up_mode: QueueMode = "one-at-a-time"
    default_project_trust: Literal["ask", "always", "never"] = "ask"
    codemode: CodemodeSettings = CodemodeSettings()
    images: ImageSettings = ImageSettings()

    session_dir: str | None = None
    session_share_destination: Literal["auto", "gist", "radius"] = "auto"
    compaction: CompactionSettings = CompactionSettings()
    branch_summary: BranchSummarySettings = BranchSummarySettings()

    theme: str | None = None
    hide_thinking_block: bool = False
    quiet_startup: bool | Literal["header"] = False
    external_editor: str | None = None
    double_escape_action: Literal["tree", "fork", "none"] = "tree"
    tree_filter_mode: Literal["default", "no-tools", "user-only", "labeled-only", "all"] = "default"
    editor_padding_x: int = 0
    output_pad: Literal[0, 1] = 1
    autocomplete_max_visible: int = 5
    show_hardware_cursor: bool = False
    tui_mode: Literal["regular", "fullscreen"] = "regular"
    fullscreen_exit_output: Literal["transcript", "resume-hint"] = "transcript"
    fullscreen_scrollbar: Literal["auto", "always", "hidden"] = "auto"
    fullscreen_copy_on_select: bool = True
    fullscreen_wheel_scroll_lines: int | Literal["auto"] = "auto"
    terminal: TerminalSettings = TerminalSettings()
    markdown: MarkdownSettings = MarkdownSettings()
    notices: NoticeSettings = NoticeSettings()
    warnings: WarningSettings = WarningSettings()

    transport: Literal["auto", "sse", "websocket", "websocket-cached"] = "auto"
    http_proxy: str | None = None
    http_idle_timeout_ms: Count | Literal["disabled"] = 300000
    websocket_connect_timeout_ms: Count | Literal["disabled"] = 15000
    cache_warming: Literal["off", "streaming", "idle"] = "idle"
    retry: RetrySettings = RetrySettings()

    shell_path: str | None = None
    shell_command_prefix: str | None = None
    npm_command: list[str] = []
    self_update_command: list[str] = []

    # Relative to the file that lists them, so `Config.resources` reads these layer by layer.
    packages: list[str | PackageEntry] = []
    extensions: list[str] = []
    skills: list[str] = []
    prompts: list[str] = []
    themes: list[str] = []
    enable_skill_commands: bool = True

    # Pi's own bookkeeping.
    collapse_changelog: bool = False
    last_changelog_version: str | None = None
    extension_changelog_versions: dict[str, str] = {}
    radius_intro_shown: bool = False
    enable_analytics: bool = False
    tracking_id: str | None = None
    device_id: str | None = None

    pith: dict[str, Any] = {}

    @property
    def idle_timeout(self) -> float | None:
        """`httpIdleTimeoutMs` in seconds, or None where it is switched off."""
        return None if self.http_idle_timeout_ms in (0, "disabled") else int(self.http_idle_timeout_ms) / 1000


def modernize(raw: dict[str, Any]) -> dict[str, Any]:
    """Move the spellings that Pi still accepts to today's, and round its numbers, which are all counts."""
    raw = {key: value if key == "pith" else _rounded(value) for key, value in raw.items()}
    raw.pop("$schema", None)
    if "queueMode" in raw:
        raw.setdefault("steeringMode", raw.pop("queueMode"))
    if "websockets" in raw:
        raw.setdefault("transport", "websocket" if raw.pop("websockets") else "sse")
    if "showCacheMissNotices" in raw:
        shown = raw.pop("showCacheMissNotices")
        raw.setdefault("notices", dict.fromkeys(NoticeSettings.__struct_encode_fields__, shown))
    if isinstance(skills := raw.get("skills"), dict):
        raw["skills"] = skills.get("customDirectories", [])
        if "enableSkillCommands" in skills:
            raw.setdefault("enableSkillCommands", skills["enableSkillCommands"])
    if isinstance(retry := raw.get("retry"), dict) and "maxDelayMs" in retry:
        delay = retry.pop("maxDelayMs")
        if isinstance(retry.setdefault("provider", {}), dict):
            retry["provider"].setdefault("maxRetryDelayMs", delay)
    return raw


def _rounded(value: Any, depth: int = 3) -> Any:
    if isinstance(value, dict) and depth:
        return {key: _rounded(item, depth - 1) for key, item in value.items()}
    return round(value) if isinstance(value, float) else value
