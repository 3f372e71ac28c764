"""Choosing what a command line asks for, running it, and turning its end into an exit status."""

import os
import sys
from importlib import import_module

from pith.cli import arguments
from pith.types.errors import Cancelled, PithError, explain
from pith.types.version import VERSION

_MODES = {"json": "print", "rpc": "rpc", "acp": "acp"}


def dispatch(argv: list[str]) -> int:
    try:
        return _run(argv)
    except Cancelled:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return 141
    except Exception as error:
        if os.environ.get("PITH_DEBUG"):
            raise
        from pith.agent.ui import UI

        expected = isinstance(error, PithError | OSError)
        advice = "" if expected else "\nThis is a bug in pith. PITH_DEBUG=1 shows where it is."
        UI().notify(explain(error) + advice, "error")
        return 2 if isinstance(error, arguments.UsageError) else 1


def _run(argv: list[str]) -> int:
    subcommand = _subcommand(argv)
    parsed = flags, words, _ = arguments.parse(subcommand[1] if subcommand else argv)
    if flags.get("version"):
        print(VERSION)
        return 0
    # Children of ours, another pith among them, follow these too.
    if flags.get("offline"):
        os.environ["PI_OFFLINE"] = "1"
    if flags.get("agent_dir"):
        os.environ["PI_CODING_AGENT_DIR"] = flags["agent_dir"]
    if subcommand:
        return _run_subcommand(subcommand[0], subcommand[2], flags)
    if flags.get("export"):
        return _run_subcommand("export", [flags["export"], *words], flags)
    if flags.get("list_models") is not None:
        return _run_subcommand("list-models", flags["list_models"].split() + words, flags)
    if flags.get("help"):
        return _run_subcommand("help", [], flags)
    return _run_mode(argv, parsed)


def _subcommand(argv: list[str]) -> tuple[str, list[str], list[str]] | None:
    """Its name, the general options from before or after it, and its own arguments."""
    general: list[str] = []
    own: list[str] = []
    words = iter(argv)
    for word in words:
        if word == "--":
            own += [word, *words]
        elif word == "--agent-dir":
            general += [word, next(words, "")]
        elif word.partition("=")[0] in ("--agent-dir", "--offline", "-a", "--approve", "-na", "--no-approve"):
            general.append(word)
        else:
            own.append(word)
    return (own[0], general, own[1:]) if own and own[0] in arguments.SUBCOMMANDS else None


def _run_subcommand(name: str, argv: list[str], flags: dict[str, object]) -> int:
    from pith.cli import signals, subcommands

    return signals.run(subcommands.run(name, argv, flags))


def _run_mode(argv: list[str], parsed: arguments.Parsed) -> int:
    from pith.cli import signals
    from pith.cli.first_prompt import read_stdin
    from pith.cli.launch import CommandLineLaunch

    flags, words, _ = parsed
    interactive = os.isatty(0) and os.isatty(1) and not flags.get("print")
    mode = _MODES.get(flags.get("mode", ""), "terminal" if interactive else "print")
    if mode == "acp" and words[:1] == ["auth"]:  # An editor appends its sign-in to the configured command.
        return _run_subcommand("auth", words[1:], flags)
    if mode in ("rpc", "acp") and words:
        raise arguments.UsageError(f"--mode {mode} takes its prompts on standard input, not as arguments")
    if mode != "terminal" and flags.get("resume"):
        raise arguments.UsageError(
            "--resume opens a picker, which needs the terminal: use --continue or --session"
        )
    piped = read_stdin() if mode == "print" and sys.stdin and not os.isatty(0) else b""
    launch = CommandLineLaunch(argv, parsed, piped)
    return signals.run(import_module(f"pith.modes.{mode}").run(launch))
