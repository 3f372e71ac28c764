import json
import re
import sys

import pytest
from jsonschema import Draft202012Validator
from support.outside import ROOT

SCHEMA = ROOT / "schemas/settings.schema.json"


def errors(document):
    return [
        error.message for error in Draft202012Validator(json.loads(SCHEMA.read_text())).iter_errors(document)
    ]


def test_the_schema_is_up_to_date(home, tmp_path):
    home.run(ROOT / "scripts/build_schema.py", tmp_path / "fresh.json", command=sys.executable)
    assert (tmp_path / "fresh.json").read_text() == SCHEMA.read_text(), "run scripts/build_schema.py"


def test_the_examples_in_the_docs_are_valid():
    pages = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    blocks = [
        json.loads(block) for block in re.findall(r"```json\n(.*?)```", pages, re.S) if '"pith"' in block
    ]
    examples = [block for block in blocks if "name" not in block]  # those with one are package manifests
    assert len(examples) >= 4
    assert [errors(example) for example in examples] == [[]] * len(examples)


@pytest.mark.parametrize(
    "section", [{"bash": {"timeout": -1}}, {"undo": {"enabld": True}}, {"sandbox": "on"}, {"packages": [3]}]
)
def test_mistakes_are_invalid(section):
    assert errors({"pith": section})
