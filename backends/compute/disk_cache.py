"""Compiled kernels on disk. The cache is disposable: any failure of it only costs a compilation."""

import contextlib
import hashlib
import os
import tempfile
from pathlib import Path

SIZE_LIMIT = 64 * 2**20
_DIGEST_BYTES = 32
_SUFFIX = ".kernel"


def cache_folder() -> Path:
    if chosen := os.environ.get("ARMNN_PY_CACHE"):
        return Path(chosen)
    import platformdirs

    return platformdirs.user_cache_path("armnn-py")


def _digest(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def _is_private(status: os.stat_result) -> bool:
    """What another user could have written must never be executed."""
    return os.name != "posix" or (status.st_uid == os.geteuid() and not status.st_mode & 0o022)


class DiskCache:
    """Each entry is a digest of its key and content, then the content."""

    def __init__(self, section: str) -> None:
        self.folder = cache_folder() / section

    def read(self, key: str) -> bytes | None:
        try:
            with open(self.folder / (key + _SUFFIX), "rb") as file:
                entry = file.read() if _is_private(os.fstat(file.fileno())) else b""
        except OSError:
            return None
        content = entry[_DIGEST_BYTES:]
        return content if entry[:_DIGEST_BYTES] == _digest(key, content) else None

    def write(self, key: str, content: bytes) -> None:
        with contextlib.suppress(OSError):
            self.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
            self.folder.mkdir(0o700, exist_ok=True)
            descriptor, partial = tempfile.mkstemp(_SUFFIX, "partial-", self.folder)
            try:
                with open(descriptor, "wb") as file:
                    file.write(_digest(key, content) + content)
                os.replace(partial, self.folder / (key + _SUFFIX))
            finally:
                Path(partial).unlink(missing_ok=True)
        # Listing a full cache is slow, so chance spreads it out: about once for each sixty-fourth of the limit written.
        if int.from_bytes(_digest(key, content)[:4]) / 2**32 < 64 * len(content) / SIZE_LIMIT:
            self.trim()

    def trim(self) -> None:
        """Drop the entries that were used longest ago until the rest fit the limit."""
        with contextlib.suppress(OSError):
            entries = [(path.stat(), path) for path in self.folder.glob("*" + _SUFFIX)]
            excess = sum(status.st_size for status, _ in entries) - SIZE_LIMIT
            for status, path in sorted(entries, key=lambda entry: max(entry[0].st_atime, entry[0].st_mtime)):
                if excess <= 0:
                    break
                path.unlink(missing_ok=True)
                excess -= status.st_size
