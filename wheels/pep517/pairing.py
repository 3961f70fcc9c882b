"""Makes one wheel, which is all that a back end may return, install two."""

import hashlib
import re
import sysconfig
import tempfile
from pathlib import Path

from wheels import archive, errors
from wheels.pep517 import progress


def _only(folder: Path, distribution: str) -> Path:
    found = list(folder.glob(f"{distribution}-*.whl"))
    if len(found) != 1:
        raise errors.ReleaseError(
            f"the build wrote {len(found)} {distribution} wheels, and one is needed"
        )
    return found[0]


def _warn_of_installed(wheel: Path, digest: str) -> None:
    """pip takes another build of the same version for this one, and keeps it."""
    stem = "-".join(wheel.name.split("-")[:2])
    installed = Path(sysconfig.get_path("platlib"), f"{stem}.dist-info")
    origin = installed / "direct_url.json"
    same = origin.exists() and digest.encode() in origin.read_bytes()
    if installed.exists() and not same:
        progress.warn(
            f"another build of {stem} is installed, which pip replaces only when "
            "given --force-reinstall."
        )


def _keep(wheel: Path, cache: Path) -> str:
    """Stores `wheel` under its checksum, over any damaged copy. Returns its URL."""
    content = wheel.read_bytes()
    digest = hashlib.sha256(content).hexdigest()
    _warn_of_installed(wheel, digest)
    kept = cache / "source_installs" / digest / wheel.name
    kept.parent.mkdir(parents=True, exist_ok=True)
    # Renamed into place, as another install may be reading the same file.
    with tempfile.TemporaryDirectory(dir=kept.parent) as scratch:
        staged = Path(scratch, wheel.name)
        staged.write_bytes(content)
        staged.replace(kept)
    return f"{kept.as_uri()}#sha256={digest}"


def pair(built: Path, cache: Path, out: Path) -> Path:
    """Writes to `out` the jax wheel of `built`, requiring that folder's very jaxlib.

    The result takes jaxlib's tags, since it now suits that Python and platform alone.
    """
    jax, jaxlib = _only(built, "jax"), _only(built, "jaxlib")
    stem = "-".join(jax.name.split("-")[:2])
    python, abi, platforms = jaxlib.stem.split("-")[-3:]
    members = archive.read(jax)

    name = f"{stem}.dist-info/METADATA"
    before, field, after = members[name].partition(b"\nRequires-Dist: ")
    if not field:
        raise errors.ReleaseError(f"{jax.name} does not require jaxlib")
    # The exact pin stays, for `pip check`. pip must meet the URL first, or it looks for
    # that version in an index.
    requirement = f"jaxlib @ {_keep(jaxlib, cache)}".encode()
    members[name] = before + field + requirement + field + after

    name = f"{stem}.dist-info/WHEEL"
    tags = "".join(f"Tag: {python}-{abi}-{p}\n" for p in platforms.split("."))
    members[name] = re.sub(rb"(?m)(^Tag: .*\n)+", tags.encode(), members[name])

    out.mkdir(parents=True, exist_ok=True)
    result = out / f"{stem}-{python}-{abi}-{platforms}.whl"
    archive.write(result, members)
    return result
