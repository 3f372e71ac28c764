import json

import pytest
from PIL import Image

from pith.testing import Failure, Reply, call

REQUEST = 'Rename `frob` to "frobnicate", and leave the  tests alone.'
OVERFLOW = Failure(400, {"error": {"code": "context_length_exceeded", "message": "Too long"}})


def worker(steps, summary="NOTES"):
    """Follows the steps, and answers a request for a summary whenever one comes."""
    steps = iter(steps)
    return lambda request: next(steps) if request.tools else summary


def kinds(home):
    return [entry["type"] for entry in home.entries()]


def test_old_results_are_dropped_before_anything_is_summarised(home):
    home.configure_model(contextWindow=20_000)
    for number in range(20):
        home.write(f"{number}.txt", f"file {number} has words\n" * 250)
    home.model.otherwise = worker([*(call("read", path=f"{number}.txt") for number in range(20)), "done"])
    home.run("-p", REQUEST)
    results = home.model.requests[-1].texts("tool")
    assert "compaction" not in kinds(home)
    assert (len(results), "dropped" in results[0], "file 19" in results[-1]) == (20, True, True)
    assert max(len(request.raw) // 4 for request in home.model.requests) < 20_000


def test_the_request_file_lists_and_nested_rules_outlive_many_summaries(home):
    home.configure_model(contextWindow=8000)
    home.write("lib/AGENTS.md", "Indent with tabs.")
    home.write("lib/old.py", "x = 1\n")
    talk = [Reply("word " * 900, [call("bash", command="true")])] * 12
    home.model.otherwise = worker(
        [call("read", path="lib/old.py"), call("write", path="new.py", content=""), *talk, "ok"]
    )
    home.run("-p", REQUEST)
    summary = home.model.requests[-1].texts("user")[0]
    assert kinds(home).count("compaction") > 2
    for kept in (REQUEST, "NOTES", "Files read: lib/old.py", "Files changed: new.py", "Indent with tabs."):
        assert summary.count(kept) == 1
    assert max(len(request.raw) // 4 for request in home.model.requests) < 8000


def test_a_summary_request_fits_a_window_much_smaller_than_the_history(home):
    home.model.otherwise = worker(["長い話 " * 3000] * 3 + ["ok"])
    home.run("-p", "one", "two", "three")
    home.configure_model(contextWindow=8000)
    home.run("-c", "-p", "four")
    summaries = [request for request in home.model.requests if not request.tools]
    assert len(summaries) > 1
    assert all(len(request.raw) < 8000 * 2.5 for request in summaries)
    assert home.model.requests[-1].texts("user")[-1] == "four"


def test_an_overflow_is_compacted_and_retried_once(home):
    home.model.otherwise = worker(["long " * 3000, OVERFLOW, "recovered", OVERFLOW, OVERFLOW])
    events = home.events("one", "two")
    (end,) = [event for event in events if event["type"] == "compaction_end"]
    assert (end["reason"], end["willRetry"]) == ("overflow", True)
    assert "long long" not in home.model.requests[-1].raw.decode()
    done = home.run("-c", "-p", "three", check=False)
    assert (done.returncode, "Too long" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    "silent, reason",
    [
        (Reply(calls=[call("bash", command="true")], usage={"prompt_tokens": 21_000}), "threshold"),
        (Reply(finish="length", usage={"prompt_tokens": 19_990, "completion_tokens": 0}), "overflow"),
    ],
)
def test_an_overflow_that_only_the_usage_shows_is_compacted(home, silent, reason):
    home.configure_model(contextWindow=20_000)
    home.model.otherwise = worker(["long " * 3000, silent, "recovered"])
    events = home.events("one", "two")
    assert [event["reason"] for event in events if event["type"] == "compaction_end"] == [reason]
    assert "long long" not in home.model.requests[-1].raw.decode()
    assert home.entries()[-1]["message"]["content"][0]["text"] == "recovered"


def test_results_that_alone_outgrow_the_window_are_shortened(home):
    home.configure_model(contextWindow=8000)
    home.write("big.txt", "a line of text in a big file\n" * 1500)
    home.model.otherwise = worker([[call("read", path="big.txt")] * 3, "done"])
    home.run("-p", REQUEST)
    assert len(home.model.requests[-1].raw) // 4 < 8000
    assert REQUEST in "".join(home.model.requests[-1].texts("user"))


@pytest.mark.parametrize("failure", [Failure(400), Reply("half a summ", finish="length")])
def test_a_failed_compaction_loses_nothing(home, failure):
    home.settings(compaction={"keepRecentTokens": 1})
    home.model.otherwise = worker(["first answer", "second answer", "ok"], failure)
    home.run("-p", "one", "two")
    assert home.run("-c", "-p", "/compact", check=False).returncode == 1
    home.run("-c", "-p", "three")
    assert home.model.requests[-1].texts("assistant") == ["first answer", "second answer"]


def test_pi_goes_on_from_a_manual_compaction(home):
    home.settings(compaction={"keepRecentTokens": 1})
    home.model.otherwise = worker(["first answer", "second answer", "ok"])
    assert "Compacted from" in home.run("-p", "one", "two", "/compact mind the dates").stdout
    assert "mind the dates" in home.model.requests[-1].texts("system")[0]
    home.pi("-c", "-p", "three")
    assert "NOTES" in home.model.requests[-1].texts("user")[0]
    assert home.model.requests[-1].texts("assistant") == ["second answer"]


def test_context_prices_each_part_and_drops_one(home):
    home.write("AGENTS.md", "A long rule. " * 100)
    home.write("big.txt", "many words\n" * 500)
    home.write(home.agent_dir / "skills/pdf/SKILL.md", "---\nname: pdf\ndescription: Reads PDFs\n---\nBody")
    usage = {"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 750}}
    home.model.script(
        Reply(calls=[call("read", path="big.txt")], usage=usage), Reply("ok", usage=usage), "ok"
    )
    (report,) = [
        event["data"] for event in home.events("go", "/context") if event["type"] == "command_result"
    ]
    parts = {part["kind"]: part for part in report["parts"]}
    assert report["cacheHitRate"] == 0.75
    assert {"prompt", "tool", "conversation"} < parts.keys()
    assert (parts["skill"]["name"], parts["result"]["name"]) == ("pdf", "read big.txt")
    home.run("-c", "-p", *(f"/context drop {parts[kind]['id']}" for kind in ("result", "context file")))
    shown = json.loads(home.run("-c", "-p", "/context request").stdout)
    home.run("-c", "-p", "again")
    sent = home.model.requests[-1]
    assert sent.messages[:-1] == shown["messages"][:-1]
    assert (b"many words" in sent.raw, b"A long rule" in sent.raw, "go" in sent.texts("user")) == (
        False,
        False,
        True,
    )


def test_a_prompt_too_large_for_the_window_does_not_wedge_the_session(home):
    home.configure_model(contextWindow=8000)
    home.model.otherwise = lambda request: OVERFLOW if len(request.raw) > 8000 * 4 else "fine"
    assert home.run("-p", "read this", stdin="log line\n" * 9000, check=False).returncode == 1
    assert home.run("-c", "-p", REQUEST).stdout == "fine\n"
    assert REQUEST in home.model.requests[-1].texts("user")[-1]


def test_the_providers_count_is_believed_over_the_estimate(home):
    home.settings(compaction={"keepRecentTokens": 1})
    full = Reply("full", usage={"prompt_tokens": 120_000})
    home.model.otherwise = worker([full, "room again", full, full, full, "done"])
    home.run("-p", *"abcdef")
    assert kinds(home).count("compaction") == 2  # and no more, once one has not helped


def test_the_requests_image_outlives_summaries_until_it_is_answered(home):
    home.configure_model(contextWindow=12_000)
    Image.new("RGB", (40, 40)).save(home.project / "design.png")
    talk = [Reply("word " * 900, [call("bash", command="true")])] * 12
    home.model.otherwise = worker([*talk, "built", *talk, "done"])
    home.run("-p", "@design.png", REQUEST)
    assert kinds(home).count("compaction") > 1
    assert {request.raw.count(b"data:image") for request in home.model.requests if request.tools} == {1}
    home.run("-c", "-p", "Now something else")
    assert b"data:image" not in home.model.requests[-1].raw
