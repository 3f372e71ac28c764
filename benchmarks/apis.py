"""Turns and streams in each wire API."""

from functools import partial
from statistics import median

from benchmarks.headless import read_files
from benchmarks.stage import GAP, WINDOW, Stage, workload
from pith.testing import Reply
from tests.support.apis import APIS, ApiServer, Raw, stream

STREAM = "20,000 deltas, request to exit, ms"


def _talk(api: str, stage: Stage) -> dict[str, float]:
    stage.serve(ApiServer(api, contextWindow=WINDOW))
    # Pi's Bedrock client wants HTTP/2 and a region, and would look for an instance's credentials.
    stage.env |= {
        "AWS_BEDROCK_FORCE_HTTP1": "1",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    read_files(stage, stage.size(50))
    gap = median(stage.gaps_ms())
    text = "word " * stage.size(20_000)
    stage.model.script(Raw(stream(api, Reply(text, chunk=5))))
    process = stage.run("-p", "go")
    stage.check(text.strip() in stage.printed(), "print the reply")
    return {GAP: gap, STREAM: (process.ended - stage.model.requests[0].received) * 1000}


for _api in APIS:
    workload(f"`{_api}`, 50 turns of reading", {GAP: 1, STREAM: 1}, name=_api)(partial(_talk, _api))
