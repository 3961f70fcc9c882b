"""Checks the wheels, tries them in a clean environment, and only then writes them out."""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from tools import environments, runfiles
from wheels import errors, output


def _release(out: Path, scratch: Path) -> None:
    built = [w for folder in runfiles.paths("WHEELS") for w in folder.glob("*.whl")]
    wheels = [Path(shutil.copyfile(wheel, scratch / wheel.name)) for wheel in built]

    print("[1/4] twine check --strict", flush=True)
    twine = [sys.executable, "-m", "twine", "--no-color", "check", "--strict", *wheels]
    environments.run(twine, scratch, os.environ)

    print("[2/4] installing into a clean environment", flush=True)
    pip = runfiles.path("PIP_WHEEL")
    environment = environments.Environment(scratch / "venv", Path(sys.executable), pip)
    environment.install(wheels, offered=runfiles.paths("REQUIRED_WHEELS"))
    environment.pip("check")

    print("[3/4] running a computation there", flush=True)
    print("     ", environment.run(runfiles.path("INSTALLED_CHECK")).strip())

    print(f"[4/4] writing {out}", flush=True)
    constraints = scratch / "constraints.txt"
    constraints.write_text(output.constraints(wheels))
    others = output.write(out, [*wheels, constraints])
    for wheel in wheels:
        print(f"      {wheel.name}  {wheel.stat().st_size / 1e6:.2f} MB")
    for wheel in others:
        print(f"note: {wheel.name} was there before, and is not part of this release")


def main() -> None:
    parser = argparse.ArgumentParser(prog="//wheels:release", description=__doc__)
    parser.add_argument(
        "--out",
        default="dist",
        type=runfiles.from_user,
        metavar="DIR",
        help="the output folder, relative to where you stand (default: dist)",
    )
    out = parser.parse_args().out
    try:
        output.require_writable(out)
        with tempfile.TemporaryDirectory(prefix="jaxforge-release-") as scratch:
            _release(out, Path(scratch))
    except (errors.ReleaseError, environments.CommandError, OSError) as error:
        sys.exit(f"No release was written. {error}")


if __name__ == "__main__":
    main()
