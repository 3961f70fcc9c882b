"""A wheel, unpacked in memory for the checks to look at."""

import dataclasses
import email
import zipfile
from collections import Counter
from collections.abc import Mapping
from email.message import Message

from packaging import tags, utils

from wheels import errors
from wheels.audit import elf


@dataclasses.dataclass(frozen=True)
class Wheel:
    # The .dist-info folder, with its closing slash.
    info: str
    tags: frozenset[tags.Tag]
    members: Mapping[str, bytes]
    binaries: tuple[elf.Binary, ...]

    def headers(self, name: str) -> Message:
        """The fields of a file in .dist-info; none if the file is missing."""
        return email.message_from_bytes(self.members.get(self.info + name, b""))


def read(file_name: str, archive: zipfile.ZipFile) -> Wheel:
    """Unpacks `archive`. Binaries are known by their bytes as well as their names."""
    counts = Counter(archive.namelist())
    for name, count in counts.items():
        if count > 1:
            raise errors.ReleaseError(f"{name} is in the archive {count} times")
        if name.startswith("/") or ".." in name.split("/"):
            raise errors.ReleaseError(f"{name} would be installed outside its folder")
    members = {name: archive.read(name) for name in counts if not name.endswith("/")}
    return Wheel(
        info="-".join(file_name.split("-")[:2]) + ".dist-info/",
        tags=utils.parse_wheel_filename(file_name)[3],
        members=members,
        binaries=tuple(
            elf.read(name, content)
            for name, content in members.items()
            if content.startswith(elf.MAGIC) or name.endswith(".so")
        ),
    )
