"""Measures which Python lines run. Tests have this module only in coverage runs."""

import contextlib
import os
import sys
from collections.abc import Generator
from pathlib import Path

import coverage

from tools.coverage import lcov


def sources(root: Path) -> dict[str, str]:
    """The path of each Python file in the runfiles folder `root`, by its real path."""
    found = {}
    for folder, folders, names in os.walk(root):
        if folder == str(root) and "external" in folders:
            folders.remove("external")
        for file in (Path(folder, name) for name in names if name.endswith(".py")):
            found[os.path.realpath(file)] = file.relative_to(root).as_posix()
    return found


def new_meter() -> coverage.Coverage:
    meter = coverage.Coverage(data_file=None, config_file=False)
    if sys.version_info >= (3, 12):
        # Each line then costs something only the first time that it runs.
        meter.set_option("run:core", "sysmon")
    return meter


def lines(meter: coverage.Coverage, file: str) -> dict[int, int]:
    """1 for each statement of `file` that ran under `meter`, and 0 for the others."""
    _, statements, _, missing, _ = meter.analysis2(file)
    return dict.fromkeys(statements, 1) | dict.fromkeys(missing, 0)


@contextlib.contextmanager
def recording(root: Path, output: Path) -> Generator[None]:
    """Writes to `output` the LCOV records of what runs meanwhile under `root`."""
    names = sources(root)
    meter = new_meter()
    meter.start()
    try:
        yield
    finally:
        meter.stop()
    loaded = meter.get_data().measured_files() & names.keys()
    counts = {names[file]: lines(meter, file) for file in loaded}
    output.write_text(lcov.render(counts), encoding="utf-8")
