import os
import random
import shlex
import subprocess

import pytest

from pith.api import PithError, ToolCall
from pith.bundled.permissions.judge import Judge
from pith.bundled.permissions.rules import Rule


@pytest.fixture
def verdict(tmp_path):
    def decide(name, *, allow=(), ask=(), deny=(), review=False, **arguments):
        lists = {"allow": allow, "ask": ask, "deny": deny}
        rules = [Rule(text, kind) for kind, texts in lists.items() for text in texts]
        judge = Judge(rules, str(tmp_path), lambda path: os.path.normpath(tmp_path / path), review=review)
        found = judge.objections(
            ToolCall("1", name, arguments, "read" if name in ("read", "lsp") else "execute", print)
        )
        return max((objection.verdict for objection in found), default="allow")

    return decide


DENIED = r"""
rm
ls && rm -rf x
ls | xargs rm
ls | xargs -n 1 -I % rm %
echo $(rm x)
echo "a `rm x`"
cat <(rm x)
(cd a; { rm x; })
for f in *; do rm "$f"; done
f() { rm x; }
/bin/rm x
\rm x
"r"'m' x
A=1 rm x
> log rm x
env -u A B=1 nice -n 5 timeout -s KILL 3 rm x
sudo -u root -- rm x
command rm x
time rm x
bash -lc 'ls; sh -c "rm x"'
eval rm x
trap 'rm x' EXIT
find . -name x -exec rm {} \;
git -C a -c b=c push origin
git 2>/dev/null push
ls | git >log push
echo x > .env
echo x >> sub/../.env.local
cd secrets && echo x > key
echo x | tee .env
sed -i s/a/b/ .env
perl -pi -e s/a/b/ .env
cp template/.env .
dd if=x of=.env
cat < private.pem
cat private.pem
"""
ASKED = r"""
$PROGRAM x
r${X}m x
$'\x72m' x
{rm,x}
/bin/r? x
git $ACTION
echo push | xargs git
eval "$CODE"
echo rm x | sh
bash script.sh
source script.sh
echo `echo \`rm x\``
echo "${x:-`rm y`}"
echo x > $FILE
cd "$PLACE" && echo x > f
env -S 'rm x'
time { rm x; }
echo 'unclosed
"""
ALLOWED = r"""
echo rm x
echo 'a; rm x' "$HOME"
rmdir x
git commit -m "rm x && git push"
git add *.py
ls # rm x
command -v rm
ls > /dev/null 2>&1
echo x > notes.env
grep -rn 'a$' src | head -n 3
[ -f x ] && echo $((1 + 2))
find . -name '*.py' -exec wc -l {} +
sh -c 'ls'
"""
RULES = ["bash(rm *)", "Bash(git push:*)", "write(.env*)", "write(secrets/**)", "read(*.pem)"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        *((line, "deny") for line in DENIED.strip().split("\n")),
        *((line, "ask") for line in ASKED.strip().split("\n")),
        *((line, "allow") for line in ALLOWED.strip().split("\n")),
        ("cat <<EOF\n$(rm x)\nEOF", "deny"),
        ("cat <<EOF\n`rm x`\nEOF", "ask"),
        ("cat > f <<'EOF'\n$(rm x) `rm y`\nEOF", "allow"),
        ("git commit -m \"$(cat <<'EOF'\nUse `rm`\nEOF\n)\"", "allow"),
        ("ls \\\n  -l", "allow"),
        ("r\\\nm x", "ask"),
        ("echo a\n\\rm x", "ask"),
        ("echo " + "$(echo " * 2000 + "$(rm x)" + ")" * 2000, "deny"),
    ],
    ids=lambda value: value[:40],
)
def test_commands(verdict, command, expected):
    assert verdict("bash", command=command, deny=RULES) == expected


