"""What a request needs to know: the model, its endpoint's quirks, the credentials and the options."""

from collections.abc import Mapping
from typing import Any, Literal

from msgspec import Struct, field

from pith.types.json import Record
from pith.types.messages import THINKING_LEVELS, ThinkingLevel

CacheRetention = Literal["none", "short", "long"]
ThinkingFormat = Literal[
    "openai",
    "openrouter",
    "deepseek",
    "ant-ling",
    "together",
    "baseten",
    "zai",
    "qwen",
    "chat-template",
    "qwen-chat-template",
    "string-thinking",
    "mistral",
]


class Compat(Record, frozen=True):
    """How an endpoint departs from its API, under the names of `compat` in models.json.

    The defaults suit an unknown server. `None` leaves the choice to the API or the model's id.
    """

    # Several APIs
    supports_developer_role: bool | None = None  # Responses: yes; chat completions: no
    supports_mid_convo_system_messages: bool = False  # else a change to the prompt goes as a user message
    supports_long_cache_retention: bool | None = None  # chat completions: no; the others: yes
    supports_temperature: bool | None = None
    prompt_cache_key_mode: Literal["auto", "enabled", "disabled"] = "auto"  # auto: Responses only
    send_session_affinity_headers: bool | None = None  # Responses: yes; the others: no
    session_affinity_format: Literal["openai", "openai-nosession", "openrouter"] | None = None
    key_header: str | None = None  # carries the bare key, in place of the API's usual header

    # openai-completions
    supports_store: bool = False
    supports_reasoning_effort: bool = True
    supports_usage_in_streaming: bool = True
    supports_finish_reason: bool = True
    max_tokens_field: Literal["max_completion_tokens", "max_tokens"] = "max_completion_tokens"
    requires_tool_result_name: bool = False
    requires_assistant_after_tool_result: bool = False
    requires_alternating_roles: bool = False  # the above, and user messages in a row go as one
    requires_non_null_assistant_content: bool = False
    requires_tools_with_tool_history: bool = False
    requires_thinking_as_text: bool = False
    requires_reasoning_content_on_assistant_messages: bool = False
    requires_short_tool_ids: bool = False  # nine letters and digits, as Mistral wants
    thinking_format: ThinkingFormat = "openai"
    chat_template_kwargs: dict[str, Any] = {}
    chat_template_args: dict[str, Any] = {}
    thinking_token_budget_field: str | None = None
    supports_thinking_token_budget: bool = False
    open_router_routing: dict[str, Any] | None = None
    vercel_gateway_routing: dict[str, Any] | None = None
    zai_tool_stream: bool = False
    cache_control_format: Literal["anthropic"] | None = None
    vllm_priority: int | float | None = None

    # openai-responses
    supports_max_output_tokens: bool = True
    supports_strict_mode: bool | None = None  # whether a tool may have the `strict` field
    supports_explicit_prompt_cache_mode: bool = False
    supports_additional_tools: bool = False

    # anthropic-messages and bedrock-converse-stream
    force_adaptive_thinking: bool | None = None
    allow_empty_signature: bool = False
    supports_eager_tool_input_streaming: bool = True
    supports_cache_control_on_tools: bool = True
    supports_mid_convo_effort: bool | None = None  # also: takes thinking binding controls
    supports_mid_convo_tool_changes: bool = False
    supports_reasoning_replay: bool = True

    # google-generative-ai
    thinking_config: Literal["level", "budget"] | None = None
    requires_tool_call_id: bool | None = None


class PriceTier(Record, frozen=True, omit_defaults=False):
    """Prices for the whole of a request whose input, cache included, is above a threshold."""

    input_tokens_above: int
    input: float = 0
    output: float = 0
    cache_read: float = 0
    cache_write: float = 0


class Prices(Record, frozen=True):
    """US dollars per million tokens."""

    input: float = field(default_factory=int)
    output: float = field(default_factory=int)
    cache_read: float = field(default_factory=int)
    cache_write: float = field(default_factory=int)
    tiers: list[PriceTier] = []


class ImageResize(Record, frozen=True):
    max_width: int | None = None
    max_height: int | None = None
    max_bytes: int | None = None
    jpeg_quality: int | None = None


class ImageLimits(Record, frozen=True):
    resize: ImageResize | None = None
    max_per_message: int | None = None
    max_per_request: int | None = None


class InputLimits(Record, frozen=True):
    max_request_bytes: int | None = None
    images: ImageLimits = ImageLimits()


class Model(Record, frozen=True, kw_only=True):
    """Its JSON is Pi's model object. It holds no secret: keys and headers are in `Auth`."""

    id: str
    name: str = field(default_factory=str)
    api: str
    provider: str
    base_url: str
    reasoning: bool = field(default_factory=bool)
    input: list[str] = field(default_factory=lambda: ["text"])
    cost: Prices = field(default_factory=Prices)
    context_window: int = field(default_factory=lambda: 128_000)
    max_tokens: int = field(default_factory=lambda: 16_384)
    thinking_level_map: dict[str, str | None] = {}
    input_limits: InputLimits = InputLimits()
    prompt_cache: dict[str, float] = {}
    sampling_params: dict[str, Any] = {}
    sampling_params_by_thinking_level: dict[str, dict[str, Any]] = {}
    compat: Compat = Compat()

    @property
    def key(self) -> str:
        return f"{self.provider}/{self.id}"

    @property
    def thinking_levels(self) -> list[ThinkingLevel]:
        """A null in the map hides a level; `xhigh` and `max` are offered only where it names them."""
        if not self.reasoning:
            return ["off"]
        names = {"xhigh": None, "max": None, **self.thinking_level_map}
        return [level for level in THINKING_LEVELS if names.get(level, level) is not None] or ["off"]

    def clamp_thinking(self, level: ThinkingLevel) -> ThinkingLevel:
        """The level itself if it is offered, else the next one up, else the highest."""
        offered = self.thinking_levels
        upward = THINKING_LEVELS[THINKING_LEVELS.index(level) :]
        return next((candidate for candidate in upward if candidate in offered), offered[-1])


class AwsCredentials(Struct, frozen=True):
    """What SigV4 signs a Bedrock request with."""

    region: str
    access_key: str
    secret_key: str
    session_token: str | None = None

    def __repr__(self) -> str:
        return f"AwsCredentials(region={self.region!r}, ...)"


class Auth(Struct, frozen=True):
    """One request's credentials, and the parts of its address that come with them."""

    api_key: str | None = None  # sent in the header that the API expects
    headers: dict[str, str] = {}  # these win over the API's own
    aws: AwsCredentials | None = None
    chatgpt: bool = False  # the key is a Sign in with ChatGPT token, which narrows the request
    base_url: str | None = None  # replaces the model's; may carry a query string
    model_id: str | None = None  # replaces the model's on the wire, as an Azure deployment does

    def __repr__(self) -> str:
        return "Auth(...)"


class Options(Struct, frozen=True):
    thinking: ThinkingLevel = "off"
    session_id: str | None = None  # routes requests to the same prompt cache
    max_tokens: int | None = None  # default: the model's limit
    thinking_budgets: Mapping[str, int] | None = None  # tokens by level
    temperature: float | None = None
    cache_retention: CacheRetention | None = None  # default: $PI_CACHE_RETENTION, else "short"
