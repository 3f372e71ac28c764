import os
from contextlib import asynccontextmanager

import pytest
from support.session_files import Script, rows, said

import pith
from pith.api import UI, Cancelled, Denied, Extension, Navigate, PithError
from pith.session import Session, SessionBusy, SessionStore
from pith.testing import Failure


class Person(UI):
    """Each answer is a value, or a function of the question's choices and keys that gives one."""

    mode = "terminal"
    can_ask = True

    def __init__(self):
        self.answers, self.notes, self.editor = [], [], ""

    async def select(self, title, choices, *, actions=(), search=None, **_):
        answer = self.answers.pop(0)
        keys = {action.key.rpartition(".")[2]: action.run for action in actions} | {"type": search}
        return await answer(choices, keys) if callable(answer) else answer

    async def input(self, title, placeholder="", **_):
        return self.answers.pop(0)

    def notify(self, message, level="info"):
        self.notes.append(message)

    def set_editor_text(self, text):
        self.editor = text


@pytest.fixture
def person():
    return Person()


@pytest.fixture
def start(home, person):
    home.model.otherwise = lambda request: "re: " + request.texts("user")[-1]

    @asynccontextmanager
    async def start(*prompts, **options):
        async with pith.start(
            "scripted/model", cwd=home.project, agent_dir=home.agent_dir, ui=person, **options
        ) as agent:
            for prompt in prompts:
                await agent.prompt(prompt)
            yield agent

    return start


def talk(agent):
    return [text for text in said(agent.session) if text]


def stored(home, id, *texts, cwd=None):
    script = Script(cwd or home.project, id)
    script.chat(*texts)
    return script.save(
        f"{SessionStore(str(home.agent_dir)).directory(str(cwd or home.project))}/t_{id}.jsonl"
    )


def row(label):
    async def choose(choices, keys):
        return next(choice.value for choice in choices if label in choice.label)

    return choose


def test_name_and_session_in_print_mode(home):
    home.model.script("hello")
    home.run("-p", "hi", "/name  Big   plans")
    assert home.run("-c", "-p", "/name").stdout == "Session name: Big plans\n"
    report = home.run("-c", "-p", "/session").stdout
    assert str(home.session_files()[0]) in report
    assert "1 from you, 1 from the model" in report


def test_without_a_picker_the_commands_say_what_to_type(home):
    stored(home, "first", "about cats", "yes")
    stored(home, "second", "about dogs", "no")
    error = home.run("-p", "/resume", check=False).stderr
    assert "first  about cats" in error and "second  about dogs" in error
    assert "Usage: /fork" in home.run("-p", "/fork", check=False).stderr
    assert "No session has" in home.run("-p", "/resume ferrets", check=False).stderr
    assert home.run("-p", "/resume cats", "/tree").stdout.splitlines()[1:] == [
        "  e1 • you: about cats",
        "> e2 • model: yes",
    ]


async def test_session_has_the_fields_of_pis_stats(start):
    async with start("one") as agent:
        stats = await agent.commands.call("session")
        assert (stats.user_messages, stats.assistant_messages) == (1, 1)
        assert stats.tokens.total == stats.context_usage.tokens > 0
        agent.session.add_compaction("so far", None, 1)
        assert (await agent.commands.call("session")).context_usage.tokens is None


async def test_new_then_resume(start):
    async with start("one") as agent:
        first = agent.session.path
        await agent.commands.call("new", parent_session=first)
        await agent.prompt("two")
        assert (talk(agent), agent.session.header.parent_session) == (["two", "re: two"], first)
        await agent.commands.call("resume", session=first)
        assert talk(agent) == ["one", "re: one"]
        assert "Already" in str(await agent.commands.call("resume", session=first))
        with pytest.raises(PithError, match="no session at"):
            await agent.commands.call("resume", session="typo.jsonl")


async def test_what_comes_from_an_unsaved_session_is_unsaved(home, start):
    async with start("one", "/clone", "two", "/new", "three", in_memory=True) as agent:
        assert talk(agent) == ["three", "re: three"]
    assert home.session_files() == []


async def test_fork_and_clone(start, person):
    async with start("one", "two") as agent:
        original = agent.session.path
        await agent.prompt("/clone")
        assert rows(agent.session.path)[1:] == rows(original)[1:]
        assert agent.session.path != original
        person.answers = [row("two")]
        assert (await agent.commands.run("fork")).text == person.editor == "two"
        assert talk(agent) == ["one", "re: one"]
        with pytest.raises(PithError, match="not one of this session's prompts"):
            await agent.commands.call("fork", entry_id=agent.session.leaf_id)


async def test_an_extension_can_refuse_a_move(home, start):
    guard = Extension()

    @guard.around(Navigate)
    async def refuse(agent, move, proceed):
        raise Denied(move.kind)

    other = stored(home, "other", "a", "b")
    async with start("one", extensions=[guard]) as agent:
        for line in ("/new", "/clone", "/resume other", f"/tree {agent.session.branch_ids()[0]}"):
            with pytest.raises(Denied):
                await agent.prompt(line)
        assert (talk(agent), len(home.session_files())) == (["one", "re: one"], 2)
        Session.open(other).close()


