import json
import random
import re
import shutil
import socket
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import numpy
import pytest
from qdrant_client import QdrantClient, models
from support.outside import TOOLS, missing, npm_package

from pith.bundled.docs.embedded import EmbeddedIndex
from pith.bundled.docs.passages import split, without_markup
from pith.testing import call

CACHE = TOOLS / "models" / "cache"
PETS = "# Pets\n\nFeed the kitten twice daily.\n\n# Cars\n\nReplace worn tyres before winter.\n"
BAKING = "Baking\n======\n\nKnead the dough, then leave it in a warm oven, as in a café.\n"


@pytest.fixture
def embedder(home):
    """The default model, as if it had been downloaded."""
    if not CACHE.is_dir():
        missing("the embedding model")
    (folder := home.agent_dir / "pith" / "docs").mkdir(parents=True)
    (folder / "models").symlink_to(CACHE)


def docs(action, **arguments):
    return call("docs", action=action, **arguments)


@pytest.fixture(params=["embedded", "server"])
def index(request, home):
    if request.param == "embedded":
        yield
        return
    with HTTPServer(("127.0.0.1", 0), QdrantStandIn) as server:
        server.qdrant = QdrantClient(":memory:")
        Thread(target=server.serve_forever).start()
        home.settings(pith={"docs": {"url": f"http://127.0.0.1:{server.server_port}"}})
        home.env["QDRANT_API_KEY"] = "key-of-the-test"
        yield
        server.shutdown()


class QdrantStandIn(BaseHTTPRequestHandler):
    """Qdrant's REST routes, in front of its client's own in-memory mode."""

    def do_GET(self):
        assert self.headers["api-key"] == "key-of-the-test"
        _, _, name, *route = self.path.partition("?")[0].split("/")
        body = json.loads(self.rfile.read(int(self.headers["content-length"] or 0)) or "{}")
        answer = json.dumps({"result": self.result(name, "/".join(route), body)}, default=dict).encode()
        self.send_response(200)
        self.send_header("content-length", len(answer))
        self.end_headers()
        self.wfile.write(answer)

    do_PUT = do_POST = do_GET

    def result(self, name, route, body):
        qdrant, where = self.server.qdrant, models.Filter(**body.get("filter", {}))
        match route:
            case "exists":
                return {"exists": qdrant.collection_exists(name)}
            case "":
                return qdrant.create_collection(name, models.VectorParams(**body["vectors"]))
            case "index":
                return {"status": "completed"}
            case "points":
                return qdrant.upsert(name, models.PointsList(**body).points)
            case "points/delete":
                return qdrant.delete(name, where)
            case "points/query":
                query = body["query"]["nearest"]
                return qdrant.query_points(name, query, query_filter=where, limit=body["limit"])
            case "points/scroll":
                points, offset = qdrant.scroll(name, where, 2, None, body.get("offset"), body["with_payload"])
                return {"points": points, "next_page_offset": offset}


def test_adding_again_indexes_only_what_changed(home, embedder, index):
    home.write("notes/pets.md", PETS.replace("\n", "\r\n").encode("utf-16"))
    home.write("notes/deep/baking.rst", BAKING.encode("latin-1"))
    home.write("notes/old.txt", "Soon gone.")
    home.write("notes/scan.pdf", b"%PDF\0")
    home.write("notes/code.py", "print()")
    empty, added, car, inside, _, stale, again, cat, deleted, status, absent = home.tool(
        docs("search", query="anything"),
        docs("add", path="notes"),
        docs("search", query="vehicle maintenance", limit=1),
        docs("search", query="vehicle maintenance", path="notes/deep"),
        call("bash", command="rm notes/old.txt; echo 'Walk the puppy.' > notes/pets.md"),
        docs("search", query="vehicle maintenance", limit=1),
        docs("add", path="notes"),
        docs("search", query="cat food", limit=30),
        docs("delete", path="notes/deep"),
        docs("status"),
        docs("add", path="nowhere"),
        arguments=["--tools", "+docs"],
    )
    assert "Nothing is indexed" in empty
    assert added.startswith(
        "notes: 3 indexed, 0 unchanged, 0 removed, 1 skipped\nSkipped notes/scan.pdf: convert"
    )
    assert re.fullmatch(r"notes/pets.md:5-7 \(score 0\.\d\d\) Cars\n# Cars\n\nReplace worn .*", car)
    assert inside.startswith("notes/deep/baking.rst:1-4") and "café" in inside and "pets" not in inside
    assert "changed or gone since it was added" in stale
    assert again.startswith("notes: 1 indexed, 1 unchanged, 1 removed")
    assert "puppy" in cat and "kitten" not in cat and "Soon gone" not in cat
    assert deleted == "notes/deep: 1 removed from the index"
    assert f"Files: 1, passages: 1\n     1  {home.project}/notes" in status
    assert "No such file or folder" in absent


def words(text):
    return set(re.findall(r"[a-z]+", text.lower()))


