import pytest
from support.outside import program

BASH = (
    "source ./script; COMP_WORDS=(pith {}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _pith; echo $COMPREPLY"
)


@pytest.mark.parametrize(
    ("typed", "offer"), [("--sandb", "--sandbox"), ("--thinking xh", "xhigh"), ("doct", "doctor")]
)
@pytest.mark.parametrize(
    ("shell", "ask"), [("bash", BASH), ("fish", "source ./script; complete -C 'pith {}'")]
)
def test_the_shell_completes(home, shell, ask, typed, offer):
    home.write("script", home.run("completions", shell).stdout)
    assert home.run("-c", ask.format(typed), command=program(shell)).stdout.split()[0] == offer


def test_zsh_registers_the_completion(home):
    home.write("script", home.run("completions", "zsh").stdout)
    ask = "autoload -U compinit; compinit -u; source ./script; echo $_comps[pith]"
    assert "_pith" in home.run("-c", ask, command=program("zsh")).stdout
