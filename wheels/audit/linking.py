"""Checks that binaries were linked to load anywhere, and beside anything."""

import posixpath
from collections.abc import Iterator

from wheels.audit import contents

_SYMBOLS_SHOWN = 10


def stack(wheel: contents.Wheel) -> Iterator[str]:
    """Recent glibc and SELinux refuse a library that wants an executable stack."""
    cure = "link with -z noexecstack"
    for binary in wheel.binaries:
        if binary.executable_stack is None:
            yield f"{binary.name} has no GNU_STACK, so an executable stack: {cure}"
        elif binary.executable_stack:
            yield f"{binary.name} asks for an executable stack: {cure}"


def search_paths(wheel: contents.Wheel) -> Iterator[str]:
    """Libraries are sought relative to the binary, and inside the installation."""
    for binary in wheel.binaries:
        for kind, folder in binary.search_paths:
            first, *rest = folder.split("/")
            target = posixpath.join(posixpath.dirname(binary.name), *rest)
            if first not in ("$ORIGIN", "${ORIGIN}"):
                yield f"{binary.name} has the {kind} {folder!r}: start it with $ORIGIN"
            elif posixpath.normpath(target).split("/")[0] == "..":
                yield f"{binary.name} has the {kind} {folder!r}, outside site-packages"


def exports(wheel: contents.Wheel) -> Iterator[str]:
    """Any export but an entry point could clash with another extension's."""
    for binary in wheel.binaries:
        if extra := sorted(s for s in binary.exports if not s.startswith("PyInit_")):
            yield (
                f"{binary.name} exports {len(extra)} besides PyInit_* "
                f"({', '.join(extra[:_SYMBOLS_SHOWN])}): "
                "link with tools/rules/extension_exports.lds"
            )
