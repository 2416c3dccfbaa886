"""Unpacking zip and tar archives, within their folder and within the room on the disk."""

import shutil
import tarfile
import zipfile
from pathlib import Path, PurePosixPath

from narrows.errors import InputError, TransientError
from narrows.io.locate.files import read_errors
from narrows.wording import size

ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


def is_archive(name: str) -> bool:
    return name.lower().endswith(ARCHIVES)


def _check_room(archive: Path, folder: Path, needed: int) -> None:
    """Refuse to write more than the disk has free. If it could never fit, waiting cannot help."""
    disk = shutil.disk_usage(folder)
    if needed > disk.free:
        kind = InputError if needed > disk.total else TransientError
        raise kind(
            f"{archive} unpacks to at least {size(needed)} more, but the limit is the "
            f"{size(disk.free)} free in the temporary folder {folder.parent}. Set TMPDIR to a "
            "larger disk."
        )


def _unpack_tar(archive: Path, folder: Path) -> None:
    """Write each file's content, and nothing else: no link, device, owner or permission."""
    with tarfile.open(archive) as tarred:
        for member in tarred:
            name = PurePosixPath(member.name.lstrip("/"))
            target = folder / name
            if not target.resolve().is_relative_to(folder.resolve()):
                raise InputError(f"{archive} holds {member.name!r}, which leads out of it.")
            try:
                content = tarred.extractfile(member)  # A link gives the member that it names.
            except KeyError:
                raise InputError(
                    f"{archive} holds {member.name!r}, a link to a file that is not in it. Put "
                    "the file itself in the archive."
                ) from None
            if content:
                _check_room(archive, folder, member.size)
                target.parent.mkdir(parents=True, exist_ok=True)
                with content, target.open("wb") as copy:
                    shutil.copyfileobj(content, copy)
        _check_complete(tarred)


def _check_complete(tarred: tarfile.TarFile) -> None:
    """Raise an error if a tar archive is truncated or fails its checksum.

    tarfile mistakes a cut between two members for the end, and stops before gzip's checksum.
    """
    assert tarred.fileobj
    tarred.fileobj.seek(tarred.offset)
    if tarred.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise EOFError("the archive has no end mark")
    while tarred.fileobj.read(2**20):
        pass


def unpack(archive: Path, folder: Path) -> None:
    """Extract an archive into a folder."""
    with read_errors(archive, RuntimeError, zipfile.BadZipFile, tarfile.TarError):
        if archive.suffix.lower() == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                _check_room(archive, folder, sum(member.file_size for member in zipped.infolist()))
                zipped.extractall(folder)
        else:
            _unpack_tar(archive, folder)
