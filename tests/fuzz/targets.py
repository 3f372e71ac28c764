"""Each parser's check, with the inputs that fuzzing starts from. scripts/fuzz.py runs them."""

from functools import partial

from fuzz import small, typed, wire
from support.apis import APIS, frame

_MARKDOWN = b"# T\n\n- a *b* `c`\n  1. [d](http://e 't') ![i](j)\n\n> q <b>\n\n"
_MARKDOWN += b"```py\nx = 1\n```\n|a|b|\n|-|-:|\n|1|2|"
_SCHEMA = b'{"type":"object","required":["a"],"properties":{"a":{"$ref":"#/$defs/d"},"b c":{"enum":[1]}},'
_SCHEMA += b'"$defs":{"d":{"anyOf":[{"type":["array","null"],"items":{"const":1}}],"default":1}}}'

TARGETS = {
    "sse": (wire.event_stream, wire.EVENT_STREAMS),
    "frames": (wire.frames, [frame("a", {}) * 2, b"\x0b:event-type\x07\x00\x01a\x01b\x04abcd"]),
    **{api: (partial(wire.reply, api), [wire.events_of(api)]) for api in APIS},
    "errors": (wire.error_body, wire.ERROR_BODIES),
    "arguments": (wire.tool_arguments, [rb'{"a":[1.5,{"b":"\d\ud83d\n"}],"c":null}', rb'"{\"a\":1}"']),
    "session": (wire.session_file, [wire.sample_session(), wire.sample_session().replace(b'n":3', b'n":1')]),
    "settings": (
        typed.settings_file,
        [b'// a\r\n{\r\n  "a": [1, /* b */ 2,], // c\r\n  b: {\'c\': "\\""}\r\n}'],
    ),
    "front-matter": (
        typed.front_matter,
        [b"---\nname: 'a'\nb: >\n  c: d\ne: [f, \"g\"]\nh: !!int 1\n---\nBody"],
    ),
    "template": (typed.template, [b'$1 $@ ${2:-x} ${@:2:1} $ARGUMENTS\na "b \\" c" \'d\'e $1']),
    "slash": (typed.slash_line, [b"'a b' --flag --name \"c\" the rest"]),
    "command-line": (
        typed.command_line,
        [b"-p\n--model=a\n-t\n-bash\n--max-cost\n$1.5\n--max-turns\n3\n-e\n~\n--"],
    ),
    "keys": (
        typed.keys,
        [b"a\x1b[1;5C\x1bOP\x1b[97;2u\x1b[200~a\r\n\x1b[201~\x1b]11;rgb:0\x07\x1b\x1b[A\xc3\xa9"],
    ),
    "markdown": (typed.streamed_markdown, [_MARKDOWN]),
    "diff": (
        typed.shown_diff,
        [b"-7 a = old\n+7 a = new\n 8 b", b"--- a\n+++ b\n@@ -7,2 +7 @@\n-a\n+b\n c\n"],
    ),
    "export": (typed.exported_markdown, [_MARKDOWN + b"\n<https://a>"]),
    "output": (typed.output, [b"\x1b[1ma\x1b[0m\r\n1%\r2%\x1b]0;t\x07a\bb \xc2\x9b" + typed.SECRET.encode()]),
    "edit": (typed.edit, [b"a\nb c \nd|b c\nd\n|e\n", 'a\r\n“b”\r\n|a\n"b"|c\nd'.encode()]),
    "shell": (
        typed.shell_script,
        [b"A=1 sudo -u a sh -c 'ls $(cat <b) | tee c' && env x >d 2>&1 # e", b"a\\ b 'c'\"d\""],
    ),
    "glob": (typed.glob, [b"**/a[!b-c]?.{x,y}", b"a.txt"]),
    "source": (
        typed.package_source,
        [b"npm:@a/b@1.0.0", b"git:git@host:a/b.git@v1", b"pypi:a[b]==1", b"https://h/a/b"],
    ),
    "value": (small.configured_value, [b"Bearer ${A}-$A$$ $!", b"!cat key"]),
    "colour": (small.colour, [b"#a0f", b"oklch(62% 0.1 200)", b"okhsl(250deg, 90%, 0.55)"]),
    "rule": (small.permission_rule, [b"read(src/**/*.[ch])\nsrc/a/b.c", b"bash(git push:*)\ngit push x"]),
    "ignore": (small.ignore_file, [b"*.lo[g]\n!a/**/b?\n/c\\ \nd/\na/x/bc.log"]),
    "model": (small.model_pattern, [b"openrouter/openai/gpt-5:high", b"*sonnet*:low"]),
    "schema": (small.tool_schema, [_SCHEMA]),
    "document": (small.document, [b"<h1 a>T</h1><!-- c -->&amp;<style>\n</style>\n" + _MARKDOWN]),
    "fuzzy": (small.fuzzy_query, [b"sa p]y\nsrc/a.p]y\nsa/\npy"]),
    "encoding": (
        small.file_bytes,
        ["日本語 é\n".encode(codec, "ignore") for codec in ("utf-16", "cp932", "cp1252")],
    ),
    "lines": (small.json_lines, [b'{"a":1}\r\n\n \n{"b"']),
    "lsp": (
        small.language_server,
        [b'Content-Length: =\n{"id":1,"error":{"code":1,"message":"m"},"result":[]}'],
    ),
}
