"""Make docs/screenshot.png: the real pith on an emulated terminal, with a scripted model."""

import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.home import Home  # noqa: E402
from support.picture import draw  # noqa: E402
from support.terminal import Terminal  # noqa: E402

from pith.testing import Reply, ScriptedModel, call  # noqa: E402

FILES = {
    ".git/HEAD": "ref: refs/heads/main\n",
    "AGENTS.md": "Run the tests after each change.\n",
    "paging.py": "def page_count(items, size):\n    return len(items) // size\n",
    "test_paging.py": "import unittest\nfrom paging import page_count\n\n\n"
    "class Paging(unittest.TestCase):\n    def test_partial_page(self):\n"
    "        self.assertEqual(page_count(range(25), 10), 3)\n",
}
ANSWER = """`page_count` rounded **down**, so a partly filled last page was never counted.

| Items | Page size | Before | Now |
|--:|--:|--:|--:|
| 20 | 10 | 2 | 2 |
| 25 | 10 | 2 | 3 |

```python
assert page_count(range(25), size=10) == 3  # was 2
```"""


def main():
    usage = {
        "prompt_tokens": 2900,
        "completion_tokens": 140,
        "prompt_tokens_details": {"cached_tokens": 2500},
    }
    fix = {"oldText": "len(items) // size", "newText": "(len(items) + size - 1) // size"}
    steps = [
        Reply(calls=[call("read", path="paging.py"), call("read", path="test_paging.py")], usage=usage),
        Reply(calls=[call("edit", path="paging.py", edits=[fix])], usage=usage),
        Reply(calls=[call("bash", command="python3 -m unittest 2>&1 | tail -1")], usage=usage),
        Reply(ANSWER, usage=usage),
    ]
    cost = {"input": 3, "output": 15, "cacheRead": 0.3, "cacheWrite": 0}
    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedModel(*steps, id="any-model", reasoning=True, cost=cost) as model,
    ):
        home = Home(Path(folder).resolve(), model)
        home.project = home.path / "shop"
        for name, content in FILES.items():
            home.write(name, content)
        terminal = Terminal(home, columns=90, rows=44, env={"COLORTERM": "truecolor"})
        try:
            terminal.see("any-model").type("\x1b]11;rgb:1b/1e/24\x07")
            terminal.submit("The last page of results is missing. Find out why, and fix it.")
            terminal.answered("# was 2").type("Now add a test for an empty list")
            terminal.see("empty list")
            draw(terminal.rows[1 : terminal.screen.cursor.y + 4], ROOT / "docs" / "screenshot.png")
        finally:
            home.close()


if __name__ == "__main__":
    main()
