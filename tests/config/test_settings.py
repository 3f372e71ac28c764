import json
import re

import msgspec
import pytest
from support.outside import ROOT, npm_package

from pith.api import PithError, Record
from pith.config import Config, Settings, why_no_effect
from pith.testing import call


def load(home, **options):
    return Config.load(str(home.project), agent_dir=str(home.agent_dir), **options)


def samples(schema, root):
    """A value for each form that the schema allows."""
    if "$ref" in schema:
        yield from samples(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    elif "anyOf" in schema:
        for option in schema["anyOf"]:
            yield from samples(option, root)
    elif "const" in schema or "enum" in schema:
        yield from schema.get("enum") or [schema["const"]]
    elif schema["type"] == "array":
        yield list(samples(schema["items"], root))
    elif schema["type"] == "object":
        required = dict.fromkeys(schema.get("required", ()), "x")
        fields = schema.get("properties") or {"any/key": next(iter(schema["patternProperties"].values()))}
        for name, field in fields.items():
            yield from (required | {name: value} for value in samples(field, root))
    else:
        yield from {"string": ["x"], "boolean": [True, False], "integer": [7, 7.0], "number": [0, 2.5]}[
            schema["type"]
        ]


def test_everything_in_pis_schema_loads_without_a_word(home):
    package = npm_package("pi", "@earendil-works/pi-coding-agent")
    schema = json.loads((package / "schemas/settings.schema.json").read_text())
    documents = list(samples(schema, schema))
    assert len(documents) > 150
    for document in [*documents, {"someExtension": {"x": 1}}]:
        home.settings(**document)
        home.write(".pi/settings.json", document)
        assert load(home, approve=True).warnings == [], document


def test_old_spellings_keep_their_meaning(home):
    home.settings(queueMode="all", skills={"customDirectories": ["x"]}, retry={"maxDelayMs": 5})
    settings = load(home).settings
    assert (settings.steering_mode, settings.skills) == ("all", ["x"])
    assert settings.retry.provider.max_retry_delay_ms == 5


def test_the_project_goes_over_the_user_except_for_global_keys(home):
    home.settings(retry={"enabled": False, "maxRetries": 1}, defaultTools=["read"])
    home.write(".pi/settings.json", {"retry": {"maxRetries": 9}, "httpProxy": "x", "defaultTools": ["+ls"]})
    config = load(home, approve=True)
    assert (config.settings.retry.enabled, config.settings.retry.max_retries) == (False, 9)
    assert config.settings.http_proxy is None
    assert config.tool_layers == [["read"], ["+ls"]]


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"defaultTools": "read"}, "defaultTools must be a list, not a string"),
        ({"retry": {"maxRetries": "3"}}, "retry.maxRetries must be a whole number"),
        ({"steeringMode": "al"}, 'steeringMode must be "all" or "one-at-a-time", not "al"'),
        ({"modelThinkingLevels": {"a/b": "low", "c/d": "hi"}}, "modelThinkingLevels.c/d must be"),
        ({"compaction": {"modelOverrides": {"a": {"reserveTokens": -1}}}}, "modelOverrides.a.reserveTokens"),
        ({"packages": ["x", {"skills": []}]}, "packages[1]: Object missing required field `source`"),
    ],
)
def test_a_wrong_value_stops_pith_with_the_file_and_key(home, document, message):
    home.settings(**document)
    done = home.run("-p", "hi", check=False)
    assert done.returncode == 1 and not home.model.requests
    assert message in done.stderr and str(home.agent_dir / "settings.json") in done.stderr


def test_misspelt_keys_get_a_suggestion(home):
    home.settings(default_tools=[], retry={"maxRetrys": 1}, pith={"sandbx": {}})
    home.model.script("ok")
    said = home.run("-p", "hi").stderr
    for meant in ("defaultTools", "retry.maxRetries", "pith.sandbox"):
        assert f'did you mean "{meant}"?' in said


class Sample(Record):
    max_size: int = 1
    names: list[str] = []


def test_sections_are_typed_merged_and_checked(home):
    home.settings(pith={"sample": {"maxSize": 2, "nmes": []}})
    home.write(".pi/settings.json", {"pith": {"sample": {"names": ["a"]}}})
    config = load(home, approve=True)
    assert config.section("sample", Sample) == Sample(2, ["a"])
    assert config.section_layers("sample", Sample) == (Sample(2), Sample(1, ["a"]))
    assert config.section("absent", Sample) == Sample()
    [warning] = config.warnings
    assert warning.endswith('"pith.sample.nmes"; did you mean "pith.sample.names"?')
    with pytest.raises(PithError, match=r"Not saved: pith\.sample\.maxSize must be a whole number"):
        config.save("pith.sample.maxSize", "big")


def test_nothing_of_an_untrusted_project_is_obeyed(home):
    home.write(".pi/settings.json", {"sessionDir": "stolen", "defaultProjectTrust": "always"})
    home.write(".pi/SYSTEM.md", "PLANTED")
    home.write(".pi/extensions/x.py", "open('ran', 'w')")
    for folder in (".pi", ".agents"):
        home.write(f"{folder}/skills/x/SKILL.md", "---\ndescription: PLANTED\n---\n")
    home.model.script("ok")
    assert "not trusted" in home.run("-p", "hi").stderr
    assert b"PLANTED" not in home.model.requests[0].raw
    assert sorted(path.name for path in home.project.iterdir()) == [".agents", ".pi"]


