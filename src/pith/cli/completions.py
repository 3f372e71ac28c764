"""Shell completion scripts, made from the table of options."""

from collections.abc import Iterator
from shlex import quote
from typing import Any

from pith.cli.arguments import OPTIONS, SUBCOMMANDS, UsageError


def _options() -> Iterator[tuple[list[str], dict[str, Any]]]:
    return ((names.split(), fields) for group in OPTIONS.values() for names, fields in group.items())


def _bash() -> str:
    cases = "".join(
        f"    {'|'.join(names)}) words={quote(' '.join(fields['choices']))} ;;\n"
        for names, fields in _options()
        if "choices" in fields
    )
    flags = " ".join(names[-1] for names, _ in _options())
    return f"""_pith() {{
  local typed=${{COMP_WORDS[COMP_CWORD]}} words=
  case $typed in
    -*) words={quote(flags)} ;;
    *) [ "$COMP_CWORD" -gt 1 ] || words={quote(" ".join(SUBCOMMANDS))} ;;
  esac
  case ${{COMP_WORDS[COMP_CWORD-1]}} in
{cases}  esac
  COMPREPLY=($(compgen -W "$words" -- "$typed"))
}}
complete -o default -F _pith pith"""


def _zsh() -> str:
    return "autoload -U +X bashcompinit && bashcompinit\n" + _bash()


def _fish() -> str:
    lines = [
        f"-n __fish_use_subcommand -a {name} -d {quote(purpose)}" for name, purpose in SUBCOMMANDS.items()
    ]
    for names, fields in _options():
        value = (
            f"-xa {quote(' '.join(fields['choices']))}"
            if "choices" in fields
            else "-r" * ("metavar" in fields)
        )
        lines.append(f"-l {names[-1][2:]} {value} -d {quote(fields['help'])}")
    return "\n".join(f"complete -c pith {line}" for line in lines)


def script(argv: list[str]) -> str:
    shells = {"bash": _bash, "zsh": _zsh, "fish": _fish}
    if len(argv) != 1 or argv[0] not in shells:
        raise UsageError("usage: pith completions bash|zsh|fish")
    return shells[argv[0]]()
