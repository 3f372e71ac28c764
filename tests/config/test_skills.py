import random

import pytest
import yaml
from support.home import json_lines

from pith.api.config import read_document
from pith.bundled.templates import fill, split_arguments


def skill(name, description="Does things", extra=""):
    return f"---\nname: {name}\ndescription: {description}\n{extra}---\nBody of {name}\n"


def ask(home, *arguments, text="hi", **options):
    home.model.script("ok")
    said = home.run(*arguments, "-p", text, **options).stderr
    request = home.model.requests[-1]
    return "\n".join(request.texts("system")), request.texts("user")[-1], said


def test_skills_come_from_every_place(home):
    (home.project / ".git").mkdir()
    places = {
        "user": home.agent_dir / "skills/group",
        "shared": home.path / ".agents/skills",
        "claude": home.path / ".claude/skills",
        "project": home.project / "sub/.pi/skills",
        "ancestor": home.project / ".agents/skills",
        "flag": home.path / "given",
        "outside": home.project.parent / ".agents/skills",
    }
    for name, folder in places.items():
        home.write(folder / name / "SKILL.md", skill(name))
    (places["user"] / "loop").symlink_to(places["user"])
    home.settings(skills=["~/.claude/skills"])
    system, _, said = ask(home, "-a", "--skill", places["flag"], cwd=home.project / "sub")
    assert {name for name in places if f"- {name} (" in system} == places.keys() - {"outside"}
    assert "Body of" not in system and said == ""
    system, _, _ = ask(home, "--no-skills", "--skill", places["flag"])
    assert system.count("SKILL.md") == 1


@pytest.mark.parametrize("listed", [True, False])
def test_a_skill_command_sends_the_body_and_the_request(home, listed):
    home.settings(enableSkillCommands=listed)
    home.write(home.agent_dir / "skills/pdf/SKILL.md", skill("pdf", extra="disable-model-invocation: true\n"))
    assert ("/skill:pdf" in home.run("-p", "/help").stdout) == listed
    system, user, _ = ask(home, text='/skill:pdf read "a b.pdf"')
    assert "<skills>" not in system
    assert user.startswith('<skill name="pdf"') and user.endswith('Body of pdf\n</skill>\n\nread "a b.pdf"')


@pytest.mark.parametrize("mode", ["text", "json"])
def test_skills_that_cannot_load_are_reported(home, mode):
    folder = home.agent_dir / "skills"
    broken = {
        "bare": "No front matter",
        "open": "---\nname: open\n",
        "binary": b"\x80\x81",
        "twin": skill("a") + "!",
    }
    for name, content in {"a": skill("a"), **broken}.items():
        home.write(folder / name / "SKILL.md", content)
    home.write(folder / "README.md", "About these skills")
    system, _, said = ask(home, "--mode", mode)
    assert system.count("SKILL.md") == 1 and "README" not in said
    assert all(f"Skill not loaded: {folder / name}/SKILL.md" in said for name in broken)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Use when: fixing #12, café", "Use when: fixing #12, café"),
        ('"Fast" mode: on', '"Fast" mode: on'),
        ("'it''s' # why", "it's"),
        (">-\n  one: 1\n  two", "one: 1 two"),
        ("one\ntwo", "one two"),
        ("[file] *all*", "[file] *all*"),
    ],
)
def test_front_matter_as_people_type_it(tmp_path, encoding, newline, typed, meant):
    path = tmp_path / "SKILL.md"
    path.write_bytes(skill("x", typed, "tools:\n- read\n- ls\n").replace("\n", newline).encode(encoding))
    document = read_document(str(path))
    assert (document.text("description"), document.body) == (meant, "Body of x")
    assert document.names("tools") == ["read", "ls"]


def test_front_matter_agrees_with_yaml(tmp_path):
    chance, path = random.Random(6), tmp_path / "SKILL.md"
    words = ["Use", "when:", "it's", '"x"', "#", "é", "-", "a\\b", "\n", "[1]", "%", "long-word-that-wraps"]
    for _ in range(400):
        text = " ".join(chance.choices(words, k=chance.randint(1, 15)))
        style = chance.choice([None, "'", '"', "|", ">"])
        front = yaml.dump({"description": text, "name": "x"}, default_style=style, width=30)
        path.write_text(f"---\n{front}---\n")
        assert read_document(str(path)).text("description").split() == text.split(), front


