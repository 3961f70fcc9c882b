"""Audits the final bytes of a wheel, without installing or loading any of them.

`audit(path)` returns the names of the checks passed, or raises with every fault.
"""

import csv
import zipfile
import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from packaging import utils

from wheels import errors
from wheels.audit import contents, inventory, linking, platforms, size

_Check = Callable[[contents.Wheel], Iterable[str]]

_EVERY_WHEEL: dict[str, _Check] = {
    "record": inventory.record,
    "contents": inventory.required,
    "tags": platforms.tags_agree,
}
_PLATFORM_WHEELS: dict[str, _Check] = {
    "manylinux": platforms.manylinux,
    "stack": linking.stack,
    "rpath": linking.search_paths,
    "exports": linking.exports,
}
_UNREADABLE = (
    OSError,
    EOFError,
    csv.Error,
    zipfile.BadZipFile,
    zlib.error,
    utils.InvalidWheelFilename,
)


def _refuse(faults: Sequence[str]) -> None:
    if faults:
        raise errors.ReleaseError("\n  ".join(faults))


def _audit(path: Path) -> list[str]:
    project = utils.parse_wheel_filename(path.name)[0]
    with zipfile.ZipFile(path) as archive:
        _refuse([f"size: {fault}" for fault in size.faults(project, path, archive)])
        wheel = contents.read(path.name, archive)
    is_pure = all(tag.platform == "any" for tag in wheel.tags)
    checks = _EVERY_WHEEL if is_pure else _EVERY_WHEEL | _PLATFORM_WHEELS
    _refuse([f"{name}: {f}" for name, check in checks.items() for f in check(wheel)])
    return ["size", *checks]


def audit(wheel: Path) -> list[str]:
    """Returns the names of the checks that apply to `wheel`, all of which it passed.

    Raises:
      errors.ReleaseError: with a line for each fault.
    """
    try:
        return _audit(wheel)
    except (errors.ReleaseError, *_UNREADABLE) as error:
        raise errors.ReleaseError(
            f"{wheel.name} fails its audit:\n  {error}"
        ) from error
