"""Getting entries onto the disk, and holding on to them while it will not take them."""

from pith.session.entries import Header
from pith.session.log import Log
from pith.session.opening import path_for, unused
from pith.types.errors import PithError
from pith.types.json import encode


class Saver:
    def __init__(self, log: Log, header: Header, path: str | None) -> None:
        self.path = path
        self._log = log
        self._header = header
        self._failure: str | None = None
        self._closed = False

    def save(self, *, create: bool = False) -> None:
        """Write what is held. A session that has no file yet gets one only with `create`."""
        log = self._log
        wanted = log.file.writable if log.file else create or self._failure
        if not (self.path and wanted):
            return
        try:
            if not log.file:
                self._write_whole(self.path)
            elif log.file.is_gone():
                self._write_whole(self.path)
                log.warn("the session's file was deleted or replaced while in use, so it was written again")
            else:
                log.save()
        except OSError as error:
            if not self._failure:
                log.warnings.append(
                    f"Cannot save the session to {self.path}: {error.strerror}."
                    " New entries are held in memory, and are saved as soon as that is possible."
                )
            self._failure = error.strerror
        else:
            self._failure = None

    def _write_whole(self, path: str) -> None:
        path = unused(path)
        self._log.save_as(path, encode(self._header) + b"\n")
        self.path = path

    def close(self) -> None:
        """Raises if entries could not be saved in their place."""
        if self._closed:
            return
        self._closed = True
        try:
            if self._failure:
                self.save()
            if self._failure:
                raise PithError(f"Cannot save the session to {self.path}: {self._failure}. {self._rescue()}")
        finally:
            if self._log.file:
                self._log.file.close()

    def _rescue(self) -> str:
        import tempfile

        try:
            self._write_whole(path_for(self._header, tempfile.gettempdir()))
        except OSError:
            return f"Its last {len(self._log.unsaved)} entries are lost; the earlier ones are intact."
        return f"The whole session is in {self.path} instead."