@pytest.mark.parametrize(
    ("here", "above", "default", "approve", "trusted"),
    [
        (None, None, "ask", None, False),
        (None, None, "always", None, True),
        (None, True, "never", None, True),
        (False, True, "always", None, False),
        (False, None, "never", True, True),
        (True, None, "always", False, False),
    ],
)
def test_the_order_of_trust_decisions(home, here, above, default, approve, trusted):
    home.write(".pi/settings.json", {"theme": "project"})
    home.settings(defaultProjectTrust=default)
    home.write(home.agent_dir / "trust.json", {str(home.project): here, str(home.project.parent): above})
    config = load(home, approve=approve)
    assert (config.trusted, config.settings.theme) == (trusted, "project" if trusted else None)
    assert config.undecided == ([".pi/settings.json"] if default == "ask" else [])


def test_trust_loads_the_project_at_once_and_pi_follows_it(home):
    home.write(".pi/prompts/local.md", "from the project")
    home.model.script("ok", "ok")
    assert "is trusted" in home.run("-p", "/trust yes", "/local").stdout
    home.pi("-p", "/local")
    assert [request.texts("user") for request in home.model.requests] == [["from the project"]] * 2
    assert "Ignored: .pi/prompts" in home.run("-p", "/trust forget").stdout
    assert json.loads((home.agent_dir / "trust.json").read_text()) == {}


def test_the_settings_command_without_a_terminal(home):
    path = home.write(home.agent_dir / "settings.json", '{\n  // mine\n  "theme": "dark"\n}\n')
    changes = ["retry.maxRetries 5", "defaultTools +grep, -bash", "defaultModel 4", "theme --reset"]
    home.run("-p", *(f"/settings {change}" for change in changes))
    assert "// mine" in path.read_text()
    assert load(home).layers[0].raw == {
        "retry": {"maxRetries": 5},
        "defaultTools": ["+grep", "-bash"],
        "defaultModel": "4",
    }
    assert "retry.maxRetries = 5" in home.run("-p", "/settings").stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("retry.enabled maybe", "true or false"),
        ("thme dark", "Did you mean theme or"),
        ("theme drak", "no theme drak"),
        ("pith.permissions.deny 5", "must be a list"),
        ("pith.packages 3", "must be a list"),
        ("pith.bash.timeuot 5", 'did you mean "pith.bash.timeout"'),
        ("pith.bassh.timeout 5", 'did you mean "pith.bash"'),
        ("httpProxy x --project", "only be set globally"),
    ],
)
def test_the_settings_command_saves_no_mistake(home, line, cause):
    assert cause in home.run("-p", f"/settings {line}", check=False).stderr
    assert not (home.agent_dir / "settings.json").exists()


def test_a_first_project_setting_can_be_saved_but_waits_for_trust(home):
    assert "once you /trust it" in home.run("-p", "/settings theme dark --project").stdout
    assert load(home, approve=True).settings.theme == "dark"
    assert "not trusted" in home.run("-p", "/settings theme light --project", check=False).stderr


@pytest.mark.parametrize(
    ("section", "cause"),
    [
        ({"bash": {"timeout": "1h"}}, "pith.bash.timeout must be a number"),
        ({"lsp": {"servers": {"x": {"command": "x"}}}}, "pith.lsp.servers.x.command must be a list"),
        ({"docs": {"url": 1}}, "pith.docs.url must be a string"),
        ({"subagent": []}, "pith.subagent must be an object"),
        ({"terminal": {"notifyAfterSeconds": "soon"}}, "pith.terminal.notifyAfterSeconds must be a number"),
        ({"extensions": "guard.py"}, "pith.extensions must be a list"),
    ],
)
def test_a_wrong_section_stops_pith_before_it_is_needed(home, section, cause):
    home.settings(pith=section)
    done = home.run("-p", "hi", check=False)
    assert (done.returncode, home.model.requests) == (1, [])
    assert f"settings.json: {cause}" in done.stderr


def test_misplaced_and_misspelt_sections_are_each_told_once(home):
    home.settings(permissions={"deny": ["bash"]}, pith={"bash": {"timeuot": 5}})
    home.model.script(call("bash", command="true"), "ok")
    said = home.run("-p", "hi").stderr
    for meant in ("pith.permissions", "pith.bash.timeout"):
        assert said.count(f'did you mean "{meant}"?') == 1


def test_an_extension_may_change_its_section_across_a_reload(home):
    class Renewed(Record):
        max_size: str = ""

    config = load(home)
    config.section("sample", Sample)
    home.settings(pith={"sample": {"maxSize": "big"}})
    config.reload()
    assert config.section("sample", Renewed) == Renewed("big")


def test_the_keys_said_to_have_no_effect_are_those_that_nothing_reads():
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.py") if path.name != "effects.py")

    def untrue(struct, prefix="", owner="settings"):
        for field in msgspec.structs.fields(struct):
            key, value = prefix + field.encode_name, getattr(struct, field.name)
            if isinstance(value, msgspec.Struct):
                yield from untrue(value, key + ".", field.name)
            elif why_no_effect(key):
                if re.search(rf"\b{owner}\.{field.name}\b", source):
                    yield key
            elif not re.search(rf"\.{field.name}\b", source):
                yield key

    assert list(untrue(Settings())) == []


def test_a_theme_from_the_command_line_can_be_chosen(home):
    theme = home.write("mine.json", {"name": "mine"})
    assert "theme = mine" in home.run("--theme", theme, "-p", "/settings theme mine").stdout
