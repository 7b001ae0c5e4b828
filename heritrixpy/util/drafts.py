"""Hidden files and directories that last only as long as the command that makes them.

A draft's maker holds a lock on it, which ends with the process. So a draft that is not locked was
left by a killed command, and whoever next makes one in the same directory removes it.
"""

import fcntl
import os
import secrets
import shutil
import signal
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

_SUFFIX = ".heritrixpy-draft"
_LONGEST_STEM = 50  # At four bytes a character, the whole name is still within 255.
_ours: set[Path] = set()


def _stem(path: Path) -> str:
    name = path.name
    if len(name) > _LONGEST_STEM:
        name = f"{name[: _LONGEST_STEM - 8]}{zlib.crc32(os.fsencode(name)):08x}"
    return f".{name}"


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            path.unlink()


def sweep(directory: Path) -> list[str]:
    """Removes this user's abandoned drafts from `directory`. Returns the names of those in use."""
    names, in_use = [], []
    with suppress(OSError), os.scandir(directory) as entries:
        names = [it.name for it in entries if it.name.endswith(_SUFFIX) and it.name[0] == "."]
    for name in names:
        with suppress(OSError):
            descriptor = os.open(directory / name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            try:
                # Shared, so that two commands that sweep do not take each other for its maker.
                fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
                if os.fstat(descriptor).st_uid == os.geteuid():
                    _remove(directory / name)
            except BlockingIOError:
                in_use.append(name)
            finally:
                os.close(descriptor)
    return in_use


def is_being_drafted(path: Path) -> bool:
    return any(name.rsplit(".", 2)[0] == _stem(path) for name in sweep(path.parent))


def _create(path: Path, is_directory: bool, private: bool) -> int:
    if not is_directory:
        return os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600 if private else 0o666)
    while True:
        path.mkdir(0o700 if private else 0o777)
        with suppress(FileNotFoundError):
            return os.open(path, os.O_RDONLY)


@contextmanager
def draft_of(path: Path, is_directory: bool = False, private: bool = False) -> Iterator[Path]:
    """Yields an empty file or directory beside `path`. It is removed, unless it has been renamed.

    An SQLite database goes inside a directory, since SQLite has locks and side files of its own.
    """
    sweep(path.parent)
    while True:
        draft = path.with_name(f"{_stem(path)}.{secrets.token_hex(4)}{_SUFFIX}")
        try:
            descriptor = _create(draft, is_directory, private)
        except OSError as error:
            error.filename = str(path)
            raise
        _ours.add(draft)
        try:
            with suppress(OSError):  # Where there are no locks, nothing is swept either.
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            if draft.exists():  # Another command may have swept it before it was locked.
                yield draft
                return
        except OSError as error:
            if isinstance(error.filename, str):
                error.filename = error.filename.replace(str(draft), str(path))
            raise
        finally:
            _remove(draft)
            _ours.discard(draft)
            os.close(descriptor)


def temporary_directory(name: str) -> AbstractContextManager[Path]:
    """A private directory under TMPDIR."""
    return draft_of(Path(tempfile.gettempdir(), name), is_directory=True, private=True)


def remove_drafts_when_terminated() -> None:
    """SIGTERM and SIGHUP still end the process at once, but they leave no draft."""

    def end(number: int, frame: object) -> None:
        for draft in list(_ours):
            _remove(draft)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        os._exit(128 + number)  # The first process of a container outlives that.

    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup ignores SIGHUP.
            signal.signal(number, end)
