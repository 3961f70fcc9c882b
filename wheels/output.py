"""Writes a release's files into the folder that the user named."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from wheels import errors


def require_writable(folder: Path) -> None:
    """Refuses early what `write` would refuse only after the checks. Creates nothing."""
    existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise errors.ReleaseError(
            f"cannot write to {folder}: {existing} is not a folder"
        )
    if not os.access(existing, os.W_OK | os.X_OK):
        raise errors.ReleaseError(f"cannot write to {folder}: {existing} is read-only")


def constraints(wheels: Sequence[Path], jaxlib_version: str) -> str:
    """Pins each of `wheels`, and jaxlib even when it is not among them."""
    pins = {"==".join(wheel.name.split("-")[:2]).replace("_", "-") for wheel in wheels}
    return "".join(f"{pin}\n" for pin in sorted(pins | {f"jaxlib=={jaxlib_version}"}))


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write(folder: Path, files: Sequence[Path]) -> list[Path]:
    """Copies `files` and their SHA256SUMS, replacing only files of the same names.

    Returns:
      Other wheels that the folder holds, which are left as they are.
    """
    folder.mkdir(parents=True, exist_ok=True)
    names = [file.name for file in files]
    # All is staged first, so that a full disk leaves an earlier release whole.
    with tempfile.TemporaryDirectory(prefix=".staging-", dir=folder) as scratch:
        staging = Path(scratch)
        for file in files:
            shutil.copyfile(file, staging / file.name)
        sums = "".join(f"{sha256(staging / name)}  {name}\n" for name in sorted(names))
        (staging / "SHA256SUMS").write_text(sums)
        for name in [*names, "SHA256SUMS"]:
            (staging / name).replace(folder / name)
    return sorted(wheel for wheel in folder.glob("*.whl") if wheel.name not in names)
