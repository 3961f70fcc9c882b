"""Writes this module's entry into a Bazel registry, and the archive that it names."""

import argparse
import sys
import urllib.parse
from collections.abc import Sequence
from pathlib import PurePosixPath

from tools import runfiles
from tools.registry import layout
from wheels import errors
from wheels.pep517 import sdist

_MAINTAINER_FIELDS = ("name", "email", "github", "github_user_id")


def _archive_name(url: str) -> str:
    try:
        parts = urllib.parse.urlsplit(url)
    except ValueError:
        raise layout.RegistryError("--url is not a URL") from None
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise layout.RegistryError(
            "--url is published, so it may hold no credentials, query or fragment"
        )
    name = PurePosixPath(urllib.parse.unquote(parts.path)).name
    remote = parts.scheme in ("http", "https") and parts.netloc
    local = parts.scheme == "file" and parts.path.startswith("/")
    if not (remote or local) or not name.endswith(".tar.gz") or url.split() != [url]:
        raise layout.RegistryError(
            "--url must be the https, http or file URL of a .tar.gz, with %20 for spaces"
        )
    return name


def _maintainer(fields: Sequence[str]) -> dict[str, str | int]:
    maintainer: dict[str, str | int] = {}
    for field in fields:
        key, _, value = field.partition("=")
        if key not in _MAINTAINER_FIELDS or not value:
            raise layout.RegistryError(
                f"--maintainer takes KEY=VALUE, not {field!r}. "
                f"Keys: {', '.join(_MAINTAINER_FIELDS)}."
            )
        if key == "github_user_id" and not value.isdecimal():
            raise layout.RegistryError(f"github_user_id is a number, not {value!r}")
        maintainer[key] = int(value) if key == "github_user_id" else value
    return maintainer


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="//tools/registry:entry", description=__doc__)
    parser.add_argument(
        "--registry",
        required=True,
        type=runfiles.from_user,
        metavar="DIR",
        help="the registry's folder; its other modules and versions are kept",
    )
    parser.add_argument(
        "--url", required=True, help="where you will put the archive, ending in .tar.gz"
    )
    parser.add_argument(
        "--out",
        default="dist",
        type=runfiles.from_user,
        metavar="DIR",
        help="the folder for the archive (default: dist)",
    )
    parser.add_argument("--homepage", metavar="URL")
    parser.add_argument(
        "--maintainer",
        action="append",
        nargs="+",
        default=[],
        metavar="KEY=VALUE",
        help=f"once for each maintainer. Keys: {', '.join(_MAINTAINER_FIELDS)}",
    )
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    arguments = _parser().parse_args(argv)
    root = runfiles.checkout()
    try:
        archive = arguments.out / _archive_name(arguments.url)
        maintainers = [_maintainer(fields) for fields in arguments.maintainer]
        members, top = sdist.members(root), sdist.stem(root)
        entry = layout.Entry(
            module_file=members["MODULE.bazel"].content,
            url=arguments.url,
            archive=sdist.pack(members, top),
            strip_prefix=top,
            homepage=arguments.homepage,
            maintainers=maintainers,
        )
        contents = {archive: entry.archive} | layout.files(arguments.registry, entry)
        layout.write(contents)
    except (layout.RegistryError, errors.ReleaseError, OSError) as error:
        sys.exit(f"The entry was not written. {error}")
    for path in contents:
        print(f"wrote {path}")
    print(f"Put {archive.name} at {entry.url} before you publish the registry.")


if __name__ == "__main__":
    main()
