"""`/export`, `/share` and `pith export`."""

import asyncio
import os

from pith.api import Agent, Cancelled, Extension, PithError, Record
from pith.api.session import Session
from pith.api.workspace import LocalWorkspace
from pith.bundled.export.output import destination, write_private

ext = Extension()


class Exported(Record, frozen=True):
    path: str

    def __str__(self) -> str:
        return f"Exported to {self.path}"


class Shared(Record, frozen=True):
    url: str
    viewer: str | None = None

    def __str__(self) -> str:
        gist = self.url.rpartition("/")[2]
        how = self.viewer or f"gh gist view {gist} --raw > session.html, then open that file"
        return f"Secret gist: {self.url}\nTo read it: {how}"


@ext.command
async def export(agent: Agent, path: str | None = None) -> Exported:
    """Save the session as a web page, or the active branch as a .jsonl file"""
    return await _export(agent, agent.session, path, agent.config.cwd)


@ext.subcommand("export")
async def export_file(agent: Agent, argv: list[str]) -> int:
    usage = "Usage: pith --export SESSION [OUTPUT.html | OUTPUT.jsonl]"
    if argv in (["-h"], ["--help"]):
        print(usage)
        return 0
    if not 1 <= len(argv) <= 2:
        raise PithError(usage)
    cwd = agent.config.cwd
    with Session.open(agent.store.find(argv[0], cwd), cwd, writable=False) as session:
        print(await _export(agent, session, argv[1] if argv[1:] else None, cwd))
        for warning in session.warnings:
            agent.ui.notify(warning, "warning")
    return 0


@ext.command
async def share(agent: Agent, *, yes: bool = False) -> Shared:
    """Upload the session's page as a secret GitHub gist"""
    import tempfile

    here = LocalWorkspace(agent.config.cwd)  # The agent's own may be a sandbox or another machine.
    if not await here.which("gh"):
        raise PithError("/share needs GitHub's `gh` command. Install it, then run `gh auth login`.")
    warning = (
        "Anyone with the link can read every branch of this session:"
        " prompts, replies, commands, and the files that were read. /export shows you the same page."
    )
    if not yes and not agent.ui.can_ask:
        raise PithError(f"{warning} To upload it, run /share --yes.")
    if not yes and not await agent.ui.confirm("Upload this session as a secret gist?", warning):
        raise Cancelled
    with tempfile.TemporaryDirectory() as folder:
        page = await _export(agent, agent.session, "session.html", folder)
        done = await here.run(["gh", "gist", "create", page.path], env={"GH_PROMPT_DISABLED": "1"})
    links = [word for word in done.stdout.decode(errors="replace").split() if word.startswith("http")]
    if done.code or not links:
        cause = done.stderr.decode(errors="replace").strip() or f"exit status {done.code}"
        raise PithError(f"gh could not create the gist: {cause}")
    viewer = os.environ.get("PI_SHARE_VIEWER_URL")
    return Shared(links[-1], f"{viewer}#{links[-1].rpartition('/')[2]}" if viewer else None)


async def _export(agent: Agent, session: Session, path: str | None, cwd: str) -> Exported:
    from pith.bundled.export.colors import theme_rules
    from pith.bundled.export.page import page

    if not (await session.stats_gently()).total_messages:
        raise PithError("There is nothing to export yet")
    path = destination(session, path, cwd)
    pieces = session.branch_lines() if path.lower().endswith(".jsonl") else page(session, theme_rules(agent))
    await asyncio.to_thread(write_private, path, pieces)
    return Exported(path)
