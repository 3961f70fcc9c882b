"""Has auditwheel tag a wheel from the binaries in it."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tools import runfiles
from wheels import archive, errors

# The newest policy that a release may need. auditwheel adds older tags that also hold.
POLICY = "manylinux_2_28_x86_64"


def _auditwheel(
    *arguments: str | Path, patchelf: Path
) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, **runfiles.import_path()}
    environment["PATH"] = str(patchelf.absolute().parent)
    command = [sys.executable, "-m", "auditwheel", *arguments]
    return subprocess.run(
        command,
        env=environment,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


def tag(wheel: Path, folder: Path, patchelf: Path) -> Path:
    """Writes the tagged copy of `wheel` into `folder`."""
    with tempfile.TemporaryDirectory() as scratch:
        repair = ["repair", f"--plat={POLICY}", f"--wheel-dir={scratch}", wheel]
        done = _auditwheel(*repair, patchelf=patchelf)
        original = archive.read(wheel)
        if done.returncode:
            binaries = ", ".join(name for name in original if name.endswith(".so"))
            details = _auditwheel("show", wheel, patchelf=patchelf).stdout
            raise errors.ReleaseError(
                f"{wheel.name} ({binaries}) does not meet {POLICY}:\n{done.stdout}{details}"
            )
        (repaired,) = Path(scratch).glob("*.whl")
        members = archive.read(repaired)
    if grafted := [
        name for name in members if ".libs/" in name and name not in original
    ]:
        raise errors.ReleaseError(
            f"{wheel.name} needs libraries outside {POLICY}: {', '.join(grafted)}. "
            "Link them statically, or load them at run time."
        )
    archive.write(folder / repaired.name, members)
    return folder / repaired.name