def test_whatever_bash_would_run_is_never_let_through(verdict, tmp_path):
    (tmp_path / "mark").write_text("#!/bin/sh\n: > ran\n")
    (tmp_path / "mark").chmod(0o755)
    names = ["mark", "./mark a", "m'ar'k", "\\mark", "ma\\\nrk", "A=1 mark", ">o mark", "$'mark'", "ma$X''rk"]
    forms = [
        *["true && {}", "true\n{}", "echo a | {}", "( {} )", "{{ {}; }}", "if true; then {}; fi", "! {}"],
        *["echo $({})", 'echo "$({})"', "echo `{}`", "echo ${{X:-$({})}}", "echo ${{PWD#$({})}}", "X=$({})"],
        *[
            "cat <<E\n$({})\nE\ntrue",
            "cat <<-E\n\t$({})\n\tE\ntrue",
            "cat <<< $({})",
            "cat <({})",
            "echo a#$({})",
        ],
        *[
            "case a in a) {};; esac",
            "[[ $({}) ]]",
            "echo $(( $({}) + 1 ))",
            "env {}",
            "time {}",
            "echo \\\\\n{}",
        ],
    ]
    chance, ran = random.Random(0), 0
    for _ in range(400):
        command = chance.choice(names)
        for _ in range(chance.randint(1, 3)):
            quoted = f"{chance.choice(['bash -c', 'eval'])} {shlex.quote(command)}"
            command = quoted if chance.random() < 0.1 else chance.choice(forms).format(command)
        env = {"PATH": f"{tmp_path}:/usr/bin:/bin"}
        subprocess.run(["bash", "-c", command], cwd=tmp_path, env=env, input=b"", capture_output=True)
        if (tmp_path / "ran").exists():
            (tmp_path / "ran").unlink()
            ran += 1
            assert verdict("bash", command=command, deny=["bash(mark *)"]) != "allow", command
    assert ran > 200


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git status | head -1", "allow"),
        ("git status 2>/dev/null", "allow"),
        ("git status; make", "ask"),
        ("git log $(make)", "ask"),
        ("git log > file", "ask"),
        ("./git status", "ask"),
        ("PATH=. git status", "ask"),
        ("PATH=.; git status", "ask"),
    ],
)
def test_under_review_every_part_must_be_allowed(verdict, command, expected):
    assert verdict("bash", command=command, allow=["bash(git *)", "bash(head *)"], review=True) == expected


def test_precedence(verdict):
    assert verdict("bash", command="ls a", allow=["bash(ls *)"], ask=["bash"]) == "allow"
    assert verdict("bash", command="git push", allow=["bash(git *)"], ask=["bash(git push *)"]) == "ask"
    assert verdict("bash", command="ls a", allow=["bash(ls *)"], deny=["bash"]) == "deny"
    assert verdict("bash", command="sh x.sh", allow=["bash(sh x.sh)"], deny=["bash(rm *)"]) == "allow"
    assert verdict("bash", command="$X", deny=["mcp__db__*"]) == "allow"
    assert verdict("mcp__db__drop", deny=["mcp__db__*"]) == "deny"
    assert verdict("read", path="a", review=True) == "allow"


def test_paths_are_resolved_first(verdict, tmp_path):
    (tmp_path / "innocent").symlink_to(".env")
    (tmp_path / "src").mkdir()
    (tmp_path / "src" / "out").symlink_to(tmp_path.parent)
    for path in (".env", "a/b/.env.local", "src/../.env", str(tmp_path / ".env"), "innocent", ".ENV"):
        assert verdict("edit", path=path, deny=["write(.env*)"]) == "deny", path
    assert verdict("ls", deny=["ls"]) == "deny"
    assert verdict("lsp", path="innocent", deny=["read(.env)"]) == "deny"
    assert verdict("mcp__files__put", path=".env", deny=["write(.env)"]) == "deny"
    assert verdict("write", path="env", deny=["write(.env*)"]) == "allow"
    assert verdict("grep", path="src/a", deny=[f"read({tmp_path}/src)"]) == "deny"
    for path, expected in [
        ("src/a/b", "allow"),
        ("src/../c", "ask"),
        ("src/out/c", "ask"),
        ("../a.md", "ask"),
    ]:
        assert verdict("write", path=path, allow=["write(src/*)", "write(*.md)"], review=True) == expected


@pytest.mark.parametrize("text", ["bash(rm *", "rm -rf", "", "bash()"])
def test_a_malformed_rule_is_an_error(text):
    with pytest.raises(PithError, match="is not a rule"):
        Rule(text, "deny")
