"""Decides what to upload, and finds every reason not to before anything is sent."""

from collections.abc import Mapping, Sequence

from packaging import utils, version

from wheels import errors
from wheels.publishing import index, release_folder, simple_page


def _identity(name: str) -> tuple[str, version.Version, object, object] | None:
    """A wheel's name as installers see it: spelling and tag order do not count."""
    try:
        return utils.parse_wheel_filename(name)
    except ValueError:
        return None


def _require_jaxlib(
    wheels: Sequence[release_folder.Wheel],
    listed: Mapping[str, Sequence[simple_page.File]],
) -> None:
    offered = [wheel.version for wheel in wheels if wheel.project == "jaxlib"]
    for file in listed["jaxlib"]:
        if not file.yanked and (identity := _identity(file.name)):
            offered.append(identity[1])
    for wheel in wheels:
        if wheel.jaxlib and not list(wheel.jaxlib.specifier.filter(offered, True)):
            raise errors.ReleaseError(
                f"{wheel.path.name} needs {wheel.jaxlib}, which is neither in this "
                "release nor on the index. Publish that jaxlib first."
            )


def missing(
    wheels: Sequence[release_folder.Wheel], server: index.Index
) -> list[release_folder.Wheel]:
    """Those of `wheels` that the index lacks, in the same order.

    Raises:
      errors.ReleaseError: if a name is taken by other bytes, or a pinned jaxlib would
        not be installable.
    """
    projects = sorted({"jaxlib", *(wheel.project for wheel in wheels)})
    listed = {project: server.files(project) for project in projects}
    _require_jaxlib(wheels, listed)
    absent, conflicts = [], []
    for wheel in wheels:
        identity = _identity(wheel.path.name)
        taken = [f for f in listed[wheel.project] if _identity(f.name) == identity]
        if not taken:
            absent.append(wheel)
        elif not all(server.matches(f, wheel.path, wheel.sha256) for f in taken):
            conflicts.append(wheel.path.name)
    if conflicts:
        raise errors.ReleaseError(
            f"the index has other bytes under the name of {', '.join(conflicts)}. "
            "Nothing was uploaded. Release under a new version."
        )
    return absent
