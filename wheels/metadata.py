"""The files of a wheel's `.dist-info` folder."""

from collections.abc import Iterable, Sequence

from wheels import errors


def _headers(fields: Iterable[tuple[str, str]]) -> str:
    lines = [f"{name}: {value}" for name, value in fields]
    for line in lines:
        if len(line.splitlines()) != 1 or line.endswith(("\n", "\r")):
            raise errors.ReleaseError(f"wheel metadata must be one line each: {line!r}")
    return "".join(line + "\n" for line in lines)


def core(
    name: str,
    version: str,
    summary: str,
    requires: Sequence[str],
    pythons: Sequence[str],
    description: str,
) -> bytes:
    """The METADATA file."""
    fields = [
        ("Metadata-Version", "2.4"),
        ("Name", name),
        ("Version", version),
        ("Summary", summary),
        ("License-Expression", "Apache-2.0"),
        ("License-File", "LICENSE"),
        ("Classifier", "Typing :: Typed"),
        *(("Classifier", f"Programming Language :: Python :: {v}") for v in pythons),
        ("Requires-Python", f">={pythons[0]}"),
        *(("Requires-Dist", requirement) for requirement in requires),
        ("Description-Content-Type", "text/markdown"),
    ]
    return f"{_headers(fields)}\n{description}".encode()


def tag(python: str | None) -> str:
    """The tag before auditwheel: for one Python version, or with None for any."""
    if python is None:
        return "py3-none-any"
    abi = "cp" + python.replace(".", "")
    return f"{abi}-{abi}-linux_x86_64"


def wheel(python: str | None) -> bytes:
    """The WHEEL file."""
    fields = [
        ("Wheel-Version", "1.0"),
        ("Generator", "jaxforge"),
        ("Root-Is-Purelib", "true" if python is None else "false"),
        ("Tag", tag(python)),
    ]
    return _headers(fields).encode()
