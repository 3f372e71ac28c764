from typing import Annotated, Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pith.api import UI, Command, Extension, Pick, PithError, Prompt


def deploy(target: Literal["staging", "live"], note: str = "", *, retries: int = 0, force: bool = False):
    """Deploy it"""
    return [target, note, retries, force]


@pytest.mark.parametrize(
    ("line", "arguments"),
    [
        ("live", {"target": "live"}),
        ("live it's  a fix ", {"target": "live", "note": "it's  a fix"}),
        ('live "a b"', {"target": "live", "note": "a b"}),
        ("--force live --retries 3 now", {"target": "live", "note": "now", "retries": "3", "force": True}),
    ],
)
def test_the_signature_gives_the_syntax(line, arguments):
    assert Command(deploy).parse(line) == arguments


@settings(derandomize=True, max_examples=200)
@given(st.text(alphabet="ab '\"-\n").map(lambda text: text.replace("-", " --force ")))
def test_any_line_parses_to_known_parameters(line):
    assert Command(deploy).parse(line).keys() <= {"target", "note", "force"}


async def test_misuse_names_the_cause_and_shows_the_usage(model, tmp_path):
    ext = Extension()
    ext.command(deploy)
    async with model.start(cwd=tmp_path, extensions=[ext]) as agent:
        assert await agent.commands.run("deploy", "live --retries 2") == ["live", "", 2, False]
        for line, cause in [
            ("", "target is missing"),
            ("moon", "staging, live"),
            ("live --retries x", "retries"),
        ]:
            with pytest.raises(PithError, match=f"{cause}.*Usage: /deploy <target> \\[note\\]"):
                await agent.commands.run("deploy", line)


async def test_a_missing_argument_is_picked(model, tmp_path):
    class Picker(UI):
        can_ask = True

        async def select(self, title, choices, **options):
            return choices[-1].value

    ext = Extension()

    @ext.command
    def review(branch: Annotated[str, Pick("Branch", lambda agent: ["main", "fix"])]):
        return Prompt(f"Review {branch}")

    model.script("done")
    async with model.start(cwd=tmp_path, extensions=[ext], ui=Picker()) as agent:
        await agent.prompt("/review")
    assert model.requests[0].texts("user") == ["Review fix"]


def test_a_mistyped_command_costs_no_request(home):
    done = home.run("-p", "/compcat", check=False)
    assert (done.returncode, home.model.requests) == (1, [])
    assert "Did you mean /compact" in done.stderr


@pytest.mark.parametrize("prompt", ["/usr/bin/env is broken", "/tmp is full", "/notes.txt: what is it?"])
def test_a_prompt_that_starts_with_a_path_goes_through(home, prompt):
    home.model.script("ok")
    home.run("-p", prompt)
    assert home.model.requests[0].texts("user") == [prompt]
