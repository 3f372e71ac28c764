"""The servers that pith knows, and the settings that add to them."""

from typing import Annotated, Any

from msgspec import Meta

from pith.api import PithError, Record, replace


class Spec(Record, frozen=True):
    command: list[str] = []
    extensions: list[str] = []
    roots: list[str] = []  # files that mark a project's folder
    language: str = ""
    env: dict[str, str] = {}
    settings: dict[str, Any] = {}
    initialization_options: dict[str, Any] = {}
    needs_trust: bool | None = None  # it runs the project's code, whatever it is told
    enabled: bool = True
    install: str = ""


class Settings(Record, frozen=True):
    servers: dict[str, Spec] = {}
    wait: Annotated[float, Meta(gt=0)] = 15  # seconds for which an edit waits for its errors
    timeout: Annotated[float, Meta(gt=0)] = 60  # seconds after which a silent server is stopped


# By extension, where that is not itself the protocol's name for the language.
LANGUAGES = {
    extension: language
    for language, extensions in {
        "python": ".py .pyi",
        "typescript": ".ts .mts .cts",
        "typescriptreact": ".tsx",
        "javascript": ".js .mjs .cjs",
        "javascriptreact": ".jsx",
        "rust": ".rs",
        "cpp": ".h .cc .cxx .hh .hpp .hxx",
    }.items()
    for extension in extensions.split()
}

_PYTHON = ".py .pyi", "pyproject.toml pyrightconfig.json ty.toml setup.py setup.cfg"
_SCRIPT = ".ts .tsx .mts .cts .js .jsx .mjs .cjs", "tsconfig.json jsconfig.json package.json"
_C = ".c .h .cc .cpp .cxx .hh .hpp .hxx", "compile_commands.json compile_flags.txt .clangd"
_NO_DOWNLOADS = {"disableAutomaticTypeAcquisition": True}


def _spec(command: str, extensions: str, roots: str, install: str, **more: Any) -> Spec:
    return Spec(command.split(), extensions.split(), roots.split(), install=install, **more)


# For each language, the first that is installed and starts is used.
_KNOWN = {
    "basedpyright": _spec("basedpyright-langserver --stdio", *_PYTHON, "uv tool install basedpyright"),
    "pyright": _spec("pyright-langserver --stdio", *_PYTHON, "npm install -g pyright"),
    "ty": _spec("ty server", *_PYTHON, "uv tool install ty"),
    "typescript": _spec(
        "tsc --lsp --stdio",
        *_SCRIPT,
        "npm install -g typescript@7",
        settings={"typescript": _NO_DOWNLOADS, "js/ts": _NO_DOWNLOADS},
    ),
    "typescript-language-server": _spec(
        "typescript-language-server --stdio",
        *_SCRIPT,
        "npm install -g typescript-language-server typescript@5",
        # Its syntax server answers from one file alone while the project is still loading.
        initialization_options={
            "disableAutomaticTypingAcquisition": True,
            "tsserver": {"useSyntaxServer": "never"},
        },
    ),
    "gopls": _spec("gopls", ".go", "go.mod go.work", "go install golang.org/x/tools/gopls@latest"),
    "rust-analyzer": _spec(
        "rust-analyzer", ".rs", "Cargo.lock", "rustup component add rust-analyzer", needs_trust=True
    ),
    "clangd": _spec("clangd", *_C, "apt install clangd, or brew install llvm"),
}


def specs(settings: Settings) -> dict[str, Spec]:
    """Those named in the settings come first. One with a known name changes only the fields that it sets."""
    found = {}
    for name, own in settings.servers.items():
        given = {key: getattr(own, key) for key in own.__struct_fields__}
        changes = {key: value for key, value in given.items() if value or isinstance(value, bool)}
        found[name] = spec = replace(_KNOWN.get(name, own), **changes)
        if not (spec.command and spec.extensions):
            raise PithError(f"The setting pith.lsp.servers.{name} needs a command and extensions")
    found |= {name: spec for name, spec in _KNOWN.items() if name not in found}
    return {
        name: replace(spec, extensions=["." + extension.lstrip("*.") for extension in spec.extensions])
        for name, spec in found.items()
        if spec.enabled
    }
