"""Downloads packages of Debian sid with the machine's apt, without root or installing."""

import json
import platform
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from tools.fetch import cache

_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
_RULE_SETS_CURE = (
    "Run tools/update_locks rule_sets, or set JAXFORGE_RULE_SETS=registry."
)


class Package(TypedDict):
    """One entry of a lock."""

    name: str
    version: str
    sha256: str


def _run(command: Sequence[str], folder: Path | None = None) -> str:
    done = subprocess.run(command, capture_output=True, text=True, cwd=folder)
    if done.returncode:
        raise cache.FetchError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def mirror() -> str | None:
    """The Debian archive in the machine's apt sources. Reads local files only."""
    if not (shutil.which("apt-get") and shutil.which("dpkg-deb") and _KEYRING.exists()):
        return None
    system = platform.freedesktop_os_release()
    if system.get("ID") != "debian":
        return None
    suites = {system.get("VERSION_CODENAME"), "stable", "testing", "unstable", "sid"}
    fields = "$(RELEASE) $(COMPONENT) $(REPO_URI)"
    listing = _run(["apt-get", "indextargets", "--no-release-info", "--format", fields])
    rows = [line.split() for line in listing.splitlines()]
    found = [r[2] for r in rows if len(r) == 3 and r[0] in suites and r[1] == "main"]
    # Other vendors' sources borrow the suite names; theirs rarely end in /debian.
    found.sort(key=lambda uri: not uri.rstrip("/").endswith("/debian"))
    return found[0] if found else None


def libraries(simulation: str) -> list[str]:
    """The shared-library packages in what `apt-get --simulate install` printed."""
    return re.findall(r"^Inst (z?lib\S+)", simulation, re.MULTILINE)


def download(
    archive: str, names: Sequence[str], folder: Path, *, with_libraries: bool = False
) -> dict[Path, Package]:
    """Fetches sid's current `names` into `folder`. apt checks the archive's signature."""
    for private in ("lists/partial", "cache/archives/partial", "debs"):
        (folder / private).mkdir(parents=True)
    sources = folder / "sources.list"
    sources.write_text(f"deb [signed-by={_KEYRING}] {archive} sid main\n")
    options = {
        "Dir::Etc::SourceList": sources,
        "Dir::Etc::SourceParts": "/dev/null",
        "Dir::State::Lists": folder / "lists",
        "Dir::State::status": "/dev/null",
        "Dir::Cache": folder / "cache",
        "Acquire::Languages": "none",
        "APT::Update::Error-Mode": "any",
    }
    apt = ["apt-get", *(f"-o{name}={value}" for name, value in options.items())]
    _run([*apt, "update"])
    if with_libraries:
        plan = [*apt, "--simulate", "--no-install-recommends", "install", *names]
        names = [*names, *libraries(_run(plan))]
    _run([*apt, "download", *names], folder / "debs")
    packages: dict[Path, Package] = {}
    for deb in sorted((folder / "debs").glob("*.deb")):
        query = ["dpkg-deb", "--show", "--showformat=${Package} ${Version}", str(deb)]
        name, version = _run(query).split()
        packages[deb] = Package(name=name, version=version, sha256=cache.sha256(deb))
    return packages


def check(
    deb: Path, offered: Package, locked: Package, cure: str = _RULE_SETS_CURE
) -> None:
    """Accepts the locked file, or a later Debian revision of the same release.

    Sid keeps no old revisions, so insisting on one would break every first build on
    the day that it is replaced.
    """
    if offered["version"] == locked["version"]:
        cache.verify(deb, locked["sha256"])
    elif offered["version"].rpartition("-")[0] == locked["version"].rpartition("-")[0]:
        cache.say(f"taking {deb.name}, Debian's signed revision of {locked['version']}")
    else:
        raise cache.FetchError(
            f"refusing {deb.name}: the lock has version {locked['version']}. {cure}"
        )


def extract(deb: Path, folder: Path) -> None:
    _run(["dpkg-deb", "--extract", str(deb), str(folder)])


def unpacked(lock: Path) -> Path:
    """Returns a folder that holds the files of `lock`'s packages, as / would."""
    locked: dict[str, Package] = {p["name"]: p for p in json.loads(lock.read_text())}
    name = lock.parent.name

    def fill(folder: Path) -> None:
        archive = mirror()
        if archive is None:
            raise cache.FetchError(
                f"{name} comes from Debian: it needs apt-get, dpkg-deb, Debian's "
                "keyring and a Debian archive in this machine's apt sources."
            )
        cache.say(f"downloading {name}: {len(locked)} packages of Debian sid")
        cure = f"Run tools/update_locks {name}."
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            for deb, offered in download(archive, [*locked], Path(scratch)).items():
                check(deb, offered, locked[offered["name"]], cure)
                extract(deb, folder)

    return cache.ensure(cache.entry("debian", name, locked), fill)