TEMPLATE = "1=$1 2=${2:-two} 9=$9 all=$@ same=$ARGUMENTS or=${@:-none} rest=${@:2} one=${@:2:1} $HOME"


@pytest.mark.parametrize(
    "line",
    ["", "a b c", "\"a b\" 'c d' e", "doesn't \"open", r'"the \"fast\" path" a\b', "$2 $@", '"" x', '"a"b c'],
)
def test_templates_expand_as_in_pi(home, line):
    home.write(home.agent_dir / "prompts/t.md", TEMPLATE)
    home.model.script("ok")
    home.pi("-p", f"/t {line}")
    assert [fill(TEMPLATE, split_arguments(line))] == home.model.requests[0].texts("user")


def test_templates_are_commands(home):
    home.write(home.agent_dir / "prompts/review.md", "---\nargument-hint: [focus]\n---\nReview ${1:-all}.")
    home.write(home.agent_dir / "prompts/plain.md", "Be brief.")
    home.write(home.agent_dir / "prompts/nested/deep.md", "no")
    listing = home.run("-p", "/help").stdout
    assert "/review [focus]" in listing and "/deep" not in listing
    assert ask(home, text="/review speed")[1] == "Review speed."
    assert ask(home, text="/plain about it")[1] == "Be brief.\n\nabout it"
    assert "Unknown command" in home.run("-np", "-p", "/review", check=False).stderr


def test_filters_select_what_pi_selects(home):
    for name in ("a", "b", "old-c", "old-d"):
        home.write(home.agent_dir / f"skills/{name}/SKILL.md", skill(name))
        home.write(home.path / f"pack/res/{name}.md", name)
        home.write(home.path / f"pack/deep/er/{name}/SKILL.md", skill(f"p-{name}"))
    manifest = {"prompts": ["./res/*.md", "!res/b.md"], "skills": ["./deep"]}
    home.write(home.path / "pack/package.json", {"pi": manifest})
    entry = {"source": "~/pack", "prompts": ["!old-*", "+res/old-d.md"], "skills": ["deep/**/old-*"]}
    home.settings(skills=["!old-*", "+skills/old-d", "-skills/b/SKILL.md"], packages=[entry])
    delta = {"source": "~/pack", "autoload": False, "skills": ["+deep/er/a", "-deep/er/old-c"]}
    home.write(".pi/settings.json", {"packages": [delta]})

    def commands(run):
        lines = json_lines(run("-a", "--mode", "rpc", stdin='{"type":"get_commands"}\n').stdout)
        [reply] = [line for line in lines if line["type"] == "response"]
        return {
            c["name"]: c["sourceInfo"]["path"]
            for c in reply["data"]["commands"]
            if c["source"] in ("skill", "prompt")
        }

    ours = commands(home.run)
    assert ours.keys() == {"a", "old-d", "skill:a", "skill:old-d", "skill:p-a", "skill:p-old-d"}
    assert ours == commands(home.pi)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Résumés for the café – “short” ones"),
        ("shift_jis", "日本語の文書を読んで、要約を書きます"),
    ],
)
def test_skills_and_templates_in_a_legacy_encoding(home, encoding, text):
    home.write(home.agent_dir / "skills/x/SKILL.md", skill("x", text).encode(encoding))
    home.write(home.agent_dir / "prompts/t.md", text.encode(encoding))
    home.model.script("ok")
    assert home.run("-p", "/t").stderr == ""
    [request] = home.model.requests
    assert text in request.texts("system")[0] and request.texts("user") == [text]


@pytest.mark.parametrize(
    ("front", "meant"),
    [
        ("  name: x\n  description: indented\n", "indented"),
        ("description: see\nhttps://example.com/x\nname: x\n", "see https://example.com/x"),
    ],
)
def test_front_matter_with_odd_margins(tmp_path, front, meant):
    path = tmp_path / "SKILL.md"
    path.write_text(f"---\n{front}---\n")
    document = read_document(str(path))
    assert (document.text("name"), document.text("description")) == ("x", meant)


def test_a_link_to_a_skill_that_has_moved_is_reported(home):
    (home.agent_dir / "skills").mkdir()
    (home.agent_dir / "skills/pdf").symlink_to(home.path / "moved")
    assert "skills/pdf" in home.run("-p", "/help").stderr
