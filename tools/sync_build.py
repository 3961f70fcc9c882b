"""Rewrites the targets and `deps` of every BUILD file from the imports of the sources."""

import argparse
import sys

from tools import runfiles
from tools.build_files import build_file, plan


def main() -> None:
    parser = argparse.ArgumentParser(prog="//tools:sync_build", description=__doc__)
    parser.add_argument(
        "--check", action="store_true", help="only list the stale files"
    )
    check = parser.parse_args().check
    root = runfiles.checkout()
    try:
        found = plan.make(root, runfiles.path("BUILDIFIER"))
    except build_file.BuildFileError as error:
        sys.exit(str(error))
    for path, text in found.changes.items():
        if not check:
            path.write_text(text, encoding="utf-8")
        print("stale:" if check else "wrote", path.relative_to(root))
    for message in found.dropped + found.faults:
        print(message, file=sys.stderr)
    sys.exit(bool(found.faults or check and found.changes))


if __name__ == "__main__":
    main()
