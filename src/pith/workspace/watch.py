"""Learn from the kernel which folders changed, so that nobody has to walk a large tree to find out."""

import ctypes
import errno
import os
import select
import struct
import sys

# From <sys/inotify.h>: modify, attrib, close_write, moved_from, moved_to, create, delete, move_self.
_CHANGES = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200 | 0x800
_ONLY_REAL_FOLDERS = 0x1000000 | 0x2000000
_OVERFLOW = 0x4000
_WATCH_ENDED = 0x8000
_EVENT = struct.Struct("iIII")
# ext4, xfs, btrfs, tmpfs, overlay, zfs, f2fs, bcachefs. On network and virtual machine
# shares the kernel does not hear of changes that are made on the other side.
_LOCAL_DISKS = {0xEF53, 0x58465342, 0x9123683E, 0x1021994, 0x794C7630, 0x2FC12FC1, 0xF2F52010, 0xCA451A4E}


class Watcher:
    """Watches folders, not their subfolders. It stops `working` wherever it could miss a change."""

    def __init__(self) -> None:
        self._descriptor = -1
        self._labels: dict[int, bytes] = {}
        self._poll = select.poll()
        if sys.platform == "linux":
            self._libc = ctypes.CDLL(None, use_errno=True)
            self._descriptor = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self.working:
            self._poll.register(self._descriptor, select.POLLIN)

    @property
    def working(self) -> bool:
        return self._descriptor >= 0

    def add(self, path: bytes, label: bytes) -> None:
        if not self.working:
            return
        watch = self._libc.inotify_add_watch(self._descriptor, path, _CHANGES | _ONLY_REAL_FOLDERS)
        if watch < 0:
            if ctypes.get_errno() not in (errno.ENOENT, errno.ENOTDIR, errno.EACCES):
                self.close()
            return
        self._labels[watch] = label
        description = ctypes.create_string_buffer(256)
        if self._libc.statfs(path, description) == 0:
            (file_system,) = struct.unpack_from("L", description)
            if file_system not in _LOCAL_DISKS:
                self.close()

    def quiet(self) -> bool:
        """Whether it is certain that nothing has changed since the last `changed`."""
        return self.working and not self._poll.poll(0)

    def changed(self) -> set[bytes] | None:
        """The labels of the folders that changed since the last call, or None if any may have."""
        labels = set()
        complete = self.working
        while self.working and not self.quiet():
            events, offset = os.read(self._descriptor, 1 << 16), 0
            while offset < len(events):
                watch, mask, _, name_length = _EVENT.unpack_from(events, offset)
                offset += _EVENT.size + name_length
                if mask & _OVERFLOW:
                    complete = False
                elif watch in self._labels:
                    labels.add(self._labels.pop(watch) if mask & _WATCH_ENDED else self._labels[watch])
        return labels if complete else None

    def close(self) -> None:
        if self.working:
            os.close(self._descriptor)
            self._descriptor = -1
