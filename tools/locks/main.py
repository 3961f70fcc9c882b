"""The command line of tools/update_locks."""

import argparse
import sys
from pathlib import Path

from tools.fetch import cache, conda, pypi

_LOCK = Path(__file__).parents[2] / "third_party/pypi/lock_3.12.json"


def _load_solvers() -> Path:
    """Makes the locked rattler and packaging importable, and returns the locked uv."""
    conda.make_rattler_importable()
    for folder in pypi.unpacked(pypi.read_group(_LOCK, "packaging"), "3.12"):
        sys.path.append(str(folder / "site"))
    (uv,) = pypi.unpacked(pypi.read_group(_LOCK, "locks"), "3.12")
    return uv / "bin/uv"


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/update_locks")
    parser.add_argument(
        "names", nargs="*", help="folders of third_party/; default: all"
    )
    names = parser.parse_args().names
    if sys.version_info < (3, 11):  # noqa: UP036 - this runs on the machine's Python.
        parser.error("updating the locks needs Python 3.11 or newer first on PATH")
    try:
        uv = _load_solvers()
        from tools.locks import update  # Importable only now.

        updaters = update.updaters(uv)
        if unknown := sorted(set(names) - updaters.keys()):
            parser.error(
                f"no lock {', '.join(unknown)}; choose from {', '.join(updaters)}"
            )
        for name in names or updaters:
            updaters[name]()
    except cache.FetchError as error:
        sys.exit(f"jaxforge: {error}")


if __name__ == "__main__":
    main()
