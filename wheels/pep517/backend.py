"""The PEP 517 hooks, which pip and uv call in the root of the source tree.

There is no hook for metadata alone, as the metadata names the built jaxlib wheel. A
front end then builds the wheel when it wants metadata, and keeps it for the install.

This module and `pythons` load on any Python 3 that can be told it is unsupported. The
others need a supported one, so each hook imports them after that check.
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Generator, Mapping
from pathlib import Path
from typing import NoReturn

from wheels import errors
from wheels.pep517 import pythons


@contextlib.contextmanager
def _source_tree() -> Generator[Path, None, None]:
    """Refuses an unsupported Python, and ends a failed hook without a traceback."""
    try:
        pythons.require_supported(Path.cwd(), pythons.running())
        yield Path.cwd()
    except (errors.ReleaseError, OSError) as error:
        sys.exit(f"jaxforge: {error}")


def get_requires_for_build_wheel(
    config_settings: Mapping[str, str | list[str]] | None = None,
) -> list[str]:
    """Asks for pip, to download toolchains with, only if the machine has none."""
    with _source_tree() as root:
        from wheels.pep517 import bazel

        return [] if bazel.finds_pip(root) else ["pip"]


def build_wheel(
    wheel_directory: str,
    config_settings: Mapping[str, str | list[str]] | None = None,
    metadata_directory: str | None = None,
) -> str:
    """Builds both wheels. Returns jax's, which requires jaxlib's from the cache."""
    with _source_tree() as root:
        from wheels.pep517 import bazel, pairing

        options = bazel.user_options(config_settings or {})
        cache = bazel.cache_folder(root)
        with bazel.release(root, cache, pythons.running(), options) as built:
            return pairing.pair(built, cache, Path(wheel_directory)).name


def build_sdist(
    sdist_directory: str,
    config_settings: Mapping[str, str | list[str]] | None = None,
) -> str:
    with _source_tree() as root:
        from wheels.pep517 import sdist

        path = Path(sdist_directory, f"{sdist.stem(root)}.tar.gz")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(sdist.pack(sdist.members(root), sdist.stem(root)))
        return path.name


def build_editable(
    wheel_directory: str,
    config_settings: Mapping[str, str | list[str]] | None = None,
    metadata_directory: str | None = None,
) -> NoReturn:
    sys.exit(
        "jaxforge: there is no editable install. For an environment in which edits "
        "take effect at once, run `tools/bazel run //tools:venv`."
    )
