"""Describes a release: to programs as manifest.json, and to people as a table."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from tools import runfiles
from wheels import output, provenance

FORMAT_VERSION = 1


def flags() -> dict[str, bool]:
    """The project's flags as this program was built with them. See release_inputs.bzl."""
    return {
        f"//jax:{name}": os.environ[f"FLAG_{name.upper()}"] == "true"
        for name in (
            "build_jaxlib",
            "build_cuda_plugin_from_source",
            "build_mosaic_gpu",
        )
    }


def text(
    folder: Path,
    passed: Mapping[str, Sequence[str]],
    pythons: Sequence[str],
    commit: provenance.Commit | None,
) -> str:
    """It names no time, path or host, so that a rebuild gives the same bytes."""
    locks = sorted(runfiles.REPOSITORY.glob("third_party/*/lock*.json"))
    manifest = {
        "format": FORMAT_VERSION,
        "commit": commit and commit.sha,
        "modified": commit and commit.modified,
        "flags": flags(),
        "pythons": pythons,
        "locks": {
            str(lock.relative_to(runfiles.REPOSITORY)): output.sha256(lock)
            for lock in locks
        },
        "wheels": {
            name: {
                "sha256": output.sha256(folder / name),
                "size": (folder / name).stat().st_size,
                "checks": passed[name],
            }
            for name in sorted(passed)
        },
    }
    return json.dumps(manifest, indent=1) + "\n"


def table(folder: Path, passed: Mapping[str, Sequence[str]]) -> str:
    rows = [("File", "Tag", "Size", "Checks passed")]
    for name in sorted(passed):
        python, abi, platforms = name.removesuffix(".whl").split("-")[2:]
        oldest = min(
            platforms.split("."), key=lambda p: (not p.startswith("manylinux_"), p)
        )
        size = f"{(folder / name).stat().st_size / 1e6:.2f} MB"
        rows.append((name, f"{python}-{abi}-{oldest}", size, ", ".join(passed[name])))
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
