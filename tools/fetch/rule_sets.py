"""Lays out Debian's copies of the Bazel rule sets as local modules."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from tools.fetch import cache, debian, pypi

_FOLDER = Path(__file__).parents[2] / "third_party/rule_sets"

# Where each module lies under usr/share/bazel in Debian's packages.
_DEBIAN_MODULES = {
    "bazel_skylib": "tools/skylib",
    "platforms": "tools/platforms",
    "rules_cc": "rules/cc",
    "rules_java": "rules/java",
    "rules_license": "rules/license",
    "rules_python": "rules/python",
}

# Bazel's built-in module asks for these, but nothing that we build loads them.
_EMPTY_MODULES = ("apple_support", "buildozer", "protobuf", "rules_proto", "zlib")


def choose_archive() -> str | None:
    """The Debian archive to take the rule sets from, or None for Bazel's registry."""
    choice = os.environ.get("JAXFORGE_RULE_SETS", "")
    if choice not in ("", "debian", "registry"):
        raise cache.FetchError(
            f"JAXFORGE_RULE_SETS is {choice!r}. Use 'debian' or 'registry', or unset it."
        )
    archive = None if choice == "registry" else debian.mirror()
    if choice == "debian" and archive is None:
        raise cache.FetchError(
            "JAXFORGE_RULE_SETS=debian needs apt-get, dpkg-deb, Debian's keyring and "
            "a Debian archive in this machine's apt sources."
        )
    return archive


def _add_debian_modules(
    archive: str, locked: list[debian.Package], folder: Path
) -> None:
    by_name = {package["name"]: package for package in locked}
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        files = Path(scratch, "files")
        for deb, offered in debian.download(archive, [*by_name], Path(scratch)).items():
            debian.check(deb, offered, by_name[offered["name"]])
            debian.extract(deb, files)
        for module, path in _DEBIAN_MODULES.items():
            (files / "usr/share/bazel" / path).rename(folder / module)


def _overlay() -> dict[str, str]:
    """Our files for these modules. The `.in` suffix hides them from this workspace."""
    root = _FOLDER / "overlay"
    return {
        str(file.relative_to(root).with_suffix("")): file.read_text()
        for file in sorted(root.rglob("*.in"))
    }


def install(archive: str) -> Path:
    """Returns a folder with one subfolder for each module."""
    lock = json.loads((_FOLDER / "lock.json").read_text())
    overlay = _overlay()

    def fill(folder: Path) -> None:
        cache.say("downloading the rule sets")
        _add_debian_modules(archive, lock["debian"], folder)
        (pybind11,) = pypi.unpacked(lock["pypi"], "3.12")
        shutil.copytree(
            pybind11 / "site/pybind11/include", folder / "pybind11_bazel/include"
        )
        empty = {f"{m}/MODULE.bazel": f'module(name = "{m}")\n' for m in _EMPTY_MODULES}
        for path, text in (empty | overlay).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            file = folder / path.removesuffix(".append")
            with file.open("a" if path.endswith(".append") else "w") as stream:
                stream.write(text)

    return cache.ensure(cache.entry("rule_sets", "debian", [lock, overlay]), fill)
