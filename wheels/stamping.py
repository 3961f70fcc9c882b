"""Writes a release's versions and commit into built wheels.

This happens after Bazel, so that no kind of release compiles anything again, and before
the checks, so that the bytes which they try are the bytes which ship.
"""

import dataclasses
import re
from pathlib import Path

from wheels import archive, errors, provenance, sbom, versions


@dataclasses.dataclass(frozen=True)
class Kind:
    """A release, or with one field set, a candidate, a nightly or a developer's build."""

    candidate: int | None = None
    nightly: bool = False
    dev: bool = False

    def apply(
        self, version: versions.Version, commit: provenance.Commit | None
    ) -> versions.Version:
        if self.candidate is not None:
            return dataclasses.replace(version, suffix=f"rc{self.candidate}")
        if not (self.nightly or self.dev):
            return version
        if commit is None:
            raise errors.ReleaseError(
                "nightly and dev versions name the commit, and this tree is neither a "
                "git checkout nor a source archive"
            )
        if self.nightly:
            # The commit's day and not today, so that a rebuild gives the same bytes.
            return dataclasses.replace(version, suffix=f".dev{commit.date:%Y%m%d}")
        revision = f"g{commit.sha[:10]}" + "dirty" * commit.modified
        return dataclasses.replace(version, suffix=".dev0", revision=revision)


def version_of(wheel: Path) -> versions.Version:
    return versions.Version.parse(wheel.name.split("-")[1])


def _metadata(old: bytes, version: versions.Version, pin: str) -> bytes:
    headers, blank, description = old.decode().partition("\n\n")
    headers = re.sub(r"(?m)^Version: .*", f"Version: {version}", headers)
    headers = re.sub(
        r"(?m)^Requires-Dist: jaxlib==.*", f"Requires-Dist: {pin}", headers
    )
    return (headers + blank + description).encode()


def stamp(
    wheel: Path,
    folder: Path,
    jax: versions.Version,
    jaxlib: versions.Version,
    commit: provenance.Commit | None,
) -> Path:
    """Writes into `folder` the stamped copy of a jax or jaxlib wheel."""
    name, old, tags = wheel.name.split("-", 2)
    version, sha = jax if name == "jax" else jaxlib, str(commit or "")
    info, pin = f"{name}-{version}.dist-info/", f"jaxlib=={jaxlib}"
    members = {
        member.replace(f"{name}-{old}.dist-info/", info): content
        for member, content in archive.read(wheel).items()
    }
    module = members[f"{name}/version.py"].decode()
    if name == "jax":
        module = versions.jax_module(module, jax, jaxlib, sha)
    else:
        module = versions.jaxlib_module(module, jaxlib, sha)
    members[f"{name}/version.py"] = module.encode()
    members[f"{info}METADATA"] = _metadata(members[f"{info}METADATA"], version, pin)
    bill = f"{info}sboms/{name}.cdx.json"
    members[bill] = sbom.stamp(members[bill], str(version), sha, {"jaxlib": pin})
    stamped = folder / f"{name}-{version}-{tags}"
    archive.write(stamped, members)
    return stamped
