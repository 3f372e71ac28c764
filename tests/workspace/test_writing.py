import os
import resource
import signal
import stat
from contextlib import contextmanager

import pytest

from pith.testing import Reply, call
from pith.types.errors import PithError
from pith.workspace import LocalWorkspace


@pytest.fixture
def workspace(tmp_path):
    return LocalWorkspace(str(tmp_path))


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("size", [100, 9000, 30_000])
async def test_a_write_that_runs_out_of_room_leaves_the_original(workspace, tmp_path, linked, size):
    path = tmp_path / "a"
    path.write_bytes(b"o" * size)
    if linked:
        os.link(path, tmp_path / "b")
    with pytest.raises(OSError, match="nothing was changed"), files_limited_to(5000):
        await workspace.write("a", b"n" * 9000)
    assert path.read_bytes() == b"o" * size
    assert len(os.listdir(tmp_path)) == 1 + linked


SIGNALS_ITSELF = """
import os
from pith.api import Extension

ext = Extension()

def interrupted(real):
    def step(*arguments):
        if number := os.environ.pop("SIGNAL", None):
            os.kill(os.getpid(), int(number))
        return real(*arguments)
    return step

os.chown, os.pwrite = interrupted(os.chown), interrupted(os.pwrite)
"""


@pytest.mark.parametrize(
    ("number", "linked"),
    [(signal.SIGINT, True), (signal.SIGTERM, True), (signal.SIGHUP, False), (signal.SIGKILL, False)],
)
def test_a_signal_in_the_middle_of_a_write_leaves_a_whole_file(home, number, linked):
    old, new = "old\n" * 1000, "new\n" * 2000
    path = home.write("files/a", old)
    if linked:
        os.link(path, home.project / "link")
    home.model.script(call("write", path="files/a", content=new), Reply(hang=True))
    extension = home.write("signals.py", SIGNALS_ITSELF)
    done = home.run("-e", extension, "-p", "go", env={"SIGNAL": str(int(number))}, check=False)
    assert done.returncode in (-number, 128 + number)
    if number == signal.SIGKILL:
        assert path.read_text() == old
    else:
        assert path.read_text() == new and os.listdir(path.parent) == ["a"]


@pytest.mark.parametrize("data", [b"", b"new", b"much longer than before"])
async def test_links_and_mode_are_kept(workspace, tmp_path, data):
    for name in ("plain", "linked"):
        (tmp_path / name).write_text("the old")
        (tmp_path / name).chmod(0o755)
    os.link(tmp_path / "linked", tmp_path / "hard")
    (tmp_path / "soft").symlink_to("plain")
    for link, name in (("soft", "plain"), ("hard", "linked")):
        await workspace.write(link, data)
        assert (tmp_path / name).read_bytes() == data
        assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o755
    assert (tmp_path / "soft").is_symlink()


async def test_read_only_files_and_fifos_are_refused(workspace, tmp_path):
    await workspace.write("new/folder/" + "n" * 255, b"1")
    [path] = (tmp_path / "new/folder").iterdir()
    path.chmod(0o444)
    with pytest.raises(PithError, match="read-only"):
        await workspace.write(str(path), b"2")
    assert path.read_bytes() == b"1"
    os.mkfifo(tmp_path / "pipe")
    for attempt in (workspace.write("pipe", b""), workspace.read("pipe")):
        with pytest.raises(PithError, match="FIFO"):
            await attempt