def test_two_processes_find_passages_of_real_docs_that_share_no_word_with_the_question(home, embedder):
    manual = npm_package("pi", "@earendil-works/pi-coding-agent") / "docs"
    pages = [manual / f"{name}.md" for name in ("themes", "tmux", "security", "windows", "llama-cpp")]
    adders = [home.start("docs", "add", *part) for part in (pages[:2], pages[2:])]
    assert [adder.wait(150) for adder in adders] == [0, 0]
    questions = {"nicer hues, prettier look": "themes.md", "hacker threats": "security.md"}
    searches = {question: home.start("docs", "search", "-n", 1, question) for question in questions}
    for question, process in searches.items():
        place, passage = process.communicate(timeout=150)[0].decode().split("\n", 1)
        path, start, end = re.match(r"(.*):(\d+)-(\d+) ", place).groups()
        assert path == str(manual / questions[question])
        assert not words(question) & words(passage)
        lines = (manual / path).read_text().split("\n")[int(start) - 1 : int(end)]
        assert passage.split() == "\n".join(lines).split()


def test_a_model_in_a_folder(home, embedder):
    (snapshot,) = CACHE.glob("*/snapshots/*")
    folder = shutil.copytree(snapshot, home.path / "model")
    (folder / "onnx" / "model_quantized.onnx").rename(folder / "onnx" / "model.onnx")
    home.settings(pith={"docs": {"model": "~/model"}})
    home.write("pets.md", PETS)
    calls = docs("add", path="pets.md"), docs("search", query="cat \udcff", limit=1)
    assert "kitten" in home.tool(*calls, arguments=["--tools", "+docs"])[1]


def test_an_index_of_many_pages_is_listed_searched_and_emptied(tmp_path):
    vectors = numpy.random.default_rng(1).normal(size=(12_000, 16))
    points = [(v, {"path": f"/{n % 2}/{n}", "under": [f"/{n % 2}"]}) for n, v in enumerate(vectors)]
    index = EmbeddedIndex(str(tmp_path / "index"))
    index.replace(["/0", "/1"], points)
    assert len({summary["path"] for summary in index.summaries("")}) == 12_000
    assert index.search(vectors[777], "", 1)[0][1]["path"] == "/1/777"
    index.replace(["/1"])
    assert len(index.summaries("")) == 6000 and not index.search(vectors[777], "/1", 1)


def test_a_missing_extra_is_named(home):
    home.write(
        home.path / "without" / "fastembed.py", "raise ModuleNotFoundError('No module named fastembed')"
    )
    done = home.run("docs", "search", "x", env={"PYTHONPATH": str(home.path / "without")}, check=False)
    assert done.returncode == 1 and "needs the extra `rag`" in done.stderr


def test_a_model_that_cannot_be_had_and_a_server_that_is_down(home):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        home.settings(pith={"docs": {"url": url}})
        model, server = home.tool(docs("search", query="x"), docs("status"), arguments=["--tools", "+docs"])
    assert "Cannot load the embedding model Xenova/all-MiniLM-L6-v2" in model and "PI_OFFLINE" in model
    assert f"Cannot use the index at {url}" in server and "refused" in server


def test_passages_hold_every_word_once_and_name_their_lines():
    chance = random.Random(1)
    for _ in range(200):
        pieces = chance.choices(["\n", "\n\n", "\n# Title\n", "word " * 30, "long " * 400, "\n```a\n"], k=30)
        text = "".join(pieces)
        passages, lines = list(split(text)), text.split("\n")
        assert " ".join(passage.text for passage in passages).split() == text.split()
        for passage in passages:
            assert len(passage.text) <= 1000
            held = " ".join(lines[passage.start - 1 : passage.end])
            assert " ".join(passage.text.split()) in " ".join(held.split())


def test_pages_keep_their_line_numbers():
    page = '<style>\np {}\n</style>\n<h2 id="a">Fish &amp; chips</h2>\n<p\nclass="x">Fry <b>them</b></p>'
    assert [(p.start, p.end, p.heading, p.text) for p in split(without_markup(page))] == [
        (4, 6, "Fish & chips", "# Fish & chips\n\nFry them")
    ]


def test_a_file_under_a_read_rule_is_neither_added_nor_shown(home, embedder):
    home.write("private/pets.md", PETS)
    home.write("baking.rst", BAKING)
    home.run("docs", "add", "private")
    home.write("private/new.md", PETS)
    home.settings(pith={"permissions": {"deny": ["read(private)"]}})
    added, found, *named = home.tool(
        docs("add", path="."),
        docs("search", query="cat"),
        docs("add", path="private/new.md"),
        docs("search", query="cat", path="private/pets.md"),
        docs("search", query="cat", path="private"),
        arguments=["--tools", "+docs"],
    )
    assert "1 indexed" in added and "dough" in found and "kitten" not in found
    assert all("read(private)" in refusal for refusal in named)
