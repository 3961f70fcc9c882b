"""Reads a release folder, trusting only what its SHA256SUMS lists."""

import dataclasses
import email
import re
import shutil
import zipfile
from pathlib import Path

from packaging import requirements, utils, version

from wheels import errors, output

_LINE = re.compile(r"([0-9a-f]{64}) [ *]([^/\\\0]+)")


@dataclasses.dataclass(frozen=True)
class Wheel:
    path: Path
    sha256: str
    project: str
    version: version.Version
    # What it asks of jaxlib, apart from extras.
    jaxlib: requirements.Requirement | None


def _sums(folder: Path) -> dict[str, str]:
    file = folder / "SHA256SUMS"
    if not file.is_file():
        raise errors.ReleaseError(
            f"{file} is missing: name a folder that //wheels:release wrote"
        )
    sums: dict[str, str] = {}
    lines = file.read_text("utf-8-sig", errors="replace").splitlines()
    for number, line in enumerate(lines, 1):
        if not line:
            continue
        match = _LINE.fullmatch(line)
        if match is None or match[2] in sums:
            raise errors.ReleaseError(
                f"{file}:{number}: expected a SHA-256 and a new, plain file name"
            )
        sums[match[2]] = match[1]
    return sums


def _describe(path: Path, sha256: str) -> Wheel:
    info = "-".join(path.name.split("-")[:2]) + ".dist-info"
    try:
        project, number, _, _ = utils.parse_wheel_filename(path.name)
        with zipfile.ZipFile(path) as archive:
            fields = email.message_from_bytes(archive.read(f"{info}/METADATA"))
        needs = map(requirements.Requirement, fields.get_all("Requires-Dist", []))
        pins = [need for need in needs if need.name == "jaxlib" and not need.marker]
    except (ValueError, KeyError, zipfile.BadZipFile) as error:
        raise errors.ReleaseError(f"{path.name} is not a wheel: {error}") from error
    return Wheel(path, sha256, project, number, pins[0] if pins else None)


def read(folder: Path, scratch: Path) -> list[Wheel]:
    """Verifies every listed file, and returns the wheels among them, `jax` last.

    They are copies in `scratch`, so the bytes verified are the bytes uploaded even if
    the folder changes meanwhile.
    """
    wheels = []
    for name, digest in _sums(folder).items():
        if not (folder / name).is_file():
            raise errors.ReleaseError(f"{name} is in SHA256SUMS, but not in {folder}")
        shutil.copyfile(folder / name, scratch / name)
        if output.sha256(scratch / name) != digest:
            raise errors.ReleaseError(
                f"{name} differs from its entry in SHA256SUMS: cut the release again"
            )
        if name.endswith(".whl"):
            wheels.append(_describe(scratch / name, digest))
    if not wheels:
        raise errors.ReleaseError(f"{folder / 'SHA256SUMS'} lists no wheel")
    return sorted(wheels, key=lambda wheel: (wheel.project == "jax", wheel.path.name))
