"""Random histories, checked against the format's rules applied naively to the file."""

import random
import tracemalloc

import pytest
from support.session_files import rows, said

from pith.session import Session
from pith.types.messages import THINKING_LEVELS, AssistantMessage, Text, UserMessage


def expected(lines, leaf):
    by_id, path = {row["id"]: row for row in lines}, []
    while leaf:
        path.insert(0, by_id[leaf])
        leaf = by_id[leaf]["parentId"]
    window, texts = path, []
    if compactions := [row for row in path if row["type"] == "compaction"]:
        window = path[path.index(by_id[compactions[-1]["firstKeptEntryId"]]) :]
        texts = [compactions[-1]["summary"]]
    edits = {row["targetId"]: row["replacement"] for row in window if row["type"] == "context_edit"}
    for row in window:
        if row["type"] == "branch_summary":
            texts.append(row["summary"])
        elif row["type"] == "message" and (message := edits.get(row["id"], row["message"])):
            texts.append(message["content"][0]["text"])
    choices = [row.get("message", row) for row in path]
    models = [(row["provider"], row.get("modelId") or row["model"]) for row in choices if "provider" in row]
    levels = [row["thinkingLevel"] for row in path if "thinkingLevel" in row]
    custom = [row["data"] for row in path if row.get("customType") == "count"]
    return texts, (models or [None])[-1], (levels or [None])[-1], custom


def observed(session):
    return said(session), session.context.model, session.context.thinking, session.custom("count")


def step(session, chance, word):
    everything = [entry.id for entry in session.entries()]
    messages = [entry.id for entry in session.branch() if hasattr(entry, "message")]
    match chance.randrange(12):
        case 0:
            session.move(chance.choice([None, *everything]))
        case 1:
            session.add_compaction(word, chance.choice([None, *session.branch_ids()]), 1)
        case 2 if messages:
            session.add_context_edits(
                {chance.choice(messages): chance.choice([None, word]) for _ in range(2)}
            )
        case 3:
            session.add_model_change("chosen", word)
        case 4:
            session.add_thinking_level(chance.choice(THINKING_LEVELS))
        case 5:
            session.add_custom("count", word)
        case 6:
            session.set_label(chance.choice(everything), chance.choice([None, word]))
        case 7:
            session.add_branch_summary(word, None)
        case 8 | 9:
            session.add_message(AssistantMessage([Text(word)], provider="answered", model=word))
        case _:
            session.add_message(UserMessage([Text(word)]))


@pytest.mark.parametrize("seed", range(25))
def test_the_context_follows_the_rules_live_reopened_and_forked(tmp_path, seed):
    chance = random.Random(seed)
    with Session.create("/", str(tmp_path)) as session:
        session.add_message(UserMessage([Text("start")]))
        for count in range(80):
            step(session, chance, f"w{count}")
            assert observed(session) == expected(rows(session.path)[1:], session.leaf_id)
            said = [(entry.id, getattr(entry, "message", None)) for entry in session.branch()]
            prompts = [(id, m.content[0].text) for id, m in said if isinstance(m, UserMessage)]
            assert [*session.prompts().items()] == prompts
        live = observed(session)
        with session.fork("/", chance.choice([None, str(tmp_path)]), leaf_id=session.leaf_id) as fork:
            assert observed(fork) == live
            labels = {id: entry.label for id, entry in session.labels().items() if fork.get(id)}
            assert {id: entry.label for id, entry in fork.labels().items() if fork.get(id)} == labels
    with Session.open(session.path) as reopened:
        assert (observed(reopened), reopened.warnings) == (live, [])
        waiting, seen = [(None, root) for root in reopened.tree()], {}
        for parent, node in waiting:
            seen[node.id] = parent
            waiting += [(node.id, child) for child in node.children]
        assert seen == {row["id"]: row["parentId"] for row in rows(session.path)[1:]}


def test_bodies_that_left_the_context_do_not_stay_in_memory(tmp_path):
    tracemalloc.start()
    try:
        with Session.create("/", str(tmp_path)) as session:
            for turn in range(1000):
                entry = session.add_message(UserMessage(f"{turn} " * 5000))
                if turn % 20 == 0:
                    session.add_compaction("so far", entry.id, 1)
        Session.open(session.path).close()
        assert tracemalloc.get_traced_memory()[1] < 4_000_000  # of 20 MB written
    finally:
        tracemalloc.stop()
