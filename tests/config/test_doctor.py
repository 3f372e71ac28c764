import re


def test_doctor_shows_sources_and_costs(home):
    home.settings(tuiMode="fullscreen", retry={"provider": {"timeoutMs": 2}})
    home.write(home.agent_dir / "skills/pdf/SKILL.md", "---\ndescription: Reads PDFs\n---\n")
    home.write(home.agent_dir / "extensions/old.ts", "")
    report = home.run("doctor").stdout
    assert re.search(r"builtin:tools +[\d.]+ ms +[1-9]\d+ tokens +read", report)
    assert re.search(r"/skill:pdf +[1-9]\d* tokens +~/.pi/agent/skills/pdf/SKILL.md", report)
    assert re.search(r"old.ts +not runnable", report)
    assert "tuiMode" in report and "retry.provider.timeoutMs" in report
    assert report.endswith("No problems found.\n")


def test_doctor_gathers_what_is_broken(home):
    home.write(home.agent_dir / "extensions/bad.py", "\n1 / 0")
    home.write(home.agent_dir / "skills/x/SKILL.md", "no front matter")
    home.write(home.agent_dir / "themes/thin.json", {"name": "thin", "colors": {}})
    home.write(home.agent_dir / "keybindings.json", "{")
    home.settings(packages=["npm:gone"], defaultModle="x", skills=["~/.claud/skills"])
    done = home.run("doctor", check=False)
    problems = done.stdout.partition("\nProblems\n")[2]
    assert done.returncode == 1
    for part in ("bad.py:2", "x/SKILL.md", "thin.json", "keybindings.json", "npm:gone", "defaultModel"):
        assert part in problems
    assert "lists ~/.claud/skills, which does not exist" in problems


def test_doctor_runs_on_broken_settings(home):
    home.settings(retry={"enabled": "yes"})
    done = home.run("doctor", check=False)
    assert done.returncode == 1
    assert "retry.enabled must be true or false" in done.stdout.partition("\nProblems\n")[2]