async def test_the_picker_searches_renames_deletes_and_reaches_other_folders(home, start, person, tmp_path):
    cats, dogs = stored(home, "cats", "first", "about cats"), stored(home, "dogs", "second", "about dogs")
    far = stored(home, "far", "far away", "about dogs", cwd=tmp_path)

    async def browse(choices, keys):
        assert {choice.value for choice in choices} == {cats, dogs}
        person.answers = ["Felines", "No", "Yes"]
        assert "Felines" in [choice.label for choice in await keys["rename"](cats)]
        assert [choice.value for choice in await keys["type"]("dogs about")] == [dogs]
        assert await keys["delete"](dogs) is None
        assert await keys["delete"](dogs) == []
        [found] = await keys["tab"]("")
        return found.value

    async with start() as agent:
        person.answers = [browse]
        await agent.prompt("/resume")
        assert (agent.session.path, agent.workspace.cwd) == (far, str(tmp_path))
    assert (rows(cats)[-1]["name"], os.path.exists(dogs)) == ("Felines", False)


async def test_a_session_in_use_elsewhere_is_not_deleted_and_can_be_copied(home, start, person):
    path = stored(home, "busy", "a", "b")

    async def browse(choices, keys):
        person.answers = ["Yes", "Yes"]
        with pytest.raises(SessionBusy):
            await keys["delete"](path)
        return path

    with Session.open(path):
        async with start() as agent:
            person.answers = [browse]
            await agent.prompt("/resume")
            assert (talk(agent), agent.session.header.parent_session) == (["a", "b"], path)
    assert os.path.exists(path)


@pytest.mark.parametrize("answer", ["continue", "fork", None])
async def test_a_session_whose_folder_is_gone(home, start, person, answer):
    path = stored(home, "moved", "a", "b", cwd="/no/such/folder")
    async with start() as agent:
        person.answers = [answer]
        if answer is None:
            with pytest.raises(Cancelled):
                await agent.commands.run("resume", "moved")
            Session.open(path).close()
        else:
            await agent.prompt("/resume moved")
            assert (talk(agent), agent.workspace.cwd) == (["a", "b"], str(home.project))
            assert (agent.session.path == path) == (answer == "continue")
    assert rows(path)[0]["cwd"] == "/no/such/folder"


async def test_import_keeps_the_id_and_leaves_the_original(home, start):
    script = Script(home.project, "../../odd id")
    script.chat("a", "b")
    source = script.save(home.project / "sent to me.jsonl")
    async with start("/import sent to me.jsonl", "c") as agent:
        assert (agent.session.id, talk(agent)) == ("../../odd id", ["a", "b", "c", "re: c"])
        assert [str(path) for path in home.session_files()] == [agent.session.path]
        with pytest.raises(PithError, match="No such file"):
            await agent.prompt("/import absent.jsonl")
    assert rows(source) == script.rows


async def test_tree_moves_labels_and_filters(start, person):
    async def browse(choices, keys):
        assert [choice.label for choice in choices] == [
            "• you: one",
            "• model: re: one",
            "├─   you: two",
            "│    model: re: two",
            "└─ • you: other",
            "   • model: re: other",
        ]
        assert choices[-1].current
        assert len(await keys["userOnly"]("")) == 3
        assert any("system prompt" in choice.label for choice in await keys["all"](""))
        person.answers = ["good"]
        await keys["editLabel"](choices[3].value)
        assert [choice.label for choice in await keys["labeledOnly"]("")] == ["  [good] model: re: two"]

    async with start("one", "two") as agent:
        person.answers = [row("you: two"), "no"]
        await agent.prompt("/tree")
        assert (talk(agent), person.editor) == (["one", "re: one"], "two")
        await agent.prompt("other")
        person.answers = [browse]
        with pytest.raises(Cancelled):
            await agent.commands.run("tree")
        await agent.prompt("/tree good")
        assert talk(agent) == ["one", "re: one", "two", "re: two"]


async def test_the_thinking_level_belongs_to_the_branch(home, start):
    home.configure_model(reasoning=True)
    async with start("one", "/tree --label low", thinking="low") as agent:
        agent.set_thinking("high")
        await agent.prompt("two")
        await agent.prompt("/tree low")
        assert agent.thinking == "low"


async def test_a_summary_of_the_branch_left(home, start):
    script = Script(home.project)
    script.chat("shared", "trunk", "try the cache")
    script.tool("edit", {"path": "cache.py"}, "done")
    async with start(session=script.save(home.project / "s.jsonl")) as agent:
        home.model.script(Failure(400, "no"), "The cache did not help")
        with pytest.raises(PithError):
            await agent.prompt("/tree e2 --summarize")
        assert "try the cache" in talk(agent)
        await agent.prompt("/tree e2 --focus 'the timings'")
        assert talk(agent) == ["shared", "trunk", "The cache did not help\n\nFiles changed: cache.py"]
    sent = home.model.requests[-1].raw
    assert b"try the cache" in sent and b"the timings" in sent and b"trunk" not in sent


async def test_the_summary_request_fits_the_window(home, start):
    home.configure_model(contextWindow=8000)
    script = Script(home.project)
    script.chat("shared", "trunk", *["長い話 " * 3000] * 20, "newest")
    too_long = Failure(400, "This model's maximum context length is 8000 tokens")
    home.model.otherwise = lambda request: too_long if len(request.raw) > 6000 else "short"
    async with start(session=script.save(home.project / "s.jsonl")) as agent:
        await agent.prompt("/tree e2 --summarize")
        assert talk(agent)[-1] == "short"
    assert len(home.model.requests[0].raw) < 8000 * 2
    assert b"newest" in home.model.requests[-1].raw
