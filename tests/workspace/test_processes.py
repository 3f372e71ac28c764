import asyncio
import os
from pathlib import Path

import pytest

from pith.types.errors import Denied, PithError
from pith.workspace import Launch, LocalWorkspace, WorkspaceWrapper


@pytest.fixture
async def workspace(tmp_path):
    workspace = LocalWorkspace(str(tmp_path))
    yield workspace
    await workspace.close()


async def gone(pid):
    async with asyncio.timeout(20):
        while Path(f"/proc/{pid}").exists():
            try:
                if ") Z" in Path(f"/proc/{pid}/stat").read_text():
                    break
            except OSError:
                break
            await asyncio.sleep(0.01)
    return True


@pytest.mark.parametrize("pidfd", [True, False])
async def test_run_collects_both_streams_and_the_code(workspace, monkeypatch, pidfd):
    if not pidfd:
        monkeypatch.delattr(os, "pidfd_open", raising=False)
    done = await workspace.run(
        ["sh", "-c", "cat; echo $X >&2; exit 3"], env={"X": "y"}, input=b"a" * 3_000_000
    )
    assert (done.code, done.stdout, done.stderr) == (3, b"a" * 3_000_000, b"y\n")


@pytest.mark.parametrize("launcher", ["", "timeout 100", "setsid"])
async def test_leaving_early_kills_every_descendant(workspace, launcher):
    script = f"{launcher} sh -c 'echo $$; exec sleep 100'; true"
    async with workspace.spawn(["bash", "-c", script]) as process:
        pid = int(await anext(aiter(process)))
    assert await gone(pid)


async def test_a_slow_reader_loses_nothing_that_was_printed_before_the_exit(workspace):
    total = 0
    async with workspace.spawn(["head", "-c", "1000000", "/dev/zero"]) as process:
        async for chunk in process:
            total += len(chunk)
            await asyncio.sleep(0.06)
    assert total == 1_000_000


async def test_a_child_talks_over_pipes_until_the_workspace_closes(workspace):
    child = await workspace.start(["cat"])
    child.stdin.write(b"hello\n")
    assert await child.stdout.readline() == b"hello\n"
    await WorkspaceWrapper(workspace).close()
    assert await child.wait() == -9


async def test_stop_kills_a_child_that_ignores_end_of_input(workspace):
    child = await workspace.start(["sleep", "100"])
    await child.stop(0.01)
    assert child.returncode in (-15, -9)


async def test_a_missing_folder_or_a_nul_is_named(workspace):
    with pytest.raises(PithError, match="does not exist"):
        await workspace.run(["true"], cwd="nowhere")
    with pytest.raises(PithError, match="NUL"):
        await workspace.run(["echo", "a\0"])


async def test_a_wrapper_guards_paths_and_rewrites_launches(workspace):
    class Guarded(WorkspaceWrapper):
        def check(self, path, *, writing):
            if writing:
                raise Denied(path)

        def launch(self, argv, cwd, env):
            inner = super().launch(argv, cwd, env)
            return Launch(["echo", *inner.argv], inner.cwd, inner.env)

    await workspace.write("a", b"1")
    guarded = Guarded(workspace)
    assert await guarded.read("a") == b"1"
    with pytest.raises(Denied):
        await guarded.remove("a")
    assert (await guarded.run(["rm", "a"])).stdout == b"rm a\n"
