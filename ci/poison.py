"""An environment in which any use of the host's Python or compiler fails loudly.

Failing programs come first on PATH, and PYTHONPATH names modules that end the process.
The rest of PATH stays: Bazel needs bash, and the fetcher looks on for a usable Python.
"""

import os
from collections.abc import Mapping
from pathlib import Path

STATUS = 97

_PROGRAMS = [
    *("python", "python3", "pip", "pip3", "pytest", "auditwheel", "patchelf"),
    *(f"python3.{minor}" for minor in range(10, 15)),
    *("cc", "c++", "cpp", "gcc", "g++", "gcov", "clang", "clang++"),
    *("as", "ld", "ld.bfd", "ld.gold", "ld.lld", "ar", "nm", "objcopy", "strip"),
]
_MODULES = ["sitecustomize", "jax", "jaxlib", "numpy", "scipy", "llvmlite", "pytest"]
_PROGRAM = f"""#!/bin/sh
echo "Not hermetic: $0 was run." >&2
exit {STATUS}
"""
_MODULE = f"""import os
os.write(2, ("Not hermetic: " + __file__ + " was imported.\\n").encode())
os._exit({STATUS})
"""
# What --incompatible_strict_action_env gives to actions.
_ACTION_PATH = "/bin:/usr/bin:/usr/local/bin"


def write(folder: Path) -> None:
    """Creates the programs and modules that `variables` points to."""
    (folder / "bin").mkdir(parents=True)
    for name in _PROGRAMS:
        (folder / "bin" / name).write_text(_PROGRAM)
        (folder / "bin" / name).chmod(0o755)
    (folder / "modules").mkdir()
    for name in _MODULES:
        (folder / "modules" / f"{name}.py").write_text(_MODULE)


def variables(folder: Path, path: str) -> Mapping[str, str]:
    """The poisoned variables, with `path` as the rest of PATH."""
    return {
        "PATH": f"{folder / 'bin'}{os.pathsep}{path}",
        "PYTHONPATH": str(folder / "modules"),
        "CC": str(folder / "bin/cc"),
        "CXX": str(folder / "bin/c++"),
    }


def flags(folder: Path) -> list[str]:
    """Bazel's flags that carry the poison past its own scrubbing of the environment."""
    return [
        # Outputs of its own: every action runs, and other cells keep theirs.
        "--platform_suffix=poisoned",
        # The sandbox would hide a folder that lies under /tmp.
        f"--sandbox_add_mount_pair={folder}",
        "--test_env=JAXFORGE_POISONED=1",
        *(
            f"--{option}={name}={value}"
            for option in ("action_env", "host_action_env", "test_env")
            for name, value in variables(folder, _ACTION_PATH).items()
        ),
    ]
