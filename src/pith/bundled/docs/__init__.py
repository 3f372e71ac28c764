"""Search by meaning over the user's documents. The libraries load on first use."""

from typing import Annotated, Literal

from pith.api import Agent, Extension, PithError, printable

ext = Extension()

Action = Literal["search", "add", "delete", "status"]


# It changes only its own index, never a document.
@ext.tool(effect="read", concurrent=False, default=False)
async def docs(
    agent: Agent,
    action: Action = "search",
    query: Annotated[str, "A question, in plain words"] = "",
    path: Annotated[str, "The file or folder to add, delete or search in"] = "",
    limit: int = 5,
) -> str:
    """Search the user's indexed documents by meaning. Gives passages with their file and lines."""
    from pith.bundled.docs.library import Library

    return await agent.root.state(Library, agent.root).perform(action, query, path, limit)


@ext.subcommand("docs")
async def subcommand(agent: Agent, argv: list[str]) -> int:
    import argparse

    parser = argparse.ArgumentParser("pith docs", description="Index documents, and search them by meaning.")
    parser.set_defaults(query=[], path="", limit=5)
    actions = parser.add_subparsers(dest="action", required=True)
    add = actions.add_parser("add", help="index files and folders, or what changed in them")
    add.add_argument("paths", nargs="+")
    search = actions.add_parser("search", help="find the passages nearest to a question")
    search.add_argument("query", nargs="+")
    search.add_argument("-n", "--limit", type=int, default=5, help="how many passages")
    search.add_argument("--in", dest="path", default="", help="only in this file or folder")
    delete = actions.add_parser("delete", help="take files and folders out of the index")
    delete.add_argument("paths", nargs="+")
    actions.add_parser("status", help="show what is indexed")
    try:
        options = parser.parse_args(argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    failed = False
    for path in getattr(options, "paths", [options.path]):
        try:
            print(printable(await docs(agent, options.action, " ".join(options.query), path, options.limit)))
        except PithError as error:
            agent.ui.notify(str(error), "error")
            failed = True
    return int(failed)
