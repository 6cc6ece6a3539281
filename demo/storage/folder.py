"""Logs as files: FOLDER/OWNER/LOG.jsonl, one entry a line."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from filelock import FileLock

from demo.storage.store import LOCK_TIMEOUT_SECONDS, Store

# Ends a line that a killed writer left unfinished. Marking it, instead of cutting it off, means
# that a file grows or is replaced whole, so readers need no lock.
TORN = b" <- torn\n"
OWNER_FOLDERS = "owner-" + "[0-9a-f]" * 32


def whole_lines(path: Path) -> Iterator[bytes]:
    with suppress(FileNotFoundError), path.open("rb") as file:
        for line in file:
            if not line.endswith(b"\n"):
                return  # torn, or being written right now
            if not line.endswith(TORN):
                yield line


class FolderStore(Store):
    def __init__(self, address: str, folder: Path) -> None:
        super().__init__(address)
        self.folder = folder

    def _owner_folder(self, owner: str) -> Path:
        return self.folder / f"owner-{owner}"

    def _file(self, owner: str, log: str) -> Path:
        return self._owner_folder(owner) / f"{log}.jsonl"

    def _write_lock(self) -> FileLock:
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / "memory-lab.lock"
        return FileLock(path, timeout=LOCK_TIMEOUT_SECONDS, poll_interval=0.005)

    def _append(self, owner: str, log: str, line: str) -> None:
        with self._write_lock():
            self._owner_folder(owner).mkdir(exist_ok=True)
            with self._file(owner, log).open("a+b") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
                is_torn = file.read(1) not in (b"", b"\n")
                file.write((TORN if is_torn else b"") + line.encode() + b"\n")
                file.flush()
                os.fsync(file.fileno())

    def _read(self, owner: str, log: str, start: int) -> list[bytes]:
        return list(islice(whole_lines(self._file(owner, log)), start, None))

    def _first_lines(self, owner: str) -> dict[str, bytes]:
        try:  # not glob, which would report an unreadable folder as an empty one
            files = [
                file for file in self._owner_folder(owner).iterdir() if file.suffix == ".jsonl"
            ]
        except FileNotFoundError:
            return {}
        return {file.stem: line for file in files for line in islice(whole_lines(file), 1)}

    def _replace(self, owner: str, log: str, old: str, new: str) -> None:
        file = self._file(owner, log)
        with self._write_lock(), suppress(FileNotFoundError):
            lines = file.read_bytes().replace(old.encode(), new.encode() + b"\n")
            with file.with_suffix(".partial").open("wb") as copy:
                copy.write(lines)
                copy.flush()
                os.fsync(copy.fileno())
            file.with_suffix(".partial").replace(file)

    def _delete(self, owner: str, log: str | None) -> None:
        with self._write_lock(), suppress(FileNotFoundError):
            if log is None:
                shutil.rmtree(self._owner_folder(owner))
            else:
                self._file(owner, log).unlink()

    def _expire(self, cutoff: float, but: str) -> list[str]:
        expired = []
        with self._write_lock():
            for folder in list(self.folder.glob(OWNER_FOLDERS)):
                idle = all(file.stat().st_mtime < cutoff for file in folder.glob("*.jsonl"))
                if idle and folder != self._owner_folder(but):
                    shutil.rmtree(folder)
                    expired.append(folder.name.removeprefix("owner-"))
        return expired
