"""The one public face for extensions. The submodules add the lower layers' own names."""

from msgspec.structs import replace

from pith.agent.agent import Agent
from pith.agent.command import Command, Pick, Prompt
from pith.agent.extension import Extension, Proceed
from pith.agent.extensions import DROPPED, Source
from pith.agent.namespace import Namespace
from pith.agent.operations import (
    Compact,
    Disposition,
    Effect,
    Input,
    ModelRequest,
    Navigate,
    Run,
    ToolCall,
    Turn,
)
from pith.agent.runner import Outcome
from pith.agent.tool import Exposure, Tool, error_result, function_tool
from pith.agent.toolbox import Toolbox
from pith.agent.ui import UI, Action, Choice, Choices, Menu, printable
from pith.types.errors import (
    Cancelled,
    Denied,
    PithError,
    ProviderError,
    ToolError,
    closest,
    did_you_mean,
    explain,
)
from pith.types.events import (
    AgentEnd,
    AgentSettled,
    AgentStart,
    AutoRetryEnd,
    AutoRetryStart,
    BashExecutionUpdate,
    CommandResult,
    CompactionEnd,
    CompactionReason,
    CompactionResult,
    CompactionStart,
    EntryAppended,
    Event,
    ExtensionError,
    LocalEvent,
    MessageEnd,
    MessageStart,
    MessageUpdate,
    ModelChanged,
    QueueUpdate,
    SessionInfoChanged,
    SessionStart,
    Shutdown,
    StartReason,
    SummarizationRetryAttemptStart,
    SummarizationRetryFinished,
    SummarizationRetryScheduled,
    ThinkingLevelChanged,
    ToolExecutionEnd,
    ToolExecutionStart,
    ToolExecutionUpdate,
    TurnEnd,
    TurnStart,
)
from pith.types.json import ANY, Record, decode, encode
from pith.types.messages import (
    THINKING_LEVELS,
    AssistantMessage,
    BashExecutionMessage,
    Block,
    BranchSummaryMessage,
    CompactionSummaryMessage,
    Content,
    CustomMessage,
    Image,
    Message,
    StopReason,
    SystemMessage,
    Text,
    Thinking,
    ThinkingLevel,
    ToolName,
    ToolResult,
    ToolResultMessage,
    ToolSpec,
    ToolUse,
    UserMessage,
    now_ms,
    text_of,
)
from pith.types.prompt import PromptState
from pith.types.stream import (
    StreamEvent,
    TextDelta,
    TextEnd,
    TextStart,
    ThinkingDelta,
    ThinkingEnd,
    ThinkingStart,
    ToolUseDelta,
    ToolUseEnd,
    ToolUseStart,
)
from pith.types.usage import Cost, Usage
from pith.types.version import VERSION
