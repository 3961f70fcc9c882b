"""Checks that a wheel's tags are true of what it holds.

The policies are auditwheel's. They are applied to the wheel's bytes alone, so the
answer does not depend on the libraries of the machine that asks.
"""

from collections.abc import Iterator

from auditwheel.architecture import Architecture
from auditwheel.libc import Libc
from auditwheel.policy import Policy, WheelPolicies

from wheels.audit import contents, elf

_MACHINE = "x64, 64-bit"
# Part of every glibc, though the policies leave it off their lists.
_LOADER = "ld-linux-x86-64.so.2"


def tags_agree(wheel: contents.Wheel) -> Iterator[str]:
    """The file name and WHEEL make the same promise, and a pure wheel is pure."""
    headers = wheel.headers("WHEEL")
    named = sorted(map(str, wheel.tags))
    recorded = sorted(headers.get_all("Tag", []))
    if named != recorded:
        yield f"the file name has the tags {named}, but WHEEL has {recorded}"
    if headers["Root-Is-Purelib"] == "true" or any(
        tag.platform == "any" for tag in wheel.tags
    ):
        for binary in wheel.binaries:
            yield f"{binary.name} is a binary in a pure wheel"


def _breaches(binary: elf.Binary, policy: Policy) -> Iterator[str]:
    if binary.machine != _MACHINE:
        yield f"is for another processor ({binary.machine})"
    for library in binary.libraries:
        if library not in policy.whitelist and library != _LOADER:
            yield f"needs {library} (link it statically, or load it at run time)"
        for symbol in sorted(binary.imports & policy.blacklist.get(library, set())):
            yield f"needs {symbol} from {library}"
    for version in binary.versions:
        family, _, number = version.name.partition("_")
        allowed = policy.symbol_versions.get(family)
        if allowed is not None and number not in allowed:
            symbols = ", ".join(version.symbols) or "no symbol"
            yield f"needs {version.name} from {version.library} (for {symbols})"


def manylinux(wheel: contents.Wheel) -> Iterator[str]:
    """Every binary meets every platform tag."""
    known = WheelPolicies(libc=Libc.GLIBC, arch=Architecture.x86_64)
    by_tag = {
        tag: policy
        for policy in known
        if policy is not known.linux
        for tag in (policy.name, *policy.aliases)
    }
    claimed = {tag.platform for tag in wheel.tags} - {"any"}
    for tag in sorted(claimed - by_tag.keys()):
        yield f"{tag} is not a manylinux tag for x86-64"
    broken: dict[str, list[str]] = {}
    for tag in sorted(claimed & by_tag.keys()):
        for binary in wheel.binaries:
            for breach in _breaches(binary, by_tag[tag]):
                broken.setdefault(f"{binary.name} {breach}", []).append(tag)
    for breach, tags in broken.items():
        yield f"{breach}, which breaks {', '.join(tags)}"
