from hypothesis import given, settings
from hypothesis import strategies as st

from pith.api import Tool
from pith.bundled.codemode.typescript import signature


def tool(parameters, **fields):
    return Tool("a-b", "First. Second.", parameters, run=None, **fields)


def test_a_schema_reads_as_typescript():
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}}
    properties = {
        "kind": {"enum": ["a", 1], "description": "Which */ one", "default": "a"},
        "tags": {"type": "array", "items": {"type": ["string", "null"]}},
        "x-y": {
            "anyOf": [
                {"$ref": "#/$defs/node"},
                {"type": "object", "additionalProperties": {"type": "integer"}},
            ]
        },
    }
    schema = {"type": "object", "properties": properties, "required": ["kind"], "$defs": {"node": node}}
    assert signature(tool(schema)) == (
        '// First…\ntools.a_b({kind: "a" | 1 /* Which * / one (default "a") */; tags?: (string | null)[]; '
        '"x-y"?: {next?: object} | Record<string, number>}): Promise<string>'
    )


def test_references_that_multiply_are_cut_short():
    levels = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 20} for n in range(15)}
    assert len(signature(tool({"$ref": "#/$defs/0", "$defs": levels}))) < 1000


WORDS = [
    "type",
    "properties",
    "items",
    "anyOf",
    "enum",
    "$ref",
    "required",
    "object",
    "array",
    "#",
    "#/items",
]
JUNK = st.recursive(
    st.none() | st.booleans() | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=4),
)


@settings(derandomize=True, deadline=None, database=None)
@given(JUNK, JUNK)
def test_any_json_gives_a_signature(parameters, output):
    assert "\ntools.a_b(" in signature(tool(parameters, output_schema=output), whole=True)
