"""Finds the packages that add back ends, and lets them register.

A plugin is a module with a function `initialize()`. It lies in the namespace package
`jax_plugins`, or an entry point of the group `jax_plugins` names it.
"""

import importlib
import importlib.metadata
import importlib.util
import pkgutil
import re

import jax.version

_NAMESPACE = "jax_plugins"

# These distributions share native interfaces with jaxlib, so versions must be equal.
_RELEASED_WITH_JAXLIB = re.compile(r"jax[-_](cuda|rocm)\d*[-_](plugin|pjrt)", re.I)


def _check_version(distribution: importlib.metadata.Distribution | None) -> None:
    if distribution is None or not _RELEASED_WITH_JAXLIB.fullmatch(distribution.name):
        return
    needed = jax.version.jaxlib_version
    if distribution.version.partition("+")[0] != needed.partition("+")[0]:
        raise RuntimeError(
            f"{distribution.name} is version {distribution.version}, but jaxlib is "
            f"{needed}. Install the plugin of the same release, or uninstall it"
        )


def _find() -> dict[str, importlib.metadata.Distribution | None]:
    found: dict[str, importlib.metadata.Distribution | None] = {}
    if (spec := importlib.util.find_spec(_NAMESPACE)) is not None:
        for module in pkgutil.iter_modules(spec.submodule_search_locations or []):
            found[f"{_NAMESPACE}.{module.name}"] = None
    for entry in importlib.metadata.entry_points(group=_NAMESPACE):
        found[entry.module] = entry.dist
    return found


class Loader:
    """Initializes each plugin at most once."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._failures: dict[str, Exception] = {}

    def __call__(self) -> dict[str, Exception]:
        """Loads the new plugins, and returns every failure so far by module."""
        for name, distribution in sorted(_find().items()):
            if name in self._seen:
                continue
            try:
                _check_version(distribution)
                importlib.import_module(name).initialize()
            except Exception as error:
                self._failures[name] = error
            self._seen.add(name)
        return dict(self._failures)
